//! This module plans each cluster on both sides of a change, and sorts the clusters into cases.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Mutex, PoisonError};

use super::case::Case;
use super::grouped::{ObjectDiff, RuleFindings};
use super::sample::Sampler;
use crate::check::rules::{ObjectRules, Question};
use crate::diagnostic::{Report, Result};
use crate::diff::Side;
use crate::fleet::chart::lock::{IntactLock, Lock};
use crate::fleet::{Engine, Fleet};
use crate::objects::api::known_minors;
use crate::objects::cluster::ClusterObjects;
use crate::objects::hazard::{Note, NoteCode};
use crate::objects::{ClusterPlan, Digest, Fingerprint, Planner, Renderer};
use crate::resolve::per_addon::layout_span;
use crate::yaml::Text;

/// A `ClusterState` is what one version of the fleet says of a cluster.
#[derive(Clone, Copy)]
pub enum ClusterState<'a> {
    /// It gets no output.
    Absent,
    /// It may run anything, since its files have errors or are not at hand.
    Unknown,
    Resolved(Side<'a>),
}

/// This is one cluster that may get other objects.
struct Surveyed {
    before: Option<ClusterPlan>,
    after: Option<ClusterPlan>,
    was_unknown: bool,
    /// With `--sample`, clusters with the same digest here stand for each other.
    likeness: Option<Digest>,
}

/// These are one cluster's questions to the house rules, and with `--sample` its likeness.
type ClusterQuestions = (Vec<Question>, Option<Digest>);

type PlannedSide<'a> = (Side<'a>, &'a ClusterPlan);

/// A `Survey` collects the plans of the clusters that a comparison visits.
pub struct Survey<'f> {
    pub(super) before: Option<&'f Fleet<'f>>,
    pub(super) after: &'f Fleet<'f>,
    planner_before: Option<Planner<'f>>,
    planner_after: Planner<'f>,
    sampler: Option<Sampler>,
    clusters: Mutex<BTreeMap<Text, Surveyed>>,
    rules_before: Option<ObjectRules<'f>>,
    rules_after: ObjectRules<'f>,
    questions: Mutex<BTreeMap<Text, ClusterQuestions>>,
}

impl<'f> Survey<'f> {
    pub fn new(before: Option<&'f Fleet<'f>>, after: &'f Fleet<'f>, samples: bool) -> Result<Self> {
        let lock_after = IntactLock::read(after.files)?.map(|intact| intact.lock);
        // The change may be the fix of a damaged lock.
        let lock_before = before.and_then(|before| Lock::read_intact(before.files));
        Ok(Self {
            before,
            after,
            planner_before: before
                .map(|before| Planner::new(before, lock_before.as_ref(), lock_after.as_ref())),
            planner_after: Planner::new(after, lock_after.as_ref(), lock_before.as_ref()),
            sampler: samples.then(|| Sampler::new(after)),
            clusters: Mutex::default(),
            rules_before: before.map(ObjectRules::new),
            rules_after: ObjectRules::new(after),
            questions: Mutex::default(),
        })
    }

