//! This module makes a cluster's plan from the objects that the output gives its engine.

mod argocd;
mod draft;
mod edits;
mod flux;

use std::sync::Arc;

use draft::{AddonDraft, FolderDraft, ReleaseDraft};

use super::fingerprint::Fingerprint;
use super::object::Digest;
use super::plan::{AddonPlan, ChartPlan, ClusterPlan, FolderLocation, FolderPlan, ReleasePlan};
use crate::diagnostic::Report;
use crate::fleet::chart::lock::Lock;
use crate::fleet::{Fleet, Memo, RelPath};
use crate::render::delivery::own_namespace;
use crate::resolve::{Addon, ChartSource, FolderSource, ObjectPatch, Release, Resolved, Target};
use crate::yaml::{Node, Text};

/// A `Planner` makes the plans of one version of a fleet, and shares those of equal addons between clusters.
pub struct Planner<'f> {
    fleet: &'f Fleet<'f>,
    /// The first lock that has a chart says what it is.
    locks: Vec<Lock>,
    /// Each of these plans serves all addons that differ only in their values. It is `None` where a plan may
    /// depend on its cluster's names, or where a patch changes the values.
    shared: Memo<Digest, Option<Arc<AddonPlan>>>,
    /// Plans that turn out equal are kept once.
    finished: Memo<Digest, Arc<AddonPlan>>,
    local_charts: Memo<RelPath, Digest>,
    local_folders: Memo<RelPath, Digest>,
}

impl<'f> Planner<'f> {
    /// `fallback_lock` is that of the fleet's other version, for the charts that `lock` lacks.
    pub fn new(fleet: &'f Fleet<'f>, lock: Option<&Lock>, fallback_lock: Option<&Lock>) -> Self {
        Self {
            fleet,
            locks: [lock, fallback_lock].into_iter().flatten().cloned().collect(),
            shared: Memo::default(),
            finished: Memo::default(),
            local_charts: Memo::default(),
            local_folders: Memo::default(),
        }
    }

    /// Plans one cluster. An addon that cannot be rendered is reported, and its plan has `failures`.
    pub fn plan(&self, resolved: &Resolved<'_>, report: &mut Report) -> ClusterPlan {
        self.plan_beside(resolved, None, report)
    }

    /// Plans one cluster, and shares the addons that are equal in `twin`, its plan in another version of the fleet.
    pub fn plan_beside(
        &self,
        resolved: &Resolved<'_>,
        twin: Option<&ClusterPlan>,
        report: &mut Report,
    ) -> ClusterPlan {
        let addons =
            (0..resolved.addons.len()).map(|index| self.addon(resolved, index, twin, report)).collect();
        ClusterPlan::new(
            resolved.target.engine(),
            resolved.cluster.kubernetes.value.clone(),
            resolved.cluster.api_versions().into(),
            addons,
        )
    }

    fn addon(
        &self,
        resolved: &Resolved<'_>,
        index: usize,
        twin: Option<&ClusterPlan>,
        report: &mut Report,
    ) -> Arc<AddonPlan> {
        let addon = &resolved.addons[index];
        let namespace = own_namespace(resolved, index);
        let settings = settings_digest(resolved, addon, namespace.as_ref());
        let shared = self.shared.get(settings, || {
            let draft = self.draft(resolved, index, &mut Report::default());
            let is_shareable = !draft.depends_on_cluster && takes_values_as_they_are(addon, &draft);
            is_shareable.then(|| Arc::new(self.finish(addon, draft, namespace.clone())))
        });
        let Some(shared) = shared else {
            let plan = self.finish(addon, self.draft(resolved, index, report), namespace);
            return self.finished.get(Fingerprint::of((settings, plan.digest)), || Arc::new(plan));
        };
        let releases = shared.releases.iter().zip(&addon.releases);
        let inputs =
            Vec::from_iter(releases.map(|(plan, release)| plan.options.digest_with(&release.values)));
        let digest = plan_digest(shared.settings_digest, &inputs);
        if let Some(equal) =
            twin.and_then(|twin| twin.addon(&shared.name)).filter(|other| other.digest == digest)
        {
            return equal.clone();
        }
        self.finished.get(Fingerprint::of((settings, digest)), || {
            let mut plan = AddonPlan { digest, ..AddonPlan::clone(&shared) };
            for ((own, release), inputs_digest) in plan.releases.iter_mut().zip(&addon.releases).zip(inputs) {
                own.values = release.values.clone();
                own.inputs_digest = inputs_digest;
            }
            Arc::new(plan)
        })
    }

