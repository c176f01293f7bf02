//! The addon names of the whole fleet. Needed only when a cluster names one that its own layers lack.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use crate::fleet::{AddonEntry, Fleet, Layer, LayerKind, addon_name};
use crate::yaml::Text;

#[derive(Default)]
pub struct KnownAddons {
    /// Defined by a stack or revision of the fleet, or by a built-in stack that one of them extends.
    pub in_stacks: BTreeSet<Text>,
    /// Those, the built-in ones, and those that a shared layer defines.
    pub anywhere: BTreeSet<Text>,
    /// Those that nothing but a built-in stack has. They count if some cluster falls back on one.
    only_builtin: BTreeSet<Text>,
    has_fallback: OnceLock<bool>,
    /// Named in some `dependsOn`, which is all that an addon of the platform needs to be.
    pub depended_on: BTreeSet<Text>,
}

impl KnownAddons {
    pub fn collect(fleet: &Fleet<'_>) -> Self {
        let mut known = Self::default();
        let names_builtin = |layer: &Layer| layer.spec.extends.iter().any(|parent| parent.value == "builtin");
        let extends_builtin = fleet.layers(LayerKind::Stack).any(names_builtin);
        use LayerKind::{Builtin, Defaults, Environment, Profile, Revision, Stack, Tenant};
        for kind in [Builtin, Stack, Revision, Defaults, Environment, Tenant, Profile] {
            for layer in fleet.layers(kind) {
                for (name, entry) in
                    layer.spec.addons.named.iter().filter(|(_, entry)| introduces(layer, entry))
                {
                    let names =
                        entry.spec.aliases.iter().map(|alias| addon_name(alias)).chain([name.clone()]);
                    if kind.is_stack() && (kind != Builtin || extends_builtin) {
                        known.in_stacks.extend(names.clone());
                    }
                    for name in names {
                        match kind == Builtin && !extends_builtin {
                            true => known.only_builtin.insert(name.clone()),
                            false => known.only_builtin.remove(&name),
                        };
                        known.anywhere.insert(name);
                    }
                }
                known.depended_on.extend(dependencies(layer));
            }
        }
        known
    }

    /// Whether an override may name it. Only this last resort reads other clusters' files.
    pub fn contains(&self, fleet: &Fleet<'_>, name: &str) -> bool {
        let has_fallback = || {
            let mut versions = fleet
                .layers(LayerKind::Cluster)
                .filter_map(|cluster| cluster.spec.kubernetes_version.as_ref());
            versions.any(|version| !fleet.has_layer(LayerKind::Stack, &version.minor.to_string()))
        };
        self.anywhere.contains(name)
            && (!self.only_builtin.contains(name) || *self.has_fallback.get_or_init(has_fallback))
    }
}

/// A stack's part may say where a chart is, and leave its version to each minor.
pub fn introduces(layer: &Layer, entry: &AddonEntry) -> bool {
    entry.spec.defines_addon() || layer.kind.is_stack() && entry.spec.repo_url.get().is_some()
}

pub fn dependencies(layer: &Layer) -> impl Iterator<Item = Text> {
    layer.addon_specs().flat_map(|spec| spec.depends_on.get()).flatten().map(|name| addon_name(name))
}
