//! This module compares two texts line by line.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use similar::{Algorithm, ChangeTag, DiffOp};

/// Matching lines takes quadratic time at worst, so a longer change is compared as two sets of lines.
const MAX_MATCHED_LINES: usize = 4000;

/// Returns the fewest edits that turn one sequence into the other.
///
/// The items are numbered first, so that each is hashed once and the algorithm is compiled once.
pub fn matched<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    let mut numbers: HashMap<&T, usize> = HashMap::new();
    let [old, new] = [old, new].map(|items| {
        let number = |item| {
            let next = numbers.len();
            *numbers.entry(item).or_insert(next)
        };
        Vec::from_iter(items.iter().map(number))
    });
    similar::capture_diff_slices(Algorithm::Myers, &old, &new)
}

/// Returns the lines that go and the lines that come.
pub fn compare_lines<'a>(old: &'a str, new: &'a str) -> Vec<(ChangeTag, &'a str)> {
    let old: Vec<&str> = old.split_inclusive('\n').collect();
    let new: Vec<&str> = new.split_inclusive('\n').collect();
    let same_start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[same_start..], &new[same_start..]);
    let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[..old.len() - same_end], &new[..new.len() - same_end]);

    if old.len() + new.len() > MAX_MATCHED_LINES {
        let in_old: HashSet<&str> = old.iter().copied().collect();
        let in_new: HashSet<&str> = new.iter().copied().collect();
        let gone = old.iter().filter(|line| !in_new.contains(*line)).map(|line| (ChangeTag::Delete, *line));
        let come = new.iter().filter(|line| !in_old.contains(*line)).map(|line| (ChangeTag::Insert, *line));
        return gone.chain(come).collect();
    }
    let operations = matched(old, new);
    let changes = operations.iter().flat_map(|operation| operation.iter_changes(old, new));
    changes
        .filter(|change| change.tag() != ChangeTag::Equal)
        .map(|change| (change.tag(), change.value()))
        .collect()
}
