//! This module compares rendered clusters with the output tree that they replace.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::deployed::Deployed;
use super::destructive::flux::Stranded;
use super::destructive::{self, Destructive};
use super::{Change, ChangeSet, flux_tree};
use crate::check::overlap;
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span};
use crate::evaluate::Evaluated;
use crate::fleet::files::MARKER_FILE;
use crate::fleet::{Engine, Files, Fleet, RelPath};
use crate::parallel;
use crate::render::OutputFile;
use crate::render::marker::{Fate, Marker};
use crate::render::per_addon::output_name;
use crate::resolve::ObjectId;
use crate::text::line_ends::is_same_text;
use crate::yaml::{self, Text};

/// An `OutputTree` is the generated directories of a work tree or a commit.
pub struct OutputTree<'a> {
    files: &'a dyn Files,
    fleet: &'a str,
    markers: BTreeMap<RelPath, Result<Marker>>,
}

/// An update is one cluster's new marker, with what must change in its directory.
pub type ClusterUpdate = Evaluated<ChangeSet>;

/// A plan holds the changes that bring an output tree up to date, and what they mean for the clusters.
#[derive(Default)]
pub struct OutputPlan {
    pub changes: ChangeSet,
    /// These are the clusters whose output changes or goes, sorted.
    pub clusters: Vec<Text>,
    /// These clusters had no output before.
    pub new_clusters: BTreeSet<Text>,
    /// These clusters have no output afterwards.
    pub removed_clusters: BTreeSet<Text>,
    /// These are all clusters that were rendered or removed, whether or not their output changes.
    pub considered: Vec<Text>,
    /// Each destructive change comes with the clusters that it reaches.
    pub destructive: BTreeMap<Destructive, Vec<Text>>,
    /// Each addon that leaves the output comes with what becomes of it, and with its clusters.
    pub leaving: BTreeMap<(Text, Fate), Vec<Text>>,
    /// Each object whose finalizers Flux could strand comes with its clusters.
    stranded: BTreeMap<Stranded, Vec<Text>>,
    /// Each object that loses its namespace under Flux comes with its addon, and with its clusters.
    losing_namespace: BTreeMap<(Text, ObjectId), Vec<Text>>,
    /// These clusters of a Flux hub lose their output.
    leaving_hub: Vec<Text>,
}

/// This finds markers by their cluster's name.
type ByCluster<'m> = HashMap<&'m str, &'m Marker>;

fn by_cluster<'m>(markers: impl Iterator<Item = &'m Marker>) -> ByCluster<'m> {
    markers.map(|marker| (marker.header.cluster.as_str(), marker)).collect()
}

/// Returns the marker of the output that a cluster's hub shares, if there is one.
fn hub_of<'m>(cluster: &Marker, markers: &ByCluster<'m>) -> Option<&'m Marker> {
    markers.get(output_name(cluster.header.hub.as_ref()?).as_str()).copied()
}

/// A `Replacement` is a generated directory, its old marker, and the new marker of its cluster unless that is gone.
type Replacement<'m, Old> = (&'m RelPath, Old, Option<&'m Marker>);

/// Adds to the old markers what only their files say. An output that does not change needs none of that.
fn completed<'m>(
    deployed: &Deployed<'_>,
    replaced: Vec<Replacement<'m, &'m Marker>>,
    updates: &[ClusterUpdate],
) -> Vec<Replacement<'m, Cow<'m, Marker>>> {
    let unchanged = updates.iter().filter(|update| update.product.is_empty());
    let unchanged = by_cluster(unchanged.map(|update| &update.marker));
    let complete = |(directory, old, new): Replacement<'m, &'m Marker>| {
        if unchanged.contains_key(old.header.cluster.as_str()) {
            return (directory, Cow::Borrowed(old), new);
        }
        (directory, deployed.completed(directory, old, new), new)
    };
    parallel::map(replaced, complete)
}

impl<'a> OutputTree<'a> {
    pub fn scan(files: &'a dyn Files, fleet: &'a str) -> Self {
        let read = |directory: RelPath| {
            let path = directory.join(MARKER_FILE);
            let bytes = files.read(&path).transpose()?;
            Some((directory, bytes.and_then(|bytes| Marker::parse(&path, &bytes))))
        };
        Self { files, fleet, markers: parallel::filter_map(files.outputs(), read).into_iter().collect() }
    }

    fn readable(&self) -> impl Iterator<Item = (&RelPath, &Marker)> {
        self.markers.iter().filter_map(|(directory, marker)| Some((directory, marker.as_ref().ok()?)))
    }

    /// Returns this fleet's output, where it was written. A copy elsewhere is someone's backup.
    pub fn owned(&self) -> impl Iterator<Item = (&RelPath, &Marker)> {
        self.readable().filter(|(directory, marker)| {
            marker.header.fleet == self.fleet && marker.header.directory == directory.as_str()
        })
    }

