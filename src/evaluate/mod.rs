//! This module is the one way from a fleet's files to resolved, checked and rendered clusters.
//!
//! Whatever a command writes or publishes comes from an `Evaluation`, and an `Evaluation` exists only if
//! `validate` would report no error for its clusters.

mod inputs;
mod inspection;
pub mod per_addon;
pub mod recall;
pub mod selection;
mod unselected;

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub use inputs::files_read;
pub use inspection::Inspection;
use recall::Observer;
use selection::{Selection, drop_idle_warnings, has_clusters, map_clusters};

use crate::check::charts::Charts;
use crate::check::{Checker, Usage, unused};
use crate::diagnostic::{Diagnostic, Report, Span};
use crate::fleet::{Engine, Fleet, Layer, LayerKind, Lookup, StackId};
use crate::parallel;
use crate::render::marker::Marker;
use crate::render::per_addon::HubCluster;
use crate::render::{self, OutputFile, Rendered};
use crate::resolve::per_addon::ClusterClass;
use crate::resolve::{Cluster, Resolved, Resolver, SourceCommit, stack_chain};
use crate::text::some_of;

/// Checking this many layers is not worth starting the threads for.
const FEW_LAYERS: usize = 32;

/// An `Evaluator` evaluates one version of a fleet.
pub struct Evaluator<'f> {
    pub fleet: &'f Fleet<'f>,
    checker: Checker<'f>,
    classes: OnceLock<Vec<ClusterClass>>,
    renderer: Renderer,
    may_be_empty: bool,
    observer: Option<&'f Observer<'f>>,
}

/// A renderer turns one resolved cluster into files.
pub type Renderer = fn(&Fleet<'_>, &Resolved<'_>, &mut Report) -> Rendered;

/// An `Output` is one generated directory, as it is handed to the caller the moment it is rendered.
///
/// The caller keeps what it needs of it, so a large fleet's output is never in memory at once. A later
/// check may still fail, so nothing may be written until the evaluation has returned.
pub struct Output<'a> {
    pub files: Vec<OutputFile>,
    pub marker: &'a Marker,
    /// This is `None` for the output that a hub's clusters share.
    pub resolved: Option<&'a Resolved<'a>>,
}

/// An `Evaluation` is the result for clusters that passed every check.
pub struct Evaluation<T> {
    /// The declared clusters come first, by name. If the whole fleet was selected, the hubs follow.
    pub outputs: Vec<Evaluated<T>>,
}

/// An `Evaluated` is one output's marker, with what the caller made of its files.
pub struct Evaluated<T> {
    pub marker: Marker,
    /// This is the place that sets the output's directory.
    pub origin: Span,
    pub product: T,
}

/// The extent says how much of the fleet an evaluation judges.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    SelectedClusters,
    /// It also gives advice on each cluster.
    AdvisedClusters,
    /// It also judges what no cluster uses, and gives advice.
    EveryFile,
}

/// A run is one evaluation while it is under way.
struct Run<'f, T> {
    extent: Extent,
    usage: Mutex<Usage<'f>>,
    /// An output with errors has no product, but the checks across outputs still need its marker.
    outputs: Vec<Evaluated<Option<T>>>,
    hub_clusters: Vec<HubCluster>,
}

