//! This module keeps out of the fleet each release that would put a credential into git.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostic, Report, Span, secrets};
use crate::fleet::addon_name;
use crate::import::layout::entry;
use crate::import::model::condition::EVERY_CLUSTER;
use crate::import::model::placeholder::{fill, rewrite, with_expressions};
use crate::import::model::{ImportedFile, ImportedRelease, Inventory, LeftOut};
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
    let in_files: Vec<_> = files.filter_map(|(path, file)| Some((path, first_in_file(file)?))).collect();
    let mut reasons: BTreeMap<Key, LeftOut> = BTreeMap::new();
    for release in &inventory.releases {
        let (cluster, addon) = key(release);
        if keep.iter().any(|name| addon_name(name) == addon) {
            continue;
        }
        let mut if_harmless = format!("pass `--keep-credentials {addon}`");
        let (message, place) = if let Some((_, found)) = in_files.iter().find(|(path, _)| release.reads(path))
        {
            found.clone()
        } else if let Some(found) = first_in(&entry::keys(release, &[])) {
            (found.masked_message(), release.place)
        } else if let Some(input) = &release.withheld_input {
            if_harmless = "give the label or annotation another name".to_owned();
            (format!("it reads {input}"), release.place)
        } else {
            continue;
        };
        let help = format!(
            "have the release read it from a Secret, and import again; if it is no secret, {if_harmless}"
        );
        let reason = LeftOut::new(&cluster, &addon, message, place).help(help);
        reasons.entry((cluster, addon)).or_insert(reason);
    }
    while let Some((release, reason)) =
        tied_to_left_out(&inventory.releases, |each| reasons.contains_key(&key(each)))
    {
        let (cluster, addon) = key(release);
        let reason = LeftOut::new(&cluster, &addon, reason, release.place).help("import the two together");
        reasons.insert((cluster, addon), reason);
    }
    inventory.leave_out(|release| reasons.get(&key(release)).cloned());
}

/// Returns a release whose owner must stay for the sake of one that is left out, with the reason.
fn tied_to_left_out(
    releases: &[ImportedRelease],
    is_left_out: impl Fn(&ImportedRelease) -> bool,
) -> Option<(&ImportedRelease, String)> {
    let mut staying: BTreeMap<&Text, &Text> = BTreeMap::new();
    for release in releases.iter().filter(|release| is_left_out(release)) {
        staying.extend(release.owners.iter().map(|owner| (owner, &release.addon)));
    }
    releases.iter().filter(|release| !is_left_out(release)).find_map(|release| {
        let (owner, other) = release.owners.iter().find_map(|owner| staying.get_key_value(owner))?;
        Some((release, format!("`{owner}` makes it, and must stay for `{other}`")))
    })
}

/// Describes the first credential in a file. Outside its data, as in a comment or a key file, only the shape of
/// a credential counts.
fn first_in_file(file: &ImportedFile) -> Option<(String, Span)> {
    if let Some(found) = file.documents.iter().find_map(first_in) {
        return Some((found.masked_message(), found.span().unwrap_or(file.text)));
    }
    let range = secrets::find_credentials(file.text.text()).into_iter().next()?;
    let message = format!("{} holds what looks like a credential", file.text.path());
    Some((message, file.text.source().span(range)))
}

/// Returns the first credential in some data.
fn first_in(data: &Node) -> Option<Diagnostic> {
    // What a placeholder stands for is not written, but its fallback is.
    let data = with_expressions(&rewrite(data, |text| fill(text, &|_| None)));
    let mut found = Report::default();
    credentials::check(&data, &mut found);
    found.finish().into_iter().next()
}