    /// Returns the changes that make one directory hold `files` and their marker.
    pub fn compare(&self, files: Vec<OutputFile>, marker: &Marker, report: &mut Report) -> ChangeSet {
        let directory = RelPath::new(&marker.header.directory);
        let mut changes = ChangeSet::default();
        let Some(previous) = report.check(self.previous(&directory)) else { return changes };
        let marker = &*marker.succeeding(previous);
        let marker_path = RelPath::new(MARKER_FILE);
        let mut generated: HashSet<&RelPath> =
            previous.iter().flat_map(|previous| previous.files.iter().chain([&marker_path])).collect();
        let kept =
            previous.map(|old| flux_tree::kept_chart_files(old, marker, self.files)).unwrap_or_default();
        for file in &kept {
            generated.remove(file);
        }
        let contents = files.into_iter().map(|file| (file.path, file.bytes));
        for (inner, bytes) in contents.chain([(marker_path.clone(), Arc::new(marker.to_bytes_with(&kept)))]) {
            let path = directory.join(&inner);
            let was_generated = generated.remove(&inner);
            if let Some(Some(change)) = report.check(self.change_for(&path, bytes, was_generated)) {
                changes.0.insert(path, change);
            }
        }
        self.delete(&directory, generated, &mut changes);
        if changes.0.len() == 1 && previous.is_some_and(|previous| marker.only_restates(previous)) {
            changes.0.remove(&directory.join(&marker_path));
        }
        if marker.header.engine == Engine::Flux {
            warn_if_unlisted(self.files, &directory, report);
        }
        changes
    }

    fn change_for(&self, path: &RelPath, bytes: Arc<Vec<u8>>, was_generated: bool) -> Result<Option<Change>> {
        if self.files.surely_holds(path, &bytes) {
            return Ok(None);
        }
        match self.files.read(path)? {
            None => Ok(Some(Change::Create(bytes))),
            Some(present) if is_same_text(&present, &bytes) => Ok(None),
            Some(_) if was_generated => Ok(Some(Change::Update(bytes))),
            Some(_) => {
                let message = format!("{path} was not generated by stackgen, and would be replaced");
                Err(Diagnostic::new(Code::ForeignFile, message).in_file(path).help(format!(
                    "move it away, restore the directory's {MARKER_FILE}, or choose another `clusterConfigPath`"
                )))
            }
        }
    }

    /// Returns the marker that a directory has now, and fails if this fleet may not write there.
    fn previous(&self, directory: &RelPath) -> Result<Option<&Marker>> {
        let foreign = |message: String| Diagnostic::new(Code::ForeignFile, message).in_file(directory);
        let help = "choose another `clusterConfigPath`";
        match self.markers.get(directory) {
            // The scan passes over links and other fleets' folders.
            None if self.files.is_output(directory) => {
                Err(foreign(format!("{directory} is behind a link, or in another fleet's folder")).help(help))
            }
            None => Ok(None),
            Some(Err(damaged)) => Err(damaged.clone()),
            Some(Ok(marker)) if marker.header.fleet == self.fleet => Ok(Some(marker)),
            Some(Ok(marker)) => {
                let owner = &marker.header.fleet;
                let message = format!("{directory} belongs to the fleet `{owner}`, not to `{}`", self.fleet);
                Err(foreign(message).help(format!(
                    "{help}; if this fleet was renamed, restore `name` in stackgen.yaml, \
                     or change `fleet` in each {MARKER_FILE}"
                )))
            }
        }
    }