impl<'f, T> Run<'f, T> {
    fn new(extent: Extent) -> Self {
        Self { extent, usage: Mutex::default(), outputs: Vec::new(), hub_clusters: Vec::new() }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'f> Evaluator<'f> {
    /// With `engine`, every cluster is rendered for that engine. `commit` gives `git.sha`.
    pub fn new(fleet: &'f Fleet<'f>, engine: Option<Engine>, commit: SourceCommit<'f>) -> Self {
        Self::with_resolver(Resolver::new(fleet, engine, commit))
    }

    /// Returns an evaluator for output that is compared and not kept, where `git.sha` would only be noise.
    pub fn for_reports(fleet: &'f Fleet<'f>) -> Self {
        Self::with_resolver(Resolver::for_reports(fleet))
    }

    /// Returns an evaluator for output that is kept beside its sources, and so cannot name its own commit.
    pub fn beside_sources(fleet: &'f Fleet<'f>) -> Self {
        Self::new(fleet, None, &|| None)
    }

    fn with_resolver(resolver: Resolver<'f>) -> Self {
        let fleet = resolver.fleet;
        Self {
            fleet,
            checker: Checker::new(resolver),
            classes: OnceLock::new(),
            renderer: render::render,
            may_be_empty: false,
            observer: None,
        }
    }

    /// Renders clusters to something other than their engine's usual output.
    pub fn with_renderer(self, renderer: Renderer) -> Self {
        Self { renderer, ..self }
    }

    /// Leaves the locked charts unchecked. Its output may be looked at, but never written.
    pub fn ignoring_lock(mut self) -> Self {
        self.checker.charts = Charts::without_lock(self.fleet);
        self
    }

    /// Accepts a fleet without clusters, as an import may write one.
    pub fn allowing_no_clusters(self) -> Self {
        Self { may_be_empty: true, ..self }
    }

    /// Has `validate` tell an observer what it finds, and ask it about the clusters that the fleet passes over.
    pub fn observed_by(self, observer: Option<&'f Observer<'f>>) -> Self {
        Self { observer, ..self }
    }

    /// Returns the resolver, for reports that show what they can of a cluster with errors.
    pub fn resolver(&self) -> &Resolver<'f> {
        &self.checker.resolver
    }

    pub fn charts(&self) -> &Charts<'f> {
        &self.checker.charts
    }

    /// Returns the classes of discovered clusters. There are none unless a shared layer chooses `perAddon`.
    pub fn classes(&self) -> &[ClusterClass] {
        self.classes.get_or_init(|| ClusterClass::all(self.fleet))
    }

