//! This module declares the kinds of layer, and the keys that each may hold.

use schemars::{Schema, SchemaGenerator};

use super::RepositoryAccess;
use super::addon::{Addons, EveryAddon};
use super::api_version::ApiVersion;
use super::connection::Connection;
use super::data::{Facts, TextMap, reject_null_maps, warn_of_expressions};
use super::read::{Clearable, Named};
use super::record::{Record, record};
use super::served_api::ServedApi;
use super::{ArgocdOptions, Engine, FluxOptions, KubernetesVersion, Minor, RelPath, StackId, When};
use crate::diagnostic::{Code, Diagnostic, Report, Spanned};
use crate::yaml::{Node, Text};

/// A `LayerKind` says where a layer comes in the merge order, and which keys it may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum LayerKind {
    /// This layer holds the output defaults in `stackgen.yaml`.
    Settings,
    Builtin,
    Stack,
    Revision,
    Defaults,
    Environment,
    Tenant,
    Profile,
    Cluster,
}

impl LayerKind {
    /// These kinds of layer have files of their own in the fleet.
    pub const IN_FILES: [Self; 7] = [
        Self::Stack,
        Self::Revision,
        Self::Defaults,
        Self::Environment,
        Self::Tenant,
        Self::Profile,
        Self::Cluster,
    ];

    /// These kinds each have a folder at the fleet's root.
    pub const IN_FOLDERS: [Self; 5] =
        [Self::Stack, Self::Environment, Self::Tenant, Self::Profile, Self::Cluster];

    /// These overrides are shared between clusters, and `promoteOverrides` freezes them.
    pub const SHARED: [Self; 4] = [Self::Defaults, Self::Environment, Self::Tenant, Self::Profile];

    /// Returns whether `path` is, or lies in, the folder of some kind.
    pub fn has_folder_for(path: &RelPath) -> bool {
        Self::IN_FILES.iter().any(|kind| path.parts().next() == Some(kind.folder()))
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Settings => "settings",
            Self::Builtin => "built-in stack",
            Self::Stack => "stack",
            Self::Revision => "revision",
            Self::Defaults => "defaults",
            Self::Environment => "environment",
            Self::Tenant => "tenant",
            Self::Profile => "profile",
            Self::Cluster => "cluster",
        }
    }

    pub fn folder(self) -> &'static str {
        match self {
            Self::Settings | Self::Builtin | Self::Defaults => "",
            Self::Stack => "stacks",
            Self::Revision => "stacks/revisions",
            Self::Environment => "environments",
            Self::Tenant => "tenants",
            Self::Profile => "profiles",
            Self::Cluster => "clusters",
        }
    }

    pub fn is_stack(self) -> bool {
        matches!(self, Self::Builtin | Self::Stack | Self::Revision)
    }

    fn allows(self, key: &str) -> bool {
        match key {
            "kubernetesVersion" | "environment" | "tenant" => self == Self::Cluster,
            "laterAddons" => self == Self::Revision,
            "connection" => !self.is_stack(),
            "when" | "priority" => self == Self::Profile,
            "stacks" => matches!(self, Self::Environment | Self::Profile | Self::Cluster),
            "waves" => self == Self::Environment,
            "extends" => !matches!(self, Self::Defaults | Self::Revision),
            _ => true,
        }
    }

    pub fn schema(self, generator: &mut SchemaGenerator) -> Schema {
        LayerSpec::schema_of_some(&|key| self.allows(key), generator)
    }
}

