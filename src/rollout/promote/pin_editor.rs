//! This module writes pins into the files of environments and clusters, and logs each move.

use super::{Mode, Pipeline, Request, Step, stage_name, stage_of};
use crate::change::{ChangeSet, Editor};
use crate::diagnostic::{Report, Result, Spanned};
use crate::fleet::history::{Action, Holder, Move};
use crate::fleet::{Fleet, LayerKind, Lookup, Minor, RelPath, StackId};
use crate::resolve::{Cluster, pins};

/// `Edits` holds the file changes of a promotion or a rollback, and the moves that they make.
#[derive(Default)]
pub struct Edits {
    pub changes: ChangeSet,
    pub moves: Vec<Move>,
    /// These canaries lost their own pins, since their environment has caught up.
    pub cleared: Vec<String>,
}

/// A `PinEditor` changes pins and remembers each move for the log.
pub struct PinEditor<'a, 'f> {
    fleet: &'f Fleet<'f>,
    clusters: &'a [Cluster<'f>],
    action: Action,
    editor: Editor<'f>,
    edits: Edits,
}

impl Edits {
    /// Returns the edits that carry out a step, including the revision's files if it is new.
    pub fn of_promotion<'f>(
        pipeline: &Pipeline<'f>,
        request: &Request<'_>,
        step: &Step<'_, 'f>,
        clusters: &[Cluster<'f>],
    ) -> Result<Self> {
        let mut pins = PinEditor::new(pipeline.fleet, clusters, Action::Promote);
        let pinned_minor = match request.mode {
            Mode::Ahead => request.cluster_minor().unwrap_or(request.minor),
            _ => request.minor,
        };
        if request.clusters.is_some() {
            for cluster in &step.clusters {
                pins.pin_cluster(cluster, pinned_minor, step.stack)?;
            }
        } else {
            // Moving ahead pins the new minor too: that is what the next environment is offered.
            pins.pin_environments(&step.stages, request.minor, step.stack)?;
            if pinned_minor != request.minor {
                pins.pin_environments(&step.stages, pinned_minor, step.stack)?;
            }
        }
        if request.mode == Mode::Upgrade {
            for cluster in &step.clusters {
                pins.set_kubernetes_version(cluster, request.minor)?;
            }
        }
        let mut edits = pins.finish()?;
        if step.stack.revision.is_some()
            && !pipeline.fleet.has_layer(LayerKind::Revision, &step.stack.to_string())
            && let Some(frozen) = pipeline.frozen_as(step.stack)
        {
            edits.changes.append(frozen.changes.clone());
        }
        Ok(edits)
    }
}

