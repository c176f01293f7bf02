//! This module compares the objects that two versions of a fleet give their clusters.
//!
//! A `Survey` sorts the clusters into cases with equal inputs. `stages` has Helm render what the checks need
//! of each case, `cluster` compares the two sides, and an `ObjectDiff` lists each finding once.

mod case;
mod cluster;
mod crd_schema;
mod example;
mod fields;
pub mod gate;
mod grouped;
mod idle_values;
mod last_rendered;
mod past;
mod sample;
mod stages;
mod stored_versions;
mod survey;

pub use example::Example;
pub use fields::{Edit, FieldChange};
pub use grouped::{ImageChange, ObjectChange, ObjectChangeKind, ObjectDiff, Waiver};
pub use survey::{ClusterState, Survey};

use crate::diagnostic::Result;
use crate::fleet::forced::{Forced, ForcedHazard};
use crate::fleet::history::History;
use crate::objects::Renderer;
use crate::objects::verdicts::Verdicts;
use crate::parallel;
use crate::progress::Task;

/// The differences of this many cases are held at once, before those that are equal are joined.
const BATCH_SIZE: usize = 256;

/// Renders and compares the clusters of a survey. `history` leads up to the earlier version of the fleet.
pub fn compare(
    survey: Survey<'_>,
    renderer: &dyn Renderer,
    history: Option<&dyn History>,
) -> Result<ObjectDiff> {
    let before = survey.before;
    let after = survey.after;
    let rules = survey.check_rules(renderer)?;
    let (mut cases, mut diff) = survey.into_cases();
    diff.rules = rules;
    let verdicts = Verdicts::default();
    let past = before.map(|fleet| past::Past { fleet, history });
    if let Some(past) = &past {
        stages::render_changed_addons(&mut cases, renderer)?;
        cases = last_rendered::go_back_to(cases, past, renderer, &mut diff)?;
    }
    stages::render_what_is_needed(&mut cases, renderer, &verdicts)?;
    let cases = case::join_equal(cases);

    let task = Task::counting("Comparing objects", cases.len());
    let comparer = cluster::Comparer::new(&verdicts);
    for batch in cases.chunks(BATCH_SIZE) {
        let compared = parallel::map(batch, |case| {
            task.advance();
            comparer.compare(case)
        });
        for of_case in compared {
            diff.append(of_case);
        }
    }
    drop(task);
    idle_values::note(&cases, renderer, &mut diff)?;
    if let Some(past) = &past {
        stored_versions::settle(past, renderer, &verdicts, &mut diff)?;
    }

    let forced = match before {
        Some(before) => ForcedHazard::added_between(before.files, after.files)?,
        None => Vec::new(),
    };
    diff.finish(&after.settings.checks.accept, &forced);
    Ok(diff)
}
