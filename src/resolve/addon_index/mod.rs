//! Gathers, for each addon of a cluster, everything that its layers say about it, in merge order.

mod definition;
mod unmerged;

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};

use definition::{DefinitionStatus, aliases, definition_status};
use unmerged::candidate;
pub use unmerged::{AddonPart, MergeStep, UnmergedAddon};

use super::{Resolver, known};
use crate::diagnostic::{Code, Diagnostic, Report, Span, Spanned};
use crate::fleet::{AddonEntry, Clearable, Layer, LayerKind, addon_name, flag};
use crate::text::{closest, did_you_mean};
use crate::yaml::{Entry, Text};

pub const ENABLE_LABEL: &str = "enable_";

pub struct AddonIndex<'f> {
    /// By name.
    pub candidates: Vec<UnmergedAddon<'f>>,
    aliases: HashMap<Text, Text>,
    provided: Vec<Spanned<Text>>,
    pub(super) asked_other_layers: bool,
}

/// What one layer says under one addon's names.
struct Mention<'f> {
    layer: usize,
    entry: Option<&'f AddonEntry>,
    label: Option<&'f Entry>,
}

impl<'f> AddonIndex<'f> {
    pub fn gather(resolver: &Resolver<'f>, layers: &[&'f Layer], report: &mut Report) -> Self {
        let mut index = Self {
            candidates: Vec::new(),
            aliases: aliases(layers, report),
            provided: Vec::new(),
            asked_other_layers: false,
        };
        let mut mentions: BTreeMap<Text, Vec<Mention<'f>>> = BTreeMap::new();
        for (at, layer) in layers.iter().enumerate() {
            let labels = layer.spec.labels.iter().flat_map(|labels| labels.0.entries());
            for label in labels.filter(|label| !label.value.is_null()) {
                if let Some(name) = label.key.strip_prefix(ENABLE_LABEL) {
                    let mention = Mention { layer: at, entry: None, label: Some(label) };
                    mentions.entry(index.canonical(name)).or_default().push(mention);
                }
            }
            for (name, entry) in &layer.spec.addons.named {
                let mention = Mention { layer: at, entry: Some(entry), label: None };
                mentions.entry(index.canonical(name)).or_default().push(mention);
            }
        }
        let mut strangers = Vec::new();
        let asked_other_layers = Cell::new(false);
        let known = || {
            asked_other_layers.set(true);
            resolver.known()
        };
        for (name, mentions) in mentions {
            match definition_status(resolver.fleet, &known, layers, &name, &mentions) {
                DefinitionStatus::Unknown => strangers.push((name, mentions)),
                status => index.candidates.push(candidate(name, layers, &mentions, status, report)),
            }
        }
        index.asked_other_layers = asked_other_layers.get();
        for (name, mentions) in strangers {
            index.report_stranger(resolver, &name, &mentions, report);
        }
        index.warn_of_lookalikes(report);
        index.gather_provided(resolver, layers, report);
        index
    }

    pub fn canonical(&self, written: &str) -> Text {
        let name = addon_name(written);
        self.aliases.get(&name).cloned().unwrap_or(name)
    }

    pub fn aliases_of(&self, name: &str) -> Vec<Text> {
        self.aliases.iter().filter(|(_, of)| **of == name).map(|(alias, _)| alias.clone()).collect()
    }

    /// Where `provides` names it.
    pub fn provided_at(&self, name: &str) -> Option<Span> {
        self.provided.iter().find(|provided| provided.value == name).map(|provided| provided.span)
    }

    pub fn unknown_addon(
        &self,
        resolver: &Resolver<'f>,
        name: &str,
        span: Span,
        otherwise: &str,
    ) -> Diagnostic {
        let own = self.candidates.iter().map(|candidate| candidate.name.as_str());
        let help = match closest(name, resolver.known().anywhere.iter().map(Text::as_str).chain(own.clone()))
        {
            Some(same) if same == name => {
                "it is a built-in addon: add `extends: builtin` to the stack".to_owned()
            }
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => did_you_mean(name, own, otherwise),
        };
        Diagnostic::new(Code::UnknownAddon, format!("unknown addon `{name}`")).at(span).help(help)
    }

    fn report_stranger(
        &self,
        resolver: &Resolver<'f>,
        name: &str,
        mentions: &[Mention<'f>],
        report: &mut Report,
    ) {
        let otherwise = "define it in full, with `repoUrl` and `version`, a `path`, or `resources`";
        for entry in mentions.iter().filter_map(|mention| mention.entry).filter(|entry| !entry.is_faulty) {
            report.push(self.unknown_addon(resolver, name, entry.name_span, otherwise));
        }
        let is_true = |label: &&Entry| label.value.as_written().and_then(flag) == Some(true);
        for label in mentions.iter().filter_map(|mention| mention.label).filter(is_true) {
            let unknown = self.unknown_addon(resolver, name, label.key_span, "it stays a plain label");
            report.push(
                Diagnostic::new(
                    Code::UnknownEnableLabel,
                    format!("`{}` enables nothing: there is no addon `{name}`", label.key),
                )
                .at(label.key_span)
                .help(unknown.help.clone().unwrap_or_default()),
            );
        }
    }

    /// Resources alone make an addon, so a misspelt name above them would make a second one.
    fn warn_of_lookalikes(&self, report: &mut Report) {
        let only_adds_resources = |candidate: &&UnmergedAddon<'_>| {
            let mut parts = candidate.steps.iter().filter_map(MergeStep::part).filter(|part| part.is_named);
            !candidate.is_absent
                && parts.all(|part| part.spec.repo_url.get().is_none() && part.spec.path.is_none())
        };
        for candidate in self.candidates.iter().filter(only_adds_resources) {
            let others = self.candidates.iter().filter(|other| !only_adds_resources(other));
            if let Some(similar) = closest(&candidate.name, others.map(|other| other.name.as_str())) {
                report.push(
                    Diagnostic::new(
                        Code::SimilarAddon,
                        format!("`{}` is a new addon, without a chart", candidate.name),
                    )
                    .at(candidate.span)
                    .help(format!("did you mean `{similar}`?")),
                );
            }
        }
    }

    fn gather_provided(&mut self, resolver: &Resolver<'f>, layers: &[&'f Layer], report: &mut Report) {
        for written in added_up(layers.iter().map(|layer| &layer.spec.provides)) {
            let name = self.canonical(written);
            let is_known = written.span.path().starts_with(LayerKind::Revision.folder())
                || self.candidates.iter().any(|candidate| candidate.name == name)
                || layers.iter().flat_map(|layer| known::dependencies(layer)).any(|needed| needed == name)
                || resolver.known().anywhere.contains(&name)
                || resolver.known().depended_on.contains(&name);
            if !is_known {
                report.push(self.unknown_addon(
                    resolver,
                    &name,
                    written.span,
                    "nothing installs or depends on it: remove it",
                ));
            }
            self.provided.push(Spanned::new(name, written.span));
        }
    }
}

/// A list to which each layer adds, and which `null` clears.
pub fn added_up<'f, T>(lists: impl IntoIterator<Item = &'f Clearable<Vec<T>>>) -> Vec<&'f T> {
    let mut items = Vec::new();
    for list in lists {
        match list {
            Clearable::Unset => {}
            Clearable::Cleared => items.clear(),
            Clearable::Set(more) => items.extend(more),
        }
    }
    items
}
