//! This module turns bytes into text, evens out line ends, and holds wording that messages share.

mod encoding;
pub mod line_ends;
mod lines;
mod wording;

pub use encoding::{decode, encode_like, exact, lossy, verbatim};
pub use lines::{compare_lines, matched};
pub use wording::{
    closest, count, did_you_mean, format_date, format_duration, hex, padded, parse_duration, printable,
    shell_word, shortened, some_of, width,
};