    fn draft(&self, resolved: &Resolved<'_>, index: usize, report: &mut Report) -> AddonDraft {
        let mut problems = Report::default();
        let draft = match &resolved.target {
            Target::Argocd(target) => argocd::draft(self.fleet, resolved, target, index, &mut problems),
            Target::Flux(target) => Some(flux::draft(self.fleet, resolved, target, index, &mut problems)),
        };
        problems.retain(|problem| problem.is_error());
        let is_whole = draft.is_some() && !problems.has_errors();
        let mut draft = draft.unwrap_or_default();
        if !is_whole {
            draft.failures.push("the addon's output has errors, which `stackgen validate` shows".to_owned());
            draft.depends_on_cluster = true;
        }
        report.append(problems);
        draft
    }

    fn finish(&self, addon: &Addon, draft: AddonDraft, own_namespace: Option<Node>) -> AddonPlan {
        let AddonDraft { releases, folders, patch_places, resources, unseen, failures, .. } = draft;
        let folders: Vec<FolderPlan> = folders.into_iter().map(|folder| self.folder(folder)).collect();
        let releases: Vec<ReleasePlan> = releases.into_iter().map(|release| self.release(release)).collect();
        let mut fingerprint = Fingerprint::default();
        fingerprint.add((&addon.name.value, &unseen, &failures, releases.len()));
        for release in &releases {
            fingerprint.add((&release.extra, &release.version, &release.policy));
            fingerprint.add((release.chart_digest, &release.post_renderers));
        }
        for folder in &folders {
            fingerprint.add((folder.files_digest, &folder.edits, &folder.policy));
        }
        fingerprint.add_nodes(own_namespace.as_slice());
        if let Some(resources) = &resources {
            fingerprint.add(&resources.policy).add_nodes(&resources.manifests);
        }
        let settings_digest = fingerprint.digest();
        let inputs = Vec::from_iter(releases.iter().map(|release| release.inputs_digest));
        let own_release = releases.iter().find(|release| release.extra.is_none());
        let version = own_release.map(|release| release.chart.upstream.version()).or(addon.version());
        AddonPlan {
            name: addon.name.value.clone(),
            version: version.map(|version| version.value.clone()),
            place: version
                .map(|version| version.span)
                .or(addon.folder().map(|folder| folder.place))
                .unwrap_or_default()
                .or(addon.name.span),
            digest: plan_digest(settings_digest, &inputs),
            settings_digest,
            releases,
            folders,
            patch_places,
            resources,
            own_namespace,
            unseen,
            failures,
        }
    }

    fn folder(&self, FolderDraft { source, edits, policy }: FolderDraft) -> FolderPlan {
        let (location, files_digest) = match source {
            FolderSource::Local(local) => {
                let tree = &local.tree;
                let digest = self
                    .local_folders
                    .get(local.folder.clone(), || Fingerprint::of((&tree.entry, &tree.files)));
                (FolderLocation::Local(local), digest)
            }
            FolderSource::Git { source, unmirrored } => {
                let mirror = unmirrored.as_ref().map(|_| (*source).clone());
                let upstream = *unmirrored.unwrap_or(source);
                let key = upstream.key();
                let locked = self.locks.iter().find_map(|lock| lock.find(&key)).cloned();
                let digest = Fingerprint::of((&key, locked.as_ref().map(|locked| &locked.digest)));
                (FolderLocation::Git(ChartPlan { upstream, mirror, locked }.into()), digest)
            }
        };
        FolderPlan { location, files_digest, edits, policy }
    }

    fn release(&self, draft: ReleaseDraft) -> ReleasePlan {
        let ReleaseDraft { extra, location, values, options, post_renderers, policy } = draft;
        let key = location.upstream.key();
        let locked = self.locks.iter().find_map(|lock| lock.find(&key)).cloned();
        let chart_digest = match (&location.upstream, &locked) {
            (ChartSource::Local(chart), _) => {
                self.local_charts.get(chart.folder.clone(), || Fingerprint::of(&chart.files))
            }
            (_, Some(locked)) => Fingerprint::of((&locked.digest, &locked.resolved)),
            (_, None) => Fingerprint::of(&key),
        };
        ReleasePlan {
            extra,
            version: key.version,
            chart_digest,
            chart: ChartPlan { upstream: location.upstream, mirror: location.mirror, locked },
            inputs_digest: options.digest_with(&values),
            values,
            options,
            post_renderers,
            policy,
        }
    }
}

