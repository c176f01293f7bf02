//! This module finds the logins that the user has already given to Helm and Docker.

use std::path::PathBuf;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::yaml::{self, Node};
use crate::{program, text};

const DOCKER_HUB: [&str; 3] = ["docker.io", "index.docker.io", "registry-1.docker.io"];

/// A `Login` gives access to a repository or registry. It has neither `Debug` nor `Display`, so it cannot be
/// printed by accident.
#[derive(Clone)]
pub enum Login {
    Basic {
        user: String,
        password: String,
    },
    /// This identity token is exchanged for an access token, as Azure's registries have it.
    Refresh(String),
}

impl Login {
    pub fn basic_header(&self) -> Option<String> {
        let Self::Basic { user, password } = self else { return None };
        Some(format!("Basic {}", STANDARD.encode(format!("{user}:{password}"))))
    }
}

/// `RepositorySettings` are what `helm repo add` recorded for one repository.
#[derive(Default)]
pub struct RepositorySettings {
    pub login: Option<Login>,
    /// If this is true, the login also goes to other hosts that the index names.
    pub passes_login_on: bool,
    pub ca: Option<Vec<u8>>,
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_default()
}

fn helm_folder() -> PathBuf {
    let usual = || match std::env::consts::OS {
        "macos" => home().join("Library/Preferences"),
        "windows" => variable("APPDATA").unwrap_or_default(),
        _ => home().join(".config"),
    };
    variable("HELM_CONFIG_HOME")
        .unwrap_or_else(|| variable("XDG_CONFIG_HOME").unwrap_or_else(usual).join("helm"))
}

pub fn cache_folder() -> PathBuf {
    variable("STACKGEN_CACHE_DIR").unwrap_or_else(|| {
        variable("XDG_CACHE_HOME").unwrap_or_else(|| home().join(".cache")).join("stackgen")
    })
}

pub fn of_repository(url: &str) -> RepositorySettings {
    let file = variable("HELM_REPOSITORY_CONFIG").unwrap_or_else(|| helm_folder().join("repositories.yaml"));
    let config = std::fs::read(file)
        .ok()
        .and_then(|bytes| yaml::parse(yaml::Input::transient("", &text::exact(&bytes)?)).ok())
        .unwrap_or_default();
    let is_it = |entry: &&Node| {
        entry.written_at(&["url"]).is_some_and(|own| own.trim_end_matches('/') == url.trim_end_matches('/'))
    };
    let Some(entry) = config.get("repositories").and_then(Node::as_list).unwrap_or(&[]).iter().find(is_it)
    else {
        return RepositorySettings::default();
    };
    let text = |key: &str| entry.written_at(&[key]).filter(|text| !text.is_empty());
    RepositorySettings {
        login: text("username")
            .zip(text("password"))
            .map(|(user, password)| Login::Basic { user: user.to_owned(), password: password.to_owned() }),
        passes_login_on: text("pass_credentials_all") == Some("true"),
        ca: text("caFile").and_then(|path| std::fs::read(path).ok()),
    }
}

/// Returns the name under which Docker files a host's login.
fn server_name(host: &str) -> &str {
    if DOCKER_HUB.contains(&host) { "https://index.docker.io/v1/" } else { host }
}

/// Returns the login for a registry, from Helm's configuration or else from Docker's.
///
/// As for Helm, a credential helper or store comes before an entry of `auths`, which may be stale.
pub fn of_registry(host: &str) -> Option<Login> {
    let helm = variable("HELM_REGISTRY_CONFIG")
        .unwrap_or_else(|| helm_folder().join("registry").join("config.json"));
    let docker = variable("DOCKER_CONFIG").unwrap_or_else(|| home().join(".docker")).join("config.json");
    let server = server_name(host);
    for file in [helm, docker] {
        let Ok(bytes) = std::fs::read(&file) else { continue };
        tracing::debug!("look for a login to {host} in {}", file.display());
        let config: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let helper = config["credHelpers"][server].as_str().or(config["credsStore"].as_str());
        let login = helper.and_then(|helper| from_helper(helper, server)).or_else(|| stored(&config, server));
        if login.is_some() {
            return login;
        }
    }
    None
}

fn stored(config: &Value, server: &str) -> Option<Login> {
    let bare = |name: &str| {
        name.split_once("://").map_or(name, |(_, rest)| rest).split('/').next().map(str::to_owned)
    };
    let (_, entry) = config["auths"].as_object()?.iter().find(|(name, _)| bare(name) == bare(server))?;
    if let Some(token) = entry["identitytoken"].as_str().filter(|token| !token.is_empty()) {
        return Some(Login::Refresh(token.to_owned()));
    }
    let decoded =
        entry["auth"].as_str().and_then(|auth| Some(text::exact(&STANDARD.decode(auth).ok()?)?.into_owned()));
    let (user, password) = decoded
        .as_deref()
        .and_then(|pair| pair.split_once(':'))
        .or(entry["username"].as_str().zip(entry["password"].as_str()))?;
    Some(Login::Basic { user: user.to_owned(), password: password.to_owned() })
}

fn from_helper(helper: &str, server: &str) -> Option<Login> {
    let mut command = Command::new(format!("docker-credential-{helper}"));
    let output = program::run(command.arg("get"), server.as_bytes()).ok()?;
    let answer: Value = serde_json::from_slice(&output.stdout).ok()?;
    let user = answer["Username"].as_str()?.to_owned();
    let secret = answer["Secret"].as_str()?.to_owned();
    Some(if user == "<token>" { Login::Refresh(secret) } else { Login::Basic { user, password: secret } })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_found_under_every_spelling_of_its_host() {
        for name in ["host.example", "https://host.example", "https://host.example/v2/", "host.example/v1/"] {
            let config = serde_json::json!({"auths": {name: {"auth": "YTpi", "identitytoken": ""}}});
            assert!(matches!(stored(&config, "host.example"), Some(Login::Basic { .. })), "{name}");
        }
    }

    #[test]
    fn docker_hubs_login_is_for_docker_hub_alone() {
        let config = serde_json::json!({"auths": {"https://index.docker.io/v1/": {"auth": "YTpi"}}});
        let has_login = |host| stored(&config, server_name(host)).is_some();
        assert_eq!(["docker.io", "registry-1.docker.io", "notdocker.io"].map(has_login), [true, true, false]);
    }
}
