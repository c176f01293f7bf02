//! `explain CLUSTER ADDON [PATH]`.

use serde::Serialize;

use super::cluster::AddonRow;
use super::{Arguments, Origin, section};
use crate::cli::Format;
use crate::cli::console::Console;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::{Fleet, addon_name};
use crate::resolve::explain::{ValueHistory, parts_of, setting_history, value_history};
use crate::resolve::{Addon, AddonState, Release, Resolved};
use crate::text::{closest, did_you_mean, printable};
use crate::yaml::credentials::masked;
use crate::yaml::{Node, emit, inline};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Explained<'a> {
    cluster: &'a str,
    addon: AddonRow<'a>,
    settings: Vec<Origin>,
    values: Vec<Origin>,
    extra_charts: Vec<Origin>,
    resources: Vec<Origin>,
}

#[derive(Serialize)]
struct ExplainedPath {
    path: String,
    /// Absent if no value is set in the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Node>,
    /// The latest first.
    assignments: Vec<Assigned>,
}

#[derive(Serialize)]
struct Assigned {
    #[serde(flatten)]
    origin: Origin,
    layer: &'static str,
    effect: &'static str,
}

pub fn show(
    fleet: &Fleet<'_>,
    resolved: &Resolved<'_>,
    state: &AddonState<'_>,
    arguments: &Arguments,
    console: &mut Console,
) -> Result<()> {
    let (row, addon) = (AddonRow::new(resolved, state), resolved.addon(&state.name));
    let release = addon.map(|addon| find_release(addon, arguments.chart.as_deref())).transpose()?.flatten();
    if !arguments.values && arguments.path.is_none() {
        show_all(resolved.cluster.name, row, addon, release, arguments.format, console);
        return Ok(());
    }
    let (Some(addon), Some(release)) = (addon, release) else {
        let why =
            if addon.is_some() { "has no chart".to_owned() } else { format!("is off ({})", row.reason) };
        return Err(Diagnostic::new(
            Code::InvalidValue,
            format!("`{}` {why}, so it has no values", state.name),
        )
        .at(row.span)
        .help(format!("see `stackgen explain {} {}`", resolved.cluster.name, state.name)));
    };
    let Some(super::Keys(keys)) = &arguments.path else {
        match arguments.format {
            Format::Text => console.bytes(emit(&release.values).as_bytes()),
            Format::Json => console.json(&release.values),
        }
        return Ok(());
    };
    let parts = parts_of(state, release.extra.as_deref());
    let of_values = |keys: &[String]| {
        Some(value_history(fleet, &parts, &release.values, keys))
            .filter(|found| found.value.is_some() || !found.assignments.is_empty())
    };
    let history = of_values(keys).or_else(|| match keys.as_slice() {
        [first, rest @ ..] if first == "values" => of_values(rest),
        [key] if release.extra.is_none() => setting_history(&parts, addon, key),
        _ => None,
    });
    show_path(history.ok_or_else(|| unset(release, &keys.join(".")))?, arguments.format, console);
    Ok(())
}

fn find_release<'a>(addon: &'a Addon, extra: Option<&str>) -> Result<Option<&'a Release>> {
    let Some(extra) = extra else { return Ok(addon.own_release()) };
    addon.releases.iter().find(|release| release.extra == Some(addon_name(extra))).map(Some).ok_or_else(
        || {
            let known = addon.releases.iter().filter_map(|release| release.extra.as_deref());
            Diagnostic::new(Code::UnknownAddon, format!("`{}` has no extra chart `{extra}`", addon.name))
                .help(did_you_mean(extra, known, "leave out --chart"))
        },
    )
}

fn unset(release: &Release, path: &str) -> Diagnostic {
    let known: Vec<String> =
        Origin::of_leaves(&release.values, "").into_iter().map(|origin| origin.path).collect();
    let help =
        closest(path, known.iter().map(String::as_str)).map(|nearest| format!("did you mean `{nearest}`?"));
    Diagnostic::new(Code::UnknownKey, format!("no layer sets `{path}`, so the chart's default applies"))
        .help(help.unwrap_or_else(|| "leave out the path to see all values".to_owned()))
}

fn show_all(
    cluster: &str,
    row: AddonRow<'_>,
    addon: Option<&Addon>,
    release: Option<&Release>,
    format: Format,
    console: &mut Console,
) {
    let settings = release
        .filter(|release| release.extra.is_some())
        .map(Release::settings)
        .or(addon.map(Addon::settings));
    let extra_charts = addon
        .iter()
        .flat_map(|addon| &addon.releases)
        .filter_map(|release| Some(Origin::new(release.extra.as_deref()?, &release.source.version().into())));
    let resources = addon.iter().flat_map(|addon| &addon.resources).flat_map(|resource| {
        resource.objects.iter().map(|object| {
            Origin::new(
                format!("{} ({})", resource.name, resource.phase),
                &Node::from(object.id.to_string()).at(object.manifest.span),
            )
        })
    });
    let explained = Explained {
        cluster,
        addon: row,
        settings: settings.iter().flatten().map(|(key, value)| Origin::new(*key, value)).collect(),
        values: release
            .map(|release| Origin::of_leaves(&masked(&release.values, false), ""))
            .unwrap_or_default(),
        extra_charts: extra_charts.collect(),
        resources: resources.collect(),
    };
    if format == Format::Json {
        return console.json_report(&explained);
    }
    let row = &explained.addon;
    console.line(printable(&format!("{} on {cluster}: {} ({})", row.name, row.reason, row.span)));
    let sections = [
        ("Settings", &explained.settings),
        ("Values", &explained.values),
        ("Extra charts", &explained.extra_charts),
        ("Resources", &explained.resources),
    ];
    sections
        .into_iter()
        .for_each(|(title, origins)| section(console, title, origins.iter().map(Origin::row)));
}

fn show_path(
    ValueHistory { path, value, assignments }: ValueHistory<'_>,
    format: Format,
    console: &mut Console,
) {
    let mut is_replaced = false;
    let assignments = assignments.into_iter().rev().map(|assignment| {
        let replaces = !assignment.appends && assignment.value.as_map().is_none();
        let effect = match (is_replaced, replaces, assignment.appends) {
            (true, _, _) => "shadowed",
            (_, true, _) => "wins",
            (_, _, true) => "appends",
            _ => "merges",
        };
        is_replaced |= replaces;
        Assigned {
            origin: Origin::new(assignment.path, &assignment.value.at(assignment.span)),
            layer: assignment.layer.kind.noun(),
            effect,
        }
    });
    let explained = ExplainedPath { path, value, assignments: assignments.collect() };
    if format == Format::Json {
        return console.json_report(&explained);
    }
    let outcome = explained
        .value
        .as_ref()
        .map_or("is not set: a later layer replaced what held it".to_owned(), |value| {
            format!("is {}", inline(value))
        });
    console.line(printable(&format!("{} {outcome}", explained.path)));
    let row = |assigned: &Assigned| {
        [vec![assigned.effect.to_owned()], assigned.origin.row(), vec![format!("({})", assigned.layer)]]
            .concat()
    };
    section(console, "Given by (the latest first)", explained.assignments.iter().map(row));
}
