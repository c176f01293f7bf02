//! This module words why a setting has no effect, for `explain` and `diff`.

use std::fmt;

use serde::Serialize;

use super::json::Location;
use crate::fleet::Engine;
use crate::resolve::ineffective::Reason;

/// A `ReasonJson` adds `reason`, and either `overriddenAt` or `engine`, to the object that holds it.
#[derive(Serialize)]
#[serde(tag = "reason", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum ReasonJson {
    Overridden {
        overridden_at: Location<'static>,
        #[serde(skip)]
        place: String,
    },
    OtherEngine {
        engine: Engine,
    },
}

impl ReasonJson {
    pub fn new(reason: Reason) -> Self {
        match reason {
            Reason::Overridden(span) => {
                Self::Overridden { overridden_at: span.into(), place: span.to_string() }
            }
            Reason::OnlyFor(engine) => Self::OtherEngine { engine },
        }
    }
}

impl fmt::Display for ReasonJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overridden { place, .. } => write!(f, "overridden at {place}"),
            Self::OtherEngine { engine } => write!(f, "read only by {}", engine.title()),
        }
    }
}
