//! Bytes to text, in the encodings that editors and PowerShell save.

use crate::diagnostic::{Code, Diagnostic, Result, Source};

const MAX_FILE_BYTES: usize = 8 << 20;

enum Encoding {
    Utf8,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    /// With the length of the byte order mark.
    fn of(bytes: &[u8]) -> (Self, usize) {
        match bytes {
            [0xff, 0xfe, ..] => (Self::Utf16Le, 2),
            [0xfe, 0xff, ..] => (Self::Utf16Be, 2),
            [1..=0x7f, 0, ..] => (Self::Utf16Le, 0),
            [0, 1..=0x7f, ..] => (Self::Utf16Be, 0),
            [0xef, 0xbb, 0xbf, ..] => (Self::Utf8, 3),
            _ => (Self::Utf8, 0),
        }
    }
}

/// `text`, saved the way `original` was.
pub fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark) = Encoding::of(original);
    let mut bytes = original[..mark].to_vec();
    match encoding {
        Encoding::Utf8 => bytes.extend(text.bytes()),
        Encoding::Utf16Le => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
        Encoding::Utf16Be => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
    }
    bytes
}

pub fn decode(path: &str, bytes: Vec<u8>) -> Result<&'static Source> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Diagnostic::new(
            Code::Limit,
            format!("{path} is larger than {} MiB", MAX_FILE_BYTES >> 20),
        )
        .in_file(path)
        .help("split it, or move it out of the fleet's folders if stackgen should not read it"));
    }
    let text = match Encoding::of(&bytes) {
        (Encoding::Utf16Le, mark) => utf16(&bytes[mark..], u16::from_le_bytes),
        (Encoding::Utf16Be, mark) => utf16(&bytes[mark..], u16::from_be_bytes),
        (Encoding::Utf8, 0) => utf8(bytes),
        (Encoding::Utf8, mark) => utf8(bytes[mark..].to_vec()),
    };
    let unreadable = |readable: String| {
        let end = readable.len();
        Diagnostic::new(Code::Encoding, "this file is not UTF-8 or UTF-16 text from here on")
            .at(Source::keep(path, readable).span(end..end))
            .help("save it as UTF-8")
    };
    let text = text.map_err(unreadable)?;
    if text.contains('\r') && !text.contains('\n') {
        return Err(Diagnostic::new(Code::Encoding, format!("the lines of {path} end in CR alone"))
            .in_file(path)
            .help("save it with LF or CRLF line ends"));
    }
    // The parser would take a NUL for the end of the file, and drop the rest.
    match text.find('\0') {
        Some(at) => Err(unreadable(text[..at].to_owned())),
        None => Ok(Source::keep(path, text)),
    }
}

/// On failure, the text before the first bad byte.
fn utf8(bytes: Vec<u8>) -> Result<String, String> {
    String::from_utf8(bytes).map_err(|error| {
        String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]).into()
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    let mut text = String::new();
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        match character {
            Ok(character) => text.push(character),
            Err(_) => return Err(text),
        }
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(text) }
}
