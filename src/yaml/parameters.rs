//! This module finds the parameters of Helm that another parameter marks as secret.
//!
//! `env[0].name=DB_PASSWORD` does that for `env[0].value`, and `args[3]=--password` does it for `args[4]`.

use std::collections::BTreeMap;

use crate::diagnostic::secrets;
use crate::yaml::Node;

/// `Parameters` holds the values of a list such as an Application's `helm.parameters`, by name.
pub struct Parameters<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> Parameters<'a> {
    pub fn of(items: &'a [Node]) -> Self {
        Self(items.iter().filter_map(name_and_value).collect())
    }

    /// Returns the variable or the flag, given in another parameter, that makes this one's value a secret.
    pub fn secret_name_of(&self, parameter: &Node) -> Option<&'a str> {
        if self.0.is_empty() {
            return None;
        }
        let (name, value) = name_and_value(parameter)?;
        let sibling = |name: String| self.0.get(name.as_str()).copied();
        if let Some(parent) = name.strip_suffix(".value") {
            let variable = sibling(format!("{parent}.name")).or_else(|| sibling(format!("{parent}.key")))?;
            return secrets::judge_pair(variable, value).map(|_| variable);
        }
        let (list, index) = name.strip_suffix(']')?.rsplit_once('[')?;
        let flag = sibling(format!("{list}[{}]", index.parse::<usize>().ok()?.checked_sub(1)?))?;
        let is_secret = secrets::is_secret_flag(flag) && !value.starts_with("--");
        (is_secret || secrets::is_login_argument(flag, value)).then_some(flag)
    }
}

fn name_and_value(parameter: &Node) -> Option<(&str, &str)> {
    parameter.written_at(&["name"]).zip(parameter.written_at(&["value"]))
}
