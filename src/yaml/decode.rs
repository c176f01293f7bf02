//! This module refuses a file that cannot be parsed as text, and says where it stops being text.

use std::borrow::Cow;

use crate::diagnostic::{Code, Diagnostic, Result, Source, Span};
use crate::text;

const MAX_FILE_BYTES: usize = 8 << 20;

/// A `FileText` is a decoded file, whose text is either kept for messages or dropped with this value.
pub struct FileText {
    pub(super) source: &'static Source,
    text: Cow<'static, str>,
}

impl FileText {
    pub fn decode(path: &str, bytes: &[u8], is_kept: bool) -> Result<Self> {
        let text = decode_text(path, bytes)?;
        if is_kept {
            let source = Source::keep(path, text);
            return Ok(Self { source, text: source.text.as_str().into() });
        }
        Ok(Self { source: Source::without_text(path), text: text.into_owned().into() })
    }

    pub fn path(&self) -> &'static str {
        &self.source.path
    }

    pub(super) fn is_kept(&self) -> bool {
        matches!(self.text, Cow::Borrowed(_))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Returns each line without its line break, and its place.
    pub fn lines(&self) -> impl Iterator<Item = (&str, Span)> {
        let mut start = 0;
        self.text.split_inclusive('\n').map(move |whole| {
            let line = whole.trim_end_matches(['\r', '\n']);
            let span = self.source.span(start..start + line.len());
            start += whole.len();
            (line, span)
        })
    }
}

/// Decodes a file and keeps its text, so that messages can quote it.
pub fn decode(path: &str, bytes: Vec<u8>) -> Result<&'static Source> {
    Ok(Source::keep(path, decode_text(path, &bytes)?))
}

/// Decodes a file without keeping its text.
pub fn decode_text<'a>(path: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    if bytes.len() > MAX_FILE_BYTES {
        let message = format!("{path} is larger than {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Diagnostic::new(Code::Limit, message)
            .in_file(path)
            .help("split it, or move it out of the fleet's folders if stackgen should not read it"));
    }
    let decoded = text::decode(bytes);
    // The parser would take a NUL for the end of the file, and drop the rest.
    let not_text = if decoded.is_malformed {
        decoded.text.find(['\0', char::REPLACEMENT_CHARACTER])
    } else {
        decoded.text.find('\0')
    };
    if let Some(end) = not_text {
        return Err(Diagnostic::new(Code::Encoding, "this file is not UTF-8 or UTF-16 text from here on")
            .at(Source::keep(path, &decoded.text[..end]).span(end..end))
            .help("save it as UTF-8"));
    }
    if decoded.text.contains('\r') && !decoded.text.contains('\n') {
        return Err(Diagnostic::new(Code::Encoding, format!("the lines of {path} end in CR alone"))
            .in_file(path)
            .help("save it with LF or CRLF line ends"));
    }
    Ok(decoded.text)
}
