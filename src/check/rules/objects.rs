//! This module holds rendered objects to the rules with `objects`.

use super::cel::Program;
use super::fault::faults;
use super::problem::Offender;
use super::question::{Asked, Question, extra_of};
use super::reach::Reach;
use super::subject::Subject;
use super::values::{is_chosen, is_chosen_extra};
use super::{HouseRule, HouseRules, unseen};
use crate::check::charts::Charts;
use crate::diagnostic::{Report, Result, Span};
use crate::fleet::rules::{ObjectSelector, Requirement, Wildcard};
use crate::fleet::{Fleet, Memo};
use crate::objects::{
    AddonObjects, AppliedObject, ClusterPlan, Digest, Fingerprint, Origin, Renderer, Request,
};
use crate::parallel;
use crate::resolve::{Addon, Resolved};
use crate::yaml::{Node, Text};

/// `ObjectRules` holds the objects of one version of a fleet to its rules.
pub struct ObjectRules<'f> {
    rules: HouseRules<'f>,
    charts: Charts<'f>,
    /// This says whether a rule holds, by the digest of the rule, the object and all else that it reads.
    holds: Memo<Digest, bool>,
}

impl<'f> ObjectRules<'f> {
    pub fn new(fleet: &'f Fleet<'f>) -> Self {
        Self { rules: HouseRules::new(fleet), charts: Charts::new(fleet), holds: Memo::default() }
    }

    fn on_objects(&self) -> impl Iterator<Item = (usize, &HouseRule<'f>)> {
        self.rules.rules.iter().enumerate().filter(|(_, own)| own.rule.is_on_objects())
    }

    /// Returns a question for each of a cluster's addons that some rule is about.
    pub fn questions(&self, resolved: &Resolved<'_>, plan: &ClusterPlan) -> Vec<Question> {
        if self.on_objects().next().is_none() {
            return Vec::new();
        }
        let reach = Reach::new(&self.rules.fleet.settings.rules, &resolved.cluster);
        let of_cluster = Subject::of_cluster(resolved);
        let mut questions = Vec::new();
        for (addon, addon_plan) in resolved.addons.iter().zip(&plan.addons) {
            let mut subjects = None;
            let mut asked = Vec::new();
            for (position, own) in self.on_objects() {
                let Some((requirement, program)) = own.rule.requirement().zip(own.program()) else {
                    continue;
                };
                if is_chosen(requirement, resolved, addon)
                    && let Some(coverage) = reach.coverage(own.rule, Some(addon))
                {
                    let subjects =
                        subjects.get_or_insert_with(|| self.subjects(&of_cluster, resolved, addon));
                    asked.push(Asked { position, coverage, context: context_digest(own, program, subjects) });
                }
            }
            let Some(subjects) = subjects else { continue };
            let lacks_objects = addon_plan.releases.len() + addon_plan.folders.len()
                < addon.releases.len() + usize::from(addon.folder().is_some());
            questions.push(Question {
                cluster: resolved.cluster.name.into(),
                plan: plan.clone(),
                addon: addon_plan.clone(),
                hidden_at: unseen::patch_hiding_objects(plan.engine, addon)
                    .or_else(|| unseen::redirection(plan.engine, addon).filter(|_| lacks_objects)),
                resources_edited_at: unseen::patch_editing_resources(plan.engine, addon),
                asked,
                subjects,
                resources: addon.resources.iter().flat_map(|resource| resource.objects.clone()).collect(),
                patches: patches_of(addon),
                lacks_objects,
            });
        }
        questions
    }

    fn subjects(
        &self,
        of_cluster: &Subject,
        resolved: &Resolved<'_>,
        addon: &Addon,
    ) -> Vec<(Option<Text>, Subject)> {
        let extra = addon.releases.iter().filter(|release| release.extra.is_some()).map(Some);
        let subject = |release| {
            let mut subject =
                of_cluster.with_addon((self.rules.fleet, &self.charts), resolved, addon, release);
            // What no value sets comes from the folder, or with the chart's version.
            let folder = addon.folder().map_or(Span::GENERATED, |folder| folder.place);
            subject.place = release.map_or(folder, |release| release.source.version().span).or(subject.place);
            (release.and_then(|release| release.extra.clone()), subject)
        };
        [addon.own_release()].into_iter().chain(extra).map(subject).collect()
    }

