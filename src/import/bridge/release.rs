//! This module turns a generated Application into a release.

use super::addon::BridgeAddon;
use super::application::{OriginalApplication, OriginalChart};
use super::assets::Asset;
use super::repository::copy_of;
use super::tree::merge;
use crate::diagnostic::Result;
use crate::import::clusters::normalized;
use crate::import::model::condition::{Audience, Condition};
use crate::import::model::placeholder::{Placeholder, has_placeholders};
use crate::import::model::{Chart, ImportedRelease, Location, Order, Source};
use crate::yaml::{Node, Text, map};

impl BridgeAddon<'_> {
    /// Returns the release that would render `application` for a cluster with these attributes, and notes the
    /// files that it needs. Its `application` is still the whole object, and not a patch.
    pub fn release(
        &mut self,
        audience: Audience,
        application: &OriginalApplication,
        attributes: &Condition,
    ) -> Result<ImportedRelease> {
        let outline = self.definition.outline();
        let namespace = application.namespace.as_ref().unwrap_or(&self.name);
        let mut release = ImportedRelease::new(audience, &self.name, namespace, Vec::new());
        release.place = outline.place;
        release.owners = outline.application_sets.clone();
        release.order = Order::Wave { root: outline.root, wave: outline.wave };
        release.settings.set_path(&["application"], whole_application(application, &self.name));
        if application.cascades {
            release.settings.set_path(&["onRemove"], "delete");
        }
        if let Some(alias) = self.alias() {
            release.settings.set_path(&["aliases"], Node::from_iter([alias]));
        }
        for (at, original) in application.charts.iter().enumerate() {
            let mut chart = self.chart(original, attributes)?;
            let mut patch = original.rest.clone();
            if original.release.is_none() && !(at == 0 && original.is_kustomize) {
                patch.set_path(&["helm"], Node::null());
            }
            if at == 0 {
                release.source = Some(match original.release {
                    Some(_) => Source::Chart(chart),
                    None if original.is_kustomize => Source::Kustomize(chart.location),
                    None => Source::Folder(chart.location),
                });
                set_unless_empty(&mut release.settings, &["source"], patch);
                continue;
            }
            let name = unused_name(&release.extra_charts, &extra_name(original));
            // Argo CD lets the sources of an Application share a release name. Helm and Flux do not.
            if let Some(shared) = &original.release
                && application.charts[..at].iter().any(|earlier| earlier.release == original.release)
            {
                chart.release_name = Some(format!("{}-{name}", self.name).into());
                patch.set_path(&["helm", "releaseName"], shared);
            }
            set_unless_empty(&mut release.settings, &["extraCharts", &name, "source"], patch);
            release.extra_charts.push((name, chart));
        }
        for path in &application.manifests {
            let name = unused_name(&release.resources, path.name().split('.').next().unwrap_or_default());
            release.resources.push((name, copy_of(path, self.repository)));
            self.assets.insert(Asset::Manifests(path.clone()));
        }
        Ok(release)
    }

    fn chart(&mut self, original: &OriginalChart, attributes: &Condition) -> Result<Chart> {
        let values = original.values(attributes, self.repository)?;
        let mut chart = Chart::new(original.origin.clone(), original.release.clone(), values.merged);
        chart.values_files = values.files.iter().map(|path| copy_of(path, self.repository)).collect();
        self.assets.extend(values.files.into_iter().map(Asset::Values));
        if let Location::Local(folder) = &original.origin {
            chart.location = Location::Local(copy_of(folder, self.repository));
            self.assets.insert(Asset::Chart(folder.clone()));
        }
        Ok(chart)
    }
}

/// Returns an Application without its sources. A placeholder stands for the addon in its name and its labels,
/// so that addons can share those.
fn whole_application(application: &OriginalApplication, addon: &str) -> Node {
    let mut whole = map! {
        "metadata" => map! { "labels" => Node::default(), "annotations" => Node::default() },
        "spec" => map! { "destination" => Node::default() },
    };
    merge(&mut whole, &application.rest);
    if let Some(namespace) = &application.namespace {
        whole.set_path(&["spec", "destination", "namespace"], namespace);
    }
    let token = Placeholder::Addon.token();
    let metadata = whole.make_map().slot("metadata");
    let padded = format!("-{}-", metadata.written_at(&["name"]).unwrap_or_default());
    if let Some((start, end)) = padded.rsplit_once(&format!("-{addon}-")) {
        let general = format!("{start}-{token}-{end}");
        metadata.set_path(&["name"], &general[1..general.len() - 1]);
    }
    for label in &mut metadata.make_map().slot("labels").make_map().entries {
        if label.value.as_string() == Some(addon) {
            label.value = token.as_str().into();
        }
    }
    whole
}

pub fn set_unless_empty(settings: &mut Node, path: &[&str], patch: Node) {
    if !patch.entries().is_empty() {
        settings.set_path(path, patch);
    }
}

fn extra_name(chart: &OriginalChart) -> Text {
    match &chart.origin {
        Location::Local(folder) if folder.parts().any(|part| part == "resources") => "resources".into(),
        other => other.name(),
    }
}

/// Returns a valid name that is like `wish`, and that none of `named` has.
fn unused_name<T>(named: &[(Text, T)], wish: &str) -> Text {
    let mut stem = normalized(wish).replace('.', "-");
    if stem.is_empty() || has_placeholders(wish) {
        stem = "extra".to_owned();
    }
    let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
    names.find(|name| named.iter().all(|(taken, _)| taken != name)).unwrap_or_default().into()
}
