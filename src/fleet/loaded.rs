//! This module holds what comes of reading a layer.

use super::Layer;
use crate::diagnostic::Report;

/// A `Lookup` is the result of asking for a layer by name.
pub enum Lookup<'a> {
    Found(&'a Layer),
    /// It exists, and the report says why it cannot be used.
    Broken,
    Absent,
}

/// `Loaded` is a layer that has been read, with its problems.
pub struct Loaded {
    /// This is `None` if the file is too broken to use.
    pub layer: Option<Layer>,
    pub report: Report,
}

impl Loaded {
    /// Adds the layer's problems to `report`, and returns the layer if it can be used.
    pub fn look_up(&self, report: &mut Report) -> Lookup<'_> {
        report.include(&self.report);
        self.layer.as_ref().map_or(Lookup::Broken, Lookup::Found)
    }
}
