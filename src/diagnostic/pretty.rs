//! This module shows a diagnostic to a person, through miette.

use std::fmt::{self, Display};

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents, SourceCode,
    SourceSpan, SpanContents,
};

use super::{Diagnostic, Place, Severity, Span, secrets};

/// This many characters are shown on each side of the offending text, for files saved as one line of JSON.
const CONTEXT: usize = 80;

/// Returns the diagnostic as a terminal shows it, with its line and without secrets.
pub fn pretty(diagnostic: &Diagnostic, colour: bool) -> String {
    let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    // Lines are not wrapped, so that a command in the help can be copied and a message can be searched for.
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).with_links(false);
    let mut text = String::new();
    match handler.render_report(&mut text, &Drawing::new(diagnostic)) {
        Ok(()) => text,
        Err(fmt::Error) => diagnostic.headline(),
    }
}

/// This is a diagnostic or one of its related places, in the form that miette draws.
#[derive(Debug)]
struct Drawing {
    code: Option<String>,
    severity: miette::Severity,
    message: String,
    help: Option<String>,
    excerpt: Option<Excerpt>,
    related: Vec<Drawing>,
}

impl Drawing {
    fn new(diagnostic: &Diagnostic) -> Self {
        let mut message = diagnostic.headline();
        if let Some(Place::File(path)) = &diagnostic.place
            && !message.contains(path.as_str())
        {
            message = format!("{path}: {message}");
        }
        let related = diagnostic.notes().map(|(span, note)| Drawing {
            code: None,
            severity: miette::Severity::Advice,
            message: printable(&note),
            help: None,
            excerpt: Some(Excerpt::new(span, false)),
            related: Vec::new(),
        });
        let severity = diagnostic.code.severity();
        Drawing {
            code: Some(format!("{}[{}]", severity.name(), diagnostic.code.name())),
            severity: match severity {
                Severity::Error => miette::Severity::Error,
                Severity::Warning => miette::Severity::Warning,
            },
            message: printable(&message),
            help: diagnostic.advice().as_deref().map(printable),
            excerpt: diagnostic.span().map(|span| Excerpt::new(span, diagnostic.is_about_a_secret)),
            related: related.collect(),
        }
    }
}

/// Replaces control characters, which must not reach the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

impl Display for Drawing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Drawing {}

impl miette::Diagnostic for Drawing {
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
        if self.related.is_empty() {
            return None;
        }
        Some(Box::new(self.related.iter().map(|shown| shown as &dyn miette::Diagnostic)))
    }
}

/// An excerpt is the offending line alone, with its secrets masked.
#[derive(Debug)]
struct Excerpt {
    place: Span,
    line: String,
    underline: SourceSpan,
}

impl Excerpt {
    /// With `is_secret`, the place is a secret or its key, and nothing after the key is shown.
    fn new(place: Span, is_secret: bool) -> Self {
        let whole = place.whole_line();
        let marked = place.range();
        let skipped = (place.column() - 1).saturating_sub(CONTEXT);
        let characters: Vec<(usize, char)> = whole
            .text()
            .char_indices()
            .skip(skipped)
            .take(3 * CONTEXT)
            .map(|(offset, character)| (whole.range().start + offset, character))
            .collect();
        let visible =
            characters.first().zip(characters.last()).map_or(0..0, |(first, last)| first.0..last.0 + 1);
        let mut hidden = secrets::secrets_within(place.source(), visible, usize::MAX);
        if is_secret {
            let from = if secrets::is_key(place) { value_start(place) } else { marked.start };
            hidden.push(from..usize::MAX);
        }
        let mut line = String::new();
        let (mut start, mut end) = (0, 0);
        for (offset, character) in characters {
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

/// Returns the offset at which the value starts that follows `key`.
fn value_start(key: Span) -> usize {
    let text = &key.source().text;
    text.len() - text[key.range().end..].trim_start_matches([' ', ':']).len()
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
