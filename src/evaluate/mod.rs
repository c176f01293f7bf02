//! This module runs over the clusters of a fleet.

pub mod hubs;
pub mod selection;
