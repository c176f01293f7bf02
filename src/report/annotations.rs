//! Diagnostics for CI systems. Their paths start at the repository's root, not the fleet's.

use serde_json::{Value, json};

use crate::diagnostic::{Code, Diagnostic, Span};
use crate::fleet::{RelPath, builtin};

/// A fault in a built-in stack is shown where the fleet brings it in, if that is known.
fn location(diagnostic: &Diagnostic, prefix: &RelPath) -> Option<(RelPath, Option<Span>)> {
    let related = diagnostic.related.iter().map(|(span, _)| (span.path(), Some(*span)));
    let mut places = diagnostic.file().map(|file| (file, diagnostic.span())).into_iter().chain(related);
    places
        .find(|(file, _)| !file.starts_with(builtin::PATH_PREFIX))
        .map(|(file, span)| (prefix.join(file), span))
}

fn full_message(diagnostic: &Diagnostic) -> String {
    let related = diagnostic.related.iter().map(|(span, note)| format!("{span}: {note}"));
    let help = diagnostic.advice().map(|help| format!("help: {help}"));
    [diagnostic.headline()].into_iter().chain(related).chain(help).collect::<Vec<_>>().join("\n")
}

pub fn github(diagnostic: &Diagnostic, prefix: &RelPath) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let mut properties = Vec::new();
    if let Some((file, span)) = location(diagnostic, prefix) {
        properties.push(format!("file={}", data(file.as_str()).replace(':', "%3A").replace(',', "%2C")));
        properties.extend(span.map(|span| format!("line={},col={}", span.line(), span.column())));
    }
    properties.push(format!("title={}", diagnostic.code.name()));
    format!(
        "::{} {}::{}",
        diagnostic.code.severity().name(),
        properties.join(","),
        data(&full_message(diagnostic))
    )
}

pub fn sarif(diagnostics: &[Diagnostic], prefix: &RelPath) -> Value {
    let rules = Code::ALL.iter().map(|code| {
        json!({"id": code.name(), "shortDescription": {"text": code.meaning()}, "defaultConfiguration": {"level": code.severity().name()}})
    });
    let results = diagnostics.iter().map(|diagnostic| {
        // Code scanning refuses a result without a place.
        let (file, span) = location(diagnostic, prefix).unwrap_or((prefix.join("stackgen.yaml"), None));
        let region = json!({"startLine": span.map_or(1, Span::line), "startColumn": span.map_or(1, Span::column)});
        json!({
            "ruleId": diagnostic.code.name(),
            "level": diagnostic.code.severity().name(),
            "message": {"text": full_message(diagnostic)},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri(file.as_str())}, "region": region}}],
        })
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "stackgen", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Value>()}},
            "columnKind": "unicodeCodePoints",
            "results": results.collect::<Value>(),
        }],
    })
}

fn uri(path: &str) -> String {
    let is_unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.bytes()
        .map(|byte| if is_unreserved(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}
