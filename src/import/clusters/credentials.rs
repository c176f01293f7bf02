//! Keeps the credentials in a source out of the fleet, and off the screen.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Description;
use crate::diagnostic::{Diagnostic, Source, Span, secrets};
use crate::import::left_out;
use crate::text::some_of;
use crate::yaml::Node;

/// How Pulumi prints a secret.
const BLINDED: &str = "[secret]";
/// Parts of a kubeconfig, of Argo CD's cluster config, of a connection string and of a webhook's address.
const TELLTALES: [&str; 9] = [
    "client-key-data",
    "bearerToken",
    "\"keyData\"",
    "\"password\"",
    "current-context",
    "AccountKey=",
    "SharedAccessKey=",
    "Password=",
    "hooks.slack.com/services/",
];
const KEY_ENDINGS: [&str; 4] = ["kubeconfig", "clientkey", "keydata", "credentials"];
/// What may follow a credential's name, as in `admin_password_hash`.
const ENCODINGS: [&str; 7] = ["base64", "b64", "bcrypt", "hash", "json", "pem", "raw"];

/// The same file and line, without its text: in JSON, any line can hold a credential.
pub fn concealed(place: Span) -> Span {
    const STAND_IN: &str = "(not shown, since this file may hold credentials)";
    if !place.is_written() {
        return place;
    }
    let above = place.line() - 1;
    Source::keep(place.path(), "\n".repeat(above) + STAND_IN).span(above..above + STAND_IN.len())
}

pub fn without_excerpt(problem: Diagnostic) -> Diagnostic {
    let Some(place) = problem.span() else { return problem };
    // An unquoted password that starts with `!` reads as a tag, which the message would quote.
    let headline = problem.headline();
    let parts: Vec<&str> =
        headline.split('`').map(|part| if part.starts_with('!') { "!..." } else { part }).collect();
    Diagnostic::new(problem.code, parts.join("`"))
        .at(concealed(place))
        .help("give the tool's own YAML or JSON output, unedited and in UTF-8, without its warnings")
}

fn is_credential_key(key: &str) -> bool {
    let plain = key.to_ascii_lowercase().replace(['_', '-'], "");
    let name = ENCODINGS.iter().find_map(|encoding| plain.strip_suffix(encoding)).unwrap_or(&plain);
    secrets::is_secret_key(name) || KEY_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn is_credential_text(text: &str) -> bool {
    let is_jwt = text.starts_with("eyJ") && text.matches('.').count() == 2;
    let decoded =
        || String::from_utf8(STANDARD.decode(text.split_whitespace().collect::<String>()).ok()?).ok();
    text == BLINDED
        || is_jwt
        || text.starts_with("k8s-aws-v1.")
        || !secrets::find_credentials(text).is_empty()
        || TELLTALES.iter().any(|telltale| text.contains(telltale))
        || decoded().is_some_and(|inner| !inner.is_empty() && is_credential_text(&inner))
}

/// By Terraform, or by Pulumi's Automation API. A wrapper around either may have nested it.
fn is_marked_sensitive(node: &Node) -> bool {
    node.get("value").is_some()
        && ["sensitive", "secret"].iter().any(|mark| node.written_at(&[mark]) == Some("true"))
}

fn holds_credential(key: &str, value: &Node) -> bool {
    // A switch such as `enable_token` names one at most.
    let can_be_one = |node: &Node| !matches!(node.as_written(), Some("" | "true" | "false"));
    let mut found = is_credential_key(key) && can_be_one(value);
    value.walk(&mut |entry, node| {
        found |= entry.is_some_and(|entry| is_credential_key(&entry.key)) && can_be_one(node)
            || is_marked_sensitive(node)
            || node.as_string().is_some_and(is_credential_text);
    });
    found
}

/// Removes the labels and facts that look like credentials, and names all that are left out.
pub fn withhold(description: &mut Description) -> Option<Diagnostic> {
    let Description { labels, facts, withheld, place, .. } = description;
    let mut keep = |key: &crate::yaml::Text, value: &Node| {
        let is_secret = holds_credential(key, value);
        withheld.extend(is_secret.then(|| key.clone()));
        !is_secret
    };
    labels.retain(|key, value| keep(key, &Node::from(&*value)));
    facts.retain(|key, value| keep(key, value));
    (!withheld.is_empty()).then(|| {
        left_out(
            format!("left out as sensitive: {}", some_of(withheld, 20)),
            concealed(*place),
            "facts are committed to git; if one of these is no credential, add it to the cluster's file by hand",
        )
    })
}