    fn delete<'p>(
        &self,
        directory: &RelPath,
        files: impl IntoIterator<Item = &'p RelPath>,
        changes: &mut ChangeSet,
    ) {
        for path in files.into_iter().map(|file| directory.join(file)) {
            if self.files.is_file(&path) {
                changes.0.insert(path, Change::Delete);
            }
        }
    }

    /// Joins the updates into a plan. `is_gone` tells the clusters whose output goes although they were not rendered.
    pub fn plan(
        &self,
        fleet: &Fleet<'_>,
        updates: Vec<ClusterUpdate>,
        is_gone: &dyn Fn(&str) -> bool,
        report: &mut Report,
    ) -> OutputPlan {
        let mut plan = OutputPlan::default();
        let deployed = Deployed::new(self.files, fleet);
        let mut untouched = self.replace_old_outputs(&deployed, &updates, is_gone, &mut plan);
        let staying = untouched.iter().map(|(marker, _)| *marker);
        let markers: Vec<&Marker> = staying.chain(updates.iter().map(|update| &update.marker)).collect();
        flux_tree::check_source_ignore(&markers, self.files, report);
        plan.report_flux_removals(report);
        plan.report_lost_namespaces(report);
        // The evaluation has compared the updates with each other, but not with the output that stays.
        if !untouched.is_empty() {
            untouched.extend(updates.iter().map(|update| (&update.marker, update.origin)));
            overlap::check(&untouched, report);
        }
        self.add_new_outputs(&deployed, &updates, &mut plan);

        let rendered = updates.iter().map(|update| &update.marker.header.cluster);
        let considered: BTreeSet<&Text> = rendered.chain(&plan.clusters).collect();
        plan.considered = considered.into_iter().cloned().collect();
        for update in updates.into_iter().filter(|update| !update.product.is_empty()) {
            plan.clusters.push(update.marker.header.cluster);
            plan.changes.append(update.product);
        }
        plan.clusters.sort();
        plan.clusters.dedup();
        plan
    }

    /// Notes what becomes of each output that is there now, and returns those that the plan leaves alone.
    fn replace_old_outputs(
        &self,
        deployed: &Deployed<'_>,
        updates: &[ClusterUpdate],
        is_gone: &dyn Fn(&str) -> bool,
        plan: &mut OutputPlan,
    ) -> Vec<(&Marker, Span)> {
        let rendered = by_cluster(updates.iter().map(|update| &update.marker));
        let by_directory: HashMap<&str, &Marker> =
            updates.iter().map(|update| (update.marker.header.directory.as_str(), &update.marker)).collect();
        let moved_by_hand = self.readable().filter(|(directory, marker)| {
            marker.header.directory != directory.as_str() && by_directory.contains_key(directory.as_str())
        });
        let mut untouched = Vec::new();
        let mut replaced = Vec::new();
        for (directory, old) in self.owned().chain(moved_by_hand) {
            let new = rendered.get(old.header.cluster.as_str()).copied();
            if new.is_none() && !is_gone(&old.header.cluster) {
                untouched.push((old, Span::GENERATED));
            } else {
                replaced.push((directory, old, new));
            }
        }
        for (directory, old, new) in completed(deployed, replaced, updates) {
            let old = &*old;
            let cluster = &old.header.cluster;
            let mut found = BTreeSet::from_iter(destructive::between(old, new));
            match by_directory.get(directory.as_str()) {
                // An engine follows the directory, whichever cluster's output comes to be there.
                Some(heir) if heir.header.cluster != cluster => {
                    found.extend(destructive::between(old, Some(heir)))
                }
                Some(_) => {}
                None => {
                    self.delete(
                        directory,
                        old.files.iter().chain([&RelPath::new(MARKER_FILE)]),
                        &mut plan.changes,
                    );
                    plan.clusters.push(cluster.clone());
                }
            }
            match new {
                Some(new) => {
                    plan.note_leaving(old, new);
                    for object in destructive::flux::stranded(old, new) {
                        plan.stranded.entry(object).or_default().push(cluster.clone());
                    }
                    for object in destructive::flux::losing_namespace(old, new) {
                        plan.losing_namespace.entry(object).or_default().push(cluster.clone());
                    }
                }
                None => {
                    if destructive::flux::is_remote(old) {
                        found.extend(plan.note_leaving_hub(old, updates));
                    }
                    plan.removed_clusters.insert(cluster.clone());
                    if let Some(hub) = hub_of(old, &rendered) {
                        found.extend(destructive::per_addon::file_removed(old, &hub.addons));
                    }
                }
            }
            plan.note_destructive(cluster, found);
        }
        untouched
    }

    fn add_new_outputs(&self, deployed: &Deployed<'_>, updates: &[ClusterUpdate], plan: &mut OutputPlan) {
        let earlier = by_cluster(self.owned().map(|(_, marker)| marker));
        for new in updates.iter().map(|update| &update.marker) {
            let cluster = &new.header.cluster;
            if earlier.contains_key(cluster.as_str()) {
                continue;
            }
            plan.new_clusters.insert(cluster.clone());
            if let Some(hub) = hub_of(new, &earlier).and_then(|hub| deployed.hub(hub.header.hub.as_ref()?)) {
                plan.note_destructive(cluster, destructive::per_addon::file_added(&hub.addons, new));
            }
        }
    }

    /// Reports the markers that cannot be read, since one might be that of a deleted cluster.
    pub fn report_damaged(&self, report: &mut Report) {
        report.extend(self.markers.values().filter_map(|marker| marker.as_ref().err()).cloned());
    }
}

