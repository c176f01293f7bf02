//! This module holds the flags of every command that renders charts.

use std::time::Duration;

use crate::charts;
use crate::ops::objects::check::{HazardGate, ObjectCheck};
use crate::ops::objects::renderer::RenderOptions;
use crate::text::parse_duration;

/// These flags say how charts are fetched and rendered.
#[derive(clap::Args)]
#[group(id = "rendering")]
pub struct RenderArguments {
    /// When rendering charts, fail where one would have to be downloaded
    #[arg(long)]
    offline: bool,
    /// Allow OCI registries that have no TLS
    #[arg(long)]
    plain_http: bool,
    /// How long Helm or Kustomize may take for one chart or folder [default: 2m]
    #[arg(long, value_name = "DURATION", value_parser = timeout)]
    helm_timeout: Option<Duration>,
}

impl RenderArguments {
    pub fn options(&self) -> RenderOptions {
        let defaults = RenderOptions::default();
        RenderOptions {
            offline: self.offline,
            download: charts::Options { plain_http: self.plain_http, ..defaults.download },
            helm_timeout: self.helm_timeout.unwrap_or(defaults.helm_timeout),
        }
    }
}

/// Parses the value of a flag that limits how long something may take.
pub fn timeout(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().map(Duration::from_secs).ok().or_else(|| parse_duration(text));
    duration
        .filter(|duration| (1..=86_400).contains(&duration.as_secs()))
        .ok_or("write a time from 1s to 24h, such as 30s or 2m")
}

/// These flags are those of `diff` and `validate`, which look at objects and change nothing.
#[derive(clap::Args)]
#[group(id = "checking")]
pub struct CheckArguments {
    /// Render each cluster's objects with Helm, and look for hazards
    #[arg(long)]
    objects: bool,
    /// Render only one of the clusters that differ just in their names and other identifiers
    #[arg(long, requires = "objects")]
    sample: bool,
    #[command(flatten)]
    rendering: RenderArguments,
}

impl CheckArguments {
    pub fn check(&self) -> Option<ObjectCheck> {
        self.objects.then(|| ObjectCheck { rendering: self.rendering.options(), samples: self.sample })
    }
}

/// These flags are those of the commands that the hazard gate can refuse.
#[derive(clap::Args)]
#[group(id = "gating")]
pub struct GateArguments {
    /// Render objects with Helm and refuse a new hazard, as `checks.objects` does
    #[arg(long)]
    objects: bool,
    #[command(flatten)]
    rendering: RenderArguments,
}

impl GateArguments {
    pub fn gate(&self) -> HazardGate {
        HazardGate { is_asked_for: self.objects, rendering: self.rendering.options() }
    }
}
