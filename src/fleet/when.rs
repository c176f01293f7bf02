//! This module declares conditions on a cluster, for profiles, variants and `requires`.

use super::Constraint;
use super::read::Named;
use super::record::record;
use crate::diagnostic::{Code, Diagnostic, Report, Spanned};
use crate::yaml::Text;

/// As the allowed value of a label or fact, this matches whatever it is set to.
pub const ANY_VALUE: &str = "*";

record! {
    /// A `When` is a condition on a cluster. All of its keys must hold.
    pub struct When {
        /// The cluster is in one of these environments.
        "environment" => environment: Option<Vec<Spanned<Text>>>,
        /// The cluster belongs to one of these tenants.
        "tenant" => tenant: Option<Vec<Spanned<Text>>>,
        /// Each label has one of the listed values. "*" allows any value.
        "labels" => labels: Named<Vec<Text>>,
        /// Each fact has one of the listed values. "*" allows any value.
        "facts" | "annotations" => facts: Named<Vec<Text>>,
        /// A Helm-style constraint on the cluster's Kubernetes version.
        "kubernetes" => kubernetes: Option<Spanned<Constraint>>,
        /// A Helm-style constraint on the addon's final chart version. Not for profiles.
        "version" => version: Option<Spanned<Constraint>>,
        /// Another condition, which must not hold.
        "not" => not: Option<Box<When>>,
    }
}

impl When {
    /// Returns this condition and those nested under `not`.
    pub fn parts(&self) -> impl Iterator<Item = &When> {
        std::iter::successors(Some(self), |when| when.not.as_deref())
    }

    pub fn version_test(&self) -> Option<&Spanned<Constraint>> {
        self.parts().find_map(|when| when.version.as_ref())
    }

    /// A key whose values were commented out would otherwise match no cluster, or all, unnoticed.
    pub(super) fn reject_blanks(&self, report: &mut Report) {
        self.written.walk(&mut |entry, node| {
            if node.is_null() {
                let key = entry.map_or("when", |entry| &entry.key);
                report.push(
                    Diagnostic::new(Code::WrongType, format!("`{key}` has no value in this condition"))
                        .at(node.span)
                        .help("give it a value or remove it; `{}` is a condition that always holds"),
                );
            }
        });
    }
}
