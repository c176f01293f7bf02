//! This module finds the hotfixes that a rollback takes away, and refuses a named revision that lacks one.

use std::collections::{BTreeMap, BTreeSet};

use super::{Restoration, Rollback, RollbackPlan};
use crate::diagnostic::Result;
use crate::fleet::history::{Fix, LogLine};
use crate::rollout::promote::{Pipeline, fixes, gates};

impl<'a, 'f> Rollback<'a, 'f> {
    pub(super) fn report_undone_fixes(
        &self,
        restorations: &[Restoration<'a, 'f>],
        plan: &mut RollbackPlan,
    ) -> Result<()> {
        let undone = self.undone_fixes(restorations)?;
        if let (Some(named), Some((fix, line))) = (self.revision, undone.first()) {
            let remedy =
                "leave out --revision to undo one step at a time, or run the hotfix again afterwards";
            plan.refusals.push(gates::lacks_fix(named, fix, line, remedy));
        }
        let left = BTreeSet::from_iter(restorations.iter().map(|restoration| restoration.timeline.current()));
        for (fix, _) in undone {
            // The same change may have been made twice, as for one cluster and then for its environment.
            let name = fix.to_string();
            if !plan.undone_fixes.contains(&name) {
                plan.notes.extend(fixes::note_of_return(self.fleet, fix, &left));
                plan.undone_fixes.push(name);
            }
        }
        Ok(())
    }

    fn undone_fixes(&self, restorations: &[Restoration<'a, 'f>]) -> Result<Vec<(&'f Fix, &'f LogLine)>> {
        // A pipeline remembers its frozen stack, so the owners on one minor share it.
        let mut pipelines = BTreeMap::new();
        let mut undone = Vec::new();
        for Restoration { timeline, earlier, details, .. } in restorations {
            let pipeline =
                pipelines.entry(earlier.minor).or_insert_with(|| Pipeline::new(self.fleet, earlier.minor));
            let addon_names = match &details.addon {
                Some(addon) => Some(pipeline.contents(timeline.current())?.names_of(addon)?),
                None => None,
            };
            let goes_back = |fix: &Fix| {
                !details.fixes.contains(fix)
                    && addon_names.as_ref().is_none_or(|names| names.contains(&fix.addon))
            };
            let followers = self.followers(timeline, restorations)?;
            for moved in [timeline].into_iter().chain(&followers) {
                let lacking = fixes::taken_away(pipeline, moved, *earlier);
                undone.extend(lacking.into_iter().filter(|(fix, _)| goes_back(fix)));
            }
        }
        Ok(undone)
    }
}
