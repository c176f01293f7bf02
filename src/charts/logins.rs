//! The logins that the user has already given to Helm and Docker.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::text;
use crate::yaml::{self, Node};

const DOCKER_HUB: [&str; 3] = ["docker.io", "index.docker.io", "registry-1.docker.io"];

/// Has neither `Debug` nor `Display`, so it cannot be printed by accident.
#[derive(Clone)]
pub enum Login {
    Basic {
        user: String,
        password: String,
    },
    /// Exchanged for a token, as Azure's registries do.
    Refresh(String),
}

impl Login {
    pub fn basic_header(&self) -> Option<String> {
        let Self::Basic { user, password } = self else { return None };
        Some(format!("Basic {}", STANDARD.encode(format!("{user}:{password}"))))
    }
}

/// What `helm repo add` recorded.
#[derive(Default)]
pub struct RepositorySettings {
    pub login: Option<Login>,
    /// Whether the login also goes to other hosts that the index names.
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

/// The name under which Docker files a host's login.
fn server_name(host: &str) -> &str {
    if DOCKER_HUB.contains(&host) { "https://index.docker.io/v1/" } else { host }
}

/// Helm's own first, then Docker's.
pub fn of_registry(host: &str) -> Option<Login> {
    let helm = variable("HELM_REGISTRY_CONFIG")
        .unwrap_or_else(|| helm_folder().join("registry").join("config.json"));
    let docker = variable("DOCKER_CONFIG").unwrap_or_else(|| home().join(".docker")).join("config.json");
    let server = server_name(host);
    let configs = [helm, docker]
        .into_iter()
        .filter_map(|file| serde_json::from_slice::<Value>(&std::fs::read(file).ok()?).ok());
    configs.into_iter().find_map(|config| {
        let helper = config["credHelpers"][server].as_str().or(config["credsStore"].as_str());
        helper.and_then(|helper| from_helper(helper, server)).or_else(|| stored(&config, server))
    })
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
    let mut child =
        command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let _ = child.stdin.take().map(|mut input| input.write_all(server.as_bytes()));
    let answer: Value = serde_json::from_slice(&child.wait_with_output().ok()?.stdout).ok()?;
    let (user, secret) = (answer["Username"].as_str()?.to_owned(), answer["Secret"].as_str()?.to_owned());
    Some(if user == "<token>" { Login::Refresh(secret) } else { Login::Basic { user, password: secret } })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn docker_hubs_login_is_for_docker_hub_alone() {
        let config = serde_json::json!({"auths": {"https://index.docker.io/v1/": {"auth": "YTpi"}}});
        let has_login = |host| stored(&config, server_name(host)).is_some();
        assert_eq!(["docker.io", "registry-1.docker.io", "notdocker.io"].map(has_login), [true, true, false]);
    }
}
