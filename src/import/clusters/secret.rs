//! This module reads Argo CD's cluster Secrets. Their `config`, which holds credentials, is never decoded.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Description, Registration, unusable};
use crate::diagnostic::Result;
use crate::text;
use crate::yaml::{Node, Text};

pub fn is_cluster(secret: &Node) -> bool {
    secret.written_at(&["metadata", "labels", "argocd.argoproj.io/secret-type"]) == Some("cluster")
}

pub fn read(secret: &Node) -> Result<Description> {
    let mut described = Description::of_object("argocd", secret);
    let name =
        field(secret, "name")?.filter(|name| !name.is_empty()).or(described.name).ok_or_else(|| {
            unusable("this cluster Secret has no name", secret, "set `name` in its `data` or `stringData`")
        })?;
    described.name = Some(name.clone());
    described.registration = Some(Registration {
        name,
        server: field(secret, "server")?.unwrap_or_default(),
        project: field(secret, "project")?.unwrap_or_default(),
        namespace: secret.written_at(&["metadata", "namespace"]).map(Text::from),
    });
    Ok(described)
}

/// Returns one field of a Secret, from `stringData` or else from the base64 in `data`.
fn field(secret: &Node, key: &str) -> Result<Option<Text>> {
    if let Some(text) = secret.written_at(&["stringData", key]) {
        return Ok(Some(text.into()));
    }
    let Some(node) = secret.get_path(&["data", key]) else { return Ok(None) };
    let encoded: String = node.as_written().unwrap_or_default().split_whitespace().collect();
    if let Ok(bytes) = STANDARD.decode(encoded)
        && let Some(text) = text::exact(&bytes)
    {
        return Ok(Some(text.trim().into()));
    }
    let help = "plain text goes under `stringData`; decrypt the file first if it is encrypted";
    Err(unusable(format!("`data.{key}` is not text in base64"), node, help))
}
