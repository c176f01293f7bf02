//! This module works out the steps by which a fleet takes Applications over without deleting any.
//!
//! An ApplicationSet adopts an Application of the same name that has no owner. So whatever makes the
//! Applications now must go first, from the top down, and without taking its children along.

use std::collections::{BTreeMap, BTreeSet};

use super::instance::Instance;
use super::owners::{Member, Owners};
use crate::import::dump::{id_of, maker, name_of};
use crate::import::model::ImportedRelease;
use crate::import::summary::{AtRisk, HandOver, Step};
use crate::text::{shell_word, some_of};
use crate::yaml::{Node, Text};

/// The commands have this in place of a root that the input does not name.
const UNKNOWN_ROOT: &str = "ROOT";

/// A `Takeover` holds what the hand-over needs to know of each Argo CD.
#[derive(Default)]
pub struct Takeover(Vec<Hub>);

struct Hub {
    own_cluster: Text,
    namespace: Text,
    name: Text,
    clusters: Vec<Text>,
    owners: Owners,
    /// These Applications and ApplicationSets were built, so they do not say what applies them.
    built: BTreeSet<Member>,
    other_objects: Vec<String>,
}

impl Takeover {
    pub(super) fn add(&mut self, instance: &Instance<'_>, owners: Owners, hub: Text, clusters: Vec<Text>) {
        let is_built = |object: &&&Node| object.get_path(&["metadata", "uid"]).is_none();
        let applications = instance.applications.iter().filter(is_built);
        let sets = instance.sets.iter().filter(is_built);
        self.0.push(Hub {
            own_cluster: instance.own_cluster.clone(),
            namespace: instance.namespace.into(),
            name: hub,
            clusters,
            owners,
            built: applications
                .map(|each| Member::Application(name_of(each).into()))
                .chain(sets.map(|each| Member::Set(name_of(each).into())))
                .collect(),
            other_objects: instance.others.iter().map(|object| id_of(object)).collect(),
        });
    }

    /// Returns the steps for the releases that came over. `has_url` says whether the fleet names its repository.
    pub fn hand_over(&self, releases: &[ImportedRelease], has_url: bool) -> HandOver {
        let mut hand_over = HandOver::default();
        hand_over.steps.push(Step::publish(has_url));
        let mut removals: BTreeMap<Vec<String>, Vec<&Text>> = BTreeMap::new();
        let mut scopes = Vec::new();
        for hub in &self.0 {
            let own = releases.iter().filter(|release| hub.clusters.contains(release.audience.name()));
            let applications: Vec<&Node> = own.flat_map(|release| &release.originals).collect();
            let imported: BTreeSet<Member> =
                applications.iter().map(|each| Member::Application(name_of(each).into())).collect();
            if imported.is_empty() {
                continue;
            }
            hand_over.steps.extend(hub.outside_steps(&applications));
            let owners = hub.owners_of(&imported);
            hand_over.pruned.extend(hub.at_risk(&owners, &imported));
            if !owners.is_empty() {
                removals.entry(hub.removal(&owners)).or_default().push(&hub.own_cluster);
            }
            scopes.push(match hub.clusters.as_slice() {
                [only] => format!("--cluster {}", shell_word(only)),
                _ => format!("--hub {}", shell_word(&hub.name)),
            });
        }
        for (commands, hubs) in removals {
            let place = if self.0.len() > 1 { format!(" on {}", some_of(&hubs, 30)) } else { String::new() };
            hand_over.steps.push(removal_step(commands, &place));
        }
        hand_over.steps.push(bootstrap_step(&scopes));
        hand_over
    }
}

/// Returns the steps for ApplicationSets in one namespace whose root is not known. Each of `scopes` holds the
/// flags of `stackgen bootstrap` for one Argo CD.
pub fn steps_for_sets(namespace: &str, sets: &[&Text], scopes: &[String], has_url: bool) -> Vec<Step> {
    let mut commands = Vec::from(remove_root_commands(namespace, UNKNOWN_ROOT));
    commands.push(orphan_command(namespace, sets));
    vec![Step::publish(has_url), removal_step(commands, ""), bootstrap_step(scopes)]
}

fn removal_step(commands: Vec<String>, place: &str) -> Step {
    let mut text = format!(
        "Remove what makes the Applications now{place}, in this order. They keep running. \
         First stop anything that would restore these, such as Terraform, without letting it delete them."
    );
    if commands.iter().any(|command| command.ends_with(UNKNOWN_ROOT)) {
        text += " ROOT is the Application that applies what was imported, if there is one.";
    }
    Step { text, commands }
}

impl Hub {
    /// Returns all that is above the imported Applications, with each owner before what it owns.
    fn owners_of(&self, imported: &BTreeSet<Member>) -> Vec<Member> {
        let mut by_depth = BTreeSet::new();
        for member in imported {
            let ancestors = self.owners.ancestors(member);
            if self.built.contains(ancestors.last().copied().unwrap_or(member)) {
                by_depth.extend(self.built_roots().into_iter().map(|root| (0, root)));
            }
            by_depth.extend(
                ancestors.into_iter().map(|owner| (1 + self.owners.ancestors(owner).len(), owner.clone())),
            );
        }
        let mut owners: Vec<Member> = Vec::new();
        for (_, owner) in by_depth {
            if !owners.contains(&owner) {
                owners.push(owner);
            }
        }
        owners
    }

