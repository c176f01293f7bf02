//! Bytes to text, in the encodings that editors and PowerShell save.

use crate::diagnostic::{Code, Diagnostic, Result, Source};

const MAX_FILE_BYTES: usize = 8 << 20;

pub fn decode(path: &str, bytes: Vec<u8>) -> Result<&'static Source> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Diagnostic::new(
            Code::Limit,
            format!("{path} is larger than {} MiB", MAX_FILE_BYTES >> 20),
        )
        .in_file(path)
        .help("split it, or move it out of the fleet's folders if stackgen should not read it"));
    }
    let text = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=0x7f, 0, ..] => utf16(&bytes, u16::from_le_bytes),
        [0, 1..=0x7f, ..] => utf16(&bytes, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] => utf8(rest.to_vec()),
        _ => utf8(bytes),
    };
    let unreadable = |readable: String| {
        let end = readable.len();
        Diagnostic::new(Code::Encoding, "this file is not UTF-8 or UTF-16 text from here on")
            .at(Source::keep(path, readable).span(end..end))
            .help("save it as UTF-8")
    };
    let text = text.map_err(unreadable)?;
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
