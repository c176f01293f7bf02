//! This module reads `ignoreDifferences`, which has Argo CD's shape.

use super::record::record;
use crate::diagnostic::{Code, Diagnostic, Report, Spanned};
use crate::yaml::{Node, Text};

record! {
    /// A `DriftRule` names fields of some objects whose changes on the cluster are ignored.
    pub struct DriftRule {
        /// The objects' API group. Default: the core group. "*" matches any.
        "group" => group: Option<Spanned<Text>>,
        /// The objects' kind. "*" matches any.
        "kind" => kind: Option<Spanned<Text>>,
        /// Only the object of this name.
        "name" => name: Option<Spanned<Text>>,
        /// Only objects in this namespace.
        "namespace" => namespace: Option<Spanned<Text>>,
        /// The fields to ignore, such as /spec/replicas.
        "jsonPointers" => json_pointers: Vec<Spanned<Text>>,
        /// The fields to ignore, as jq paths. Argo CD only.
        "jqPathExpressions" => jq_path_expressions: Vec<Spanned<Text>>,
        /// Ignores the fields that these managers own. Argo CD only.
        "managedFieldsManagers" => managed_fields_managers: Vec<Spanned<Text>>,
    }
}

impl DriftRule {
    /// Returns the rule as Argo CD takes it.
    pub fn to_node(&self) -> Node {
        let mut node = Node::default();
        for (key, text) in [
            ("group", &self.group),
            ("kind", &self.kind),
            ("name", &self.name),
            ("namespace", &self.namespace),
        ] {
            if let Some(text) = text {
                node.set_path(&[key], &text.value);
            }
        }
        let lists = [
            ("jsonPointers", &self.json_pointers),
            ("jqPathExpressions", &self.jq_path_expressions),
            ("managedFieldsManagers", &self.managed_fields_managers),
        ];
        for (key, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            node.set_path(&[key], list.iter().map(|text| &text.value).collect::<Node>());
        }
        node
    }

    pub(super) fn check(&self, report: &mut Report) {
        let names_fields = [&self.json_pointers, &self.jq_path_expressions, &self.managed_fields_managers]
            .iter()
            .any(|fields| !fields.is_empty());
        if self.kind.is_none() || !names_fields {
            report.push(
                Diagnostic::new(Code::MissingKey, "this `ignoreDifferences` rule is incomplete")
                    .at(self.written.span)
                    .help("give it a `kind`, and `jsonPointers`, `jqPathExpressions` or `managedFieldsManagers`"),
            );
        }
        for pointer in self.json_pointers.iter().filter(|pointer| !pointer.starts_with('/')) {
            report.push(
                Diagnostic::new(Code::InvalidValue, format!("`{pointer}` is not a JSON pointer"))
                    .at(pointer.span)
                    .help("write it with slashes, as in /spec/replicas"),
            );
        }
    }
}
