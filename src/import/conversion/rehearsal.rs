//! This module renders drafts of the new fleet in memory. What the originals have beyond those becomes the
//! engine patches.

use std::collections::BTreeMap;

use super::credentials::withhold;
use crate::change::{ChangeSet, Overlay};
use crate::diagnostic::{Diagnostic, Report};
use crate::fleet::{Engine, Files, RelPath};
use crate::import::layout::{self, ClusterFile};
use crate::import::model::{ImportedRelease, Inventory};
use crate::import::tree::merge;
use crate::import::verify::proof::{Key, refuse, render};
use crate::import::verify::{self, Deployed};
use crate::text::lossy;
use crate::yaml::{self, Node, Text};

/// Returns a release's original in the form in which it is compared, unless it runs nowhere.
pub fn original(engine: Engine, release: &ImportedRelease) -> Option<(Key, Deployed)> {
    Some((key(release), verify::deployed(engine, &release.originals).into_iter().next()?))
}

fn key(release: &ImportedRelease) -> Key {
    (release.audience.name().clone(), release.addon.clone())
}

/// A `Rehearsal` holds what all drafts of a fleet share.
pub struct Rehearsal<'a> {
    pub target: &'a dyn Files,
    /// These are the fleet's files other than its layers.
    pub files: &'a ChangeSet,
    pub clusters: &'a [ClusterFile],
    pub keep_credentials: &'a [Text],
}

impl Rehearsal<'_> {
    /// Gives each release its engine patches, and leaves out those that a fleet cannot hold.
    pub fn add_patches(&self, inventory: &mut Inventory, report: &mut Report) {
        // The second round finds the patches that are refused, and those that change a default, such as a name.
        for is_patched in [false, true] {
            let Some(drafted) = self.render_unshared(inventory, report) else { return };
            for release in &mut inventory.releases {
                let Some((key, original)) = original(inventory.engine, release) else { continue };
                let Some(rendered) = drafted.get(&key) else { continue };
                let extra_charts = Vec::from_iter(release.extra_charts.iter().map(|(name, _)| name.as_str()));
                merge(&mut release.settings, &verify::leftovers(&original, rendered, &extra_charts));
                if !is_patched {
                    release.generated = rendered.form.clone();
                }
            }
        }
    }

    /// Renders each release from an entry of its own, and leaves out those that have errors until none has.
    fn render_unshared(
        &self,
        inventory: &mut Inventory,
        report: &mut Report,
    ) -> Option<BTreeMap<Key, Deployed>> {
        withhold(inventory, self.keep_credentials);
        while !inventory.releases.is_empty() {
            let mut files = self.files.clone();
            layout::lay_out_unshared(inventory, self.clusters, &mut files);
            let errors = match render(&Overlay { base: self.target, changes: &files }) {
                Ok(rendered) => return Some(rendered),
                Err(errors) => errors,
            };
            let faults = self.by_release(&errors, &files);
            if faults.is_empty() {
                refuse(errors, report);
                return None;
            }
            inventory.leave_out(|release| {
                let fault = faults.get(&key(release))?;
                Some(release.leave_out(fault.masked_message()).help(fault.advice().unwrap_or_default()))
            });
        }
        None
    }

    /// Returns the first error in each release's entry.
    fn by_release(&self, errors: &[Diagnostic], files: &ChangeSet) -> BTreeMap<Key, Diagnostic> {
        let mut faults = BTreeMap::new();
        for cluster in self.clusters {
            let path = cluster.path();
            let addons = addons_in(files, &path).unwrap_or_default();
            for error in errors.iter().filter(|error| error.file() == Some(path.as_str())) {
                let start = error.span().map_or(0, |place| place.range().start);
                if let Some(entry) =
                    addons.entries().iter().rfind(|entry| entry.key_span.range().start <= start)
                {
                    faults.entry((cluster.name.clone(), entry.key.clone())).or_insert_with(|| error.clone());
                }
            }
        }
        faults
    }
}

/// Returns the `addons` of one file of a draft, with their places.
fn addons_in(files: &ChangeSet, path: &RelPath) -> Option<Node> {
    let text = lossy(files.0.get(path)?.bytes()?);
    yaml::parse(yaml::Input::transient(path.as_str(), &text)).ok()?.remove_path(&["addons"])
}
