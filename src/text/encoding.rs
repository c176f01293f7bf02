//! This is the one place where bytes become text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// This is the text of some bytes, without a byte order mark.
pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    /// This says whether some bytes were not text. Each such place holds U+FFFD.
    pub is_malformed: bool,
    encoding: &'static Encoding,
}

/// Decodes UTF-8 or UTF-16, whichever the byte order mark names.
///
/// Without a mark, section 5.2 of the YAML specification applies: a first character in ASCII that
/// takes two bytes means UTF-16.
pub fn decode(bytes: &[u8]) -> Decoded<'_> {
    let unmarked = match bytes {
        [1..=0x7f, 0, ..] => UTF_16LE,
        [0, 1..=0x7f, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, encoding, is_malformed) = unmarked.decode(bytes);
    Decoded { text, is_malformed, encoding }
}

/// Decodes text that is only searched or shown, where a bad byte does no harm.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    decode(bytes).text
}

/// Decodes text that must be whole, and returns `None` if it is not.
pub fn exact(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let decoded = decode(bytes);
    (!decoded.is_malformed).then_some(decoded.text)
}

/// Returns the bytes themselves if they are UTF-8, byte order mark included.
///
/// This suits a file that is compared or passed on, where other bytes must give other text.
pub fn verbatim(bytes: &[u8]) -> Option<&str> {
    std::str::from_utf8(bytes).ok()
}

/// Encodes `text` the way that `original` was saved, so that an edit changes no other byte.
pub fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let mark_length = Encoding::for_bom(original).map_or(0, |(_, length)| length);
    let mut bytes = original[..mark_length].to_vec();
    // encoding_rs follows the web's standard, which has no encoder for UTF-16.
    match decode(original).encoding {
        encoding if encoding == UTF_16LE => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
        encoding if encoding == UTF_16BE => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        _ => bytes.extend(text.bytes()),
    }
    bytes
}
