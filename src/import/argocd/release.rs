//! This module turns one Application into a release.

use super::checkout::Checkouts;
use super::naming::as_addon_name;
use super::owners::Owners;
use super::purpose::has_provisioned;
use super::source::{ReadSource, Refusal, SourceReader};
use super::tool::Tool;
use crate::import::model::condition::Audience;
use crate::import::model::{Chart, ImportedRelease, LeftOut, Location, Order, Source};
use crate::render::{FINALIZER, sources_of};
use crate::yaml::{Node, Text};

pub fn read(
    application: &Node,
    cluster: &str,
    addon: &str,
    owners: &Owners,
    checkouts: &Checkouts<'_>,
) -> Result<ImportedRelease, LeftOut> {
    let sources = sources(application, checkouts).map_err(|Refusal { reason, help }| {
        let left_out = LeftOut::new(cluster, addon, reason, application.span);
        match help {
            Some(help) => left_out.help(help),
            None => left_out,
        }
    })?;
    let mut original = owners.without_tracking(application);
    // The status describes the sources by their positions, which change without the references.
    original.remove_path(&["status"]);
    original.remove_path(&["spec", "source"]);
    original
        .set_path(&["spec", "sources"], sources.iter().map(|each| each.original.clone()).collect::<Node>());

    let namespace =
        application.written_at(&["spec", "destination", "namespace"]).filter(|name| !name.is_empty());
    let mut release = ImportedRelease::new(
        Audience::of_cluster(cluster),
        addon,
        namespace.unwrap_or(addon),
        vec![original],
    );
    let options = application.list_at(&["spec", "syncPolicy", "syncOptions"]);
    release.create_namespace = options.contains(&"CreateNamespace=true".into());
    release.order = Order::Wave { root: "applications", wave: owners.wave_of(application) };
    let mut finalizers = application.list_at(&["metadata", "finalizers"]).iter().filter_map(Node::as_written);
    let cascades = finalizers.any(|name| name.starts_with(FINALIZER));
    release.settings.set_path(&["onRemove"], if cascades { "delete" } else { "keep" });
    let rules = application.list_at(&["spec", "ignoreDifferences"]);
    if are_drift_rules(rules) {
        release.settings.set_path(&["ignoreDifferences"], rules.to_vec());
    }
    add_sources(&mut release, sources);
    Ok(release)
}

fn sources(application: &Node, checkouts: &Checkouts<'_>) -> Result<Vec<ReadSource>, Refusal> {
    let readers: Vec<SourceReader<'_>> = sources_of(application)
        .iter()
        .map(|source| SourceReader { source, application, checkouts })
        .filter(|reader| !reader.is_only_reference())
        .collect();
    if readers.is_empty() {
        return Err("it has no source to install".into());
    }
    if has_provisioned(application) || readers.iter().any(|reader| reader.purpose().provisions_clusters) {
        let help = "keep it outside the fleet, so that no change to the fleet can delete a cluster";
        return Err(Refusal { reason: "it provisions clusters".to_owned(), help: Some(help.to_owned()) });
    }
    readers.iter().map(SourceReader::read).collect()
}

/// Makes the first source the addon's own, and the others its extra charts. They keep their order, since the
/// last one wins where two have the same object.
fn add_sources(release: &mut ImportedRelease, sources: Vec<ReadSource>) {
    let mut release_names: Vec<Text> = Vec::new();
    for ReadSource { mut chart, tool, .. } in sources {
        if release.source.is_none() {
            release_names.push(chart.release_name.clone().unwrap_or(release.addon.clone()));
            release.source = Some(match (tool, &chart.location) {
                (Tool::Helm, _) => Source::Chart(chart),
                (Tool::Kustomize, Location::Git { .. }) => Source::Kustomize(chart.location),
                _ => Source::Folder(chart.location),
            });
            continue;
        }
        let name = extra_name(&chart, release);
        // Argo CD lets sources share a release name, and a fleet does not. A patch then restores the name.
        if chart.release_name.as_ref().is_none_or(|own| release_names.contains(own)) {
            chart.release_name = Some(as_addon_name(&format!("{name}-{}", release.addon)));
        }
        release_names.extend(chart.release_name.clone());
        release.extra_charts.push((name, chart));
    }
}

fn extra_name(chart: &Chart, release: &ImportedRelease) -> Text {
    let wish = as_addon_name(&chart.location.name());
    let numbered = (1..).map(|number| Text::from(format!("source-{number}")));
    let is_free =
        |name: &Text| !name.is_empty() && release.extra_charts.iter().all(|(taken, _)| taken != name);
    [wish].into_iter().chain(numbered).find(is_free).unwrap_or_default()
}

/// Returns whether a fleet's `ignoreDifferences` takes these rules. Any others come over as a patch.
pub fn are_drift_rules(rules: &[Node]) -> bool {
    !rules.is_empty() && rules.iter().all(is_complete_rule)
}

fn is_complete_rule(rule: &Node) -> bool {
    let mut pointers = rule.list_at(&["jsonPointers"]).iter();
    rule.written_at(&["kind"]).is_some()
        && ["jsonPointers", "jqPathExpressions", "managedFieldsManagers"]
            .iter()
            .any(|key| !rule.list_at(&[key]).is_empty())
        && pointers.all(|pointer| pointer.as_written().is_some_and(|text| text.starts_with('/')))
}
