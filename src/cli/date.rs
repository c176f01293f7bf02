//! This module reads the dates that `log --since` and `status --at` take.

use std::time::SystemTime;

use crate::ops::status::Moment;
use crate::text::parse_duration;

/// Git abbreviates a commit to at least this many digits, unless it is told otherwise.
const SHORT_COMMIT: usize = 7;

/// Reads a day or a time in UTC, or a duration that counts back from now.
pub fn date(text: &str) -> Result<SystemTime, &'static str> {
    let absolute = ["", ":00", " 00:00:00"]
        .into_iter()
        .find_map(|rest| humantime::parse_rfc3339_weak(&format!("{text}{rest}")).ok());
    let relative = || SystemTime::now().checked_sub(parse_duration(text)?);
    absolute
        .or_else(relative)
        .ok_or("write a date in UTC, such as 2026-03-01 or 2026-03-01T14:05, or an age such as 7d")
}

/// Reads a date, and takes whatever is none for a commit.
pub fn moment(text: &str) -> Result<Moment, &'static str> {
    let is_commit = text.len() >= SHORT_COMMIT && text.chars().all(|digit| digit.is_ascii_hexdigit());
    Ok(match date(text) {
        Ok(date) if !is_commit => Moment::Date(date),
        _ => Moment::Revision(text.to_owned()),
    })
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::date;
    use crate::cli::objects::timeout;
    use crate::random::{for_all, for_mutated};
    use crate::text::format_date;

    #[test]
    fn a_date_that_is_shown_reads_back() {
        for_all(200, 0..253_402_300_800_u64, |seconds| {
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            assert_eq!(date(&format_date(time)), Ok(time));
        });
    }

    #[test]
    fn any_text_is_refused_or_is_a_time() {
        let corpus = ["2026-03-01T14:05:00.5Z", "2026-03-01", "7d 2h 1.5s", "18446744073709551615s 1000ms"];
        for_mutated(1000, &corpus, "0|999999999|-|:|.|T|Z|+| |ns|y|é", &|text| {
            let latest = SystemTime::UNIX_EPOCH + Duration::from_secs(253_402_300_800);
            assert!(date(text).is_err() || date(text).is_ok_and(|time| time <= latest));
            assert!(timeout(text).is_err() || timeout(text).is_ok_and(|limit| limit.as_secs() > 0));
        });
    }
}
