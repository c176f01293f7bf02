//! Gathers, for each addon of a cluster, everything that its layers say about it, in merge order.

use std::collections::{BTreeMap, HashMap};

use super::{Resolver, known};
use crate::diagnostic::{Code, Diagnostic, Report, Span, Spanned, closest, did_you_mean};
use crate::fleet::{AddonEntry, AddonSpec, Clearable, Layer, LayerKind, addon_name, flag, named_twice};
use crate::yaml::{Entry, Text};

pub const ENABLE_LABEL: &str = "enable_";

#[derive(Clone, Copy)]
pub struct Part<'f> {
    pub layer: &'f Layer,
    pub spec: &'f AddonSpec,
    /// Under the addon's name, not under `"*"`.
    pub is_named: bool,
}

#[derive(Clone, Copy)]
pub enum Step<'f> {
    Entry(Part<'f>),
    Label { layer: &'f Layer, enabled: Spanned<bool> },
}

impl<'f> Step<'f> {
    pub fn layer(&self) -> &'f Layer {
        match self {
            Self::Entry(Part { layer, .. }) | Self::Label { layer, .. } => layer,
        }
    }

    pub fn part(&self) -> Option<Part<'f>> {
        match self {
            Self::Entry(part) => Some(*part),
            Self::Label { .. } => None,
        }
    }

    pub fn enabled(&self) -> Option<Spanned<bool>> {
        match self {
            Self::Entry(part) => part.spec.enabled,
            Self::Label { enabled, .. } => Some(*enabled),
        }
    }
}

#[derive(Clone)]
pub struct Candidate<'f> {
    pub name: Text,
    /// Where it is first named.
    pub span: Span,
    /// With all variants, whether or not they apply.
    pub steps: Vec<Step<'f>>,
    pub is_faulty: bool,
    /// The fleet knows it, but none of this cluster's layers defines it.
    pub is_absent: bool,
}

pub struct Roster<'f> {
    /// By name.
    pub candidates: Vec<Candidate<'f>>,
    aliases: HashMap<Text, Text>,
    provided: Vec<Spanned<Text>>,
}

/// What one layer says under one addon's names.
struct Mention<'f> {
    layer: usize,
    entry: Option<&'f AddonEntry>,
    label: Option<&'f Entry>,
}

impl<'f> Roster<'f> {
    pub fn gather(resolver: &Resolver<'f>, layers: &[&'f Layer], report: &mut Report) -> Self {
        let mut roster =
            Self { candidates: Vec::new(), aliases: aliases(layers, report), provided: Vec::new() };
        let mut mentions: BTreeMap<Text, Vec<Mention<'f>>> = BTreeMap::new();
        for (at, layer) in layers.iter().enumerate() {
            let labels = layer.spec.labels.iter().flat_map(|labels| labels.0.entries());
            for label in labels.filter(|label| !label.value.is_null()) {
                if let Some(name) = label.key.strip_prefix(ENABLE_LABEL) {
                    let mention = Mention { layer: at, entry: None, label: Some(label) };
                    mentions.entry(roster.canonical(name)).or_default().push(mention);
                }
            }
            for (name, entry) in &layer.spec.addons.named {
                let mention = Mention { layer: at, entry: Some(entry), label: None };
                mentions.entry(roster.canonical(name)).or_default().push(mention);
            }
        }
        let mut strangers = Vec::new();
        for (name, mentions) in mentions {
            match standing(resolver, layers, &name, &mentions) {
                Standing::Unknown => strangers.push((name, mentions)),
                standing => roster.candidates.push(candidate(name, layers, &mentions, standing, report)),
            }
        }
        for (name, mentions) in strangers {
            roster.report_stranger(resolver, &name, &mentions, report);
        }
        roster.warn_of_lookalikes(report);
        roster.gather_provided(resolver, layers, report);
        roster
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
        let only_adds_resources = |candidate: &&Candidate<'_>| {
            let mut parts = candidate.steps.iter().filter_map(Step::part).filter(|part| part.is_named);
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

fn aliases(layers: &[&Layer], report: &mut Report) -> HashMap<Text, Text> {
    let mut aliases: HashMap<Text, Text> = HashMap::new();
    for (at, layer) in layers.iter().enumerate() {
        for (name, entry) in
            layer.spec.addons.named.iter().filter(|(_, entry)| !entry.spec.aliases.is_empty())
        {
            let name = aliases.get(name).unwrap_or(name).clone();
            for written in entry.spec.aliases.iter().filter(|written| addon_name(written) != name) {
                let alias = addon_name(written);
                let defines_it = |layer: &&Layer| {
                    layer.spec.addons.named.get(&alias).is_some_and(|entry| known::introduces(layer, entry))
                };
                let is_taken = aliases
                    .get(&alias)
                    .map_or_else(|| layers[..=at].iter().any(defines_it), |other| *other != name);
                if is_taken {
                    report.push(
                        Diagnostic::new(
                            Code::NameCollision,
                            format!("the alias `{alias}` already names another addon"),
                        )
                        .at(written.span)
                        .help("choose another alias"),
                    );
                } else {
                    aliases.insert(alias, name.clone());
                }
            }
        }
    }
    aliases
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Defined,
    Absent,
    Unknown,
}

fn standing(resolver: &Resolver<'_>, layers: &[&Layer], name: &str, mentions: &[Mention<'_>]) -> Standing {
    let entries = || mentions.iter().filter_map(|mention| Some((layers[mention.layer], mention.entry?)));
    if entries().any(|(layer, entry)| layer.kind.is_stack() && known::introduces(layer, entry)) {
        return Standing::Defined;
    }
    let specs = || entries().flat_map(|(_, entry)| entry.spec.with_variants());
    let named = || specs().filter(|spec| spec.from_every.is_none());
    let later = || layers.iter().filter_map(|layer| Some(&layer.spec.later_addons.as_ref()?.0));
    let every =
        || layers.iter().filter_map(|layer| Some(&layer.spec.addons.every.as_ref()?.spec)).chain(later());
    let has_url = |spec: &AddonSpec| spec.repo_url.get().is_some();
    let has_chart = named().any(|spec| spec.path.is_some())
        || named().any(|spec| spec.version.is_some()) && specs().chain(every()).any(has_url);
    // Resources under the name of another stack's addon are meant to go with that addon.
    if has_chart
        || entries().any(|(_, entry)| entry.spec.defines_addon())
            && !resolver.known().in_stacks.contains(name)
    {
        Standing::Defined
    } else if entries().any(|(layer, _)| layer.kind == LayerKind::Revision)
        || resolver.known().contains(resolver.fleet, name)
    {
        // A revision cannot be edited, so it must outlive the stacks that knew its names.
        Standing::Absent
    } else {
        Standing::Unknown
    }
}

