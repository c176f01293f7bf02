//! This module evens out line ends. Git on Windows checks text out with CRLF, which must not change what
//! a fleet renders to.

use std::borrow::Cow;

pub fn has_crlf(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"\r\n").is_some()
}

pub fn with_lf(bytes: &[u8]) -> Cow<'_, [u8]> {
    if !has_crlf(bytes) {
        return Cow::Borrowed(bytes);
    }
    let ends_line = |at: usize| bytes[at..].starts_with(b"\r\n");
    (0..bytes.len()).filter(|at| !ends_line(*at)).map(|at| bytes[at]).collect()
}

/// Turns CRLF into LF, except in a file with a NUL, such as an archive. Git takes that for binary, and does
/// not convert it on checkout either.
pub fn text_with_lf(bytes: Vec<u8>) -> Vec<u8> {
    if has_crlf(&bytes) && !bytes.contains(&0) { with_lf(&bytes).into_owned() } else { bytes }
}

pub fn is_same_text(present: &[u8], wanted: &[u8]) -> bool {
    let lines = |bytes| {
        <[u8]>::split(bytes, |byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line))
    };
    present == wanted || present.contains(&b'\r') && !wanted.contains(&0) && lines(present).eq(lines(wanted))
}
