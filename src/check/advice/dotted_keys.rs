//! This check warns of keys such as `image.tag`, which is a path to `helm --set`, but one odd key in a values file.

use crate::diagnostic::{Code, Diagnostic, Report};
use crate::yaml::Node;

/// Below a key that ends in one of these, dotted keys are the chart's own business.
const FREE_FORM: [&str; 25] = [
    "annotations",
    "labels",
    "selector",
    "tags",
    "config",
    "configuration",
    "configmap",
    "overrides",
    "properties",
    "cm",
    "params",
    "parameters",
    "rbac",
    "data",
    "env",
    "args",
    "flags",
    "options",
    "sysctls",
    "files",
    "hosts",
    "ini",
    "scripts",
    "dashboards",
    "templates",
];

/// File names and host names end in these.
const ENDINGS: [&str; 37] = [
    "yaml",
    "yml",
    "json",
    "ini",
    "conf",
    "cfg",
    "toml",
    "txt",
    "xml",
    "csv",
    "sh",
    "py",
    "js",
    "lua",
    "tmpl",
    "tpl",
    "properties",
    "pem",
    "crt",
    "alloy",
    "sql",
    "cql",
    "cnf",
    "ldif",
    "hcl",
    "rego",
    "html",
    "css",
    "md",
    "rb",
    "com",
    "org",
    "net",
    "io",
    "dev",
    "local",
    "internal",
];

pub fn check(values: &Node, report: &mut Report) {
    for item in values.as_list().unwrap_or_default() {
        check(item, report);
    }
    for entry in values.entries() {
        let key = entry.key.trim_end_matches('+');
        // A block of text under a dotted key is a file or a ConfigMap's entry, whatever its name ends in.
        let is_file = entry.value.as_string().is_some_and(|text| text.contains('\n'));
        if let Some((first, rest)) = key.split_once('.')
            && looks_like_path(key)
            && !is_file
        {
            report.push(
                Diagnostic::new(Code::DottedKey, format!("`{key}` is one key with dots in it, not a path"))
                    .at(entry.key_span)
                    .help(format!(
                        "if a path is meant, nest it: `{first}:` and, indented below it, `{}:`",
                        rest.replace('.', ":`, then `")
                    )),
            );
        }
        if entry.value.as_scalar().is_none() && !is_free_form(key) {
            check(&entry.value, report);
        }
    }
}

fn is_free_form(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    FREE_FORM.iter().any(|ending| key.ends_with(ending))
}

fn looks_like_path(key: &str) -> bool {
    let is_identifier = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphabetic())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-[]".contains(&byte))
    };
    key.split('.').all(is_identifier) && !key.rsplit('.').next().is_some_and(|last| ENDINGS.contains(&last))
}