fn candidate<'f>(
    name: Text,
    layers: &[&'f Layer],
    mentions: &[Mention<'f>],
    standing: Standing,
    report: &mut Report,
) -> Candidate<'f> {
    let first_entry = mentions.iter().find_map(|mention| Some(mention.entry?.name_span));
    let span = first_entry.or_else(|| Some(mentions.first()?.label?.key_span)).unwrap_or_default();
    let mut found = Candidate {
        name,
        span,
        steps: Vec::new(),
        is_faulty: false,
        is_absent: standing == Standing::Absent,
    };
    for (at, layer) in layers.iter().copied().enumerate() {
        if let Some(every) = &layer.spec.addons.every {
            found.add(layer, every, false);
        }
        if !mentions.iter().any(|mention| mention.layer == at && mention.entry.is_some()) {
            let specs = layer.spec.later_addons.iter().flat_map(|later| later.0.with_variants());
            found.steps.extend(specs.map(|spec| Step::Entry(Part { layer, spec, is_named: false })));
        }
        let (mut label, mut named): (Option<Spanned<bool>>, Option<Span>) = (None, None);
        for mention in mentions.iter().filter(|mention| mention.layer == at) {
            let enabled = match (mention.label, mention.entry) {
                (Some(label), _) => report
                    .check(label_value(label))
                    .inspect(|enabled| found.steps.push(Step::Label { layer, enabled: *enabled })),
                (_, Some(entry)) => {
                    if let Some(first) = named.replace(entry.name_span) {
                        report.push(named_twice(&found.name, entry.name_span, first));
                    }
                    found.add(layer, entry, true);
                    entry.spec.enabled
                }
                (None, None) => None,
            };
            if let (Some(earlier), Some(enabled)) = (label, enabled)
                && earlier.value != enabled.value
            {
                report.push(
                    Diagnostic::new(
                        Code::ConflictingKeys,
                        format!("this file both enables and disables `{}`", found.name),
                    )
                    .at(enabled.span)
                    .also(earlier.span, "this label says otherwise")
                    .help("keep one of the two"),
                );
            }
            label = label.or(enabled);
        }
    }
    found
}

impl<'f> Candidate<'f> {
    fn add(&mut self, layer: &'f Layer, entry: &'f AddonEntry, is_named: bool) {
        self.is_faulty |= entry.is_faulty;
        let part =
            |spec: &'f AddonSpec| Part { layer, spec, is_named: is_named && spec.from_every != Some(true) };
        self.steps.extend(entry.spec.with_variants().map(|spec| Step::Entry(part(spec))));
    }
}

fn label_value(label: &Entry) -> crate::diagnostic::Result<Spanned<bool>> {
    let enabled = label.value.as_written().and_then(flag).ok_or_else(|| {
        Diagnostic::new(Code::InvalidValue, format!("`{}` must be true or false", label.key))
            .at(label.value.span)
            .help("write \"true\" or \"false\"")
    })?;
    Ok(Spanned::new(enabled, label.value.span))
}
