//! Secrets from the environment, and the checks that need no connection.

use std::path::{Path, PathBuf};

use ssh_key::{Algorithm, PrivateKey};

use super::address::{Address, keeps_secrets};
use super::known_hosts::KnownHost;
use crate::diagnostic::secrets::HIDDEN;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::{Host, KeyAlgorithm, Provider};
use crate::text::lossy;

const KEY: [&str; 2] = ["STACKGEN_GIT_PRIVATE_KEY", "EKSA_GIT_PRIVATE_KEY"];
const KNOWN_HOSTS: [&str; 2] = ["STACKGEN_GIT_KNOWN_HOSTS", "EKSA_GIT_KNOWN_HOSTS"];
const PASSPHRASE: [&str; 2] = ["STACKGEN_GIT_SSH_KEY_PASSPHRASE", "EKSA_GIT_SSH_KEY_PASSPHRASE"];
const PASSWORD: &str = "STACKGEN_GIT_PASSWORD";
const TOKEN: &str = "STACKGEN_GIT_TOKEN";

/// Has neither `Debug` nor `Display`, so it cannot be printed by accident.
#[derive(Clone)]
pub struct Secret {
    pub variable: &'static str,
    value: String,
}

impl Secret {
    /// CI systems set a variable to nothing for a secret that is missing, so that counts as unset.
    fn first_of(variables: &[&'static str]) -> Option<Self> {
        variables.iter().find_map(|variable| {
            let value = std::env::var(variable).ok()?.trim_end_matches(['\r', '\n']).to_owned();
            (!value.is_empty()).then_some(Self { variable, value })
        })
    }

    pub fn expose(&self) -> &str {
        &self.value
    }
}

fn token_variables(host: Option<Host>) -> &'static [&'static str] {
    match host {
        Some(Host::Github) => &[TOKEN, "EKSA_GITHUB_TOKEN", "GITHUB_TOKEN", "GH_TOKEN"],
        Some(Host::Gitlab) => &[TOKEN, "GITLAB_TOKEN"],
        Some(Host::Gitea) => &[TOKEN, "GITEA_TOKEN", "FORGEJO_TOKEN"],
        None => &[TOKEN],
    }
}

/// A host's usual variable is read only for that kind of host.
pub fn token(host: Option<Host>) -> Option<Secret> {
    Secret::first_of(token_variables(host))
}

/// Servers and programs may repeat what they were given.
pub fn scrub(text: &str) -> String {
    let hosts =
        [Host::Github, Host::Gitlab, Host::Gitea].into_iter().flat_map(|host| token_variables(Some(host)));
    let secrets =
        hosts.chain(&PASSPHRASE).chain(&[PASSWORD]).filter_map(|variable| Secret::first_of(&[variable]));
    secrets
        .filter(|secret| secret.value.len() >= 4)
        .fold(text.to_owned(), |text, secret| text.replace(&secret.value, HIDDEN))
}

pub enum Credentials {
    None,
    Basic { user: String, secret: Secret },
    Ssh { user: String, key: Option<SshKey>, host: KnownHost },
}

pub struct SshKey {
    pub path: PathBuf,
    /// Set only for a key that is encrypted.
    pub passphrase: Option<Secret>,
}

fn problem(message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Code::Preflight, message).help(help)
}

impl Credentials {
    pub fn gather(provider: &Provider, address: &Address) -> Result<Self> {
        let public_host = [Host::Github, Host::Gitlab]
            .into_iter()
            .find(|host| address.identity().0 == format!("{host}.com"));
        let host = provider.hosted.as_ref().map(|hosted| hosted.host).or(public_host);
        let (secret, key) = (Secret::first_of(&[PASSWORD]).or_else(|| token(host)), Secret::first_of(&KEY));
        let named_user = provider.username.as_ref().map(ToString::to_string);
        let misfit = |message: String, help: String| Err(problem(message, help).at(provider.url.span));
        match address {
            Address::Other(_) => Ok(Self::None),
            Address::Http(url) => match (secret, key) {
                (Some(secret), _) if !keeps_secrets(url) => misfit(
                    format!("{} would be sent over plain HTTP", secret.variable),
                    "write an https:// URL".to_owned(),
                ),
                (Some(secret), _) => {
                    let user = named_user.or(Some(url.username().to_owned()).filter(|user| !user.is_empty()));
                    let for_token = if host == Some(Host::Gitlab) { "oauth2" } else { "x-access-token" };
                    let owner = provider.hosted.as_ref().map(|hosted| hosted.owner.clone());
                    let usual = if secret.variable == PASSWORD {
                        owner.unwrap_or("git".to_owned())
                    } else {
                        for_token.to_owned()
                    };
                    Ok(Self::Basic { user: user.unwrap_or(usual), secret })
                }
                (None, key) => {
                    match [PASSWORD, TOKEN].into_iter().find(|variable| std::env::var_os(variable).is_some())
                    {
                        Some(variable) => Err(problem(
                            format!("{variable} is empty"),
                            "give it its value; in CI, check that the job can read the secret",
                        )),
                        None if key.is_some() => misfit(
                            "this URL is for HTTPS, but only an SSH key is given".to_owned(),
                            format!("write an SSH URL, or set {TOKEN} or {PASSWORD}"),
                        ),
                        None => Ok(Self::None),
                    }
                }
            },
            Address::Ssh { user, host, port, .. } => {
                if key.is_none()
                    && !cfg!(windows)
                    && std::env::var_os("SSH_AUTH_SOCK").is_none_or(|socket| socket.is_empty())
                {
                    let given = secret.map_or("no key or ssh-agent is given".to_owned(), |secret| {
                        format!("only {} is given", secret.variable)
                    });
                    return misfit(
                        format!("this URL is for SSH, but {given}"),
                        format!(
                            "set {} to a key's path, start ssh-agent, write an HTTPS URL, or set `transport: system`",
                            KEY[0]
                        ),
                    );
                }
                #[cfg(unix)]
                if key.is_none() {
                    check_agent()?;
                }
                let key = key.map(|key| ssh_key(&key, provider)).transpose()?;
                Ok(Self::Ssh {
                    user: user.clone().or(named_user).unwrap_or("git".to_owned()),
                    key,
                    host: known_host(host, *port)?,
                })
            }
        }
    }
}

