//! `publish`, `bootstrap` and `init --ci`.
