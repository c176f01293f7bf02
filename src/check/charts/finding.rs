//! A finding is one thing that a chart has against a release's values.

use crate::diagnostic::{Code, Diagnostic, Span};
use crate::resolve::Addon;
use crate::yaml::{Node, child_path};

/// A `Finding` holds a path and no place, so that clusters with equal values can share it.
pub struct Finding {
    pub path: Vec<String>,
    pub problem: Problem,
}

/// A problem says what the chart has against the value at a path.
pub enum Problem {
    /// The chart does not know the key, so Helm ignores it.
    Unknown { nearest: Option<String> },
    /// The chart's schema does not allow the key.
    Forbidden,
    /// The chart's schema refuses the value, for this reason.
    Violates(String),
    /// The chart's schema requires the key, and it is not set.
    Lacks,
}

impl Finding {
    pub fn is_about_key(&self) -> bool {
        matches!(self.problem, Problem::Unknown { .. } | Problem::Forbidden)
    }

    /// Returns its path as text, and the place of the deepest part of it that a layer sets.
    ///
    /// A scalar's place is that of its value, unless `at_key` asks for its key.
    pub fn locate(&self, values: &Node, at_key: bool) -> (String, Span) {
        let mut text = String::new();
        let mut span = Span::GENERATED;
        let mut node = Some(values);
        for key in &self.path {
            if let Some(item) = node.and_then(|node| node.as_list()?.get(key.parse::<usize>().ok()?)) {
                text = format!("{text}[{key}]");
                span = item.span;
                node = Some(item);
                continue;
            }
            text = child_path(&text, key);
            let entry = node.and_then(|node| node.as_map()?.entry(key));
            if let Some(entry) = entry {
                let is_scalar = entry.value.as_scalar().is_some();
                span = if at_key || !is_scalar { entry.key_span } else { entry.value.span };
            }
            node = entry.map(|entry| &entry.value);
        }
        (text, span)
    }

    /// Turns the finding into a diagnostic, unless another of `all` reports it.
    ///
    /// A key that is both unknown and forbidden is reported once, as forbidden and with the suggestion.
    pub fn diagnose(&self, all: &[&Self], chart: &str, values: &Node, addon: &Addon) -> Option<Diagnostic> {
        let mut same_path = all.iter().filter(|other| other.path == self.path).map(|other| &other.problem);
        let (path, span) = self.locate(values, self.is_about_key());
        let suggest = |nearest: Option<&String>| match nearest {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => "remove it, or look it up in the chart's values.yaml".to_owned(),
        };
        let diagnostic = match &self.problem {
            Problem::Unknown { .. } if same_path.any(|other| matches!(other, Problem::Forbidden)) => {
                return None;
            }
            Problem::Unknown { nearest } => Diagnostic::new(
                Code::UnknownValue,
                format!("{chart} does not know `{path}`, so it has no effect"),
            )
            .help(suggest(nearest.as_ref())),
            Problem::Forbidden => {
                let nearest = same_path.find_map(|other| {
                    if let Problem::Unknown { nearest } = other { nearest.as_ref() } else { None }
                });
                Diagnostic::new(Code::ChartSchema, format!("the schema of {chart} does not allow `{path}`"))
                    .help(suggest(nearest))
            }
            Problem::Lacks => {
                Diagnostic::new(Code::ChartSchema, format!("the schema of {chart} requires `{path}`"))
                    .help("Helm would refuse to install it: give the key a value")
            }
            Problem::Violates(why) => {
                let subject = if path.is_empty() { "the values".to_owned() } else { format!("`{path}`") };
                Diagnostic::new(Code::ChartSchema, format!("the schema of {chart} refuses {subject}: {why}"))
                    .help("Helm would refuse to install it: change the value")
            }
        };
        Some(diagnostic.at(span.or(addon.name.span)))
    }
}
