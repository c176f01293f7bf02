//! `explain CLUSTER`.

use serde::Serialize;

use super::{Origin, section};
use crate::cli::Format;
use crate::cli::console::Console;
use crate::diagnostic::Span;
use crate::fleet::{Engine, StackId};
use crate::report::json::Location;
use crate::resolve::{AddonState, EnabledState, Resolved};
use crate::text::printable;
use crate::yaml::credentials::masked;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Explained<'a> {
    cluster: &'a str,
    kubernetes_version: &'a str,
    environment: Option<&'a str>,
    tenant: Option<&'a str>,
    engine: Engine,
    directory: &'a str,
    stack: Option<StackId>,
    pin: Option<Location<'a>>,
    layers: Vec<LayerRow<'a>>,
    labels: Vec<Origin>,
    facts: Vec<Origin>,
    addons: Vec<AddonRow<'a>>,
}

#[derive(Serialize)]
struct LayerRow<'a> {
    kind: &'static str,
    name: &'a str,
    file: &'a str,
}

#[derive(Serialize)]
pub struct AddonRow<'a> {
    pub name: &'a str,
    enabled: bool,
    version: Option<&'a str>,
    pub reason: &'static str,
    #[serde(flatten)]
    location: Location<'a>,
    #[serde(skip)]
    pub span: Span,
}

impl<'a> AddonRow<'a> {
    pub fn new(resolved: &'a Resolved<'_>, AddonState { name, state, .. }: &'a AddonState<'_>) -> Self {
        let reason = match state {
            EnabledState::Enabled(_) => "enabled",
            EnabledState::EnabledByDefault(_) => "enabled by default",
            EnabledState::Disabled(_) => "disabled",
            EnabledState::Provided(_) => "provided by the platform",
            EnabledState::NotInStack(_) => "not in this stack",
        };
        let version = resolved.addon(name).and_then(|addon| addon.version()).map(|version| version.as_str());
        Self {
            name,
            enabled: state.is_on(),
            version,
            reason,
            location: state.span().into(),
            span: state.span(),
        }
    }
}

pub fn show(resolved: &Resolved<'_>, format: Format, console: &mut Console) {
    let cluster = &resolved.cluster;
    let pin = cluster.stack.map(|stack| stack.span).filter(|span| span.is_written());
    let mut addons: Vec<AddonRow<'_>> =
        resolved.states.iter().map(|state| AddonRow::new(resolved, state)).collect();
    addons.sort_by_key(|addon| !addon.enabled);
    let explained = Explained {
        cluster: cluster.name,
        kubernetes_version: &cluster.kubernetes.written,
        environment: cluster.environment.map(|name| name.as_str()),
        tenant: cluster.tenant.map(|name| name.as_str()),
        engine: resolved.target.engine(),
        directory: resolved.directory.as_str(),
        stack: cluster.stack.map(|stack| stack.value),
        pin: pin.map(Location::from),
        layers: cluster
            .layers
            .iter()
            .map(|layer| LayerRow { kind: layer.kind.noun(), name: &layer.name, file: layer.path })
            .collect(),
        labels: Origin::of_leaves(&masked(&cluster.labels, false), ""),
        facts: Origin::of_leaves(&masked(&cluster.facts, false), ""),
        addons,
    };
    if format == Format::Json {
        return console.json_report(&explained);
    }
    let memberships = [("environment", explained.environment), ("tenant", explained.tenant)];
    let memberships: String =
        memberships.iter().filter_map(|(kind, name)| Some(format!(", {kind} {}", (*name)?))).collect();
    console.line(printable(&format!(
        "{}: Kubernetes {}{memberships}",
        cluster.name, explained.kubernetes_version
    )));
    let why = pin.map_or("the editable one".to_owned(), |pin| format!("pinned at {pin}"));
    explained.stack.iter().for_each(|stack| console.line(printable(&format!("Stack {stack}, {why}"))));
    console.line(printable(&format!("Output for {} in {}", explained.engine, explained.directory)));
    section(
        console,
        "Layers (later ones win)",
        explained.layers.iter().map(|layer| vec![layer.kind.to_owned(), layer.file.to_owned()]),
    );
    section(console, "Labels", explained.labels.iter().map(Origin::row));
    section(console, "Facts", explained.facts.iter().map(Origin::row));
    let row = |addon: &AddonRow<'_>| {
        let cells = [if addon.enabled { "on" } else { "off" }, addon.name, addon.version.unwrap_or("")]
            .map(str::to_owned);
        cells.into_iter().chain([format!("{}: {}", addon.reason, addon.span)]).collect()
    };
    section(console, "Addons", explained.addons.iter().map(row));
}
