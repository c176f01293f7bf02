//! This module is a small stand-in for a fuzzer, which tries the same inputs on every run.

use std::panic::{RefUnwindSafe, catch_unwind};

/// Checks the corpus and `rounds` mutations of it. `words`, separated by `|`, are spliced in.
pub fn mutations(corpus: &[&str], words: &str, rounds: usize, check: impl Fn(&[u8]) + RefUnwindSafe) {
    let words: Vec<&str> = words.split('|').chain(["|"]).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..corpus.len() + rounds {
        let mut bytes = corpus[round % corpus.len()].as_bytes().to_vec();
        for _ in 0..if round < corpus.len() { 0 } else { random.usize(1..4) } {
            let start = random.usize(..=bytes.len());
            let end = bytes.len().min(start + random.usize(..6));
            let replacement = match random.u8(..8) {
                0 => vec![random.u8(..)],
                1 => bytes[start..end].repeat(3),
                2 | 3 => Vec::new(),
                _ => words[random.usize(..words.len())].into(),
            };
            bytes.splice(start..end, replacement);
        }
        assert!(catch_unwind(|| check(&bytes)).is_ok(), "fails for b\"{}\"", bytes.escape_ascii());
    }
}
