//! The checks that need no real server. tests/e2e has the others.

use std::net::TcpListener;

use super::Site;
use crate::support::Run;

const HOST_KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcH";
const KEY: (&str, &str) = ("STACKGEN_GIT_PRIVATE_KEY", "../key");
const KNOWN_HOSTS: (&str, &str) = ("STACKGEN_GIT_KNOWN_HOSTS", "../known_hosts");

/// A target that hangs up, so that `unreachable` means that every offline check has passed.
struct Silent {
    site: Site,
    port: u16,
}

impl Silent {
    fn new(scheme: &str, keys: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (site, port) = (Site::new(), listener.local_addr().unwrap().port());
        std::thread::spawn(move || listener.incoming().for_each(drop));
        site.gitops(&format!("git: {{repositoryUrl: '{scheme}://127.0.0.1:{port}/fleet.git', {keys}}}"));
        site.write(KNOWN_HOSTS.1, format!("[127.0.0.1]:{port} {HOST_KEY}\n"));
        let silent = Self { site, port };
        silent.key("RSA", 0o600);
        silent
    }

    /// Only the label of a PEM key is read before a connection.
    fn key(&self, label: &str, mode: u32) {
        self.site.write(KEY.1, format!("-----BEGIN {label} PRIVATE KEY-----\nAAAA\n"));
        #[cfg(unix)]
        std::fs::set_permissions(
            self.site.root.join(KEY.1),
            std::os::unix::fs::PermissionsExt::from_mode(mode),
        )
        .unwrap();
    }

    fn check(&self, variables: &[(&str, &str)]) -> Run {
        self.site.run_with("publish --preflight --timeout 5s", variables)
    }
}

#[test]
fn it_passes_without_writing_or_committed_sources() {
    let site = Site::new();
    site.remove("clusters/dev-1.yaml");
    site.run("publish --preflight").ok().says("Ready to publish");
    assert!(site.remote.branches().is_empty());
}

#[test]
fn a_missing_repository_or_branch_is_named() {
    let site = Site::in_own_repository("mian");
    site.refuses("publish --preflight", "preflight").says("has no branch mian").says("main");
    std::fs::remove_dir_all(&site.remote.path).unwrap();
    site.run("publish --preflight").fails("unreachable");
}

#[test]
fn exactly_one_provider_is_needed() {
    let site = Site::new();
    let url = site.remote.url();
    site.gitops(&format!(
        "git: {{repositoryUrl: '{url}'}}, gitea: {{owner: a, repository: b, url: '{url}', apiUrl: '{url}'}}"
    ));
    site.refuses("publish --preflight", "conflicting-keys");
    site.write("stackgen.yaml", "apiVersion: stackgen/v1\n");
    site.refuses("publish --preflight", "missing-key").says("gitops");
}

#[test]
fn a_malformed_url_is_refused() {
    let site = Site::new();
    for url in ["https://", "ssh://git@127.0.0.1:port/fleet.git", "git@127.0.0.1:"] {
        site.gitops(&format!("git: {{repositoryUrl: '{url}'}}"));
        site.refuses("publish --preflight", "preflight").says("is not a repository's URL");
    }
}

#[test]
fn a_password_in_the_url_is_refused_and_not_shown() {
    let silent = Silent::new("https", "");
    silent.site.replace("stackgen.yaml", "https://", "https://me:hunter2hunter2@");
    silent.check(&[]).fails("credential-in-url").never_shows("hunter2");
}

#[test]
fn the_url_must_suit_the_credential() {
    let run = Silent::new("ssh", "").check(&[("STACKGEN_GIT_TOKEN", "a-token")]);
    run.fails("preflight").says("is for SSH").never_shows("a-token");
    Silent::new("https", "").check(&[KEY]).fails("preflight").says("is for HTTPS");
}