    /// Plans one cluster. Only the errors of the later side go to `report`.
    pub fn add(&self, name: &str, before: ClusterState<'_>, after: ClusterState<'_>, report: &mut Report) {
        let mut sides = Vec::new();
        let mut surveyed = Surveyed {
            before: None,
            after: None,
            was_unknown: matches!(before, ClusterState::Unknown),
            likeness: None,
        };
        if let ClusterState::Resolved(side) = after {
            surveyed.after = Some(self.planner_after.plan(side.resolved, report));
        }
        if let (ClusterState::Resolved(side), Some(planner)) = (before, &self.planner_before) {
            surveyed.before =
                Some(planner.plan_beside(side.resolved, surveyed.after.as_ref(), &mut Report::default()));
            sides.push(side);
        }
        if let (ClusterState::Resolved(side), Some(plan)) = (after, &surveyed.after) {
            self.add_questions(name, sides.first().copied().zip(surveyed.before.as_ref()), (side, plan));
        }
        match after {
            ClusterState::Resolved(side) => sides.push(side),
            // Flux prunes nothing when the folder that its root Kustomization reads is gone.
            ClusterState::Absent
                if surveyed.before.as_ref().is_some_and(|plan| plan.engine == Engine::Argocd) => {}
            ClusterState::Absent | ClusterState::Unknown => return,
        }
        if surveyed.digests().0 != surveyed.digests().1 {
            surveyed.likeness =
                self.sampler.as_ref().map(|sampler| sampler.likeness(&sides, surveyed.after.is_some()));
            self.clusters.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into(), surveyed);
        }
    }

    /// Notes what the house rules have to be asked of a cluster. A change answers only for what it touches.
    fn add_questions(&self, name: &str, before: Option<PlannedSide<'_>>, (side, plan): PlannedSide<'_>) {
        let mut questions = self.rules_after.questions(side.resolved, plan);
        if let Some(((side, plan), rules)) = before.zip(self.rules_before.as_ref()) {
            let earlier = rules.questions(side.resolved, plan);
            questions.retain_mut(|question| question.retain_new(&earlier));
        }
        if !questions.is_empty() {
            let rules = Vec::from_iter(questions.iter().map(Question::rules_digest));
            let likeness = self
                .sampler
                .as_ref()
                .map(|sampler| Fingerprint::of((sampler.likeness(&[side], true), rules)));
            self.questions
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(name.into(), (questions, likeness));
        }
    }

    /// Holds the objects of the later side to its house rules.
    pub(super) fn check_rules(&self, renderer: &dyn Renderer) -> Result<RuleFindings> {
        let of_clusters = std::mem::take(&mut *self.questions.lock().unwrap_or_else(PoisonError::into_inner));
        let mut sampled = HashSet::new();
        let mut questions = Vec::new();
        for (own, likeness) in of_clusters.into_values() {
            if likeness.is_none_or(|likeness| sampled.insert(likeness)) {
                questions.extend(own);
            }
        }
        let problems = self.rules_after.answer(&questions, renderer)?;
        let has_seen_all = self.before.is_none() && self.sampler.is_none();
        Ok(RuleFindings {
            problems,
            unmatched: if has_seen_all { self.rules_after.unmatched() } else { Report::default() },
        })
    }

    /// Returns the cases, and a diff that says what they leave out.
    pub(super) fn into_cases(self) -> (Vec<Case>, ObjectDiff) {
        let mut diff = ObjectDiff::default();
        let mut cases: BTreeMap<_, Case> = BTreeMap::new();
        let mut sampled = HashSet::new();
        for (name, surveyed) in self.clusters.into_inner().unwrap_or_else(PoisonError::into_inner) {
            let key = surveyed.digests();
            let has_twin = surveyed.likeness.is_some_and(|likeness| !sampled.insert(likeness));
            if has_twin && !cases.contains_key(&key) {
                diff.skipped_clusters += 1;
                continue;
            }
            for note in surveyed.caveats() {
                diff.add_note(note, std::slice::from_ref(&name));
            }
            if let Some(case) = cases.get_mut(&key) {
                case.clusters.push(name);
            } else if let Some(case) = surveyed.into_case(name) {
                cases.insert(key, case);
            }
        }
        if layout_span(self.after).is_some() {
            let message = "discovered clusters are not rendered, since their values are in Secrets that only Argo CD reads";
            diff.add_note(caveat(NoteCode::Unseen, message.to_owned()), &[]);
        }
        (cases.into_values().collect(), diff)
    }
}

fn caveat(code: NoteCode, message: String) -> Note {
    Note { code, addon: None, object: None, message }
}

impl Surveyed {
    fn digests(&self) -> (Option<Digest>, Option<Digest>) {
        (self.before.as_ref().map(|plan| plan.digest), self.after.as_ref().map(|plan| plan.digest))
    }

    fn caveats(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        if self.was_unknown {
            let message = "what ran before is not known, so refused updates and lost data cannot be found";
            notes.push(caveat(NoteCode::NotCompared, message.to_owned()));
        }
        if let Some(minor) = self.after.as_ref().map(|plan| plan.kubernetes.minor)
            && !known_minors().contains(&minor)
        {
            let nearest = minor.clamp(*known_minors().start(), *known_minors().end());
            let message =
                format!("stackgen has no tables for Kubernetes {minor}, so it uses those of {nearest}");
            notes.push(caveat(NoteCode::Unseen, message));
        }
        notes
    }

    fn into_case(self, name: Text) -> Option<Case> {
        let empty = self.before.as_ref().or(self.after.as_ref())?.with_addons(Vec::new());
        Some(Case {
            clusters: vec![name],
            before: ClusterObjects::new(self.before.unwrap_or_else(|| empty.clone())),
            after: ClusterObjects::new(self.after.unwrap_or(empty)),
        })
    }
}
