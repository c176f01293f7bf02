//! These checks need several clusters at once. They keep directories apart, and names and connections on a
//! shared hub.

use foldhash::{HashMap, HashMapExt};

use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::fleet::{Engine, RelPath};
use crate::render::marker::Marker;
use crate::yaml::Text;

/// Reports what the outputs have in common but must not. Each comes with the place that sets its directory.
pub fn check(outputs: &[(&Marker, Span)], report: &mut Report) {
    check_directories(outputs, report);
    check_application_names(outputs, report);
    check_connections(outputs, report);
}

/// A `Claim` is something that an output takes, so that outputs can be compared without their markers.
#[derive(Hash)]
pub enum Claim<'m> {
    Folder(RelPath),
    /// The output's folder lies in this one.
    Within(RelPath),
    /// This is a name or a connection, on a hub and in a namespace.
    OnHub(&'m Option<Text>, &'m Text, &'m Text),
}

/// Returns what an output claims through its folder.
pub fn folder_claims(marker: &Marker) -> impl Iterator<Item = Claim<'_>> {
    let own = folder_of(marker);
    ancestors(own.clone()).skip(1).map(Claim::Within).chain([Claim::Folder(own)])
}

/// Returns the claims through another output's folder for which `check` would report the two.
pub fn folder_rivals(marker: &Marker) -> impl Iterator<Item = Claim<'_>> {
    let own = folder_of(marker);
    ancestors(own.clone()).map(Claim::Folder).chain([Claim::Within(own)])
}

/// Returns what an output claims on its hub. No other output may have an equal claim.
pub fn claims_on_hub(marker: &Marker) -> impl Iterator<Item = Claim<'_>> {
    let header = &marker.header;
    let taken = names_on_hub(marker).into_iter().chain(&header.connection);
    taken.map(|name| Claim::OnHub(&header.hub, &header.namespace, name))
}

/// Upper and lower case count as the same, as they do on macOS and Windows.
fn folder_of(marker: &Marker) -> RelPath {
    RelPath::new(&marker.header.directory.to_lowercase()).parent()
}

/// Returns a folder, and then each that it lies in.
fn ancestors(folder: RelPath) -> impl Iterator<Item = RelPath> {
    std::iter::successors(Some(folder), |folder| (!folder.is_root()).then(|| folder.parent()))
}

/// Reports two clusters with one connection.
///
/// A connection that is inherited, or copied with a file, would put one cluster's addons on another.
fn check_connections(outputs: &[(&Marker, Span)], report: &mut Report) {
    let mut taken = HashMap::new();
    for (Marker { header, .. }, origin) in outputs {
        let Some(connection) = &header.connection else { continue };
        let first = *taken.entry((&header.hub, &header.namespace, connection)).or_insert(&header.cluster);
        if *first != header.cluster && origin.is_written() {
            let key = if header.engine == Engine::Flux { "flux.kubeConfig" } else { "connection.server" };
            let message = format!(
                "the cluster {first} has the same `{key}`, {connection}, so one cluster would get the addons of both"
            );
            report.push(Diagnostic::new(Code::NameCollision, message)
                    .at(*origin)
                    .help("give each cluster its own; in a shared layer, read it from the cluster's name or facts")
                    .on_clusters(&[&header.cluster]),
            );
        }
    }
}

/// Reports an output that lies in the folder of another cluster.
///
/// Flux applies everything below a `clusterConfigPath`, so one must not hold another.
fn check_directories(outputs: &[(&Marker, Span)], report: &mut Report) {
    let mut owners: HashMap<RelPath, usize> = HashMap::new();
    for (at, (marker, _)) in outputs.iter().enumerate() {
        owners.entry(folder_of(marker)).or_insert(at);
    }
    for (at, (marker, origin)) in outputs.iter().enumerate() {
        let other_owner =
            ancestors(folder_of(marker)).find_map(|folder| owners.get(&folder).filter(|owner| **owner != at));
        let Some(&other) = other_owner else { continue };
        let (other, other_origin) = outputs[other];
        let Some(place) = [*origin, other_origin].into_iter().find(|span| span.is_written()) else {
            continue;
        };
        let taken = RelPath::new(&other.header.directory).parent();
        let owner = &other.header.cluster;
        let message = format!("this output would lie in {taken}, which is that of the cluster {owner}");
        let help = "give each cluster a folder of its own, \
                    such as `clusterConfigPath: rendered/${{ cluster.name }}`";
        report.push(
            Diagnostic::new(Code::OverlappingOutput, message)
                .at(place)
                .help(help)
                .on_clusters(&[&marker.header.cluster]),
        );
    }
}

/// Reports the first name that each cluster shares with an earlier one on the same hub.
fn check_application_names(outputs: &[(&Marker, Span)], report: &mut Report) {
    // A map that grows would read every marker's names again, on the one thread that is left by now.
    let mut sizes: HashMap<_, usize> = HashMap::new();
    for (Marker { header, addons, .. }, _) in outputs {
        *sizes.entry((&header.hub, &header.namespace)).or_default() += addons.len();
    }
    let mut by_place: HashMap<_, HashMap<&Text, &Text>> = HashMap::new();
    for (marker, origin) in outputs {
        let header = &marker.header;
        let taken = by_place
            .entry((&header.hub, &header.namespace))
            .or_insert_with_key(|place| HashMap::with_capacity(sizes[place]));
        for name in names_on_hub(marker) {
            let first = *taken.entry(name).or_insert(&header.cluster);
            if *first != header.cluster && origin.is_written() {
                report.push(
                    name_is_taken(header.engine, name, first).at(*origin).on_clusters(&[&header.cluster]),
                );
                break;
            }
        }
    }
}

/// Returns the names of a cluster's Applications, and of its HelmReleases if they are on a hub.
fn names_on_hub(marker: &Marker) -> Vec<&Text> {
    let mut names: Vec<&Text> = marker.addons.iter().filter_map(|addon| addon.application.as_ref()).collect();
    if marker.header.hub.is_some() {
        let releases = marker.addons.iter().flat_map(|addon| &addon.releases);
        names.extend(releases.filter_map(|release| Some(&release.flux.as_ref()?.helm_release)));
    }
    names
}

fn name_is_taken(engine: Engine, name: &str, owner: &str) -> Diagnostic {
    let (message, help) = match engine {
        Engine::Argocd => (
            format!("the cluster {owner} already has an Application `{name}` on the same Argo CD"),
            "set an `argocd.applicationName` that tells them apart, \
             or `argocd.hub` if they are managed by different ones",
        ),
        Engine::Flux => (
            format!("the cluster {owner} already has a HelmRelease `{name}` on the hub"),
            "give each cluster its own `flux.helmReleaseNamespace`",
        ),
    };
    Diagnostic::new(Code::NameCollision, message).help(help)
}