/// libssh2 reports an agent that is gone as it does keys that the server refuses.
#[cfg(unix)]
fn check_agent() -> Result<()> {
    let socket = std::env::var_os("SSH_AUTH_SOCK").unwrap_or_default();
    std::os::unix::net::UnixStream::connect(socket).map(drop).map_err(|error| {
        problem(
            format!("no ssh-agent answers at SSH_AUTH_SOCK: {error}"),
            format!("start ssh-agent and add the key, or set {} to the key's path", KEY[0]),
        )
    })
}

/// CI users often put a file's contents where its path belongs. Those must not be echoed.
fn file_named_by(variable: &Secret) -> Result<&Path> {
    let path = Path::new(&variable.value);
    if path.is_file() {
        return Ok(path);
    }
    let is_surely_a_path = variable.value.len() < 200
        && !variable.value.contains(char::is_whitespace)
        && variable.value.contains(['/', '.', '_']);
    let what = if is_surely_a_path {
        format!("{}, which does not exist", variable.value)
    } else {
        "no file".to_owned()
    };
    Err(problem(format!("{} names {what}", variable.variable), "set it to the file's path, not its contents"))
}

fn known_host(host: &str, port: u16) -> Result<KnownHost> {
    if let Some(named) = Secret::first_of(&KNOWN_HOSTS) {
        return KnownHost::find(&[file_named_by(&named)?], host, port);
    }
    let own = std::env::home_dir().unwrap_or_default().join(".ssh").join("known_hosts");
    KnownHost::find(&[&own, Path::new("/etc/ssh/ssh_known_hosts")], host, port)
}

fn ssh_key(variable: &Secret, provider: &Provider) -> Result<SshKey> {
    let path = file_named_by(variable)?;
    let (name, unreadable) = (path.display(), |error| Diagnostic::io("read", path.display(), error));
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&path.metadata().map_err(unreadable)?.permissions()) & 0o077
        != 0
    {
        return Err(problem(
            format!("the key {name} is open to its group or to others"),
            format!("run `chmod 600 {name}`"),
        ));
    }
    let text = lossy(&std::fs::read(path).map_err(unreadable)?).into_owned();
    let (algorithm, is_encrypted) = describe_key(&text).ok_or_else(|| {
        problem(
            format!("{name} is not an ecdsa, rsa or ed25519 private key"),
            "name the private key's file, not the .pub, in OpenSSH or PEM format",
        )
    })?;
    if let Some((stated, found)) =
        provider.key_algorithm.zip(algorithm).filter(|(stated, found)| stated.value != *found)
    {
        return Err(problem(
            format!("the key {name} is {found}, but `sshKeyAlgorithm` says {stated}"),
            "use the right key, or change `sshKeyAlgorithm`",
        )
        .at(stated.span));
    }
    let passphrase = Secret::first_of(&PASSPHRASE).filter(|_| is_encrypted);
    if is_encrypted && passphrase.is_none() {
        return Err(problem(
            format!("the key {name} needs a passphrase"),
            format!("set {}, or load the key into ssh-agent", PASSPHRASE[0]),
        ));
    }
    Ok(SshKey { path: path.to_owned(), passphrase })
}

/// Its algorithm, where the format shows that, and whether it is encrypted.
fn describe_key(text: &str) -> Option<(Option<KeyAlgorithm>, bool)> {
    let label = text
        .lines()
        .find_map(|line| line.trim().strip_prefix("-----BEGIN ")?.strip_suffix("PRIVATE KEY-----"))?;
    match label.trim() {
        "OPENSSH" => {
            let key = PrivateKey::from_openssh(text.trim()).ok()?;
            let algorithm = match key.algorithm() {
                Algorithm::Ecdsa { .. } => KeyAlgorithm::Ecdsa,
                Algorithm::Rsa { .. } => KeyAlgorithm::Rsa,
                Algorithm::Ed25519 => KeyAlgorithm::Ed25519,
                _ => return None,
            };
            Some((Some(algorithm), key.is_encrypted()))
        }
        "RSA" => Some((Some(KeyAlgorithm::Rsa), text.contains(",ENCRYPTED"))),
        "EC" => Some((Some(KeyAlgorithm::Ecdsa), text.contains(",ENCRYPTED"))),
        "" => Some((None, false)),
        "ENCRYPTED" => Some((None, true)),
        _ => None,
    }
}
