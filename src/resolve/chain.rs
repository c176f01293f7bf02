//! Follows `extends`: a layer comes after those it extends, and each comes once.

use crate::diagnostic::{Cause, Code, Diagnostic, Report, Span};
use crate::fleet::{Fleet, Layer, LayerKind, Lookup, Minor, StackId, builtin};
use crate::text::did_you_mean;

const BUILTIN: &str = "builtin";
const MAX_DEPTH: usize = 64;

/// The layer `name` and all it extends, in merge order. `named_at` is where it was asked for.
pub fn chain<'f>(
    fleet: &'f Fleet<'f>,
    kind: LayerKind,
    name: &str,
    named_at: Span,
    report: &mut Report,
) -> Option<Vec<&'f Layer>> {
    let mut walk = Walk { fleet, done: Vec::new(), open: Vec::new(), report };
    walk.visit(kind, name, named_at, None)?;
    Some(walk.done)
}

pub fn stack_chain<'f>(
    fleet: &'f Fleet<'f>,
    id: StackId,
    named_at: Span,
    report: &mut Report,
) -> Option<Vec<&'f Layer>> {
    let kind = if id.revision.is_some() { LayerKind::Revision } else { LayerKind::Stack };
    chain(fleet, kind, &id.to_string(), named_at, report)
}

pub fn contains(layers: &[&Layer], layer: &Layer) -> bool {
    layers.iter().any(|other| std::ptr::eq(*other, layer))
}

struct Walk<'f, 'r> {
    fleet: &'f Fleet<'f>,
    done: Vec<&'f Layer>,
    open: Vec<&'f Layer>,
    report: &'r mut Report,
}

impl<'f> Walk<'f, '_> {
    /// `minor` is that of the nearest stack that is named after one: it says which `builtin` is meant.
    fn visit(&mut self, kind: LayerKind, name: &str, named_at: Span, minor: Option<Minor>) -> Option<()> {
        let own_minor = Minor::parse(name).filter(|_| kind.is_stack());
        let minor = own_minor.or(minor);
        if kind == LayerKind::Stack
            && (name == BUILTIN || own_minor.is_some())
            && !self.fleet.has_layer(kind, name)
        {
            // A part that is checked on its own has no minor yet.
            let Some(minor) = minor else { return Some(()) };
            return self.visit(LayerKind::Builtin, &minor.to_string(), named_at, Some(minor));
        }
        let layer = match self.fleet.layer(kind, name, self.report) {
            Lookup::Found(layer) => layer,
            Lookup::Broken => return None,
            Lookup::Absent
                if kind == LayerKind::Environment && self.fleet.settings.stage_of(name).is_some() =>
            {
                return Some(());
            }
            Lookup::Absent => return self.report.check(Err(self.unknown(kind, name).at(named_at))),
        };
        if contains(&self.done, layer) {
            return Some(());
        }
        if contains(&self.open, layer) || self.open.len() > MAX_DEPTH {
            let names: Vec<&str> =
                self.open.iter().map(|open| open.name.as_str()).skip_while(|open| *open != name).collect();
            let problem = match names.is_empty() {
                true => {
                    Diagnostic::new(Code::Limit, format!("`extends` is more than {MAX_DEPTH} layers deep"))
                }
                false => Diagnostic::new(
                    Code::Cycle,
                    format!("`extends` goes in a circle: {} -> {name}", names.join(" -> ")),
                ),
            };
            return self.report.check(Err(problem.at(named_at).help("remove one of the links")));
        }
        self.open.push(layer);
        let parents = layer.spec.extends.iter().map(|parent| self.visit(kind, parent, parent.span, minor));
        let failures = parents.filter(Option::is_none).count();
        self.open.pop();
        self.done.push(layer);
        (failures == 0).then_some(())
    }

    fn unknown(&self, kind: LayerKind, name: &str) -> Diagnostic {
        match kind {
            LayerKind::Builtin if builtin::minors().iter().any(|minor| minor.to_string() == format!("{name}0")) => {
                Diagnostic::new(Code::UnknownLayer, format!("there is no built-in stack for Kubernetes {name}")).caused_by(Cause::MissingFile)
                    .help(format!("did you mean \"{name}0\"? Tools that take it for a number drop the zero, so quote it"))
            }
            LayerKind::Builtin => Diagnostic::new(Code::UnknownLayer, format!("there is no built-in stack for Kubernetes {name}")).caused_by(Cause::MissingFile)
                .help(format!(
                    "this stackgen has {}: write stacks/{name}.yaml without `builtin` (it may extend another minor), or upgrade stackgen",
                    builtin::range()
                )),
            LayerKind::Revision => Diagnostic::new(Code::InvalidPin, format!("there is no revision {name}")).caused_by(Cause::MissingFile)
                .help(did_you_mean(name, self.fleet.candidates(kind), "pin a revision that is in stacks/revisions")),
            _ => unknown_layer(self.fleet, kind, name),
        }
    }
}

pub fn unknown_layer(fleet: &Fleet<'_>, kind: LayerKind, name: &str) -> Diagnostic {
    let mut known = match kind {
        LayerKind::Environment => fleet.environment_names(),
        LayerKind::Stack => fleet.candidates(kind).chain([BUILTIN]).collect(),
        _ => fleet.candidates(kind).collect(),
    };
    known.retain(|known| *known != name);
    Diagnostic::new(Code::UnknownLayer, format!("unknown {} `{name}`", kind.noun()))
        .caused_by(Cause::MissingFile)
        .help(did_you_mean(name, known, &format!("create {}/{name}.yaml, which may be empty", kind.folder())))
}
