//! This module combines the reports of work that ran side by side.

use std::collections::HashSet;

use super::Report;

impl Report {
    /// Returns one report with the problems of all, in their order.
    pub fn joined(reports: impl IntoIterator<Item = Report>) -> Self {
        let mut all = Self::default();
        for report in reports {
            all.append(report);
        }
        all
    }

    /// Drops the errors that `other` has too.
    pub fn remove_errors_of(&mut self, other: &Report) {
        let known: HashSet<_> =
            other.errors().map(|error| (error.code, &error.place, &error.message)).collect();
        self.retain(|found| !known.contains(&(found.code, &found.place, &found.message)));
    }
}
