//! This module holds the days on which exceptions end.

use std::fmt;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use schemars::{Schema, SchemaGenerator, json_schema};

use crate::diagnostic::Report;
use crate::fleet::read::{Read, read_parsed};
use crate::text::format_date;
use crate::yaml::Node;

const LENGTH: Duration = Duration::from_secs(24 * 60 * 60);

/// Every version of the fleet that a command opens is judged at this one moment, even across midnight.
static COMMAND_START: OnceLock<SystemTime> = OnceLock::new();

/// A `Day` is a date in UTC.
#[derive(Clone, Copy, Debug)]
pub struct Day {
    start: SystemTime,
}

impl Day {
    /// Tells this module what time it is, since it may not read the clock.
    pub fn set_clock(now: SystemTime) {
        COMMAND_START.get_or_init(|| now);
    }

    fn parse(text: &str) -> Option<Self> {
        humantime::parse_rfc3339(&format!("{text}T00:00:00Z")).ok().map(|start| Self { start })
    }

    /// Returns whether the day is over. Without a clock every day is, so that no exception outlives its end.
    pub fn has_passed(self) -> bool {
        COMMAND_START.get().is_none_or(|now| self.is_over_at(*now))
    }

    fn is_over_at(self, moment: SystemTime) -> bool {
        moment.duration_since(self.start).is_ok_and(|elapsed| elapsed >= LENGTH)
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format_date(self.start).trim_end_matches("T00:00:00Z"))
    }
}

impl Read for Day {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        read_parsed(node, key, report, Self::parse, "write a day in UTC, such as 2027-03-31")
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"})
    }
}

#[cfg(test)]
mod tests {
    use super::Day;
    use crate::random::for_mutated;

    #[test]
    fn the_last_day_counts_in_full() {
        let day = Day::parse("2028-02-29").unwrap();
        let is_over = |moment| day.is_over_at(humantime::parse_rfc3339(moment).unwrap());
        assert!(!is_over("2028-02-28T12:00:00Z") && !is_over("2028-02-29T23:59:59Z"));
        assert!(is_over("2028-03-01T00:00:00Z"));
        assert_eq!(day.to_string(), "2028-02-29");
        for text in ["2027-02-29", "2027-3-1", "31.03.2027", "2027-03-31T10:00:00Z", "é", ""] {
            assert!(Day::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn a_day_has_one_spelling() {
        for_mutated(500, &["2028-02-29", "9999-12-31"], "0|1|9|-|T|Z|:|.| |é", &|text| {
            assert!(Day::parse(text).is_none_or(|day| day.to_string() == text));
        });
    }
}