impl<'a, 'f> PinEditor<'a, 'f> {
    pub fn new(fleet: &'f Fleet<'f>, clusters: &'a [Cluster<'f>], action: Action) -> Self {
        Self { fleet, clusters, action, editor: Editor::new(fleet.files), edits: Edits::default() }
    }

    /// Appends the moves to the log, and returns all the edits.
    pub fn finish(mut self) -> Result<Edits> {
        for entry in &self.edits.moves {
            self.editor.append_line(&entry.log_file(), &entry.to_line())?;
        }
        Ok(Edits { changes: self.editor.changes, ..self.edits })
    }

    fn set_kubernetes_version(&mut self, cluster: &Cluster<'_>, minor: Minor) -> Result<()> {
        let prefix = if cluster.kubernetes.written.starts_with('v') { "v" } else { "" };
        self.editor.set(&RelPath::new(cluster.own.path), &["kubernetesVersion"], &format!("{prefix}{minor}"))
    }

    fn write_pin(&mut self, file: &RelPath, minor: Minor, stack: StackId) -> Result<()> {
        self.editor.set(file, &["stacks", &minor.to_string()], &stack.to_string())
    }

    fn environment_file(&self, name: &str) -> RelPath {
        match self.fleet.layer(LayerKind::Environment, name, &mut Report::default()) {
            Lookup::Found(layer) => RelPath::new(layer.path),
            _ => RelPath::new(LayerKind::Environment.folder()).join(format!("{name}.yaml")),
        }
    }

    /// Pins the environments of `stages` to `stack`, and leaves every other listed one as it is.
    pub fn pin_environments(&mut self, stages: &[usize], minor: Minor, stack: StackId) -> Result<()> {
        for &stage in stages {
            let Some(name) = stage_name(self.fleet, stage) else { continue };
            let from = environment_pin(self.fleet, name, minor);
            if from == Some(stack) {
                continue;
            }
            self.write_pin(&self.environment_file(name), minor, stack)?;
            let holder = Holder::Environment(name.into());
            self.edits.moves.push(Move { action: self.action, holder, minor, from, to: stack });
            self.clear_canaries(stage, minor, from, stack)?;
        }
        self.hold_other_environments(stages, minor)
    }

    /// Writes down the present pin of each listed environment that extends one of `moved`. It would
    /// otherwise inherit the new pin, and skip its turn.
    fn hold_other_environments(&mut self, moved: &[usize], minor: Minor) -> Result<()> {
        for (stage, listed) in self.fleet.settings.promotion.iter().enumerate() {
            if moved.contains(&stage) {
                continue;
            }
            let name = &listed.environment;
            let Some(before) = environment_pin(self.fleet, name, minor) else { continue };
            let edited = self.editor.result();
            let would_move = Fleet::open(&edited, &mut Report::default())
                .is_some_and(|after| environment_pin(&after, name, minor) != Some(before));
            if would_move {
                self.write_pin(&self.environment_file(name), minor, before)?;
            }
        }
        Ok(())
    }

    /// Removes the pins that were ahead of their environment's, now that it has caught up. A pin that holds
    /// a cluster back stays.
    fn clear_canaries(
        &mut self,
        stage: usize,
        minor: Minor,
        from: Option<StackId>,
        to: StackId,
    ) -> Result<()> {
        for cluster in self.clusters.iter().filter(|cluster| stage_of(self.fleet, cluster) == Some(stage)) {
            let is_caught_up = |own: StackId| {
                let is_overtaken = own.revision.is_some() && from < Some(own) && own < to;
                own == to || (self.action == Action::Promote && is_overtaken)
            };
            let follows_environment = inherited_pin(self.fleet, cluster, minor).map(|pin| pin.span)
                == pins::of_environment(self.fleet, stage_name(self.fleet, stage), minor).map(|pin| pin.span);
            if cluster.own.pin(minor).is_some_and(|own| is_caught_up(*own)) && follows_environment {
                self.editor.remove(&RelPath::new(cluster.own.path), &["stacks", &minor.to_string()])?;
                self.edits.cleared.push(cluster.name.to_owned());
            }
        }
        Ok(())
    }

    /// Makes one cluster run `stack`. It is left without a pin of its own if it would inherit this very
    /// stack.
    pub fn pin_cluster(&mut self, cluster: &Cluster<'_>, minor: Minor, stack: StackId) -> Result<()> {
        let file = RelPath::new(cluster.own.path);
        let inherited = inherited_pin(self.fleet, cluster, minor).map(|pin| *pin);
        let from = cluster.own.pin(minor).map(|pin| *pin).or(inherited);
        if from == Some(stack) {
            return Ok(());
        }
        self.edits.moves.push(Move {
            action: self.action,
            holder: Holder::Cluster(cluster.name.into()),
            minor,
            from,
            to: stack,
        });
        if inherited == Some(stack) {
            self.editor.remove(&file, &["stacks", &minor.to_string()])
        } else {
            self.write_pin(&file, minor, stack)
        }
    }
}

fn environment_pin(fleet: &Fleet<'_>, name: &str, minor: Minor) -> Option<StackId> {
    pins::of_environment(fleet, Some(name), minor).map(|pin| *pin)
}

/// Returns what the cluster would run on this minor without its own file's pin.
fn inherited_pin(fleet: &Fleet<'_>, cluster: &Cluster<'_>, minor: Minor) -> Option<Spanned<StackId>> {
    let mut shared = cluster.layers.iter().rev().filter(|layer| !std::ptr::eq(**layer, cluster.own));
    shared
        .find_map(|layer| layer.pin(minor))
        .or_else(|| pins::of_environment(fleet, stage_name(fleet, stage_of(fleet, cluster)?), minor))
}
