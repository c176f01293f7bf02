//! These checks hold a fleet to its house rules, which are `rules` in `stackgen.yaml`.
//!
//! `values` and `objects` evaluate the rules with `require`, and `limits` those with `layers`. All three ask
//! `reach` where a rule holds, and hand what they find to `problem`, which applies the exceptions.

pub mod cel;
mod fault;
mod limits;
mod names;
mod objects;
mod patches;
mod problem;
mod question;
mod reach;
mod settings;
mod steering;
pub mod subject;
mod trace;
mod unseen;
mod values;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use cel::Program;
pub use objects::ObjectRules;
pub use question::Question;
use reach::Reach;
use settings::Setting;

use super::layers::unknown_addon;
use super::{Checker, Usage};
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span};
use crate::fleet::rules::Rule;
use crate::fleet::{Fleet, Layer, LayerKind, Memo};
use crate::resolve::Resolved;

/// `HouseRules` holds a fleet's rules, with what is worked out once for all clusters.
pub struct HouseRules<'f> {
    fleet: &'f Fleet<'f>,
    rules: Vec<HouseRule<'f>>,
    /// What each layer sets is found by the layer's path.
    settings: Memo<&'static str, Arc<[Setting]>>,
}

/// A `HouseRule` is a rule with its compiled expression, and a record of what it has matched so far.
struct HouseRule<'f> {
    rule: &'f Rule,
    program: OnceLock<Option<Result<Program>>>,
    has_matched: AtomicBool,
    used_exceptions: Vec<AtomicBool>,
}

impl<'f> HouseRules<'f> {
    pub fn new(fleet: &'f Fleet<'f>) -> Self {
        let rules = fleet.settings.rules.iter().map(|rule| HouseRule {
            rule,
            program: OnceLock::new(),
            has_matched: AtomicBool::new(false),
            used_exceptions: rule.exceptions.iter().map(|_| AtomicBool::new(false)).collect(),
        });
        Self { fleet, rules: rules.collect(), settings: Memo::default() }
    }

    /// Says for each rule whether it has matched so far, and for each exception whether it has been used.
    pub fn met(&self) -> impl Iterator<Item = bool> {
        let flags = self.rules.iter().flat_map(|own| own.used_exceptions.iter().chain([&own.has_matched]));
        flags.map(|flag| flag.load(Ordering::Relaxed))
    }

    pub fn count_met(&self) -> usize {
        self.met().filter(|is_met| *is_met).count()
    }

    fn settings_of(&self, layer: &Layer) -> Arc<[Setting]> {
        self.settings.get(layer.path, || settings::of_layer(self.fleet, layer).into())
    }
}

impl HouseRule<'_> {
    /// Returns the compiled `require`, or `None` for a rule with `layers`.
    fn compiled(&self) -> Option<&Result<Program>> {
        let compile = || {
            let source = &self.rule.requirement()?.expression;
            let variables =
                if self.rule.is_on_objects() { subject::VARIABLES } else { subject::VALUE_VARIABLES };
            Some(Program::compile(source, variables).map_err(|why| {
                Diagnostic::new(
                    Code::InvalidRule,
                    format!("the rule `{}` does not compile: {why}", self.rule.name),
                )
                .at(source.span)
                .of_rule(&self.rule.name)
                .help("write a CEL expression, such as `values.replicaCount >= 2`")
            }))
        };
        self.program.get_or_init(compile).as_ref()
    }

    /// Returns `None` also for a rule that does not compile, which `check_definitions` reports.
    fn program(&self) -> Option<&Program> {
        self.compiled()?.as_ref().ok()
    }

    fn note_match(&self) {
        self.has_matched.store(true, Ordering::Relaxed);
    }

    fn unmatched(&self, message: String, place: Span, help: &str) -> Diagnostic {
        Diagnostic::new(Code::UnmatchedRule, message).at(place).of_rule(&self.rule.name).help(help)
    }

    /// Warns if the rule has matched nothing. That means something only once the whole fleet has been judged.
    fn report_unmatched(&self, report: &mut Report) {
        let name = &self.rule.name;
        if !self.has_matched.load(Ordering::Relaxed) && self.compiled().is_none_or(Result::is_ok) {
            let message = format!("the rule `{name}` matches nothing, so it checks nothing");
            let help = "correct the keys that choose its clusters, addons, objects or files, or remove it";
            report.push(self.unmatched(message, name.span, help));
        }
    }

    fn report_unused_exceptions(&self, report: &mut Report) {
        for (exception, is_used) in self.rule.exceptions.iter().zip(&self.used_exceptions) {
            if self.has_matched.load(Ordering::Relaxed) && !is_used.load(Ordering::Relaxed) {
                let message = format!("this exception to the rule `{}` excuses nothing", self.rule.name);
                let help = "remove it, or it will hide the next fault there";
                report.push(self.unmatched(message, exception.written.span, help));
            }
        }
    }
}

/// Reports the rules that do not compile or that name an unknown addon. Every cluster reads the settings.
pub fn check_definitions(checker: &Checker<'_>, layer: &Layer, report: &mut Report) {
    if layer.kind != LayerKind::Settings {
        return;
    }
    for own in &checker.rules.rules {
        if let Some(Err(error)) = own.compiled() {
            report.push(error.clone());
        }
        for name in own.rule.addon_names() {
            let unknown = unknown_addon(checker, &name, "name one of the fleet's addons");
            report.extend(unknown.map(|error| error.of_rule(&own.rule.name)));
        }
    }
}

pub fn check_cluster(checker: &Checker<'_>, resolved: &Resolved<'_>, report: &mut Report) {
    if checker.rules.rules.is_empty() {
        return;
    }
    let reach = Reach::new(&checker.fleet.settings.rules, &resolved.cluster);
    values::check(&checker.rules, &checker.charts, resolved, &reach, report);
    limits::check_cluster(&checker.rules, resolved, &reach, report);
}

/// Holds the layers that no cluster uses to their limits, and finds the rules that match nothing.
pub fn check_fleet(checker: &Checker<'_>, usage: &Usage<'_>, report: &mut Report) {
    let HouseRules { fleet, rules, .. } = &checker.rules;
    if rules.is_empty() {
        return;
    }
    limits::check_unused(&checker.rules, usage, report);
    // A rule may be meant for a cluster whose errors have kept it from being judged.
    let clusters =
        fleet.candidates(LayerKind::Cluster).filter(|name| fleet.has_layer(LayerKind::Cluster, name));
    if !usage.uncertain_layers.is_empty() || usage.loaded_clusters < clusters.count() {
        return;
    }
    for own in rules.iter().filter(|own| !own.rule.is_on_objects()) {
        if limits::check_patterns(fleet, own, report) {
            own.report_unmatched(report);
        }
        // An exception may be there for a revision that the edits on their way will replace.
        if !fleet.is_foreseen {
            own.report_unused_exceptions(report);
        }
    }
}
