//! This module takes an addon through the real clusters, and finds the release that each of them gets.

use std::collections::{BTreeMap, BTreeSet};

use super::addon::BridgeAddon;
use super::application::OriginalApplication;
use super::cluster::{BridgeCluster, Recipient};
use super::literals::Literals;
use super::{expected, not_imported, reworded};
use crate::diagnostic::{Code, Report, Result};
use crate::import::left_out;
use crate::import::model::ImportedRelease;
use crate::import::model::condition::{Audience, ClusterAttribute, Condition};
use crate::import::model::placeholder::placeholders_in;
use crate::yaml::Text;

/// `KnownClusters` remembers what the addons so far have on the real clusters.
#[derive(Default)]
pub struct KnownClusters {
    /// This says which addon owns each Application or release of each cluster.
    claims: BTreeMap<(Text, String), Text>,
    /// The clusters read their values from these git revisions.
    pub revisions: BTreeSet<Text>,
}

impl KnownClusters {
    /// Adds the clusters' releases to an addon's rules. If it then has none at all, it is not imported.
    pub fn add_releases(
        &mut self,
        addon: &mut BridgeAddon<'_>,
        clusters: &[BridgeCluster],
        report: &mut Report,
    ) -> Result<()> {
        let outline = addon.definition.outline();
        let mut failures = Vec::new();
        let mut reminder = None;
        let mut is_general = true;
        let mut withheld = None;
        for cluster in clusters {
            let original = self.original(addon, cluster).unwrap_or_else(|problem| {
                let failure = reworded(format!("`{}` is left off", addon.name), &problem, Code::NotImported);
                failures.push(failure.on_clusters(&[&cluster.name]));
                withheld = withheld.take().or_else(|| withheld_input(addon, cluster));
                addon.left_off.push(cluster.name.clone());
                None
            });
            let Some(original) = original else {
                let release = switched_off(addon, cluster);
                addon.releases.extend(release);
                continue;
            };
            self.revisions.extend(original.revisions.clone());
            let (release, literals) = running(addon, cluster, original)?;
            is_general &= literals.is_some();
            if let Some(literals) = literals.filter(|literals| !literals.is_empty()) {
                report.push(literals.warning(&addon.name, outline.place).on_clusters(&[&cluster.name]));
                reminder = reminder.or(literals.reminder());
            }
            addon.releases.push(release);
        }
        let requires = addon.requires();
        for release in &mut addon.releases {
            release.withheld_input = withheld.clone();
            if let Some(requires) = &requires
                && release.settings.get("requires").is_none()
            {
                release.settings.set_path(&["requires"], requires.clone());
            }
            if let Some(reminder) = &reminder
                && !release.is_running()
            {
                release.settings.set_path(&["warning"], reminder.as_str());
            }
        }

        if let Some(obstacle) = &addon.obstacle {
            if addon.releases.is_empty() {
                report.push(not_imported(&outline.application_sets.join("` and `"), obstacle));
                return Ok(());
            }
            if !is_general {
                let message = format!("`{}` is defined in the file of each cluster that has it", addon.name);
                let help = "it no longer follows the clusters' labels and facts: move \
                     it to the stack, with `variants`";
                report.push(reworded(message, obstacle, Code::NotImported).help(help));
            }
        }
        report.extend(failures);
        Ok(())
    }

    /// Returns the Application that Argo CD generates for a cluster, if there is one.
    fn original(
        &mut self,
        addon: &BridgeAddon<'_>,
        cluster: &BridgeCluster,
    ) -> Result<Option<OriginalApplication>> {
        if !addon.definition.selects(Recipient::Cluster(cluster)) {
            return Ok(None);
        }
        let application = addon.definition.application(Recipient::Cluster(cluster), addon.repository)?;
        let attributes = application.with_chart_minor(&cluster.attributes);
        application.check(&attributes, addon.repository, addon.definition.outline().place)?;
        // A values file that cannot be read leaves the addon off this cluster only.
        for chart in &application.charts {
            chart.values(&attributes, addon.repository)?;
        }
        self.claim(addon, cluster, application).map(Some)
    }