    /// Renders the addons that are asked about, and returns what breaks a rule.
    pub fn answer(&self, questions: &[Question], renderer: &dyn Renderer) -> Result<Report> {
        let requests = questions.iter().map(|own| Request {
            cluster: &own.plan,
            addon: &own.addon,
            finds_volatile: false,
        });
        let results =
            if questions.is_empty() { Vec::new() } else { renderer.objects(&Vec::from_iter(requests))? };
        let reports = parallel::map(questions.iter().zip(results), |(question, objects)| {
            let mut report = Report::default();
            for asked in &question.asked {
                self.check(question, asked, &objects, &mut report);
            }
            report.on_clusters(&[question.cluster.as_str()])
        });
        let mut report = Report::joined(reports);
        // `diff` checks the definitions only for clusters that change, and a rule must not pass for lack of that.
        report.extend(self.on_objects().filter_map(|(_, own)| own.compiled()?.as_ref().err().cloned()));
        Ok(report)
    }

    /// Returns the rules and exceptions that have matched nothing, which counts once every cluster is answered.
    pub fn unmatched(&self) -> Report {
        let mut report = Report::default();
        for (_, own) in self.on_objects() {
            own.report_unmatched(&mut report);
            own.report_unused_exceptions(&mut report);
        }
        report
    }

    fn check(&self, question: &Question, asked: &Asked, objects: &AddonObjects, report: &mut Report) {
        let own = &self.rules.rules[asked.position];
        let Some((requirement, program)) = own.rule.requirement().zip(own.program()) else { return };
        let name = question.addon.name.as_str();
        if let Some(problem) = question.lack(objects) {
            own.note_match();
            let offender = Offender { title: name.to_owned(), addon: Some(name), ..Offender::default() };
            report.extend(own.judge(&asked.coverage, &offender, problem));
        }
        for object in objects.objects.iter().filter(|object| is_selected(requirement, object)) {
            own.note_match();
            let is_resource = object.origin == Origin::Resource;
            let context = (asked.context, question.blind_spots(), is_resource, extra_of(object));
            let key = Fingerprint::of((context, object.manifest.digest));
            if self.holds.get(key, || faults(program, &question.subject_of(object)).is_empty()) {
                continue;
            }
            let subject = question.subject_of(object);
            let id = object.stable_id().to_string();
            let offender = Offender {
                title: format!("{id} of {name}"),
                addon: Some(name),
                object: Some(id),
                ..Offender::default()
            };
            for fault in faults(program, &subject) {
                let problem = question.describe(&fault, &subject, object, &requirement.expression);
                report.extend(own.judge(&asked.coverage, &offender, problem));
            }
        }
    }
}

fn context_digest(own: &HouseRule<'_>, program: &Program, subjects: &[(Option<Text>, Subject)]) -> Digest {
    let mut fingerprint = Fingerprint::default();
    fingerprint.add(own.rule.written.digest());
    for input in program.inputs().filter(|input| !matches!(input.path[0].as_str(), "object" | "images")) {
        for (extra, subject) in subjects {
            input.add_to(&subject.operand(input), fingerprint.add(extra));
        }
    }
    fingerprint.digest()
}

/// Returns the trees besides its values through which a layer can change an addon's objects.
fn patches_of(addon: &Addon) -> Vec<Node> {
    let of_folder = addon.folder().into_iter().flat_map(|folder| &folder.patches);
    let patches = addon.releases.iter().flat_map(|release| &release.patches).chain(of_folder);
    let of_engine = addon.helm_release_patches.iter().chain(&addon.kustomization_patches);
    let of_source = addon.folder().into_iter().flat_map(|folder| &folder.source_patches);
    patches.flat_map(|patch| &patch.documents).chain(of_engine).chain(of_source).cloned().collect()
}

fn is_selected(requirement: &Requirement, object: &AppliedObject) -> bool {
    let Some(ObjectSelector { kind, group, namespace, name, .. }) = &requirement.objects else {
        return false;
    };
    let id = &object.manifest.id;
    Wildcard::admit(kind, &id.kind)
        && Wildcard::admit(group, &id.group)
        && Wildcard::admit(namespace, id.namespace.as_deref().unwrap_or_default())
        && Wildcard::admit(name, &id.name)
        && is_chosen_extra(requirement, extra_of(object))
}
