//! This module lists what a cluster's layers say about one addon, in merge order.

use super::Mention;
use super::definition::DefinitionStatus;
use crate::diagnostic::{Code, Diagnostic, Report, Span, Spanned};
use crate::fleet::{AddonEntry, AddonSpec, Layer, flag, named_twice};
use crate::yaml::{Entry, Text};

/// An `AddonPart` is one entry or variant that a layer has for an addon.
#[derive(Clone, Copy)]
pub struct AddonPart<'f> {
    pub layer: &'f Layer,
    pub spec: &'f AddonSpec,
    /// This is true for a part under the addon's name, and false for one that is for every addon, as under
    /// `"*"`.
    pub is_named: bool,
}

/// A `MergeStep` is one thing that a layer says about an addon: an entry, or an `enable_` label.
#[derive(Clone, Copy)]
pub enum MergeStep<'f> {
    Entry(AddonPart<'f>),
    Label { layer: &'f Layer, enabled: Spanned<bool> },
}

impl<'f> MergeStep<'f> {
    pub fn layer(&self) -> &'f Layer {
        match self {
            Self::Entry(AddonPart { layer, .. }) | Self::Label { layer, .. } => layer,
        }
    }

    pub fn part(&self) -> Option<AddonPart<'f>> {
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

/// An `UnmergedAddon` holds all that the layers say about one addon, before any condition is tested.
#[derive(Clone)]
pub struct UnmergedAddon<'f> {
    pub name: Text,
    /// The addon is first named at this place.
    pub span: Span,
    /// The steps include all variants, whether or not they apply.
    pub steps: Vec<MergeStep<'f>>,
    /// One of its entries has an error, which is reported already.
    pub is_faulty: bool,
    /// The fleet knows it, but none of this cluster's layers defines it.
    pub is_absent: bool,
}

impl<'f> UnmergedAddon<'f> {
    pub(super) fn new(
        name: Text,
        layers: &[&'f Layer],
        mentions: &[Mention<'f>],
        status: DefinitionStatus,
        report: &mut Report,
    ) -> Self {
        let first_entry = mentions.iter().find_map(|mention| Some(mention.entry?.name_span));
        let span = first_entry.or_else(|| Some(mentions.first()?.label?.key_span)).unwrap_or_default();
        let is_absent = status == DefinitionStatus::Absent;
        let mut addon = Self { name, span, steps: Vec::new(), is_faulty: false, is_absent };
        for (at, layer) in layers.iter().copied().enumerate() {
            let in_layer = mentions.iter().filter(|mention| mention.layer == at);
            if let Some(every) = &layer.spec.addons.every {
                addon.add(layer, every, false);
            }
            if let Some(later) = &layer.spec.later_addons
                && in_layer.clone().all(|mention| mention.entry.is_none())
            {
                for spec in later.0.with_variants() {
                    addon.steps.push(MergeStep::Entry(AddonPart { layer, spec, is_named: false }));
                }
            }
            addon.add_mentions(layer, in_layer, report);
        }
        addon
    }

    /// Adds what one layer says under the addon's names, and reports where the layer contradicts itself.
    fn add_mentions<'m>(
        &mut self,
        layer: &'f Layer,
        mentions: impl Iterator<Item = &'m Mention<'f>>,
        report: &mut Report,
    ) where
        'f: 'm,
    {
        let mut first_enabled: Option<Spanned<bool>> = None;
        let mut named_at: Option<Span> = None;
        for mention in mentions {
            let mut enabled = None;
            if let Some(label) = mention.label {
                enabled = report.check(label_value(label));
                if let Some(enabled) = enabled {
                    self.steps.push(MergeStep::Label { layer, enabled });
                }
            } else if let Some(entry) = mention.entry {
                if let Some(earlier) = named_at.replace(entry.name_span) {
                    report.push(named_twice(&self.name, entry.name_span, earlier));
                }
                self.add(layer, entry, true);
                enabled = entry.spec.enabled;
            }
            if let (Some(earlier), Some(enabled)) = (first_enabled, enabled)
                && earlier.value != enabled.value
            {
                let message = format!("this file both enables and disables `{}`", self.name);
                report.push(
                    Diagnostic::new(Code::ConflictingKeys, message)
                        .at(enabled.span)
                        .also(earlier.span, "this label says otherwise")
                        .help("keep one of the two"),
                );
            }
            first_enabled = first_enabled.or(enabled);
        }
    }

    /// Adds an entry and each of its variants.
    fn add(&mut self, layer: &'f Layer, entry: &'f AddonEntry, is_named: bool) {
        self.is_faulty |= entry.is_faulty;
        let part = |spec: &'f AddonSpec| AddonPart {
            layer,
            spec,
            is_named: is_named && spec.from_every != Some(true),
        };
        self.steps.extend(entry.spec.with_variants().map(|spec| MergeStep::Entry(part(spec))));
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