/// With a kustomization.yaml in its root, Flux applies only what that lists.
fn warn_if_unlisted(files: &dyn Files, directory: &RelPath, report: &mut Report) {
    let path = directory.parent().join("kustomization.yaml");
    let Ok(Some(bytes)) = files.read(&path) else { return };
    let Ok(index) = yaml::decode(path.as_str(), bytes).and_then(yaml::parse) else { return };
    let listed = index.get("resources").and_then(yaml::Node::as_list).unwrap_or(&[]);
    if !listed
        .iter()
        .filter_map(yaml::Node::as_written)
        .any(|entry| directory.parent().join(entry) == *directory)
    {
        report.push(
            Diagnostic::new(
                Code::UnlistedOutput,
                format!("{path} does not list `{}`, so Flux will not apply the output", directory.name()),
            )
            .at(index.get("resources").map_or(index.span, |resources| resources.span))
            .help(format!("add `{}` to its `resources`", directory.name())),
        );
    }
}

impl OutputPlan {
    fn note_destructive(&mut self, cluster: &Text, changes: impl IntoIterator<Item = Destructive>) {
        for change in changes {
            self.destructive.entry(change).or_default().push(cluster.clone());
        }
    }

    fn note_leaving(&mut self, old: &Marker, new: &Marker) {
        // In a hub's marker an addon may have several lines, of which the worst counts.
        let mut fates: BTreeMap<&Text, Fate> = BTreeMap::new();
        for addon in old.addons.iter().filter(|addon| new.addon(&addon.name).is_none()) {
            let worst = fates.entry(&addon.name).or_insert(Fate::Stays);
            *worst = addon.fate(old.header.engine).max(*worst);
        }
        for (name, fate) in fates {
            self.leaving.entry((name.clone(), fate)).or_default().push(old.header.cluster.clone());
        }
    }

    /// Notes that a cluster of a Flux hub is removed, and returns the releases that it loses to another name.
    fn note_leaving_hub(&mut self, old: &Marker, updates: &[ClusterUpdate]) -> Vec<Destructive> {
        self.leaving_hub.push(old.header.cluster.clone());
        let heir = updates.iter().find(|update| destructive::flux::is_same_remote(old, &update.marker));
        heir.map(|heir| destructive::flux::contested_releases(old, &heir.marker)).unwrap_or_default()
    }

    /// Refuses what Flux would remove in the wrong order, and warns of what it would not remove at all.
    fn report_flux_removals(&self, report: &mut Report) {
        for (Stranded { addon, object, operator }, clusters) in &self.stranded {
            let message = format!(
                "{addon}: Flux would delete the {object} while it uninstalls {operator}, \
                 and then nothing might remove the object's finalizers"
            );
            let help = "first remove only the resources, as with `resources: {NAME: null}`, and deploy that; \
                        remove the rest once they are gone";
            report.push(Diagnostic::new(Code::RemovalOrder, message).help(help).on_clusters(clusters));
        }
        for cluster in &self.leaving_hub {
            let message = format!(
                "the output of {cluster} goes, but a root Kustomization whose path is missing prunes nothing"
            );
            let help = format!(
                "if the hub has the root that `stackgen bootstrap` prints, run `kubectl delete kustomization \
                 stackgen-{cluster}` in Flux's namespace; kept HelmReleases stay on the hub even then"
            );
            report.push(Diagnostic::new(Code::LeftOnHub, message).help(help));
        }
    }

    fn report_lost_namespaces(&self, report: &mut Report) {
        for ((addon, object), clusters) in &self.losing_namespace {
            let message = format!(
                "{addon}: the {object} loses its namespace, so Flux can apply it only if its kind is cluster-scoped"
            );
            let help =
                "if the kind is namespaced, write `namespace: ${{ addon.namespace }}` in place of the `null`";
            report.push(Diagnostic::new(Code::LostNamespace, message).help(help).on_clusters(clusters));
        }
    }

    pub fn refuse_destructive(&self, report: &mut Report) {
        for (Destructive { addon, reason }, clusters) in &self.destructive {
            let subject = addon.as_ref().map(|addon| format!("{addon}: ")).unwrap_or_default();
            let refusal = Diagnostic::new(Code::Destructive, format!("{subject}{reason}")).help(
                "the engine would delete or reinstall something; if that is meant, add `--allow-destructive`",
            );
            report.push(refusal.on_clusters(clusters));
        }
    }

    pub fn refuse_stale(&self, remedy: &str, report: &mut Report) {
        let paths: Vec<&RelPath> = self.changes.0.keys().collect();
        let Some(first) = paths.iter().find(|path| path.name() != MARKER_FILE).or(paths.first()) else {
            return;
        };
        let others = match paths.len() - 1 {
            0 => String::new(),
            more => format!(" and {} more", more),
        };
        let refusal = Diagnostic::new(Code::StaleOutput, format!("the output is stale: {first}{others}"))
            .in_file(first)
            .help(remedy);
        report.push(refusal.on_clusters(&self.clusters));
    }
}
