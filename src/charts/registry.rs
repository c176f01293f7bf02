//! Charts in an OCI registry.

use std::sync::{Mutex, PoisonError};

use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;
use url::Url;

use super::logins::{self, Login};
use super::transfer::{Call, Reply, send};
use super::{Options, digest_of};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::git::remote::address::keeps_secrets;
use crate::http;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
/// From Helm before 3.7.
const OLD_CHART_LAYER: &str = "application/tar+gzip";
const MAX_PAGES: usize = 1000;

/// One chart's repository in a registry.
pub struct Registry {
    agent: ureq::Agent,
    host: String,
    /// `…/v2/NAME/`.
    base: Url,
    allows_plain_http: bool,
    authorization: Mutex<Option<String>>,
}

#[derive(Deserialize)]
pub struct Manifest {
    config: Descriptor,
    layers: Vec<Descriptor>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    media_type: String,
    digest: String,
}

impl Manifest {
    pub fn chart_digest(&self) -> Option<&str> {
        self.layers
            .iter()
            .find(|layer| [CHART_LAYER, OLD_CHART_LAYER].contains(&&*layer.media_type))
            .map(|layer| layer.digest.as_str())
    }
}

impl Registry {
    /// `reference` is `host/path/chart`.
    pub fn new(reference: &str, options: &Options) -> Result<Self> {
        let (host, name) = reference.split_once('/').unwrap_or((reference, ""));
        let address = if host == "docker.io" { "registry-1.docker.io" } else { host };
        let at = |scheme: &str| {
            Url::parse(&format!("{scheme}://{address}/v2/{name}/")).map_err(|error| {
                Diagnostic::new(
                    Code::InvalidValue,
                    format!("oci://{reference} is not a registry's address: {error}"),
                )
                .help("write oci://host/path")
            })
        };
        let (agent, secure, plain) = (http::agent(None, options.timeout), at("https")?, at("http")?);
        // As for Docker, a registry on this machine may do without TLS. One that has TLS is always reached
        // with it, since `--plain-http` is given for one registry and a run may contact many.
        let lacks_tls = || {
            agent.get(secure.as_str()).call().is_err_and(|error| !error.to_string().contains("certificate"))
        };
        let base = if (options.plain_http || keeps_secrets(&plain)) && lacks_tls() { plain } else { secure };
        Ok(Self {
            agent,
            host: host.to_owned(),
            allows_plain_http: options.plain_http && base.scheme() == "http",
            base,
            authorization: Mutex::default(),
        })
    }

    fn strange(&self, what: &str) -> Diagnostic {
        Diagnostic::new(Code::Unreachable, format!("{} gives {what}", self.host))
            .help("check that it is an OCI registry, and that this is a Helm chart")
    }

