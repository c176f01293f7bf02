//! What a cluster's layers say about one addon, in merge order.

use super::Mention;
use super::definition::DefinitionStatus;
use crate::diagnostic::{Code, Diagnostic, Report, Span, Spanned};
use crate::fleet::{AddonEntry, AddonSpec, Layer, flag, named_twice};
use crate::yaml::{Entry, Text};

#[derive(Clone, Copy)]
pub struct AddonPart<'f> {
    pub layer: &'f Layer,
    pub spec: &'f AddonSpec,
    /// Under the addon's name, not under `"*"`.
    pub is_named: bool,
}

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

#[derive(Clone)]
pub struct UnmergedAddon<'f> {
    pub name: Text,
    /// Where it is first named.
    pub span: Span,
    /// With all variants, whether or not they apply.
    pub steps: Vec<MergeStep<'f>>,
    pub is_faulty: bool,
    /// The fleet knows it, but none of this cluster's layers defines it.
    pub is_absent: bool,
}

pub(super) fn candidate<'f>(
    name: Text,
    layers: &[&'f Layer],
    mentions: &[Mention<'f>],
    status: DefinitionStatus,
    report: &mut Report,
) -> UnmergedAddon<'f> {
    let first_entry = mentions.iter().find_map(|mention| Some(mention.entry?.name_span));
    let span = first_entry.or_else(|| Some(mentions.first()?.label?.key_span)).unwrap_or_default();
    let mut found = UnmergedAddon {
        name,
        span,
        steps: Vec::new(),
        is_faulty: false,
        is_absent: status == DefinitionStatus::Absent,
    };
    for (at, layer) in layers.iter().copied().enumerate() {
        if let Some(every) = &layer.spec.addons.every {
            found.add(layer, every, false);
        }
        if !mentions.iter().any(|mention| mention.layer == at && mention.entry.is_some()) {
            let specs = layer.spec.later_addons.iter().flat_map(|later| later.0.with_variants());
            found
                .steps
                .extend(specs.map(|spec| MergeStep::Entry(AddonPart { layer, spec, is_named: false })));
        }
        let (mut label, mut named): (Option<Spanned<bool>>, Option<Span>) = (None, None);
        for mention in mentions.iter().filter(|mention| mention.layer == at) {
            let enabled = match (mention.label, mention.entry) {
                (Some(label), _) => report
                    .check(label_value(label))
                    .inspect(|enabled| found.steps.push(MergeStep::Label { layer, enabled: *enabled })),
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

impl<'f> UnmergedAddon<'f> {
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
