//! This module reads `apiVersion`, which names the format of a fleet's files.

use schemars::{Schema, SchemaGenerator, json_schema};

use super::read::Read;
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::yaml::{Node, Text};

pub const API_VERSION: &str = "stackgen/v1";

/// An `ApiVersion` shows that a file names the one format that this stackgen knows.
#[derive(Clone, Copy, Debug)]
pub struct ApiVersion;

impl Read for ApiVersion {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        let version = Text::read(node, key, report)?;
        let unknown = || {
            Diagnostic::new(
                Code::FormatVersion,
                format!("this stackgen does not know the format `{version}`"),
            )
            .at(node.span)
            .help(format!("write `apiVersion: {API_VERSION}`, or upgrade stackgen if a newer one wrote this"))
        };
        report.check(if version == API_VERSION { Ok(Self) } else { Err(unknown()) })
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"const": API_VERSION})
    }
}