    /// Returns a step for each tool outside Argo CD that applies some of the imported Applications.
    fn outside_steps(&self, applications: &[&Node]) -> Vec<Step> {
        let mut by_maker: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for application in applications {
            let name = name_of(application);
            let has_parent = self.owners.parents.contains_key(&Member::Application(name.into()));
            if let Some(maker) = outside_maker(application).filter(|_| !has_parent) {
                by_maker.entry(maker).or_default().push(name);
            }
        }
        let step = |(maker, names): (String, Vec<&str>)| Step {
            text: format!(
                "On {}, {maker} makes these Applications, and would undo the fleet's changes: {}. \
                 Take their finalizers out there and deploy that, or deleting them uninstalls their addons. \
                 Only then remove them there. The addons keep running, and the fleet makes the Applications again.",
                self.own_cluster,
                names.join(", ")
            ),
            commands: Vec::new(),
        };
        by_maker.into_iter().map(step).collect()
    }

    /// Returns the roots that may apply a built object.
    fn built_roots(&self) -> Vec<Member> {
        let named = self.owners.built_roots.iter().cloned();
        [Text::from(UNKNOWN_ROOT)].into_iter().chain(named).map(Member::Application).collect()
    }

    fn removal(&self, owners: &[Member]) -> Vec<String> {
        let mut commands = Vec::new();
        let are_sets =
            |one: &Member, other: &Member| matches!((one, other), (Member::Set(_), Member::Set(_)));
        for group in owners.chunk_by(are_sets) {
            let names: Vec<&Text> =
                group.iter().map(|(Member::Application(name) | Member::Set(name))| name).collect();
            match &group[0] {
                Member::Application(root) => commands.extend(remove_root_commands(&self.namespace, root)),
                Member::Set(_) => commands.push(orphan_command(&self.namespace, &names)),
            }
        }
        commands
    }

    /// Lists what the owners have besides the imported Applications, and so is left without an owner.
    fn at_risk(&self, owners: &[Member], imported: &BTreeSet<Member>) -> Vec<AtRisk> {
        let is_left = |member: &&Member| !imported.contains(member) && !owners.contains(member);
        let mut found = Vec::new();
        for owner in owners {
            let mut objects: Vec<String> = Vec::new();
            if *owner == Member::Application(UNKNOWN_ROOT.into()) {
                let unowned = self.built.iter().filter(|member| !self.owners.parents.contains_key(member));
                objects.extend(unowned.filter(is_left).map(Member::to_string));
                objects.extend(self.other_objects.iter().cloned());
            } else {
                let children = self.owners.parents.iter().filter(|(_, parent)| *parent == owner);
                objects.extend(children.map(|(child, _)| child).filter(is_left).map(Member::to_string));
                objects.extend(self.owners.other_objects.get(owner).into_iter().flatten().cloned());
            }
            if !objects.is_empty() {
                found.push(AtRisk { cluster: self.own_cluster.clone(), owner: owner.to_string(), objects });
            }
        }
        found
    }
}

fn outside_maker(application: &Node) -> Option<String> {
    let kustomization = application.written_at(&["metadata", "labels", "kustomize.toolkit.fluxcd.io/name"]);
    maker(application).or_else(|| Some(format!("Flux's Kustomization {}", kustomization?)))
}

/// Returns the commands that delete a root Application, and nothing that it has made.
fn remove_root_commands(namespace: &str, root: &str) -> [String; 2] {
    // Argo CD tracks by `NAMESPACE_NAME` for a root outside its own namespace.
    let (namespace, root) = root.split_once('_').unwrap_or((namespace, root));
    let (namespace, root) = (shell_word(namespace), shell_word(root));
    [
        format!(
            r#"kubectl -n {namespace} patch application {root} --type=merge -p '{{"metadata":{{"finalizers":null}}}}'"#
        ),
        format!("kubectl -n {namespace} delete application {root}"),
    ]
}

/// Returns the command that deletes ApplicationSets, and none of their Applications.
fn orphan_command(namespace: &str, sets: &[&Text]) -> String {
    let names: Vec<String> = sets.iter().map(|name| shell_word(name)).collect();
    format!("kubectl -n {} delete applicationset --cascade=orphan {}", shell_word(namespace), names.join(" "))
}

fn bootstrap_step(scopes: &[String]) -> Step {
    Step {
        text: "Point each Argo CD at the fleet, whose ApplicationSets adopt the Applications by name. \
               From then on, change values in the fleet."
            .to_owned(),
        commands: scopes
            .iter()
            .map(|scope| format!("stackgen bootstrap {scope} | kubectl apply -f -"))
            .collect(),
    }
}