    /// Resolves, checks and renders the selected clusters. It returns `None` if `report` has an error by then.
    pub fn evaluate<T: Send>(
        &self,
        selection: &Selection,
        report: &mut Report,
        consume: impl Fn(Output<'_>, &mut Report) -> T + Sync,
    ) -> Option<Evaluation<T>> {
        self.run(selection, Extent::SelectedClusters, report, &consume)
    }

    /// Evaluates every cluster, and also checks the files that no cluster uses.
    ///
    /// Where revisions hold overrides, the editable ones are judged by what they will do once they arrive.
    pub fn validate<T: Send>(
        &self,
        report: &mut Report,
        consume: impl Fn(Output<'_>, &mut Report) -> T + Sync,
    ) -> Option<Evaluation<T>> {
        self.fleet.read_ahead(&[LayerKind::Stack]);
        let everything = Selection::everything();
        let Some(foreseen) = self.fleet.foreseen() else {
            return self.run(&everything, Extent::EveryFile, report, &consume);
        };
        let evaluation = self.run(&everything, Extent::AdvisedClusters, report, &consume);
        let mut problems = Report::default();
        Evaluator::for_reports(&foreseen).observed_by(self.observer).run(
            &everything,
            Extent::EveryFile,
            &mut problems,
            &|_, _| (),
        );
        report.append_new(problems);
        if report.has_errors() { None } else { evaluation }
    }

    /// Checks and renders some classes of discovered clusters, without the rest of their hubs.
    pub fn check_classes(&self, classes: &[ClusterClass], report: &mut Report) {
        let mut run = Run::new(Extent::SelectedClusters);
        self.add_hubs(&mut run, classes, report, &|_, _| ());
        let layer_problems = self.check_used_layers(&lock(&run.usage));
        report.append_new(layer_problems);
    }

    /// Checks a stack that may not run anywhere yet.
    pub fn check_stack(&self, id: StackId, report: &mut Report) {
        let mut problems = Report::default();
        unused::check_stack(self.resolver(), id, &mut problems);
        for layer in stack_chain(self.fleet, id, Span::GENERATED, &mut Report::default()).unwrap_or_default()
        {
            self.checker.check_layer(layer, &mut problems);
        }
        problems.retain(Diagnostic::is_error);
        report.append_new(problems);
    }

    /// Renders a cluster without checking it, for comparing one side of a change with the other.
    pub fn sketch(&self, resolved: &Resolved<'_>, report: &mut Report) -> Rendered {
        (self.renderer)(self.fleet, resolved, report)
    }

    /// Renders what the hubs give their discovered clusters, as if there were no declared ones and no errors.
    pub fn sketch_hubs(&self) -> Vec<Rendered> {
        per_addon::render_hubs(self.resolver(), &[], self.classes(), &mut Report::default(), |_, _| ())
    }

    fn run<T: Send>(
        &self,
        selection: &Selection,
        extent: Extent,
        report: &mut Report,
        consume: &(dyn Fn(Output<'_>, &mut Report) -> T + Sync),
    ) -> Option<Evaluation<T>> {
        let mut run = Run::new(extent);
        if !self.may_be_empty || has_clusters(self.fleet) {
            self.add_clusters(&mut run, selection, report, consume);
        }
        if selection.is_everything() {
            self.add_hubs(&mut run, self.classes(), report, consume);
        }
        self.conclude(run, selection.is_everything(), report)
    }

    /// Checks the layers that a run has read, and its outputs against each other.
    fn conclude<T>(
        &self,
        run: Run<'_, T>,
        is_whole_fleet: bool,
        report: &mut Report,
    ) -> Option<Evaluation<T>> {
        let usage = lock(&run.usage);
        let mut problems = match run.extent {
            Extent::SelectedClusters | Extent::AdvisedClusters => self.check_used_layers(&usage),
            Extent::EveryFile => self.check_every_file(&usage),
        };
        problems.remove_errors_of(report);
        if problems.has_errors() && !is_whole_fleet {
            problems.remove_errors_of(&self.problems_of_all_clusters());
        }
        // A problem that a cluster ran into is already listed with the clusters that it really reaches.
        report.append_new(problems);

        let markers: Vec<_> = run.outputs.iter().map(|output| (&output.marker, output.origin)).collect();
        self.checker.check_outputs(&markers, report);
        if report.has_errors() {
            return None;
        }
        let mut outputs = Vec::with_capacity(run.outputs.len());
        for Evaluated { marker, origin, product } in run.outputs {
            outputs.push(Evaluated { marker, origin, product: product? });
        }
        Some(Evaluation { outputs })
    }

    fn add_clusters<'a, T: Send>(
        &'a self,
        run: &mut Run<'a, T>,
        selection: &Selection,
        report: &mut Report,
        consume: &(dyn Fn(Output<'_>, &mut Report) -> T + Sync),
    ) {
        let (usage, extent) = (&run.usage, run.extent);
        let evaluated = map_clusters(self.fleet, selection, report, |cluster, report| {
            lock(usage).add_layers(&cluster);
            let rules_met = self.checker.rules.count_met();
            let Some((resolved, rendered)) = self.cluster(cluster.clone(), report) else {
                lock(usage).add_entries(&cluster, None);
                return None;
            };
            let Rendered { files, marker, member } = rendered;
            if extent == Extent::EveryFile {
                lock(usage).add_entries(&cluster, Some(&resolved));
            }
            if extent != Extent::SelectedClusters {
                self.checker.advise_on_cluster(&resolved, report);
            }
            let output = Output { files, marker: &marker, resolved: Some(&resolved) };
            let product = if report.has_errors() { None } else { Some(consume(output, report)) };
            if let Some(observer) = self.observer {
                observer.note_cluster(self.fleet, &resolved, &marker, report);
                if self.checker.rules.count_met() > rules_met {
                    observer.never_pass_over(cluster.name);
                }
            }
            Some((Evaluated { marker, origin: resolved.directory.span, product }, member))
        });
        if let Some(observer) = self.observer {
            observer.add_passed_over(self.fleet, report);
        }
        run.outputs.reserve(evaluated.len());
        run.hub_clusters.reserve(evaluated.len());
        for (output, hub_cluster) in evaluated {
            run.outputs.push(output);
            run.hub_clusters.extend(hub_cluster);
        }
    }

    /// Resolves, checks and renders one cluster. It goes on past errors, to find more.
    fn cluster(&self, cluster: Cluster<'f>, report: &mut Report) -> Option<(Resolved<'f>, Rendered)> {
        let resolved = self.resolver().resolve(cluster, report)?;
        tracing::debug!(
            "the cluster {} reads {}",
            resolved.cluster.name,
            some_of(&Vec::from_iter(files_read(self.fleet, &resolved)), usize::MAX)
        );
        let rendered = self.check_and_render(&resolved, report);
        Some((resolved, rendered))
    }

    fn check_and_render(&self, resolved: &Resolved<'_>, report: &mut Report) -> Rendered {
        self.checker.check_cluster(resolved, report);
        (self.renderer)(self.fleet, resolved, report)
    }

    fn add_hubs<'a, T>(
        &'a self,
        run: &mut Run<'a, T>,
        classes: &'a [ClusterClass],
        report: &mut Report,
        consume: &(dyn Fn(Output<'_>, &mut Report) -> T + Sync),
    ) {
        let (usage, extent) = (&run.usage, run.extent);
        let inspect = |resolved: &Resolved<'a>, report: &mut Report| {
            self.checker.check_cluster(resolved, report);
            let mut usage = lock(usage);
            usage.add_layers(&resolved.cluster);
            if extent == Extent::EveryFile {
                usage.add_entries(&resolved.cluster, Some(resolved));
            }
        };
        let hubs = per_addon::render_hubs(self.resolver(), &run.hub_clusters, classes, report, inspect);
        for Rendered { files, marker, .. } in hubs {
            let output = Output { files, marker: &marker, resolved: None };
            let product = if report.has_errors() { None } else { Some(consume(output, report)) };
            run.outputs.push(Evaluated { marker, origin: per_addon::origin(self.fleet), product });
        }
    }

    fn check_used_layers(&self, usage: &Usage<'_>) -> Report {
        let layers: Vec<&Layer> = usage.layers().filter(|layer| layer.kind != LayerKind::Builtin).collect();
        let check = |layer: &&Layer| {
            let mut own = Report::default();
            self.checker.check_layer(layer, &mut own);
            own.on_clusters(usage.clusters_of(layer))
        };
        let reports: Vec<Report> = if layers.len() > FEW_LAYERS {
            parallel::map(&layers, check)
        } else {
            layers.iter().map(check).collect()
        };
        let mut problems = Report::joined(reports);
        // Their warnings are about what is off, or are advice, so they are left to `validate`.
        problems.retain(Diagnostic::is_error);
        problems
    }

    fn check_every_file(&self, usage: &Usage<'_>) -> Report {
        let check = |layer: &Layer, problems: &mut Report| {
            self.checker.check_layer(layer, problems);
            self.checker.advise_on_layer(layer, problems);
        };
        let names: Vec<(LayerKind, &str)> = LayerKind::IN_FILES
            .into_iter()
            .flat_map(|kind| self.fleet.candidates(kind).map(move |name| (kind, name)))
            .collect();
        let reports = parallel::map(names, |(kind, name)| {
            let mut problems = Report::default();
            let Lookup::Found(layer) = self.fleet.layer(kind, name, &mut problems) else { return problems };
            check(layer, &mut problems);
            let observer = self.observer.filter(|_| problems.iter().next().is_some());
            let passed_over = observer.map(|observer| observer.readers_of_faulty(self.fleet, layer));
            problems.on_clusters(&[usage.clusters_of(layer), &passed_over.unwrap_or_default()].concat())
        });
        let mut problems = Report::joined(reports);
        check(&self.fleet.settings_layer, &mut problems);
        let mut of_fleet = Report::default();
        self.checker.check_fleet(usage, &mut of_fleet);
        if let Some(observer) = self.observer {
            observer.note_fleet(self.fleet, &of_fleet, &self.checker.rules);
        }
        problems.append(of_fleet);
        drop_idle_warnings(&mut problems);
        problems
    }

    /// Returns what all clusters run into themselves.
    ///
    /// A fault in a shared layer may lie in a variant that only other clusters use. `validate` then
    /// lists those clusters alone, so it must not hold up the selected ones.
    fn problems_of_all_clusters(&self) -> Report {
        let mut problems = Report::default();
        map_clusters(self.fleet, &Selection::everything(), &mut problems, |cluster, report| {
            self.cluster(cluster, report).map(drop)
        });
        problems
    }
}
