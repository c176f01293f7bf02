//! This module lists the hooks that Argo CD would run on deleting an addon's Application.

use std::sync::Arc;

use super::application::sources_of;
use super::source_type::is_redirected;
use crate::fleet::chart::delete_hooks::{
    ActiveHooks, ChartHooks, ReleaseValues, is_delete_hook, names_delete_phase,
};
use crate::fleet::{Fleet, OnRemove};
use crate::render::marker::Installed;
use crate::resolve::symbolic::has_placeholder;
use crate::resolve::{Addon, ChartSource, FolderSource, KustomizeFolder, ObjectPatch, Release};
use crate::yaml::{Node, Scalar, Text, emit_documents, split_path};

/// Helm refuses a parameter with more keys than this.
const MAX_PARAMETER_DEPTH: usize = 32;

/// Notes an Application's hooks in its marker line. One that is uninstalled on removal needs no such note.
pub fn record(fleet: &Fleet<'_>, addon: &Addon, application: &Node, installed: &mut Installed) {
    if installed.on_remove == OnRemove::Keep {
        installed.delete_hooks = of(fleet, addon, application);
        installed.needs_no_lock =
            addon.releases.iter().all(|release| matches!(release.source, ChartSource::Local(_)))
                && addon.folder().is_none_or(|folder| folder.source.local().is_some());
    }
}

/// Returns the hooks that are not known to be off, or `None` if it is not known whether there are any.
fn of(fleet: &Fleet<'_>, addon: &Addon, application: &Node) -> Option<Vec<Text>> {
    let sources = sources_of(application);
    // A source that a patch adds or redirects may hold anything.
    let mut all = ActiveHooks { is_partial: sources.iter().any(is_redirected), ..ActiveHooks::default() };
    for (index, release) in addon.releases.iter().enumerate() {
        // A patch that replaces `sources` may well name the same chart again, in any place.
        let own = of_release(fleet, release, sources.get(index).unwrap_or(&Node::null()));
        all.names.extend(own.names);
        all.is_partial |= own.is_partial;
    }
    if let Some(folder) = addon.folder() {
        let own = of_folder(fleet, folder);
        all.names.extend(own.names);
        all.is_partial |= own.is_partial;
    }
    let of_releases = addon.releases.iter().flat_map(|release| &release.patches);
    if of_releases.chain(addon.folder().into_iter().flat_map(|folder| &folder.patches)).any(may_add_hook) {
        all.names.insert("an annotation in its patches".to_owned());
    }
    for object in addon.resources.iter().flat_map(|resource| &resource.objects) {
        if is_delete_hook(&object.manifest) {
            all.names.insert(format!("the {} {}", object.id.kind, object.id.name));
        }
    }
    if all.names.is_empty() && all.is_partial {
        return None;
    }
    Some(all.names.into_iter().map(Text::from).collect())
}

fn of_folder(fleet: &Fleet<'_>, folder: &KustomizeFolder) -> ActiveHooks {
    let hooks = match &folder.source {
        FolderSource::Local(local) => fleet.delete_hooks.of_kustomization(local),
        FolderSource::Git { source, unmirrored } => {
            fleet.delete_hooks.of_locked(fleet.files, &unmirrored.as_ref().unwrap_or(source).key())
        }
    };
    let values = Node::default();
    hooks.active(&ReleaseValues { values: &values, has_unseen_files: false, is_placeholder: has_placeholder })
}

fn may_add_hook(patch: &ObjectPatch) -> bool {
    let text = emit_documents("", &patch.documents);
    (text.contains("/hook") || text.contains("~1hook")) && names_delete_phase(&text)
}

fn of_release(fleet: &Fleet<'_>, release: &Release, source: &Node) -> ActiveHooks {
    let key = || release.upstream().key();
    let chart: Arc<ChartHooks> = match &release.source {
        ChartSource::Local(chart) => fleet.delete_hooks.of_local(chart, &key()),
        _ if fleet.delete_hooks.has_lock(fleet.files) => fleet.delete_hooks.of_locked(fleet.files, &key()),
        _ => Arc::new(ChartHooks::Unknown),
    };
    let mut values = with_parameters(release.values.clone(), source);
    let has_unseen_files = !source.list_at(&["helm", "valueFiles"]).is_empty();
    if is_redirected(source) && source.get_path(&["helm", "values"]).is_none_or(|own| own.span.is_written()) {
        // The addon's values do not reach this source, so they switch nothing off.
        values = Node::default();
    }
    chart.active(&ReleaseValues { values: &values, has_unseen_files, is_placeholder: has_placeholder })
}

/// Returns the values with the Helm parameters of an Application's source set in them.
pub fn with_parameters(mut values: Node, source: &Node) -> Node {
    for key in ["parameters", "fileParameters"] {
        for parameter in source.list_at(&["helm", key]) {
            set_parameter(&mut values, parameter);
        }
    }
    values
}

/// Sets a value as `helm --set` would, as far as that decides whether it is true.
fn set_parameter(values: &mut Node, parameter: &Node) {
    let name = parameter.written_at(&["name"]).unwrap_or_default();
    let (path, is_in_list) = name.split_once('[').map_or((name, false), |(list, _)| (list, true));
    let is_text = parameter.get("forceString").is_some_and(Node::is_true);
    let value: Node = match parameter.written_at(&["value"]) {
        Some(word @ ("true" | "false" | "null" | "0")) if !is_text && !is_in_list => {
            Scalar::plain(word).into()
        }
        Some(text) if !is_in_list => text.into(),
        _ => true.into(),
    };
    if let Some(keys) = split_path(path).filter(|keys| keys.len() <= MAX_PARAMETER_DEPTH) {
        values.set_path(&Vec::from_iter(keys.iter().map(String::as_str)), value);
    }
}

#[cfg(test)]
mod tests {
    use super::with_parameters;
    use crate::yaml::{Node, map};

    #[test]
    fn an_escaped_dot_is_part_of_a_key() {
        let parameter = map! { "name" => r"labels.example\.com/team", "value" => "web" };
        let source = map! { "helm" => map! { "parameters" => vec![parameter] } };
        let expected = map! { "labels" => map! { "example.com/team" => "web" } };
        assert_eq!(with_parameters(Node::default(), &source), expected);
    }
}
