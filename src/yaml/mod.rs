//! This module holds YAML as a tree in which every node knows where it was written.

pub mod credentials;
mod decode;
mod derived;
mod documents;
pub mod edit;
mod emit;
mod json;
mod merge;
mod node;
mod parameters;
mod parse;
mod path;
mod reuse;
mod scalar;
mod syntax;

pub use decode::{FileText, decode, decode_text};
pub use documents::combine_documents;
pub use emit::{emit, emit_as_written, emit_documents, emit_into, inline};
pub use merge::{Nulls, appended_key, item_name, merge};
pub(crate) use node::map;
pub use node::{Entry, Map, Node, Value};
pub use parse::{
    Input, parse, parse_as_helm, parse_documents, parse_manifests, parse_values, parse_values_as_helm,
};
pub use path::{child_path, split_path};
pub use reuse::parse_or_reuse;
pub use scalar::{KeyReading, Kind, Scalar};

/// `Text` is a string that stays off the heap while it is short.
pub type Text = compact_str::CompactString;
