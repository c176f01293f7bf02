//! `render` and `init`.
