//! This module reads `stackgen.yaml`.

use std::time::Duration;

use schemars::{Schema, SchemaGenerator, json_schema};

use super::RepositoryAccess;
use super::api_version::{API_VERSION, ApiVersion};
use super::data::TextMap;
use super::read::{Clearable, Named, Read, keyword, read_parsed};
use super::record::record;
use super::rules::{self, Rule};
use super::wave::{self, LAST_WAVE, Wave};
use super::{ArgocdOptions, Checks, Engine, FluxOptions, Gitops, Layer, LayerKind, LayerSpec};
use crate::diagnostic::{Code, Diagnostic, Report, Spanned};
use crate::text::parse_duration;
use crate::yaml::{Node, Text};

record! {
    /// `Settings` holds the keys of `stackgen.yaml`.
    pub struct Settings {
        /// The format of the fleet. Required.
        "apiVersion" => api_version: Option<ApiVersion>,
        /// Tells this fleet's output from another's in the same repository. Default: default.
        "name" => name: Option<Spanned<Text>>,
        /// The environments that a stack moves through, in order. Only the first runs the editable stack.
        "promotion" => promotion: Vec<Stage>,
        /// Makes revisions freeze defaults.yaml, environments, tenants and profiles too. Turn it on with `stackgen stack freeze-overrides`.
        "promoteOverrides" => promote_overrides: Option<Spanned<bool>>,
        /// When the time of a `soak` starts: with the commit, or with its publication. Default: commit.
        "soakFrom" => soak_from: Option<SoakStart>,
        /// Where output is published, and where the engines read it.
        "gitops" => gitops: Option<Gitops>,
        /// The checks that render each cluster's objects with Helm.
        "checks" => checks: Checks,
        /// House rules: what values and objects must be like, and what some files may set.
        "rules" => rules: Vec<Rule>,
        /// What applies the output. Default: argocd.
        "engine" => engine: Option<Engine>,
        /// Default settings for Argo CD.
        "argocd" => argocd: Option<Box<ArgocdOptions>>,
        /// Default settings for Flux.
        "flux" => flux: Option<Box<FluxOptions>>,
        /// The folder that gets each cluster's `stackgen` directory. Default: rendered/${{ cluster.name }}.
        "clusterConfigPath" => cluster_config_path: Option<Spanned<Text>>,
        /// Replacements for the start of chart and git URLs. The longest match wins.
        "mirrors" => mirrors: Option<TextMap>,
        /// Makes a chart or git source outside every mirror an error.
        "airgapped" => airgapped: Option<Spanned<bool>>,
        /// How Flux logs in to private repositories, by the start of their URLs after `mirrors`. The longest match wins.
        "repositories" => repositories: Named<Clearable<RepositoryAccess>>,
    }
}

impl Settings {
    pub(super) fn load(node: &Node, report: &mut Report) -> Option<Self> {
        let path = node.span.path();
        let settings = Self::read(node, path, report)?;
        if settings.api_version.is_none() && node.get("apiVersion").is_none() {
            report.push(
                Diagnostic::new(Code::MissingKey, format!("{path} has no `apiVersion`"))
                    .at(node.span)
                    .help(format!("start it with `apiVersion: {API_VERSION}`")),
            );
        }
        for (at, stage) in settings.promotion.iter().enumerate() {
            let name = &stage.environment;
            if let Some(first) =
                settings.promotion[..at].iter().find(|first| first.environment.value == name.value)
            {
                report.push(
                    Diagnostic::new(Code::DuplicateKey, format!("`promotion` lists `{name}` twice"))
                        .at(name.span)
                        .also(first.environment.span, "it is first listed here")
                        .help("list each environment once"),
                );
            }
        }
        if let Some(wave) = settings.promotion.first().and_then(|first| first.waves.first()) {
            let message = "the first environment runs the editable stack, so it cannot have waves";
            let help = "list an environment before it, which may have no cluster";
            report.push(Diagnostic::new(Code::ConflictingKeys, message).at(wave.name.span).help(help));
        }
        rules::check_names(&settings.rules, report);
        Some(settings)
    }

    pub fn fleet_name(&self) -> &str {
        self.name.as_ref().map_or("default", |name| name)
    }

    /// Returns whether the fleet asks for the hazard gate.
    pub fn checks_objects(&self) -> bool {
        self.checks.objects.is_some_and(|is_on| *is_on)
    }

    pub fn promotes_overrides(&self) -> bool {
        self.promote_overrides.is_some_and(|is_on| *is_on)
    }

    pub fn soaks_from_publication(&self) -> bool {
        self.soak_from == Some(SoakStart::Publication)
    }

    /// Returns the position of an environment in `promotion`.
    pub fn stage_of(&self, environment: &str) -> Option<usize> {
        self.promotion.iter().position(|stage| stage.environment.value == environment)
    }

    /// Returns the output settings, as the layer below all others.
    pub(super) fn as_layer(&self) -> Layer {
        let spec = LayerSpec {
            engine: self.engine,
            argocd: self.argocd.clone(),
            flux: self.flux.clone(),
            cluster_config_path: self.cluster_config_path.clone(),
            mirrors: self.mirrors.clone(),
            airgapped: self.airgapped,
            repositories: self.repositories.clone(),
            written: self.written.clone(),
            ..LayerSpec::default()
        };
        Layer { kind: LayerKind::Settings, name: "stackgen".into(), path: self.written.span.path(), spec }
    }
}

keyword! {
    /// A `SoakStart` is the event from which a soak is timed.
    pub enum SoakStart { Commit = "commit", Publication = "publication" }
}

/// A `Stage` is one step of `promotion`.
#[derive(Clone, Debug)]
pub struct Stage {
    pub environment: Spanned<Text>,
    pub soak: Option<Duration>,
    /// The clusters that none of these takes form a last wave, whose position is the length of this list.
    pub waves: Vec<Wave>,
}

impl Stage {
    pub fn wave_name(&self, position: usize) -> &str {
        self.waves.get(position).map_or(LAST_WAVE, |wave| &wave.name)
    }
}

record! {
    /// A `StageSpec` is a step of `promotion` that is written as a map.
    pub struct StageSpec {
        /// The environment's name.
        "environment" => environment: Option<Spanned<Text>>,
        /// How long a revision must run here before it moves on, such as 30m, 24h or 7d.
        "soak" => soak: Option<Duration>,
        /// The parts of the environment that get a revision one after another. The other clusters come last.
        "waves" => waves: Vec<Wave>,
    }
}

impl Read for Stage {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        if node.as_map().is_none() {
            return Some(Self { environment: Read::read(node, key, report)?, soak: None, waves: Vec::new() });
        }
        let spec = StageSpec::read(node, key, report)?;
        let environment = report.check(spec.environment.ok_or_else(|| {
            Diagnostic::new(Code::MissingKey, "this step of `promotion` names no environment")
                .at(node.span)
                .help("write it as `{environment: staging, soak: 24h}`")
        }))?;
        wave::check_order(&spec.waves, report);
        Some(Self { environment, soak: spec.soak, waves: spec.waves })
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "string"}, StageSpec::schema(generator)]})
    }
}

impl Read for Duration {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        read_parsed(node, key, report, parse_duration, "write a number with a unit, such as 30m, 24h or 7d")
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string"})
    }
}
