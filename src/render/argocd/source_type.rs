//! This module leaves each source of an Application with one type. Argo CD's CRD takes several, but its
//! code then fails with "multiple application sources defined".

use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::resolve::{Addon, Release};
use crate::yaml::{Entry, Kind, Node, Value};

const TYPES: [&str; 4] = ["helm", "kustomize", "directory", "plugin"];

/// Returns whether a source has the keys of several types, which only a patch can give it.
pub fn may_be_mixed(source: &Node) -> bool {
    TYPES.iter().filter(|key| source.get(key).is_some()).count() > 1
}

/// Takes stackgen's own `helm` off a source that a patch gives another type, and reports other mixtures.
pub fn settled(sources: &[Node], addon: &Addon, report: &mut Report) -> Vec<Node> {
    let mut sources = sources.to_vec();
    for (index, source) in sources.iter_mut().enumerate() {
        if report.check(helm_yields(source, addon, addon.releases.get(index))) == Some(true) {
            source.remove_path(&["helm"]);
        }
    }
    sources
}

/// Returns whether the source has a second type, in favour of which `helm` can go without any loss.
fn helm_yields(source: &Node, addon: &Addon, release: Option<&Release>) -> Result<bool> {
    let types: Vec<&Entry> = source.entries().iter().filter(|entry| is_type(entry)).collect();
    let (default, patched): (Vec<&Entry>, Vec<&Entry>) =
        types.into_iter().partition(|entry| !entry.key_span.is_written());
    if let [one, other, ..] = patched[..] {
        return Err(mixture(one, other)
            .also(one.key_span, "the other one")
            .help(format!("keep one of them; `{}: null` removes an inherited one", one.key)));
    }
    let ([helm], [other], Some(release)) = (&default[..], &patched[..], release) else { return Ok(false) };
    let key = &other.key;
    let help = if !release.patches.is_empty() {
        format!("remove `{key}` or the addon's `patches`; a Kustomize folder is named by `kustomize.path`")
    } else if key != "plugin" && source.get("chart").is_some() {
        format!(
            "remove `{key}`: Argo CD cannot run it on a chart's output, and a chart repository holds only charts"
        )
    } else if helm.value.get("values").is_some() {
        format!("remove `{key}` or the addon's `values`, which only Helm reads")
    } else if release.name.value != *release.extra.as_ref().unwrap_or(&addon.name) {
        format!("remove `{key}` or the addon's `releaseName`, which only Helm reads")
    } else {
        return Ok(true);
    };
    Err(mixture(helm, other).help(help))
}

/// Returns whether a patch has set one of the fields that say where a source reads from.
pub fn is_redirected(source: &Node) -> bool {
    let locates = |key: &str| matches!(key, "repoURL" | "chart" | "path" | "targetRevision");
    source.entries().iter().any(|entry| locates(&entry.key) && entry.key_span.is_written())
}

fn mixture(one: &Entry, other: &Entry) -> Diagnostic {
    let message = format!("Argo CD refuses a source that has both `{}` and `{}`", one.key, other.key);
    Diagnostic::new(Code::InvalidPatch, message).at(other.key_span)
}

/// Returns whether Argo CD takes a field for the source's type. It first drops one that sets nothing,
/// unless that is `plugin`.
fn is_type(entry: &Entry) -> bool {
    TYPES.contains(&entry.key.as_str()) && (entry.key == "plugin" || !sets_nothing(&entry.value))
}

fn sets_nothing(node: &Node) -> bool {
    match &node.value {
        Value::Map(map) => map.entries.iter().all(|entry| sets_nothing(&entry.value)),
        Value::List(items) => items.is_empty(),
        Value::Scalar(scalar) => node.is_null() || scalar.kind == Kind::Bool(false) || scalar.text.is_empty(),
    }
}