    /// Refuses an Application or a release that another addon has on this cluster. Argo CD lets two
    /// ApplicationSets fight over one release, but a fleet does not.
    fn claim(
        &mut self,
        addon: &BridgeAddon<'_>,
        cluster: &BridgeCluster,
        original: OriginalApplication,
    ) -> Result<OriginalApplication> {
        let namespace = original.namespace.as_deref().unwrap_or_default();
        let releases = original
            .charts
            .iter()
            .filter_map(|chart| Some(format!("release {namespace}/{}", chart.release.as_ref()?)));
        let wanted: Vec<_> = releases
            .chain([format!("Application {}", original.name)])
            .map(|what| (cluster.name.clone(), what))
            .collect();
        if let Some(((_, what), owner)) = wanted.iter().find_map(|key| self.claims.get_key_value(key)) {
            return Err(left_out(
                format!("`{owner}` makes the {what} too"),
                addon.definition.outline().place,
                "keep one of the two: turn the other's label off, or --skip it",
            ));
        }
        self.claims.extend(wanted.into_iter().map(|key| (key, addon.name.clone())));
        Ok(original)
    }
}

/// Describes a label or an annotation that a cluster's Application reads, and that is kept out as a credential.
fn withheld_input(addon: &BridgeAddon<'_>, cluster: &BridgeCluster) -> Option<Text> {
    let generated = addon.definition.generate(Recipient::Cluster(cluster)).ok()?;
    // All else is known of a real cluster, so nothing else leaves a placeholder that cannot be filled.
    placeholders_in(&generated.application)
        .iter()
        .find_map(|placeholder| placeholder.obstacle().map(Text::from))
}

/// Returns the attributes by which a cluster's templates are filled, and its audience in the fleet.
fn describe(
    addon: &BridgeAddon<'_>,
    cluster: &BridgeCluster,
    original: Option<&OriginalApplication>,
) -> (Condition, Audience) {
    let stack = addon.definition.stacks().and_then(|stacks| stacks.of_cluster(cluster).ok());
    let completed = |known: &Condition| {
        let mut all = original.map_or(known.clone(), |original| original.with_chart_minor(known));
        all.0.extend(stack.iter().map(|file| (ClusterAttribute::Stack, file.as_str().into())));
        all
    };
    let attributes = completed(&cluster.fleet_attributes);
    (completed(&cluster.attributes), Audience::Cluster { name: cluster.name.clone(), attributes })
}

/// Returns the release of a cluster that runs `original`. It has placeholders where they give the same, and
/// literals elsewhere, which are listed unless no expression can say what the templates do.
fn running(
    addon: &mut BridgeAddon<'_>,
    cluster: &BridgeCluster,
    mut original: OriginalApplication,
) -> Result<(ImportedRelease, Option<Literals>)> {
    let place = addon.definition.outline().place;
    let expected = expected::application(&original, cluster, addon.repository, place)?;
    let (attributes, audience) = describe(addon, cluster, Some(&original));
    let general = addon.definition.application(Recipient::AnyCluster(&attributes), addon.repository).ok();
    let literals =
        general.map(|general| Literals::generalise(&mut original, &general, audience.attributes()));
    let mut release = addon.release(audience, &original, &attributes)?;
    release.originals.push(expected);
    if let Some(literals) = &literals {
        literals.guard(&mut release.settings);
    }
    Ok((release, literals))
}

/// Returns the release of a cluster on which the addon is off, if any rule reaches that cluster.
fn switched_off(addon: &mut BridgeAddon<'_>, cluster: &BridgeCluster) -> Option<ImportedRelease> {
    let (attributes, audience) = describe(addon, cluster, None);
    let reaches = |rule: &&ImportedRelease| rule.audience.condition().holds_for(audience.attributes());
    let narrowest = addon.releases.iter().rfind(reaches)?.clone();
    Some(ImportedRelease { audience, is_enabled: false, ..addon.rule(&attributes).unwrap_or(narrowest) })
}
