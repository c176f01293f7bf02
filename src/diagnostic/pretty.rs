//! Shows a diagnostic to a person, through miette.

use std::fmt::{self, Display};

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents, SourceCode,
    SourceSpan, SpanContents,
};

use super::{Code, Diagnostic, Place, Severity, Span, secrets};

/// Characters shown on each side of the offending text, for files saved as one line of JSON.
const CONTEXT: usize = 80;

pub fn pretty(diagnostic: &Diagnostic, colour: bool) -> String {
    let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    // Unwrapped, so that a command in the help can be copied and a message can be searched for.
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).with_links(false);
    let mut text = String::new();
    match handler.render_report(&mut text, &Shown::new(diagnostic)) {
        Ok(()) => text,
        Err(fmt::Error) => diagnostic.headline(),
    }
}

#[derive(Debug)]
struct Shown {
    code: Option<String>,
    severity: miette::Severity,
    message: String,
    help: Option<String>,
    excerpt: Option<Excerpt>,
    related: Vec<Shown>,
}

impl Shown {
    fn new(diagnostic: &Diagnostic) -> Self {
        let mut message = diagnostic.headline();
        if let Some(Place::File(path)) = &diagnostic.place
            && !message.contains(path.as_str())
        {
            message = format!("{path}: {message}");
        }
        let related = diagnostic.related.iter().map(|(span, note)| Shown {
            code: None,
            severity: miette::Severity::Advice,
            message: printable(note),
            help: None,
            excerpt: Some(Excerpt::new(*span, false)),
            related: Vec::new(),
        });
        let severity = diagnostic.code.severity();
        Shown {
            code: Some(format!("{}[{}]", severity.name(), diagnostic.code.name())),
            severity: match severity {
                Severity::Error => miette::Severity::Error,
                Severity::Warning => miette::Severity::Warning,
            },
            message: printable(&message),
            help: diagnostic.advice().as_deref().map(printable),
            excerpt: diagnostic
                .span()
                .map(|span| Excerpt::new(span, diagnostic.code == Code::PlainCredential)),
            related: related.collect(),
        }
    }
}

/// Control characters from a file must not reach the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

impl Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Shown {}

impl miette::Diagnostic for Shown {
    fn code(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.code.as_ref()?))
    }

    fn severity(&self) -> Option<miette::Severity> {
        Some(self.severity)
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.help.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self.excerpt.as_ref()?)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let label = LabeledSpan::new_primary_with_span(None, self.excerpt.as_ref()?.underline);
        Some(Box::new(std::iter::once(label)))
    }

    fn related(&self) -> Option<Box<dyn Iterator<Item = &dyn miette::Diagnostic> + '_>> {
        let related = self.related.iter().map(|shown| shown as &dyn miette::Diagnostic);
        (!self.related.is_empty()).then(|| Box::new(related) as _)
    }
}

/// The offending line alone, with secrets masked: its neighbours might hold others.
#[derive(Debug)]
struct Excerpt {
    place: Span,
    line: String,
    underline: SourceSpan,
}

impl Excerpt {
    /// With `holds_secret`, the line is known to, and nothing of it after its key is shown.
    fn new(place: Span, holds_secret: bool) -> Self {
        let whole = place.whole_line();
        let mut hidden = secrets::on_line(place);
        let marked = place.range().start - whole.range().start..place.range().end - whole.range().start;
        if holds_secret {
            let is_key =
                whole.text().get(marked.end..).is_some_and(|rest| rest.trim_start().starts_with(':'));
            hidden.push(if is_key { marked.end + 2 } else { marked.start }..usize::MAX);
        }
        let first = (place.column() - 1).saturating_sub(CONTEXT);
        let (mut line, mut start, mut end) = (String::new(), 0, 0);
        for (offset, character) in whole.text().char_indices().skip(first).take(3 * CONTEXT) {
            line.push(match character {
                _ if hidden.iter().any(|range| range.contains(&offset)) => '*',
                '\t' => '→',
                _ if character.is_control() || "\u{2028}\u{2029}".contains(character) => '\u{fffd}',
                _ => character,
            });
            if offset < marked.start {
                start = line.len();
            }
            if offset < marked.end {
                end = line.len();
            }
        }
        line.push_str(" \n");
        Excerpt { place, line, underline: (start..end.max(start)).into() }
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let line = self.line.strip_suffix(" \n").filter(|line| self.underline.offset() < line.len());
        let data = line.unwrap_or(&self.line).as_bytes();
        Ok(Box::new(MietteSpanContents::new_named(
            printable(self.place.path()),
            data,
            (0..data.len()).into(),
            self.place.line() - 1,
            self.place.column() - 1,
            1,
        )))
    }
}
