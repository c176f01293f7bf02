//! This module names what a pin can be for, and says which stack each of those runs.

use super::{stage_name, stage_of};
use crate::fleet::history::Holder;
use crate::fleet::{Fleet, Minor, StackId};
use crate::resolve::{Cluster, pins, waves};

/// An `Owner` is an environment, a wave or a cluster. Each follows the one before unless it has a pin.
#[derive(Clone, Copy)]
pub enum Owner<'a, 'f> {
    Environment { stage: usize },
    Wave { stage: usize, wave: usize },
    Cluster(&'a Cluster<'f>),
}

impl Owner<'_, '_> {
    /// Returns the environment of a stage, and then its listed waves.
    pub fn all_of_stage(fleet: &Fleet<'_>, stage: usize) -> Vec<Self> {
        let waves = fleet.settings.promotion.get(stage).map_or(0, |stage| stage.waves.len());
        let waves = (0..waves).map(|wave| Self::Wave { stage, wave });
        [Self::Environment { stage }].into_iter().chain(waves).collect()
    }

    pub fn stage(self, fleet: &Fleet<'_>) -> usize {
        match self {
            Self::Environment { stage } | Self::Wave { stage, .. } => stage,
            Self::Cluster(cluster) => stage_of(fleet, cluster).unwrap_or(0),
        }
    }

    pub fn holder(self, fleet: &Fleet<'_>) -> Holder {
        match self {
            Self::Environment { stage } => {
                Holder::Environment(stage_name(fleet, stage).unwrap_or_default().into())
            }
            Self::Wave { stage, wave } => {
                let stage = &fleet.settings.promotion[stage];
                Holder::wave(&stage.environment, stage.wave_name(wave))
            }
            Self::Cluster(cluster) => Holder::Cluster(cluster.name.into()),
        }
    }

    /// Returns the owner whose stack this one runs when it has no pin of its own.
    ///
    /// A cluster has none if a profile, or a file that it extends, pins it.
    pub fn leader(self, fleet: &Fleet<'_>, minor: Minor) -> Option<Self> {
        match self {
            Self::Environment { .. } => None,
            Self::Wave { stage, .. } => Some(Self::Environment { stage }),
            Self::Cluster(cluster) if pins::in_between(fleet, cluster, minor).is_some() => None,
            Self::Cluster(cluster) => {
                let stage = stage_of(fleet, cluster)?;
                match cluster.wave {
                    Some(wave) if wave < fleet.settings.promotion[stage].waves.len() => {
                        Some(Self::Wave { stage, wave })
                    }
                    _ => Some(Self::Environment { stage }),
                }
            }
        }
    }

    /// Returns this owner, its leader, and so on up to its environment.
    pub fn with_leaders(self, fleet: &Fleet<'_>, minor: Minor) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), move |owner| owner.leader(fleet, minor))
    }

    /// Returns the holders of the pins that can reach this owner, from its environment to itself.
    pub fn holders(self, fleet: &Fleet<'_>, minor: Minor) -> Vec<Holder> {
        let mut holders = Vec::from_iter(self.with_leaders(fleet, minor).map(|owner| owner.holder(fleet)));
        holders.reverse();
        holders
    }

    pub fn own_pin(self, fleet: &Fleet<'_>, minor: Minor) -> Option<StackId> {
        let pin = match self {
            Self::Environment { stage } => pins::of_environment(fleet, stage_name(fleet, stage), minor),
            Self::Wave { stage, wave } => waves::pin(fleet, stage, wave, minor),
            Self::Cluster(cluster) => cluster.own.pin(minor),
        };
        Some(pin?.value)
    }

    /// Returns what this would run on a minor without a pin of its own.
    pub fn inherited(self, fleet: &Fleet<'_>, minor: Minor) -> Option<StackId> {
        match (self.leader(fleet, minor), self) {
            (Some(leader), _) => leader.stack(fleet, minor),
            (None, Self::Cluster(cluster)) => Some(pins::in_between(fleet, cluster, minor)?.value),
            (None, _) => None,
        }
    }

    pub fn stack(self, fleet: &Fleet<'_>, minor: Minor) -> Option<StackId> {
        self.own_pin(fleet, minor).or_else(|| self.inherited(fleet, minor))
    }
}
