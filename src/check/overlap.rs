//! Checks that need several clusters at once: their directories, and their names and connections on a shared hub.

use std::collections::HashMap;

use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::fleet::{Engine, RelPath};
use crate::render::marker::Marker;

/// Each output comes with the place that sets its directory.
pub fn check(outputs: &[(&Marker, Span)], report: &mut Report) {
    check_directories(outputs, report);
    check_application_names(outputs, report);
    check_connections(outputs, report);
}

/// A connection that is inherited, or copied with a file, would put one cluster's addons on another.
fn check_connections(outputs: &[(&Marker, Span)], report: &mut Report) {
    let mut taken = HashMap::new();
    for (Marker { header, .. }, origin) in outputs {
        let Some(connection) = &header.connection else { continue };
        let first = *taken.entry((&header.hub, &header.namespace, connection)).or_insert(&header.cluster);
        if *first != header.cluster && origin.is_written() {
            let key = if header.engine == Engine::Flux { "flux.kubeConfig" } else { "connection.server" };
            report.push(
                Diagnostic::new(Code::NameCollision, format!("the cluster {first} has the same `{key}`, {connection}, so one cluster would get the addons of both"))
                    .at(*origin)
                    .help("give each cluster its own; in a shared layer, read it from the cluster's name or facts")
                    .on_clusters(&[&header.cluster]),
            );
        }
    }
}

/// Flux applies everything below a `clusterConfigPath`, so one must not hold another. Case is
/// ignored, as macOS and Windows do.
fn check_directories(outputs: &[(&Marker, Span)], report: &mut Report) {
    let folder = |marker: &Marker| RelPath::new(&marker.header.directory.to_lowercase()).parent();
    let mut owners: HashMap<RelPath, usize> = HashMap::new();
    for (at, (marker, _)) in outputs.iter().enumerate() {
        owners.entry(folder(marker)).or_insert(at);
    }
    for (at, (marker, origin)) in outputs.iter().enumerate() {
        let mut folders = std::iter::successors(Some(folder(marker)), |folder| {
            (!folder.is_root()).then(|| folder.parent())
        });
        let Some(&other) = folders.find_map(|folder| owners.get(&folder).filter(|owner| **owner != at))
        else {
            continue;
        };
        let (other, other_origin) = outputs[other];
        let Some(place) = [*origin, other_origin].into_iter().find(|span| span.is_written()) else {
            continue;
        };
        let taken = RelPath::new(&other.header.directory).parent();
        report.push(
            Diagnostic::new(Code::OverlappingOutput, format!("this output would lie in {taken}, which is that of the cluster {}", other.header.cluster))
                .at(place)
                .help("give each cluster a folder of its own, such as `clusterConfigPath: rendered/${{ cluster.name }}`")
                .on_clusters(&[&marker.header.cluster]),
        );
    }
}

fn check_application_names(outputs: &[(&Marker, Span)], report: &mut Report) {
    let mut taken = HashMap::new();
    for (Marker { header, addons, .. }, origin) in outputs {
        let releases = addons.iter().filter(|_| header.hub.is_some()).flat_map(|addon| &addon.releases);
        let of_flux = releases.filter_map(|release| Some(&release.flux.as_ref()?.helm_release));
        for name in addons.iter().filter_map(|addon| addon.application.as_ref()).chain(of_flux) {
            let first = *taken.entry((&header.hub, &header.namespace, name)).or_insert(&header.cluster);
            if *first != header.cluster && origin.is_written() {
                let (message, help) = match header.engine {
                    Engine::Argocd => (
                        format!(
                            "the cluster {first} already has an Application `{name}` on the same Argo CD"
                        ),
                        "set an `argocd.applicationName` that tells them apart, or `argocd.hub` if they are managed by different ones",
                    ),
                    Engine::Flux => (
                        format!("the cluster {first} already has a HelmRelease `{name}` on the hub"),
                        "give each cluster its own `flux.helmReleaseNamespace`",
                    ),
                };
                report.push(
                    Diagnostic::new(Code::NameCollision, message)
                        .at(*origin)
                        .help(help)
                        .on_clusters(&[&header.cluster]),
                );
                break;
            }
        }
    }
}
