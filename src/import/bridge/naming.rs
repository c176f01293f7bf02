//! This module names the addons, and decides which of them an `enable_` label switches.

use super::addon::BridgeAddon;
use super::definition::Definition;
use super::not_imported;
use super::repository::BridgeRepository;
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::addon_name;
use crate::import::clusters::normalized;
use crate::import::left_out;
use crate::resolve::names;
use crate::text::did_you_mean;
use crate::yaml::Text;

/// Returns an addon for each definition. None gets a name that another's `enable_` label would switch.
pub fn named<'a>(
    definitions: Vec<&'a dyn Definition>,
    repository: &'a BridgeRepository<'a>,
) -> Vec<BridgeAddon<'a>> {
    let label_name = |definition: &dyn Definition| {
        Some(addon_name(definition.outline().switch.as_ref()?.strip_prefix("enable_")?))
    };
    let labels: Vec<Option<Text>> = definitions.iter().map(|definition| label_name(*definition)).collect();
    let mut addons: Vec<BridgeAddon<'a>> = Vec::new();
    for (definition, label) in definitions.iter().zip(&labels) {
        let wishes: Vec<Text> =
            definition.outline().names.iter().map(|name| normalized(name).replace('.', "-").into()).collect();
        let numbered = (2..).map(|number| Text::from(format!("addon-{number}")));
        let is_free = |name: &Text| {
            let is_others_label = labels.contains(&Some(name.clone())) && label.as_ref() != Some(name);
            names::is_dns_name(name)
                && name.len() <= 53
                && !is_others_label
                && addons.iter().all(|addon| addon.name != *name)
        };
        let name = wishes.into_iter().chain(numbered).find(is_free).unwrap_or_default();
        addons.push(BridgeAddon::new(name, *definition, repository));
    }
    // A label switches one addon. Any other that it selects follows it through a variant.
    for at in 0..addons.len() {
        let owner = (0..addons.len())
            .filter(|other| labels[*other] == labels[at])
            .min_by_key(|other| Some(&addons[*other].name) != labels[at].as_ref());
        if owner != Some(at) {
            addons[at].switch = None;
        }
    }
    addons
}

/// Removes the addons that `--skip` names, by their own names or by those of their ApplicationSets.
pub fn leave_out(addons: &mut Vec<BridgeAddon<'_>>, skip: &[Text], report: &mut Report) {
    let names_of = |addon: &BridgeAddon<'_>| {
        let mut names = vec![addon.name.clone()];
        names.extend_from_slice(&addon.definition.outline().application_sets);
        names
    };
    let known: Vec<Text> = addons.iter().flat_map(names_of).collect();
    for name in skip.iter().filter(|name| !known.contains(&addon_name(name))) {
        let help = did_you_mean(name, known.iter().map(Text::as_str), "name an addon or an ApplicationSet");
        report.push(Diagnostic::new(Code::Import, format!("there is no `{name}` to skip")).help(help));
    }
    addons.retain(|addon| {
        let is_skipped = skip.iter().any(|name| names_of(addon).contains(&addon_name(name)));
        if is_skipped {
            let reason =
                left_out("--skip names it", addon.definition.outline().place, "keep its ApplicationSet");
            report.push(not_imported(&addon.name, &reason));
        }
        !is_skipped
    });
}
