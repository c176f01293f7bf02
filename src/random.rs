//! This module runs the unit tests' properties through proptest, on the same cases every time.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` choose more cases, or others.

use std::fmt::{self, Debug};

use proptest::collection::vec;
use proptest::prelude::{Just, Strategy, any, prop_oneof};
use proptest::sample::{Index, select};
use proptest::test_runner::{self, Config, RngAlgorithm, RngSeed, TestCaseResult, TestRunner};

/// Calls `check` with seeded values. If it panics, so does this, with the smallest value that still fails.
#[track_caller]
pub fn for_all<T: Debug>(cases: u32, strategy: impl Strategy<Value = T> + 'static, check: impl Fn(T)) {
    let config = test_runner::contextualize_config(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        // The default, ChaCha, is slow in a build that is not optimised.
        rng_algorithm: RngAlgorithm::XorShift,
        failure_persistence: None,
        ..Config::default()
    });
    let case = |value| -> TestCaseResult {
        check(value);
        Ok(())
    };
    if let Err(failure) = TestRunner::new(config).run(&strategy.boxed(), case) {
        panic!("{failure}");
    }
}

/// Checks each text of the corpus, and mutations of them. `words`, separated by `|`, are spliced in.
#[track_caller]
pub fn for_mutated(cases: u32, corpus: &[&'static str], words: &'static str, check: &dyn Fn(&str)) {
    for_mutated_bytes(cases, corpus, words, &|bytes| check(&String::from_utf8_lossy(bytes)));
}

/// Does what `for_mutated` does, and keeps the bytes that are no longer UTF-8.
#[track_caller]
pub fn for_mutated_bytes(cases: u32, corpus: &[&'static str], words: &'static str, check: &dyn Fn(&[u8])) {
    for text in corpus {
        check(text.as_bytes());
    }
    let replacement = prop_oneof![
        2 => Just(Replacement::Word("")),
        4 => word(words).prop_map(Replacement::Word),
        1 => any::<u8>().prop_map(Replacement::Byte),
        1 => Just(Replacement::Thrice),
    ];
    let edits = vec((any::<Index>(), 0..6_usize, replacement), 1..4);
    let mutants = (select(corpus.to_vec()), edits).prop_map(|(text, edits)| Mutant::of(text, edits));
    for_all(cases, mutants, |Mutant(bytes)| check(&bytes));
}

/// Returns a strategy for texts that join up to `most` of `words`, which are separated by `|`.
pub fn joined(words: &'static str, most: usize) -> impl Strategy<Value = String> {
    vec(word(words), 0..=most).prop_map(|words| words.concat())
}

/// The separator is a word too.
fn word(words: &'static str) -> impl Strategy<Value = &'static str> {
    select(Vec::from_iter(words.split('|').chain(["|"])))
}

/// A `Replacement` says what takes the place of a few bytes.
#[derive(Clone, Debug)]
enum Replacement {
    Word(&'static str),
    Byte(u8),
    Thrice,
}

/// A `Mutant` is an edited text, which a failure shows as a byte string.
struct Mutant(Vec<u8>);

impl Mutant {
    fn of(text: &str, edits: Vec<(Index, usize, Replacement)>) -> Self {
        let mut bytes = text.as_bytes().to_vec();
        for (place, length, replacement) in edits {
            let start = place.index(bytes.len() + 1);
            let end = bytes.len().min(start + length);
            let new = match replacement {
                Replacement::Word(word) => word.into(),
                Replacement::Byte(byte) => vec![byte],
                Replacement::Thrice => bytes[start..end].repeat(3),
            };
            bytes.splice(start..end, new);
        }
        Self(bytes)
    }
}

impl Debug for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b\"{}\"", self.0.escape_ascii())
    }
}
