//! This module says how a fleet takes HelmReleases over from the Kustomizations that apply them now.
//!
//! The objects are first protected from pruning, so that the order of the later steps cannot uninstall anything.

use std::collections::{BTreeMap, BTreeSet};

use super::cautions::variables_by_addon;
use super::release::taken_over;
use super::settings::Settings;
use super::snapshot::{Snapshot, inventory, name, owner, resource_set};
use crate::change::ChangeSet;
use crate::fleet::RelPath;
use crate::import::dump::{id_of, kind_of};
use crate::import::model::ImportedRelease;
use crate::import::summary::{AtRisk, HandOver, Step};
use crate::text::{shell_word, some_of};
use crate::yaml::{Node, Text, emit_documents, map};

const FOLDER: &str = "hand-over";
const HEADER: &str =
    "# The fleet takes these over, and needs these Namespaces. Delete this file after the hand-over.\n";

pub fn of(
    releases: &[ImportedRelease],
    snapshots: &[Snapshot<'_>],
    settings: &Settings<'_>,
    has_repository: bool,
) -> HandOver {
    let mut files = ChangeSet::default();
    let mut pruned = Vec::new();
    for snapshot in snapshots {
        let own: Vec<&ImportedRelease> =
            releases.iter().filter(|release| release.audience.name() == snapshot.cluster).collect();
        let protected = protected(&own);
        if !protected.is_empty() {
            let path = RelPath::new(&format!("{FOLDER}/{}.yaml", snapshot.cluster));
            files.create(path, emit_documents(HEADER, protected.values()));
        }
        pruned.extend(at_risk(&own, &protected, snapshot));
    }
    HandOver { steps: steps(releases, snapshots, settings, has_repository), pruned, files }
}

/// Returns the objects that must outlive their present owners, by their ids and without their specs.
fn protected(releases: &[&ImportedRelease]) -> BTreeMap<String, Node> {
    let mut stubs = Vec::new();
    let namespace = |name: &str| {
        map! { "apiVersion" => "v1", "kind" => "Namespace", "metadata" => map! { "name" => name } }
    };
    for release in releases {
        for object in taken_over(release) {
            let (own_namespace, own_name) = name(object);
            stubs.push(namespace(own_namespace));
            stubs.push(map! {
                "apiVersion" => object.written_at(&["apiVersion"]).unwrap_or_default(),
                "kind" => kind_of(object),
                "metadata" => map! { "name" => own_name, "namespace" => own_namespace },
            });
        }
        if release.originals[0].get_path(&["spec", "kubeConfig"]).is_none() {
            stubs.push(namespace(&release.namespace));
        }
    }
    stubs.into_iter().map(|stub| (id_of(&stub), stub)).collect()
}

/// Lists what else each owner of the releases applies, if it prunes.
fn at_risk(
    releases: &[&ImportedRelease],
    protected: &BTreeMap<String, Node>,
    snapshot: &Snapshot<'_>,
) -> Vec<AtRisk> {
    let owners: BTreeSet<_> =
        releases.iter().flat_map(|release| &release.originals).filter_map(owner).collect();
    let mut all = Vec::new();
    for (namespace, own) in owners {
        let kustomization = snapshot.kustomization((namespace, own));
        if kustomization.is_some_and(|found| !found.get_path(&["spec", "prune"]).is_some_and(Node::is_true)) {
            continue;
        }
        let listed = kustomization.into_iter().flat_map(inventory);
        let labelled = snapshot.objects.iter().filter(|object| owner(object) == Some((namespace, own)));
        let mut objects: BTreeSet<String> = listed.chain(labelled.map(id_of)).collect();
        objects.retain(|id| !protected.contains_key(id));
        if !objects.is_empty() {
            let owner = format!("Kustomization {namespace}/{own}");
            all.push(AtRisk { cluster: snapshot.cluster.clone(), owner, objects: Vec::from_iter(objects) });
        }
    }
    all
}

/// Returns what the fleet takes over on one cluster, but not on another that has it too.
///
/// Both may read it from one folder of the old repository, and it is not protected on the second.
fn partly_taken(releases: &[ImportedRelease], snapshots: &[Snapshot<'_>]) -> Vec<String> {
    let mut takers: BTreeMap<String, BTreeSet<&Text>> = BTreeMap::new();
    for release in releases {
        for object in taken_over(release) {
            takers.entry(id_of(object)).or_default().insert(release.audience.name());
        }
    }
    let mut staying: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for snapshot in snapshots {
        for id in snapshot.objects.iter().map(id_of) {
            if takers.get(&id).is_some_and(|clusters| !clusters.contains(snapshot.cluster)) {
                staying.entry(id).or_default().insert(snapshot.cluster.as_str());
            }
        }
    }
    let describe =
        |(id, clusters): (String, BTreeSet<&str>)| format!("{id} on {}", Vec::from_iter(clusters).join(", "));
    staying.into_iter().map(describe).collect()
}

fn removal_text(partly_taken: &[String]) -> String {
    let text = format!(
        "Only then remove the HelmReleases and sources in {FOLDER}/ from the old repository, and push. They keep running. \
         Keep the Namespaces, the old Kustomizations and their other manifests. \
         A cluster that was not imported and reads the same files would uninstall them."
    );
    if partly_taken.is_empty() {
        return text;
    }
    format!(
        "{text} These are not protected either, so leave them in for their clusters: {}.",
        partly_taken.join("; ")
    )
}

fn steps(
    releases: &[ImportedRelease],
    snapshots: &[Snapshot<'_>],
    settings: &Settings<'_>,
    has_repository: bool,
) -> Vec<Step> {
    let step = |text: &str, commands: &[&str]| Step {
        text: text.to_owned(),
        commands: commands.iter().map(|command| (*command).to_owned()).collect(),
    };
    let Settings { root_name, system_namespace, .. } = settings;
    // Flux undoes what kubectl sets under any other name of a field manager.
    let mut protect = format!(
        "kubectl annotate --overwrite --field-manager=flux-client-side-apply --filename \"{FOLDER}/$CLUSTER.yaml\" \
         kustomize.toolkit.fluxcd.io/prune=disabled"
    );
    if releases.iter().flat_map(taken_over).any(|object| resource_set(object).is_some()) {
        protect += " fluxcd.controlplane.io/prune=disabled";
    }
    let wait = |name: &str| {
        let namespace = shell_word(system_namespace);
        format!(
            "kubectl wait --namespace {namespace} --for=condition=Ready --timeout=15m kustomization/{name}"
        )
    };
    let mut steps = Vec::new();
    let with_variables = Vec::from_iter(variables_by_addon(releases).into_keys());
    if !with_variables.is_empty() {
        let addons = some_of(&with_variables, 4);
        steps.push(step(&format!("Replace each ${{VAR}} that Flux substitutes today, in {addons}."), &[]));
    }
    steps.extend([
        Step::publish(has_repository),
        step(
            "On every cluster, with CLUSTER set to its name, stop Flux from pruning what the fleet takes over.",
            &[&protect],
        ),
        step(&removal_text(&partly_taken(releases, snapshots)), &[]),
        step(
            &format!(
                "On every cluster, put the login for the fleet's repository into the Secret {system_namespace}/{root_name}, and add the fleet's root."
            ),
            &[
                "stackgen bootstrap --cluster \"$CLUSTER\" | kubectl apply --filename -",
                &wait(root_name),
                &wait("stackgen-ready"),
            ],
        ),
        step(
            "Check that the fleet has taken over every release, and changed none.",
            &[
                "kubectl get helmreleases,helmrepositories,ocirepositories,gitrepositories,configmaps \
               -A -l \"stackgen/cluster=$CLUSTER\" -o yaml | \
               stackgen diff --against \"$CLUSTER=-\" --exit-code",
            ],
        ),
    ]);
    steps
}
