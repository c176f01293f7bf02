//! This module holds the one set of rules for what is secret, and masks text by them.
//!
//! A secret is known by its shape (`shapes`), or by the name that it stands under (`names`). `scan` applies
//! both to any text, `places` to the files that diagnostics quote, and `yaml::credentials` to trees.
//! `appended`, `collections` and `logins` add forms that are only ever doubtful.

mod appended;
mod collections;
mod logins;
mod names;
mod places;
mod scan;
mod shapes;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use collections::{Collection, describes_secret, judge_collection};
pub use logins::{doubtful_git_login, is_login_argument};
pub use names::{is_secret_flag, judge_key, judge_pair, judge_value};
pub(super) use places::{is_key, mask_message, secrets_within};
pub use places::{note_secret_expression, overlaps_secret, yields_secret};
pub use shapes::{find_credentials, is_credential_document, is_encoded_credential};

/// This is shown in place of a secret.
pub const HIDDEN: &str = "***";

/// A certainty says how sure the rules are that something is a secret.
///
/// Hiding a harmless value costs little, but a false warning fails `--strict`. So both kinds are masked,
/// and only the second draws a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Certainty {
    Possible,
    Sure,
}

/// Returns `text` with everything in it that may be a secret replaced by `***`.
pub fn mask(text: &str) -> String {
    hide(text, scan::find(text, Certainty::Possible))
}

/// Returns whether any part of `text` is a secret, with at least this certainty.
pub fn holds_secret(text: &str, certainty: Certainty) -> bool {
    !scan::find(text, certainty).is_empty()
}

/// Replaces each of `ranges`, which are sorted and do not overlap.
fn hide(text: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> String {
    let mut shown = String::new();
    let mut from = 0;
    for range in ranges {
        shown.push_str(&text[from..range.start]);
        shown.push_str(HIDDEN);
        from = range.end;
    }
    shown + &text[from..]
}
