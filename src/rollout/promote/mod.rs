//! Moves stacks through environments, as edits of pins.

mod choose;
pub mod gates;
pub mod health;
pub mod leftovers;
mod pin_editor;
mod pipeline;
pub mod rollback;
mod soak;

pub use choose::choose;
pub use pin_editor::Edits;
pub use pipeline::{Pipeline, Waiting, waiting};

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::{Fleet, LayerKind, Minor, StackId};
use crate::resolve::Cluster;
use crate::text::did_you_mean;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Plain,
    /// Every environment that has no pin yet.
    All,
    /// Clusters of the minor before move to this one.
    Upgrade,
    /// Clusters of the minor before get this one's stack.
    Ahead,
}

pub struct Request<'a> {
    pub minor: Minor,
    pub mode: Mode,
    pub to: Option<&'a str>,
    pub revision: Option<StackId>,
    /// Canaries, by name. With none, whole environments move.
    pub clusters: Option<&'a [&'a str]>,
    /// Whether the user named each of them, so that one that does not fit is a mistake.
    pub names_each: bool,
}

impl Request<'_> {
    /// The minor of the clusters that it moves.
    fn cluster_minor(&self) -> Option<Minor> {
        if matches!(self.mode, Mode::Upgrade | Mode::Ahead) {
            self.minor.previous()
        } else {
            Some(self.minor)
        }
    }

    fn selects(&self, cluster: &Cluster<'_>) -> bool {
        self.clusters.is_none_or(|names| names.contains(&cluster.name))
    }
}

/// What one run of `promote` does.
pub struct Step<'a, 'f> {
    /// Positions in `promotion`. More than one only for `Mode::All`.
    pub stages: Vec<usize>,
    pub stack: StackId,
    /// The canaries, or the clusters that change their minor or move ahead.
    pub clusters: Vec<&'a Cluster<'f>>,
}

/// Without `promotion`, the whole fleet is the first and only stage.
pub fn stage_of(fleet: &Fleet<'_>, cluster: &Cluster<'_>) -> Option<usize> {
    if fleet.settings.promotion.is_empty() { Some(0) } else { cluster.stage }
}

pub fn stage_name<'f>(fleet: &'f Fleet<'_>, stage: usize) -> Option<&'f str> {
    fleet.settings.promotion.get(stage).map(|stage| stage.environment.as_str())
}

fn invalid(message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Code::InvalidMove, message).help(help)
}

fn no_promotion(fleet: &Fleet<'_>, minor: Minor) -> Diagnostic {
    Diagnostic::new(
        Code::NoPromotion,
        "this fleet has no `promotion`, so every cluster runs its editable stack",
    )
    .at(fleet.settings.written.span)
    .help(format!(
        "add `promotion: [dev, staging, prod]` to stackgen.yaml, and run `stackgen promote {minor} --all`"
    ))
}

fn listed_stage(fleet: &Fleet<'_>, name: &str) -> Result<usize> {
    fleet.settings.stage_of(name).ok_or_else(|| {
        let listed = fleet.settings.promotion.iter().map(|stage| stage.environment.as_str());
        Diagnostic::new(Code::UnknownLayer, format!("`promotion` lists no environment `{name}`"))
            .help(did_you_mean(name, listed, "choose one that it lists"))
    })
}

fn check_revision(fleet: &Fleet<'_>, id: StackId, minor: Minor) -> Result<()> {
    if id.minor != minor {
        return Err(invalid(
            format!("{id} is not a revision of {minor}"),
            format!("name the minor {}", id.minor),
        ));
    }
    if fleet.has_layer(LayerKind::Revision, &id.to_string()) {
        return Ok(());
    }
    let prefix = format!("{minor}-r");
    let known: Vec<&str> =
        fleet.candidates(LayerKind::Revision).filter(|name| name.starts_with(&prefix)).collect();
    let help = if known.is_empty() {
        "none is frozen yet: leave out --revision".to_owned()
    } else {
        format!("choose one of {}", known.join(", "))
    };
    Err(Diagnostic::new(Code::InvalidPin, format!("there is no revision {id}")).help(help))
}
