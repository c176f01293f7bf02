//! This module reads what one layer says about one addon.

use indexmap::IndexMap;
use schemars::{Schema, SchemaGenerator, json_schema};

use super::data::{EnginePatch, Manifest, TextMap, Values, reject_null_maps};
use super::patch::PatchSpec;
use super::read::{Clearable, Named, Read, expect_map, keyword, wrong_type};
use super::record::{Record, named_schema, record};
use super::value_edits::{ValuesFromFiles, Without};
use super::{AddonFluxOptions, DriftRule, When};
use crate::diagnostic::{Code, Diagnostic, Report, Span, Spanned};
use crate::yaml::{Node, Text};

pub const EVERY_ADDON: &str = "*";

/// Underscores and hyphens are one: labels and Terraform need the first, Kubernetes the second.
pub fn addon_name(written: &str) -> Text {
    if written.contains('_') { written.replace('_', "-").into() } else { written.into() }
}

keyword! {
    /// `OnRemove` says whether something stays on the cluster when it leaves the output.
    #[derive(Default)]
    pub enum OnRemove { #[default] Keep = "keep", Delete = "delete" }
}

keyword! {
    /// A `Phase` says whether a resource is applied before or after the addon's charts.
    #[derive(Default)]
    pub enum Phase { Pre = "pre", #[default] Post = "post" }
}

record! {
    /// An `AddonSpec` holds the keys that a layer sets for an addon, a variant or an extra chart.
    ///
    /// Large keys that are seldom set are boxed, since every cluster's file holds several of these.
    pub struct AddonSpec {
        /// The clusters to which a variant applies. Only in `variants`.
        "when" => when: Option<Box<When>>,
        /// Marks a variant that holds what "*" said. Written only when a stack is frozen.
        "fromEveryAddon" => from_every: Option<bool>,
        /// Whether the addon is installed. Default true; every built-in addon says false.
        "enabled" => enabled: Option<Spanned<bool>>,
        /// Other names for the addon, in overrides and `enable_` labels. Only directly under an addon's name.
        "aliases" => aliases: Vec<Spanned<Text>>,
        /// A Helm repository, an OCI registry path or, with `path`, a git repository.
        "repoUrl" | "repoURL" => repo_url: Clearable<Spanned<Text>>,
        /// The chart's name. Default: the addon's name.
        "chart" => chart: Option<Spanned<Text>>,
        /// The chart's version or, with `path`, a git tag, branch or commit.
        "version" | "targetRevision" => version: Option<Spanned<Text>>,
        /// In place of `chart`: a chart's folder in the git repository `repoUrl`, or in the fleet without one.
        "path" => path: Option<Spanned<Text>>,
        /// In place of a chart: a folder that Kustomize builds.
        "kustomize" => kustomize: Option<Box<KustomizeSpec>>,
        /// The Helm release's name. Default: the addon's name.
        "releaseName" => release_name: Option<Spanned<Text>>,
        /// Where the addon and its extra charts are installed. Default: the addon's name.
        "namespace" => namespace: Option<Spanned<Text>>,
        /// Set to false when something else creates the addon's namespace. Default true.
        "createNamespace" => create_namespace: Option<Spanned<bool>>,
        /// Labels and annotations for the addon's namespace.
        "namespaceMetadata" => namespace_metadata: Option<Box<NamespaceMetadata>>,
        /// Helm values files, relative to this file. Merged before `values`.
        "valuesFiles" => values_files: Vec<Spanned<Text>>,
        /// List items to take out of the inherited values, by value or by `name`. It has the shape of `values`.
        "without" => without: Option<Without>,
        /// Helm values, merged as `helm -f` does. `key+` appends to an inherited list.
        "values" => values: Option<Values>,
        /// Helm's `--set-file`: for each path such as `controller.config.snippet`, the file whose text is its value.
        "valuesFromFiles" => values_from_files: ValuesFromFiles,
        /// Changes to the objects of the chart or the Kustomize folder. Adds up across layers; `null` clears it.
        "patches" => patches: Clearable<Vec<PatchSpec>>,
        /// Addon settings that apply only where their `when` holds. They cannot be nested.
        "variants" => variants: Vec<Variant>,
        /// A condition that every cluster with this addon must meet. `null` lifts it.
        "requires" => requires: Clearable<Box<When>>,
        /// Shown as a warning wherever the addon is enabled. `null` silences an inherited one.
        "warning" => warning: Clearable<Spanned<Text>>,
        /// Addons that come first. Adds up across layers; `null` clears it.
        "dependsOn" => depends_on: Clearable<Vec<Spanned<Text>>>,
        /// Extra manifests, by name. `null` drops an inherited one.
        "resources" => resources: Clearable<Named<Clearable<ResourceSpec>>>,
        /// Further charts of the addon, by name. `null` drops an inherited one.
        "extraCharts" => extra_charts: Clearable<Named<Clearable<ExtraChart>>>,
        /// Fields whose drift is ignored, in Argo CD's shape. Adds up across layers; `null` clears it.
        "ignoreDifferences" => ignore_differences: Clearable<Vec<DriftRule>>,
        /// What happens on the cluster when the addon or one of its resources leaves the output. Default keep.
        "onRemove" => on_remove: Option<Spanned<OnRemove>>,
        /// Set to false to leave out stackgen's own choices, such as drift correction, CRD replacement and retries. Default true.
        "engineDefaults" => engine_defaults: Option<Spanned<bool>>,
        /// Under Flux: the namespace of its HelmReleases, the name of its Kustomizations, and a shared or existing source.
        "flux" => flux: Option<Box<AddonFluxOptions>>,
        /// Merged last into the addon's Argo CD Application.
        "application" => application: Option<EnginePatch>,
        /// Merged last into the Flux HelmRelease.
        "helmRelease" => helm_release: Option<EnginePatch>,
        /// Merged last into each of the addon's Flux Kustomizations.
        "kustomization" => kustomization: Option<EnginePatch>,
        /// Merged last into the chart's source: `metadata` and `spec` into Flux's, other keys into Argo CD's.
        "source" => source: Option<EnginePatch>,
    }
}

record! {
    /// A `KustomizeSpec` names the folder of a Kustomize addon.
    pub struct KustomizeSpec {
        /// A folder in the git repository `repoUrl`, or in the fleet without one.
        "path" => path: Option<Spanned<Text>>,
        /// Moves every object into the addon's namespace. Default false: objects stay where the folder puts them.
        "overrideNamespace" => override_namespace: Option<Spanned<bool>>,
    }
}

record! {
    /// `NamespaceMetadata` is what an addon adds to its namespace.
    pub struct NamespaceMetadata {
        /// Labels of the namespace.
        "labels" => labels: TextMap,
        /// Annotations of the namespace.
        "annotations" => annotations: TextMap,
    }
}

record! {
    /// A `ResourceSpec` is what one layer says about one of an addon's extra manifests.
    pub struct ResourceSpec {
        /// One Kubernetes object, inline. Replaces an inherited `manifest` or `file`.
        "manifest" => manifest: Option<Manifest>,
        /// A file of one or more Kubernetes objects, or a folder of such files, relative to this file.
        "file" => file: Option<Spanned<Text>>,
        /// Whether it is applied before or after the addon's charts. Default post.
        "phase" => phase: Option<Phase>,
        /// Merged over each object; `null` deletes a field.
        "patch" => patch: Clearable<Manifest>,
        /// Repeats it in each of these namespaces.
        "namespaces" => namespaces: Clearable<Vec<Spanned<Text>>>,
    }
}

/// Declares a use of `AddonSpec` that allows only some of its keys.
macro_rules! addon_role {
    ($($(#[$meta:meta])* pub struct $name:ident: $allowed:expr;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug)]
        pub struct $name(pub AddonSpec);

        impl Read for $name {
            fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
                let spec = AddonSpec::read_some(node, key, &$allowed, report)?;
                spec.check(report);
                Some(Self(spec))
            }

            fn schema(generator: &mut SchemaGenerator) -> Schema {
                named_schema(stringify!($name), generator, |generator| AddonSpec::schema_of_some(&$allowed, generator))
            }
        }
    )*};
}

addon_role! {
    /// An `Addon` is an entry directly under an addon's name.
    pub struct Addon: |key: &str| !matches!(key, "when" | "fromEveryAddon");
    /// `EveryAddon` is the entry under `"*"`.
    pub struct EveryAddon: |key: &str| !matches!(key, "when" | "fromEveryAddon" | "aliases");
    /// A `Variant` applies only where its `when` holds.
    pub struct Variant: |key: &str| !matches!(key, "variants" | "aliases");
    /// An `ExtraChart` is a further chart that an addon installs.
    pub struct ExtraChart: |key: &str| matches!(
        key,
        "repoUrl" | "chart" | "version" | "path" | "releaseName" | "valuesFiles" | "without" | "values"
            | "valuesFromFiles" | "flux" | "helmRelease" | "source"
            | "patches"
    );
}

impl AddonSpec {
    /// Returns this entry and then its variants.
    pub fn with_variants(&self) -> impl Iterator<Item = &AddonSpec> + Clone {
        std::iter::once(self).chain(self.variants.iter().map(|variant| &variant.0))
    }

    /// Returns whether it brings something to install, and so can introduce an addon that no stack knows.
    pub fn defines_addon(&self) -> bool {
        let any = |has: fn(&AddonSpec) -> bool| {
            self.with_variants().filter(|spec| spec.from_every.is_none()).any(has)
        };
        any(|spec| spec.folder().is_some())
            || any(|spec| spec.repo_url.get().is_some()) && any(|spec| spec.version.is_some())
            || any(|spec| spec.extra_charts().any(|(_, chart)| chart.defines_addon()))
            || any(|spec| {
                spec.resources().any(|resource| resource.manifest.is_some() || resource.file.is_some())
            })
    }

    /// Returns whether it changes inherited values in a way that merging one more tree cannot.
    pub fn edits_values(&self) -> bool {
        self.without.is_some() || !self.values_from_files.0.is_empty()
    }

    pub fn kustomize_path(&self) -> Option<&Spanned<Text>> {
        self.kustomize.as_ref()?.path.as_ref()
    }

    /// Returns the folder that it names, which holds a chart or a kustomization.
    pub fn folder(&self) -> Option<&Spanned<Text>> {
        self.path.as_ref().or(self.kustomize_path())
    }

    pub fn resources(&self) -> impl Iterator<Item = &ResourceSpec> {
        self.resources.get().into_iter().flatten().filter_map(|(_, resource)| resource.get())
    }

    pub fn extra_charts(&self) -> impl Iterator<Item = (&Text, &AddonSpec)> {
        self.extra_charts
            .get()
            .into_iter()
            .flatten()
            .filter_map(|(name, chart)| Some((name, &chart.get()?.0)))
    }

    fn check(&self, report: &mut Report) {
        let either = |first: &str, second: &str, span: Span| {
            Diagnostic::new(Code::ConflictingKeys, format!("`{first}` and `{second}` exclude each other"))
                .at(span)
                .help("keep one of the two")
        };
        let maps = ["namespaceMetadata", "application", "flux", "helmRelease", "kustomization", "source"];
        reject_null_maps(&self.written, &maps, report);
        if let Some(metadata) = &self.namespace_metadata {
            reject_null_maps(&metadata.written, &["labels", "annotations"], report);
        }
        if let (Some(_), Some(path)) = (&self.chart, &self.path) {
            report.push(either("chart", "path", path.span));
        }
        reject_null_maps(&self.written, &["kustomize"], report);
        if let Some(folder) = self.kustomize_path() {
            for (key, _) in
                [("chart", &self.chart), ("path", &self.path)].iter().filter(|(_, set)| set.is_some())
            {
                report.push(either(key, "kustomize.path", folder.span));
            }
        }
        for patch in self.patches.get().into_iter().flatten() {
            report.check(patch.check());
        }
        for resource in self.resources() {
            if let (Some(_), Some(file)) = (&resource.manifest, &resource.file) {
                report.push(either("manifest", "file", file.span));
            }
        }
        for when in self.when.iter().chain(self.requires.get()) {
            when.reject_blanks(report);
        }
        if let Some(flux) = &self.flux {
            flux.check(report);
        }
        for flux in self.extra_charts().filter_map(|(_, chart)| chart.flux.as_ref()) {
            flux.check_for_extra_chart(report);
        }
        for variant in &self.variants {
            variant.check(report);
        }
        for rule in self.ignore_differences.get().into_iter().flatten() {
            rule.check(report);
        }
    }
}

impl Variant {
    fn check(&self, report: &mut Report) {
        let spec = &self.0;
        if spec.written.get("when").is_none() {
            report.push(
                Diagnostic::new(Code::MissingKey, "this variant has no `when`")
                    .at(spec.written.span)
                    .help("add a `when`, or move its keys up to the addon"),
            );
        }
        let sets_version = spec.version.as_ref().or(spec.folder());
        if let (Some(test), Some(version)) = (spec.when.as_deref().and_then(When::version_test), sets_version)
        {
            report.push(
                Diagnostic::new(
                    Code::ConflictingKeys,
                    "a variant that tests the chart's version cannot set it",
                )
                .at(version.span)
                .also(test.span, "it is tested here")
                .help("set the version outside this variant"),
            );
        }
    }
}

/// An `AddonEntry` is one entry of a layer's `addons`.
#[derive(Clone, Debug)]
pub struct AddonEntry {
    pub name_span: Span,
    pub spec: AddonSpec,
    /// It could not be read whole, so checks that build on it would only repeat its errors.
    pub is_faulty: bool,
}

/// `Addons` holds a layer's entry for `"*"`, and its entries by name.
#[derive(Clone, Debug, Default)]
pub struct Addons {
    pub every: Option<Box<AddonEntry>>,
    pub named: IndexMap<Text, AddonEntry>,
}

impl Addons {
    pub fn entries(&self) -> impl Iterator<Item = &AddonEntry> {
        self.every.as_deref().into_iter().chain(self.named.values())
    }
}

pub fn named_twice(name: &str, second: Span, first: Span) -> Diagnostic {
    Diagnostic::new(Code::DuplicateKey, format!("this file names the addon `{name}` twice"))
        .at(second)
        .also(first, "it is first named here")
        .help("merge the two entries: aliases, and names with `_` or `-`, are one addon")
}

impl Read for Addons {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        expect_map(node, key, report)?;
        let mut addons = Self::default();
        addons.named.reserve_exact(node.entries().len());
        for entry in node.entries() {
            let errors = report.error_count();
            let spec = if entry.value.as_map().is_none() && !entry.value.is_blank() {
                let help = "put its settings below the name, such as `enabled: true` or `enabled: false`";
                report.push(wrong_type(&entry.value, &entry.key, "a map").help(help));
                None
            } else if entry.key == EVERY_ADDON {
                EveryAddon::read(&entry.value, &entry.key, report).map(|every| every.0)
            } else {
                Addon::read(&entry.value, &entry.key, report).map(|addon| addon.0)
            };
            let is_faulty = report.error_count() > errors;
            let read = AddonEntry { name_span: entry.key_span, spec: spec.unwrap_or_default(), is_faulty };
            if entry.key == EVERY_ADDON {
                addons.every = Some(Box::new(read));
            } else if let Some(first) = addons.named.insert(addon_name(&entry.key), read) {
                report.push(named_twice(&addon_name(&entry.key), entry.key_span, first.name_span));
            }
        }
        Some(addons)
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        let mut every = EveryAddon::schema(generator);
        every.insert(
            "description".to_owned(),
            "Applies to every addon, before this layer's named entries.".into(),
        );
        json_schema!({
            "type": ["object", "null"],
            "properties": {EVERY_ADDON: every},
            "additionalProperties": Addon::schema(generator),
        })
    }
}
