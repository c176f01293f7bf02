//! This module spreads work over all cores.
//!
//! rayon's iterators are compiled again for every closure that they are given, which would be a tenth of the
//! program. So they are used once, here, behind a `dyn` call.

use std::convert::Infallible;
use std::sync::{Mutex, PoisonError};

use rayon::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

/// A `Slot` holds an item until a thread takes it, and then what became of it.
struct Slot<I, R> {
    item: Option<I>,
    result: Option<R>,
}

/// Returns what `work` makes of each item, in the items' order.
pub fn map<I: Send, T: Send>(items: impl IntoIterator<Item = I>, work: impl Fn(I) -> T + Sync) -> Vec<T> {
    let Ok(results) = try_map(items, |item| Ok::<T, Infallible>(work(item)));
    results
}

/// Does what `map` does, and leaves out the items for which `work` returns `None`.
pub fn filter_map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Option<T> + Sync,
) -> Vec<T> {
    map(items, work).into_iter().flatten().collect()
}

/// Does what `map` does, but starts no further item once one has failed.
pub fn try_map<I: Send, T: Send, E: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let slots: Vec<_> =
        items.into_iter().map(|item| Mutex::new(Slot { item: Some(item), result: None })).collect();
    holds_for_positions(slots.len(), &|position| {
        let mut slot = slots[position].lock().unwrap_or_else(PoisonError::into_inner);
        slot.result = slot.item.take().map(&work);
        matches!(slot.result, Some(Ok(_)))
    });
    let mut results = Vec::with_capacity(slots.len());
    for slot in slots {
        // An item has no result only if another has failed, and that failure is returned.
        if let Some(result) = slot.into_inner().unwrap_or_else(PoisonError::into_inner).result {
            results.push(result?);
        }
    }
    Ok(results)
}

/// Returns whether every item passes `test`. It stops at the first that does not.
pub fn all<I: Sync>(items: &[I], test: impl Fn(&I) -> bool + Sync) -> bool {
    holds_for_positions(items.len(), &|position| test(&items[position]))
}

fn holds_for_positions(count: usize, test: &(dyn Fn(usize) -> bool + Sync)) -> bool {
    // One item is not worth starting the threads for.
    if count <= 1 {
        return (0..count).all(test);
    }
    // Items can differ greatly in cost, so an idle thread may take any one of them.
    (0..count).into_par_iter().with_max_len(1).all(test)
}

#[cfg(test)]
mod tests {
    use super::{all, filter_map, map, try_map};

    const COUNTS: [usize; 4] = [0, 1, 2, 1000];

    #[test]
    fn results_keep_the_order_of_their_items() {
        for count in COUNTS {
            assert_eq!(map(0..count, |item| item + 1), Vec::from_iter(1..=count));
            let even = filter_map(0..count, |item| (item % 2 == 0).then_some(item));
            assert_eq!(even, Vec::from_iter((0..count).step_by(2)));
        }
    }

    #[test]
    fn one_failure_is_found_wherever_it_stands() {
        for count in COUNTS {
            let items = Vec::from_iter(0..count);
            assert!(all(&items, |_| true));
            for faulty in [0, count / 2, count.saturating_sub(1)].into_iter().filter(|at| *at < count) {
                let work = |item| if item == faulty { Err(item) } else { Ok(item) };
                assert_eq!(try_map(0..count, work), Err(faulty));
                assert!(!all(&items, |item| *item != faulty));
            }
        }
    }
}