record! {
    /// A `LayerSpec` holds the keys of a layer's file.
    pub struct LayerSpec {
        /// The format of this file. Optional in a layer.
        "apiVersion" => api_version: Option<ApiVersion>,
        /// Layers of the same kind, merged before this one. A stack may name `builtin`. Not in defaults.yaml or a revision.
        "extends" => extends: Vec<Spanned<Text>>,
        /// The cluster's Kubernetes version, which picks its stack. Only in a cluster's file, and required there.
        "kubernetesVersion" => kubernetes_version: Option<Spanned<KubernetesVersion>>,
        /// A file in environments/, or a name in `promotion`. Only in a cluster's file.
        "environment" => environment: Option<Spanned<Text>>,
        /// A file in tenants/. Only in a cluster's file.
        "tenant" => tenant: Option<Spanned<Text>>,
        /// The clusters to which a profile applies. Only in profiles; an addon has `variants`.
        "when" => when: Option<Box<When>>,
        /// Profiles merge from the lowest priority to the highest. Default 0. Only in profiles.
        "priority" => priority: Option<i64>,
        /// Pins: the stack to run for each Kubernetes minor. Only in environments, profiles and clusters.
        "stacks" => stacks: Named<Spanned<StackId>>,
        /// The pins of the waves that a rollout has reached, by wave and minor. Written by `stackgen promote`. Only in environments.
        "waves" => waves: Named<Named<Spanned<StackId>>>,
        /// Text for selecting clusters. `enable_<addon>` acts as that addon's `enabled`.
        "labels" => labels: Option<TextMap>,
        /// Free-form data about the cluster, for expressions and conditions.
        "facts" | "annotations" => facts: Option<Facts>,
        /// Addons that the platform already ships. Adds up across layers; `null` clears it.
        "provides" => provides: Clearable<Vec<Spanned<Text>>>,
        /// APIs that the platform serves besides Kubernetes' own, as group/version or group/version/Kind. Adds up across layers; `null` clears it.
        "apiVersions" => api_versions: Clearable<Vec<ServedApi>>,
        /// Addons by name. "*" applies to every addon, before the named entries.
        "addons" => addons: Addons,
        /// What "*" said in a stack that was frozen, for the addons that it does not name. Only in revisions.
        "laterAddons" => later_addons: Option<Box<EveryAddon>>,
        /// What applies the output.
        "engine" => engine: Option<Engine>,
        /// Settings for Argo CD.
        "argocd" => argocd: Option<Box<ArgocdOptions>>,
        /// Settings for Flux.
        "flux" => flux: Option<Box<FluxOptions>>,
        /// How Argo CD reaches the cluster: renders its cluster Secret. Merges key by key; `null` drops it. Not in stacks.
        "connection" => connection: Clearable<Box<Connection>>,
        /// The folder that gets the cluster's `stackgen` directory. Default: rendered/${{ cluster.name }}.
        "clusterConfigPath" => cluster_config_path: Option<Spanned<Text>>,
        /// Replacements for the start of chart and git URLs. The longest match wins.
        "mirrors" => mirrors: Option<TextMap>,
        /// Makes a chart or git source outside every mirror an error.
        "airgapped" => airgapped: Option<Spanned<bool>>,
        /// How Flux logs in to private repositories, by the start of their URLs after `mirrors`. The longest match wins.
        "repositories" => repositories: Named<Clearable<RepositoryAccess>>,
    }
}

impl LayerSpec {
    /// Returns every pin in the file with its minor as that is written, those of waves included.
    pub fn all_pins(&self) -> impl Iterator<Item = (&Text, &Spanned<Spanned<StackId>>)> {
        self.stacks.iter().chain(self.waves.values().flat_map(|pins| pins.iter()))
    }
}

fn pin_among(pins: &Named<Spanned<StackId>>, minor: Minor) -> Option<Spanned<StackId>> {
    pins.iter().find(|(key, _)| Minor::parse(key) == Some(minor)).map(|(_, pin)| pin.value)
}

/// A `Layer` is one file of the merge order.
#[derive(Debug)]
pub struct Layer {
    pub kind: LayerKind,
    pub name: Text,
    pub path: &'static str,
    pub spec: LayerSpec,
}

impl Layer {
    pub(super) fn read(kind: LayerKind, name: &str, node: &Node, report: &mut Report) -> Option<Self> {
        let path = node.span.path();
        let spec = LayerSpec::read_some(node, path, &|key| kind.allows(key), report)?;
        for (minor, pin) in spec.all_pins().filter(|(minor, _)| Minor::parse(minor).is_none()) {
            report.push(
                Diagnostic::new(Code::InvalidPin, format!("`{minor}` is not a Kubernetes minor"))
                    .at(pin.span)
                    .help("write a pin as `\"1.30\": 1.30-r2`"),
            );
        }
        reject_null_maps(node, &["mirrors"], report);
        if let Some(labels) = &spec.labels {
            warn_of_expressions(&labels.0, report);
        }
        if let Some(when) = &spec.when {
            when.reject_blanks(report);
            if let Some(test) = when.version_test() {
                report.push(
                    Diagnostic::new(Code::UnknownKey, "a profile has no chart whose `version` it could test")
                        .at(test.span)
                        .help("write `kubernetes` for the cluster's version, or use an addon's `variants`"),
                );
            }
        }
        Some(Self { kind, name: name.into(), path, spec })
    }

    /// Returns the problems in the rest of the file, which alone can decide whom a profile applies to.
    pub fn problems_outside_addons(&self) -> Report {
        let mut rest = self.spec.written.clone();
        rest.remove_path(&["addons"]);
        let mut problems = Report::default();
        Self::read(self.kind, &self.name, &rest, &mut problems);
        problems
    }

    /// Returns whether the layer is a revision's stack or one of its overrides, which nobody can edit.
    pub fn is_frozen(&self) -> bool {
        self.path.strip_prefix(LayerKind::Revision.folder()).is_some_and(|rest| rest.starts_with('/'))
    }

    pub fn pin(&self, minor: Minor) -> Option<Spanned<StackId>> {
        pin_among(&self.spec.stacks, minor)
    }

    pub fn wave_pin(&self, wave: &str, minor: Minor) -> Option<Spanned<StackId>> {
        pin_among(self.spec.waves.get(wave)?, minor)
    }

    /// Returns every addon entry in the file, variants included.
    pub fn addon_specs(&self) -> impl Iterator<Item = &super::AddonSpec> {
        self.spec.addons.entries().flat_map(|entry| entry.spec.with_variants())
    }

    pub fn conditions(&self) -> impl Iterator<Item = &When> {
        let of_addons = self.addon_specs().flat_map(|spec| spec.when.iter().chain(spec.requires.get()));
        self.spec.when.iter().chain(of_addons).map(Box::as_ref)
    }
}