    fn call<'a>(&self, method: Method, path: &str, body: &'a [u8]) -> Result<Call<'a>> {
        let url = self.base.join(path).map_err(|_| self.strange("an address that is not valid"))?;
        Ok(Call {
            method,
            url,
            headers: vec![("accept", MANIFEST.to_owned()), ("accept", "*/*".to_owned())],
            authorization: None,
            body,
        })
    }

    /// Answers one challenge. A token is good for one scope, so a later call may need another.
    fn send(&self, mut call: Call<'_>) -> Result<Reply> {
        let remembered = || self.authorization.lock().unwrap_or_else(PoisonError::into_inner);
        call.authorization = remembered().clone().filter(|_| call.url.origin() == self.base.origin());
        let reply = send(&self.agent, &call)?;
        let challenge = reply
            .header("www-authenticate")
            .filter(|_| reply.status == 401 && reply.url.origin() == self.base.origin());
        let Some(authorization) = challenge.map(|challenge| self.answer(challenge)).transpose()?.flatten()
        else {
            return Ok(reply);
        };
        call.authorization = Some(authorization);
        remembered().clone_from(&call.authorization);
        send(&self.agent, &call)
    }

    fn answer(&self, challenge: &str) -> Result<Option<String>> {
        let login = logins::of_registry(&self.host);
        let parameter = |name: &str| Some(challenge.split_once(&format!("{name}=\""))?.1.split_once('"')?.0);
        let Some(realm) = parameter("realm").filter(|_| challenge.to_lowercase().starts_with("bearer"))
        else {
            return Ok(login.and_then(|login| login.basic_header()));
        };
        let mut url = Url::parse(realm)
            .ok()
            .filter(|url| keeps_secrets(url) || self.allows_plain_http)
            .ok_or_else(|| self.strange("a token address without TLS"))?;
        let scopes =
            parameter("scope").into_iter().flat_map(|scopes| scopes.split(' ')).map(|scope| ("scope", scope));
        let asked: Vec<(&str, &str)> =
            parameter("service").map(|service| ("service", service)).into_iter().chain(scopes).collect();
        let reply = if let Some(Login::Refresh(token)) = &login {
            let grant =
                [("grant_type", "refresh_token"), ("client_id", "stackgen"), ("refresh_token", token)];
            let form = url::form_urlencoded::Serializer::new(String::new())
                .extend_pairs(asked)
                .extend_pairs(grant)
                .finish();
            let headers = vec![("content-type", "application/x-www-form-urlencoded".to_owned())];
            send(
                &self.agent,
                &Call { method: Method::POST, headers, body: form.as_bytes(), ..Call::get(url) },
            )?
        } else {
            url.query_pairs_mut().extend_pairs(asked);
            send(
                &self.agent,
                &Call { authorization: login.and_then(|login| login.basic_header()), ..Call::get(url) },
            )?
        };
        let granted: Value = serde_json::from_slice(&self.success(reply)?.body).unwrap_or_default();
        Ok(granted["token"]
            .as_str()
            .or(granted["access_token"].as_str())
            .map(|token| format!("Bearer {token}")))
    }

    fn success(&self, reply: Reply) -> Result<Reply> {
        reply.success(&format!("helm registry login {}", self.host))
    }

    /// A tag holds `_` where its version has `+`.
    pub fn versions(&self) -> Result<Vec<String>> {
        let (mut versions, mut path) = (Vec::new(), "tags/list".to_owned());
        for _ in 0..MAX_PAGES {
            let reply = self.send(self.call(Method::GET, &path, &[])?)?;
            if reply.status == 404 && versions.is_empty() {
                return Ok(versions);
            }
            let reply = self.success(reply)?;
            let page: Value =
                serde_json::from_slice(&reply.body).map_err(|_| self.strange("no list of tags"))?;
            versions.extend(
                page["tags"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str)
                    .map(|tag| tag.replace('_', "+")),
            );
            let Some(next) = http::next_page(&reply.headers, &reply.url) else { return Ok(versions) };
            path = format!("tags/list?{}", next.query().unwrap_or_default());
        }
        Err(self.strange("a list of tags without an end"))
    }

    pub fn manifest(&self, version: &str) -> Result<Option<Manifest>> {
        let reply =
            self.send(self.call(Method::GET, &format!("manifests/{}", version.replace('+', "_")), &[])?)?;
        let read = |reply: Reply| {
            serde_json::from_slice(&reply.body).map_err(|_| self.strange("a manifest that is not a chart's"))
        };
        if reply.status == 404 { Ok(None) } else { self.success(reply).and_then(read).map(Some) }
    }

    /// The caller checks the digest.
    pub fn blob(&self, digest: &str) -> Result<Vec<u8>> {
        let hash = digest
            .strip_prefix("sha256:")
            .filter(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .ok_or_else(|| self.strange("a digest that is not SHA-256"))?;
        Ok(self.success(self.send(self.call(Method::GET, &format!("blobs/sha256:{hash}"), &[])?)?)?.body)
    }

    /// Chart.yaml, as JSON.
    pub fn metadata(&self, manifest: &Manifest) -> Result<Value> {
        Ok(serde_json::from_slice(&self.blob(&manifest.config.digest)?).unwrap_or_default())
    }

    pub fn push(&self, version: &str, metadata: &Value, archive: &[u8]) -> Result<()> {
        let config = metadata.to_string();
        let describe = |media_type: &str, bytes: &[u8]| json!({"mediaType": media_type, "digest": digest_of(bytes), "size": bytes.len()});
        let put = |path: &str, media_type: &str, bytes: &[u8]| {
            let call = self.call(Method::PUT, path, bytes)?;
            self.success(self.send(Call { headers: vec![("content-type", media_type.to_owned())], ..call })?)
        };
        for blob in [config.as_bytes(), archive] {
            let started = self.success(self.send(self.call(Method::POST, "blobs/uploads/", &[])?)?)?;
            let mut upload = started
                .header("location")
                .and_then(|location| started.url.join(location).ok())
                .ok_or_else(|| self.strange("no place to upload to"))?;
            upload.query_pairs_mut().append_pair("digest", &digest_of(blob));
            put(upload.as_str(), "application/octet-stream", blob)?;
        }
        let manifest = json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": describe(CONFIG, config.as_bytes()), "layers": [describe(CHART_LAYER, archive)]});
        put(&format!("manifests/{}", version.replace('+', "_")), MANIFEST, manifest.to_string().as_bytes())
            .map(drop)
    }
}
