//! How a cluster reaches its charts: only through mirrors, or with a Secret.

use super::{Addon, ChartSource, Cluster, Release, names, url};
use crate::diagnostic::{Cause, Code, Diagnostic, Report, Result, Spanned};
use crate::fleet::{RepositoryAccess, reject_credentials};
use crate::yaml::{Node, map};

pub fn apply(cluster: &Cluster<'_>, mirrors: &Node, addons: &mut [Addon], report: &mut Report) {
    let is_airgapped = cluster.setting(|spec| spec.airgapped).filter(|airgapped| **airgapped);
    let mut repositories = indexmap::IndexMap::new();
    for (prefix, access) in cluster.layers.iter().flat_map(|layer| &layer.spec.repositories) {
        let place = access.get().map(|access| access.written.span).unwrap_or_default();
        report.check(reject_credentials(prefix, place));
        let access = access.over(repositories.get(prefix).copied().flatten());
        repositories.insert(prefix, access);
    }
    if is_airgapped.is_none() && repositories.is_empty() {
        return;
    }
    for release in addons.iter_mut().flat_map(|addon| &mut addon.releases) {
        let Some(address) = release.source.url() else { continue };
        if let Some(airgapped) = is_airgapped {
            // A patch can lead either engine's source elsewhere.
            let patched = release
                .source_patches
                .iter()
                .flat_map(|patch| [patch.get("repoURL"), patch.get_path(&["spec", "url"])])
                .filter_map(|node| Some(Spanned::new(url::with_scheme(node?.as_written()?), node?.span)));
            for address in patched.chain([address.clone()]).filter(|address| !is_inside(address, mirrors)) {
                report.push(
                    Diagnostic::new(Code::Airgap, format!("{address} is outside every mirror")).caused_by(Cause::OutsideMirrors)
                        .at(address.span)
                        .also(airgapped.span, "the cluster is air-gapped")
                        .help(format!("add \"{address}\" to `mirrors`; a repository that is already inside is its own mirror")),
                );
            }
        }
        let matches = repositories
            .iter()
            .filter_map(|(prefix, access)| Some((url::below(&address, prefix)?.len(), (*access)?)));
        if let Some((_, access)) = matches.min_by_key(|(rest, _)| *rest) {
            let patch = report.check(source_patch(access, release));
            release.source_patches.splice(..0, patch);
        }
    }
}

fn is_inside(address: &str, mirrors: &Node) -> bool {
    let mut insides = mirrors.entries().iter().filter_map(|mirror| mirror.value.as_written());
    insides.any(|inside| url::below(address, inside).is_some())
}

/// It comes before the addon's own patches, and like them is checked against the source's fields.
fn source_patch(access: &RepositoryAccess, release: &Release) -> Result<Node> {
    if let Some(provider) =
        access.provider.as_ref().filter(|_| matches!(release.source, ChartSource::Http { .. }))
    {
        return Err(Diagnostic::new(
            Code::Unsupported,
            "Flux takes a `provider` only for OCI and git repositories",
        )
        .at(provider.span)
        .help("use `secretRef` for an HTTP repository"));
    }
    let mut spec = Node::default().at(access.written.span);
    for (key, secret) in [("secretRef", &access.secret_ref), ("certSecretRef", &access.cert_secret_ref)] {
        if let Some(name) = secret.as_ref().map(|secret| &secret.0) {
            if !names::is_dns_name(name) {
                return Err(Diagnostic::new(Code::InvalidName, format!("`{key}` is not the name of a Secret"))
                    .at(name.span)
                    .help("write the name of a Secret on the cluster, in lower case, and never the credential itself"));
            }
            spec.set_path(&[key, "name"], name);
        }
    }
    access.provider.iter().for_each(|provider| spec.set_path(&["provider"], provider));
    access
        .insecure
        .iter()
        .filter(|_| matches!(release.source, ChartSource::Oci { .. }))
        .for_each(|insecure| spec.set_path(&["insecure"], *insecure));
    Ok(map! { "spec" => spec }.at(access.written.span))
}
