//! This module keeps out of the fleet each release that would put a credential into git.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostic, Report};
use crate::fleet::addon_name;
use crate::import::layout::entry;
use crate::import::model::condition::EVERY_CLUSTER;
use crate::import::model::placeholder::{fill, rewrite, with_expressions};
use crate::import::model::{ImportedRelease, Inventory, LeftOut};
use crate::import::verify::proof::Key;
use crate::yaml::{Node, Text, credentials, map};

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
    data.walk(&mut |_, node| {
        for joined in joined_parameters(node.list_at(&["helm", "parameters"])) {
            credentials::check(&joined, &mut found);
        }
    });
    found.finish().into_iter().next()
}

/// Returns the maps and lists that several of Helm's parameters make up. In those, one parameter can mark
/// another as secret, as `env[0].name=DB_PASSWORD` does for `env[0].value`.
fn joined_parameters(parameters: &[Node]) -> Vec<Node> {
    let mut maps: BTreeMap<&str, Node> = BTreeMap::new();
    let mut lists: BTreeMap<&str, BTreeMap<usize, Node>> = BTreeMap::new();
    for parameter in parameters {
        let Some((name, value)) = parameter.written_at(&["name"]).zip(parameter.get("value")) else {
            continue;
        };
        let item = name.strip_suffix(']').and_then(|name| name.rsplit_once('['));
        if let Some((list, Ok(at))) = item.map(|(list, at)| (list, at.parse())) {
            lists.entry(list).or_default().insert(at, value.clone());
        } else if let Some((parent, key @ ("name" | "key" | "value"))) = name.rsplit_once('.') {
            maps.entry(parent).or_default().set_path(&[key], value.clone());
        }
    }
    let lists = lists.into_values().map(|items| map! { "items" => items.into_values().collect::<Node>() });
    maps.into_values().chain(lists).collect()
}
