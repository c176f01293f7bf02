//! This module holds the checks that judge a fleet.

pub mod advice;
pub mod charts;
pub mod layers;
pub mod overlap;
pub mod reach;
