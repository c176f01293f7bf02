//! `validate`, `schema`, the hook, `explain`, `diff` and `status`.
