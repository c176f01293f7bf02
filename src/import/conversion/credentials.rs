//! This module keeps out of the fleet each release that would put a credential into git.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostic, Report};
use crate::fleet::addon_name;
use crate::import::layout::entry;
use crate::import::model::condition::EVERY_CLUSTER;
use crate::import::model::placeholder::{fill, rewrite, with_expressions};
use crate::import::model::{ImportedRelease, Inventory, LeftOut};
use crate::import::verify::proof::Key;
use crate::yaml::{Node, Text, credentials};

/// Leaves out the releases that hold a credential or read a file that does, unless `keep` names their addon.
///
/// An addon that has rules goes whole. Without one of them, the others would give its clusters other values.
pub fn withhold(inventory: &mut Inventory, keep: &[Text]) {
    let has_rules = inventory.has_rules;
    let key = |release: &ImportedRelease| {
        let cluster = if has_rules { &EVERY_CLUSTER } else { release.audience.name() };
        (cluster.clone(), release.addon.clone())
    };
    let files = inventory.files.iter();
    let in_files: Vec<_> =
        files.filter_map(|(path, file)| Some((path, file.documents.iter().find_map(first_in)?))).collect();
    let mut reasons: BTreeMap<Key, LeftOut> = BTreeMap::new();
    for release in &inventory.releases {
        let (cluster, addon) = key(release);
        if keep.iter().any(|name| addon_name(name) == addon) {
            continue;
        }
        let in_file = in_files.iter().find(|(path, _)| release.reads(path)).map(|(_, found)| found);
        let Some(found) = in_file.cloned().or_else(|| first_in(&entry::keys(release, &[]))) else { continue };
        let place = in_file.and_then(Diagnostic::span).unwrap_or(release.place);
        let help = format!(
            "have the release read it from a Secret, and import again; \
             if it is no secret, pass `--keep-credentials {addon}`"
        );
        let reason = LeftOut::new(&cluster, &addon, found.masked_message(), place).help(help);
        reasons.entry((cluster, addon)).or_insert(reason);
    }
    inventory.leave_out(|release| reasons.get(&key(release)).cloned());
}

/// Returns the first credential in some data.
fn first_in(data: &Node) -> Option<Diagnostic> {
    // What a placeholder stands for is not written, but its fallback is.
    let data = with_expressions(&rewrite(data, |text| fill(text, &|_| None)));
    let mut found = Report::default();
    credentials::check(&data, &mut found);
    found.finish().into_iter().next()
}
