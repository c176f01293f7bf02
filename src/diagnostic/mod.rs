//! Problems as data: a stable code, a place, and a way out.

mod cause;
mod code;
mod combine;
mod pretty;
mod report;
pub mod secrets;
mod source;

use std::fmt::Display;

pub use cause::Cause;
pub use code::{Code, Severity};
pub use pretty::pretty;
pub use report::Report;
pub use source::{Source, Span, Spanned};

use crate::text::some_of;

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Boxed, so that a `Result` stays small on the path where nothing is wrong.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug)]
pub struct Details {
    pub code: Code,
    /// Names no cluster, so that one fault in a shared file is one diagnostic.
    pub message: String,
    pub place: Option<Place>,
    pub related: Vec<(Span, String)>,
    pub help: Option<String>,
    /// The clusters on which the problem shows.
    pub clusters: Vec<String>,
    pub cause: Option<Cause>,
    /// Whether the reader can act on a warning although its place is in a file that cannot be edited.
    pub has_remedy_elsewhere: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Text(Span),
    File(String),
}

impl Diagnostic {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            code,
            message: message.into(),
            place: None,
            related: Vec::new(),
            help: None,
            clusters: Vec::new(),
            cause: None,
            has_remedy_elsewhere: false,
        }))
    }

    pub fn io(action: &str, path: impl Display, error: impl Display) -> Self {
        Self::new(Code::Io, format!("cannot {action} {path}: {error}"))
            .in_file(path)
            .help("check the path, its permissions and the free space, then run the command again")
    }

    /// Generated data has no place, and leaves an earlier one standing.
    pub fn at(mut self, span: Span) -> Self {
        if span.is_written() {
            self.0.place = Some(Place::Text(span));
        }
        self
    }

    pub fn in_file(mut self, path: impl Display) -> Self {
        self.0.place = Some(Place::File(path.to_string()));
        self
    }

    /// A second place that the reader needs, such as the other half of a conflict.
    pub fn also(mut self, span: Span, note: impl Into<String>) -> Self {
        if span.is_written() && self.span() != Some(span) {
            self.0.related.push((span, note.into()));
        }
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub fn caused_by(mut self, cause: Cause) -> Self {
        self.0.cause = Some(cause);
        self
    }

    /// Has a warning shown even if its place is in a built-in stack or a revision.
    pub fn with_remedy_elsewhere(mut self) -> Self {
        self.0.has_remedy_elsewhere = true;
        self
    }

    pub fn on_clusters(mut self, names: &[impl AsRef<str>]) -> Self {
        self.0.clusters.extend(names.iter().map(|name| name.as_ref().to_owned()));
        self
    }

    pub fn span(&self) -> Option<Span> {
        match self.place {
            Some(Place::Text(span)) => Some(span),
            _ => None,
        }
    }

    pub fn file(&self) -> Option<&str> {
        match self.place.as_ref()? {
            Place::Text(span) => Some(span.path()),
            Place::File(path) => Some(path),
        }
    }

    pub fn is_error(&self) -> bool {
        self.code.severity() == Severity::Error
    }

    /// The message as it is shown: with the clusters it reaches, and without secrets.
    pub fn headline(&self) -> String {
        let message = self.redact(&self.message);
        match self.clusters.as_slice() {
            [] => message,
            [one] => format!("{message} (cluster {one})"),
            many => format!("{message} ({} clusters: {})", many.len(), some_of(many, 3)),
        }
    }

    pub fn advice(&self) -> Option<String> {
        self.0.help.as_deref().map(|help| self.redact(help))
    }

    fn redact(&self, text: &str) -> String {
        let spans = self.span().into_iter().chain(self.related.iter().map(|(span, _)| *span));
        secrets::redact(text, spans)
    }
}

impl std::ops::Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}