#[test]
fn an_empty_password_or_token_is_refused() {
    for variable in ["STACKGEN_GIT_PASSWORD", "STACKGEN_GIT_TOKEN"] {
        Silent::new("https", "")
            .check(&[(variable, "")])
            .fails("preflight")
            .says(&format!("{variable} is empty"));
    }
}

#[test]
fn the_key_must_be_a_private_keys_file() {
    let silent = Silent::new("ssh", "");
    silent.check(&[(KEY.0, "../missing"), KNOWN_HOSTS]).fails("preflight").says("does not exist");
    silent
        .check(&[(KEY.0, "pasted\ncontents-of-a-key"), KNOWN_HOSTS])
        .fails("preflight")
        .never_shows("contents-of");
    silent.site.write(KEY.1, HOST_KEY);
    silent.check(&[KEY, KNOWN_HOSTS]).fails("preflight").says(".pub");
}

#[test]
#[cfg(unix)]
fn the_key_must_be_closed_to_group_and_others() {
    let silent = Silent::new("ssh", "");
    for mode in [0o640, 0o604] {
        silent.key("RSA", mode);
        silent.check(&[KEY, KNOWN_HOSTS]).fails("preflight").says("chmod 600");
    }
}

#[test]
fn the_key_must_be_of_the_stated_algorithm() {
    let silent = Silent::new("ssh", "sshKeyAlgorithm: ecdsa");
    silent.check(&[KEY, KNOWN_HOSTS]).fails("preflight").says("is rsa");
    silent.key("EC", 0o600);
    silent.check(&[KEY, KNOWN_HOSTS]).fails("unreachable");
}

#[test]
fn an_encrypted_key_needs_a_passphrase_and_eks_anywheres_variables_work() {
    let silent = Silent::new("ssh", "");
    silent.key("ENCRYPTED", 0o600);
    let variables = [
        ("EKSA_GIT_PRIVATE_KEY", KEY.1),
        ("EKSA_GIT_KNOWN_HOSTS", KNOWN_HOSTS.1),
        ("EKSA_GIT_SSH_KEY_PASSPHRASE", "open-sesame"),
    ];
    silent.check(&variables[..2]).fails("preflight").says("STACKGEN_GIT_SSH_KEY_PASSPHRASE");
    silent.check(&variables).fails("unreachable").never_shows("open-sesame");
}

fn hashed(name: &str) -> String {
    use hmac::{KeyInit, Mac};
    let salt = vec![1; 20];
    let mac = hmac::Hmac::<sha1::Sha1>::new_from_slice(&salt).unwrap().chain_update(name).finalize();
    ssh_key::known_hosts::HostPatterns::HashedName { salt, hash: mac.into_bytes().into() }.to_string()
}

#[test]
fn known_hosts_must_have_this_host_at_this_port() {
    let silent = Silent::new("ssh", "");
    let name = format!("[127.0.0.1]:{}", silent.port);
    let cases = [
        (format!("a bad line\nother,{name} {HOST_KEY} a comment"), "unreachable"),
        (format!("{} {HOST_KEY}", hashed(&name)), "unreachable"),
        (format!("[127.0.0.*]:{} {HOST_KEY}", silent.port), "unreachable"),
        (format!("127.0.0.1 {HOST_KEY}"), "host-key"),
        (format!("{} {HOST_KEY}", hashed("127.0.0.1")), "host-key"),
        (format!("# {name} {HOST_KEY}"), "host-key"),
        (format!("*,!{name} {HOST_KEY}"), "host-key"),
        (format!("{name} {HOST_KEY}\n@revoked * {HOST_KEY}"), "host-key"),
    ];
    for (text, code) in cases {
        silent.site.write(KNOWN_HOSTS.1, text);
        silent.check(&[KEY, KNOWN_HOSTS]).fails(code);
    }
}

#[test]
fn a_ca_file_must_hold_a_certificate() {
    let run = Silent::new("https", "").check(&[("STACKGEN_GIT_CA_FILE", KNOWN_HOSTS.1)]);
    run.fails("preflight").says("no certificate");
}