/// Returns an addon plan's digest, given the digest of each release's values and options.
fn plan_digest(settings: Digest, inputs: &[Digest]) -> Digest {
    Fingerprint::of((settings, inputs))
}

/// Returns whether each release of the draft is one of the addon's, and gets its values whatever they are.
fn takes_values_as_they_are(addon: &Addon, draft: &AddonDraft) -> bool {
    let mut patches = addon
        .helm_release_patches
        .iter()
        .chain(addon.releases.iter().flat_map(|release| &release.helm_release_patches));
    let is_own = |(drafted, release): (&ReleaseDraft, &Release)| {
        drafted.extra == release.extra && drafted.values == release.values
    };
    draft.releases.len() == addon.releases.len()
        && draft.releases.iter().zip(&addon.releases).all(is_own)
        && patches.all(|patch| {
            patch.get("spec").is_none_or(|spec| spec.get("values").or(spec.get("valuesFrom")).is_none())
        })
}

/// Returns a digest of all that an addon's plan is made from, apart from its values and the names that hold its cluster's.
///
/// That is much quicker than making the plan, which builds the engine's objects.
fn settings_digest(resolved: &Resolved<'_>, addon: &Addon, namespace: Option<&Node>) -> Digest {
    let mut fingerprint = Fingerprint::with_places();
    fingerprint.add((resolved.target.engine(), *resolved.target.version()));
    if let Target::Flux(target) = &resolved.target {
        fingerprint.add(target.oci_source);
    }
    fingerprint.add((&addon.name.value, &addon.namespace.value, addon.create_namespace, addon.on_remove));
    fingerprint.add(addon.engine_defaults);
    fingerprint.add_place(addon.version().map_or(addon.name.span, |version| version.span));
    for patches in [&addon.application_patches, &addon.helm_release_patches, &addon.kustomization_patches] {
        fingerprint.add_nodes(patches);
    }
    fingerprint.add((addon.drift_rules.len(), addon.releases.len(), addon.resources.len()));
    for rule in &addon.drift_rules {
        fingerprint.add_node(&rule.to_node());
    }
    for release in &addon.releases {
        let upstream: Option<Text> = release.unmirrored.as_ref().map(|source| source.key().repository);
        fingerprint.add((&release.extra, &release.name.value, release.source.key(), upstream));
        fingerprint.add(release.flux_source.as_ref().and_then(|source| Some(source.kind?.value)));
        // Empty values are left out of the engine's objects.
        fingerprint.add((std::mem::discriminant(&release.source), release.values.entries().is_empty()));
        fingerprint.add_nodes(&release.helm_release_patches).add_nodes(&release.source_patches);
        add_object_patches(&mut fingerprint, &release.patches);
    }
    if let Some(folder) = addon.folder() {
        let keys =
            [folder.source.in_git(), folder.source.upstream()].map(|source| source.map(ChartSource::key));
        fingerprint.add((
            keys,
            folder.source.local().map(|local| &local.folder),
            *folder.overrides_namespace,
        ));
        fingerprint.add_place(folder.place).add_nodes(&folder.source_patches);
        add_object_patches(&mut fingerprint, &folder.patches);
    }
    for resource in &addon.resources {
        fingerprint.add((&resource.name.value, resource.phase, resource.objects.len()));
        for object in &resource.objects {
            fingerprint.add(&object.id).add_node(&object.manifest);
            if object.id.is_namespace()
                && let Some(metadata) = resolved.namespace_metadata.get(&object.id.name)
            {
                fingerprint.add_node(metadata);
            }
        }
    }
    if let Some(namespace) = namespace {
        fingerprint.add_node(namespace);
    }
    fingerprint.digest()
}

fn add_object_patches(fingerprint: &mut Fingerprint, patches: &[ObjectPatch]) {
    fingerprint.add(patches.len());
    for patch in patches {
        fingerprint.add(patch.is_for_every_addon).add_place(patch.place).add_node(&patch.shown());
    }
}
