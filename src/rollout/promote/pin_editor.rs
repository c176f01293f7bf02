//! Writes pins into the files of environments and clusters, and logs each move.

use super::{Mode, Pipeline, Request, Step, stage_name, stage_of};
use crate::change::{ChangeSet, Editor};
use crate::diagnostic::{Report, Result, Spanned};
use crate::fleet::history::{Action, Holder, Move};
use crate::fleet::{Fleet, LayerKind, Lookup, Minor, RelPath, StackId};
use crate::resolve::{Cluster, pins};

#[derive(Default)]
pub struct Edits {
    pub changes: ChangeSet,
    pub moves: Vec<Move>,
    /// The canaries whose own pins went.
    pub cleared: Vec<String>,
}

pub struct PinEditor<'a, 'f> {
    fleet: &'f Fleet<'f>,
    clusters: &'a [Cluster<'f>],
    action: Action,
    editor: Editor<'f>,
    edits: Edits,
}

impl Edits {
    pub fn of_promotion<'f>(
        pipeline: &Pipeline<'f>,
        request: &Request<'_>,
        step: &Step<'_, 'f>,
        clusters: &[Cluster<'f>],
    ) -> Result<Self> {
        let mut pins = PinEditor::new(pipeline.fleet, clusters, Action::Promote);
        let pinned_minor =
            request.cluster_minor().filter(|_| request.mode == Mode::Ahead).unwrap_or(request.minor);
        if request.clusters.is_some() {
            step.clusters
                .iter()
                .try_for_each(|cluster| pins.pin_cluster(cluster, pinned_minor, step.stack))?;
        } else {
            // Moving ahead pins the new minor too: that is what the next environment is offered.
            for minor in
                [request.minor].into_iter().chain((pinned_minor != request.minor).then_some(pinned_minor))
            {
                pins.pin_environments(&step.stages, minor, step.stack)?;
            }
        }
        for cluster in step.clusters.iter().filter(|_| request.mode == Mode::Upgrade) {
            let prefix = if cluster.kubernetes.written.starts_with('v') { "v" } else { "" };
            pins.editor.set(
                &RelPath::new(cluster.own.path),
                &["kubernetesVersion"],
                &format!("{prefix}{}", request.minor),
            )?;
        }
        let mut edits = pins.finish()?;
        if step.stack.revision.is_some()
            && !pipeline.fleet.has_layer(LayerKind::Revision, &step.stack.to_string())
        {
            edits.changes.append(
                pipeline.frozen_as(step.stack).map(|frozen| frozen.changes.clone()).unwrap_or_default(),
            );
        }
        Ok(edits)
    }
}

impl<'a, 'f> PinEditor<'a, 'f> {
    pub fn new(fleet: &'f Fleet<'f>, clusters: &'a [Cluster<'f>], action: Action) -> Self {
        Self { fleet, clusters, action, editor: Editor::new(fleet.files), edits: Edits::default() }
    }

    pub fn finish(mut self) -> Result<Edits> {
        for entry in &self.edits.moves {
            self.editor.append_line(&entry.log_file(), &entry.to_line())?;
        }
        Ok(Edits { changes: self.editor.changes, ..self.edits })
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

    pub fn pin_environments(&mut self, stages: &[usize], minor: Minor, stack: StackId) -> Result<()> {
        let fleet = self.fleet;
        let pin_of =
            |fleet: &Fleet<'_>, name: &str| pins::of_environment(fleet, Some(name), minor).map(|pin| *pin);
        for (stage, name) in stages.iter().filter_map(|stage| Some((*stage, stage_name(fleet, *stage)?))) {
            let from = pin_of(fleet, name);
            if from != Some(stack) {
                self.write_pin(&self.environment_file(name), minor, stack)?;
                self.edits.moves.push(Move {
                    action: self.action,
                    holder: Holder::Environment(name.into()),
                    minor,
                    from,
                    to: stack,
                });
                self.clear_canaries(stage, minor, from, stack)?;
            }
        }
        // A listed environment that extends one of these would inherit the pin, and skip its turn.
        let others = fleet.settings.promotion.iter().enumerate().filter(|(stage, _)| !stages.contains(stage));
        for (name, held) in
            others.filter_map(|(_, stage)| Some((&stage.environment, pin_of(fleet, &stage.environment)?)))
        {
            let result = self.editor.result();
            if Fleet::open(&result, &mut Report::default())
                .is_some_and(|after| pin_of(&after, name) != Some(held))
            {
                self.write_pin(&self.environment_file(name), minor, held)?;
            }
        }
        Ok(())
    }

    /// A pin that is ahead of the environment's goes once that has caught up. One that holds a cluster back stays.
    fn clear_canaries(
        &mut self,
        stage: usize,
        minor: Minor,
        from: Option<StackId>,
        to: StackId,
    ) -> Result<()> {
        for cluster in self.clusters.iter().filter(|cluster| stage_of(self.fleet, cluster) == Some(stage)) {
            let is_caught_up = |own: StackId| {
                own == to
                    || self.action == Action::Promote
                        && own.revision.is_some()
                        && from < Some(own)
                        && own < to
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

    /// Leaves the cluster without a pin of its own where it would inherit this very stack.
    pub fn pin_cluster(&mut self, cluster: &Cluster<'_>, minor: Minor, stack: StackId) -> Result<()> {
        let (file, inherited) =
            (RelPath::new(cluster.own.path), inherited_pin(self.fleet, cluster, minor).map(|pin| *pin));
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

/// What the cluster would run on this minor without its own file's pin.
fn inherited_pin(fleet: &Fleet<'_>, cluster: &Cluster<'_>, minor: Minor) -> Option<Spanned<StackId>> {
    let mut shared = cluster.layers.iter().rev().filter(|layer| !std::ptr::eq(**layer, cluster.own));
    shared
        .find_map(|layer| layer.pin(minor))
        .or_else(|| pins::of_environment(fleet, stage_name(fleet, stage_of(fleet, cluster)?), minor))
}
