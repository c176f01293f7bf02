//! `promote`, `rollback` and `stack`.
