//! `charts`, and the checks that read the chart lock.
