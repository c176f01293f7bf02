//! This module turns a parser error into the mistake that most likely caused it.

use granit_parser::{ErrorKind, ScanError};

use crate::diagnostic::{Code, Diagnostic, Source, Span};

pub(super) const MAX_DEPTH: usize = 100;

pub(super) fn too_deep(place: Span) -> Diagnostic {
    Diagnostic::new(Code::Limit, format!("this is nested more than {MAX_DEPTH} levels deep"))
        .at(place)
        .help("flatten the data")
}

pub(super) fn template_advice(line: &str) -> &'static str {
    if !line.contains("${{") && (line.contains("cluster.") || line.contains("addon.")) {
        return "an expression starts with `$`, as in ${{ cluster.name }}; quote a template that is meant for the chart";
    }
    "quote the whole value: YAML reads `{{` as a map at the start of a value, and anywhere inside `{ }` or `[ ]`"
}

pub(super) fn explain(source: &'static Source, error: &ScanError) -> Diagnostic {
    let offset = error.marker().byte_offset().unwrap_or(0).min(source.text.trim_end().len());
    let place = source.span(offset..offset + 1);
    let line = place.whole_line();
    let indentation = &line.text()[..line.text().len() - line.text().trim_start().len()];
    let is_tab = matches!(
        error.kind(),
        ErrorKind::TabNotAllowed
            | ErrorKind::TabInBlockIndentation
            | ErrorKind::TabInIndentation
            | ErrorKind::TabInPlainScalar
            | ErrorKind::TabAtBlockScalarStart
    );
    if is_tab || indentation.contains('\t') {
        // The parser may place the error where the value before the tab starts.
        let rest = source.span(line.range().start..source.text.len());
        return Diagnostic::new(Code::Tab, "a tab is used for indentation")
            .at(rest.narrow("\t"))
            .help("YAML is indented with spaces: replace the tab");
    }
    if line.text().contains(NO_BREAK_SPACE) {
        return no_break_space(line);
    }
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        return too_deep(place);
    }
    let help = match error.kind() {
        _ if line.text().contains("{{") => template_advice(line.text()),
        _ if line.text().trim_start().starts_with('*') => "an addon name of `*` needs quotes: \"*\"",
        _ if line.text().starts_with("```") => "remove this line: it is a Markdown fence",
        ErrorKind::UnknownAnchor => {
            "define the anchor above with `&name`, or quote a value that starts with `*`"
        }
        ErrorKind::UnclosedQuotedScalar => "close the quotes",
        _ => {
            "check the indentation and the space after each colon, and quote text that holds `: ` or starts with a symbol"
        }
    };
    Diagnostic::new(Code::Syntax, format!("invalid YAML: {}", error.info())).at(place).help(help)
}

/// This is checked before parsing, since inside a block scalar or a long plain one a conflict is valid YAML.
pub(super) fn conflict_marker(source: &'static Source, text: &str) -> Option<Diagnostic> {
    let starts_line = |at: &usize| *at == 0 || text[..*at].ends_with('\n');
    let find = |marker: &str| memchr::memmem::find_iter(text.as_bytes(), marker).find(starts_line);
    let at = find("<<<<<<<").or_else(|| find(">>>>>>>"))?;
    Some(
        Diagnostic::new(Code::ConflictMarker, "this file holds an unresolved merge conflict marker")
            .at(source.span(at..at + 7))
            .help("keep one side, and delete the `<<<<<<<`, `=======` and `>>>>>>>` lines"),
    )
}

const NO_BREAK_SPACE: char = '\u{a0}';

/// Text that is pasted from a chat or a wiki has these where YAML needs spaces, and still parses.
pub(super) fn has_stray_no_break_space(unquoted: &str) -> bool {
    !unquoted.is_ascii()
        && unquoted.match_indices(NO_BREAK_SPACE).any(|(at, space)| {
            at == 0 || at + space.len() == unquoted.len() || unquoted[..at].ends_with([':', '-', ' '])
        })
}

pub(super) fn no_break_space(place: Span) -> Diagnostic {
    Diagnostic::new(Code::Syntax, "this is a no-break space (U+00A0), which YAML does not take for a space")
        .at(place.narrow("\u{a0}"))
        .help("replace it with a plain space, or quote the text if it is meant")
}
