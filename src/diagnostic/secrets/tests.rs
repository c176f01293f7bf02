//! These tests pin down what is masked in plain text, and what is left to read.

use super::shapes::find_logins;
use super::{Certainty, find_credentials, mask, mask_message};
use crate::random::{for_all, joined};

#[test]
fn a_secret_is_hidden_and_its_name_is_not() {
    let cases = [
        ("password: pass", "password: ***"),
        ("password = two words", "password = ***"),
        ("run --token abc --port 80", "run --token *** --port 80"),
        ("run --token=abc --port 80", "run --token=*** --port 80"),
        ("run -token abc", "run -token ***"),
        ("run --user-password \\\n  abc\nls", "run --user-password \\\n  ***\nls"),
        (r#"["--token","abc","-v"]"#, r#"["--token","***","-v"]"#),
        ("- --token\n- abc\n- -v", "- --token\n- ***\n- -v"),
        (r#"{"password":"a\"b","port":80}"#, r#"{"password":"***","port":80}"#),
        ("password+: abc", "password+: ***"),
        ("'password+': abc", "'password+': ***"),
        ("password: 'a'b'", "password: ***"),
        ("password={abc}", "password=***"),
        ("GET /a?token=abc&page=2 200", "GET /a?token=***&page=2 200"),
        ("Authorization: Basic abc", "Authorization: ***"),
        ("sent Bearer abcdefg1 twice", "sent Bearer *** twice"),
        ("a eyJhbGc.eyJzdWI.c2ln b", "a *** b"),
        ("password: |\n  one\n  two\nport: 80", "password: |\n  ***\n  ***\nport: 80"),
        ("kind: Secret\ndata:\n  db: abc\ntype: x", "kind: Secret\ndata:\n  db: ***\ntype: x"),
        (
            "- name: A_TOKEN\n  value: abc\n- name: B\n  value: b",
            "- name: A_TOKEN\n  value: ***\n- name: B\n  value: b",
        ),
        ("- name: B\n- value: abc\n  name: A_TOKEN", "- name: B\n- value: ***\n  name: A_TOKEN"),
        ("https://hooks.slack.com/services/T/B/x", "https://hooks.slack.com/services/***"),
    ];
    for (text, shown) in cases {
        assert_eq!(mask(text), shown);
    }
}

#[test]
fn a_doubtful_form_is_hidden_and_is_never_sure() {
    let cases = [
        ("passwords: [abc]", "passwords: ***"),
        ("apiKeys:\n- abc\nport: 80", "apiKeys:\n- ***\nport: 80"),
        ("secrets: {db: abc}", "secrets: ***"),
        ("secrets:\n  - name: db\n    value: abc", "secrets:\n  - name: db\n    value: ***"),
        ("credentials:\n  aws: abc\nport: 80", "credentials:\n  aws: ***\nport: 80"),
        ("redis --requirepass abc --port 1", "redis --requirepass *** --port 1"),
        ("port 1\nrequirepass abc", "port 1\nrequirepass ***"),
        ("passwords+: [abc]", "passwords+: ***"),
        ("apiKeys+:\n- abc", "apiKeys+:\n- ***"),
        ("{args+: [abc, --port, 80]}", "{args+: [***, --port, 80]}"),
        ("'extraArgs+': ['a b', c]", "'extraArgs+': [***, c]"),
        ("command+: # more\n  - abc\n  - def", "command+: # more\n  - ***\n  - def"),
        ("args+: abc", "args+: ***"),
        ("DB_PASS=abc", "DB_PASS=***"),
        ("--rfc2136-tsig-secret=abc", "--rfc2136-tsig-secret=***"),
        ("dns --txt-encrypt-aes-key abc --port 1", "dns --txt-encrypt-aes-key *** --port 1"),
        ("encryptionKey: abc", "encryptionKey: ***"),
        ("curl -u admin:abc x", "curl -u admin:*** x"),
        ("curl -uadmin:abc x", "curl -uadmin:*** x"),
        ("curl --user='admin:a b' x", "curl --user='admin:***' x"),
        ("u:a@b/c@tcp(h:3306)/db", "u:***@tcp(h:3306)/db"),
        (r#"{"dsn":"u:abc@/db"}"#, r#"{"dsn":"u:***@/db"}"#),
        ("DSN=u:abc@db:5432/app", "DSN=u:***@db:5432/app"),
        ("repositoryUrl: https://a.b:12/c/d@host/a.git", "repositoryUrl: https://***@host/a.git"),
    ];
    for (text, shown) in cases {
        assert_eq!(mask(text), shown);
        assert!(!super::holds_secret(text, super::Certainty::Sure), "{text}");
    }
    assert!(super::holds_secret("credentials:\n  password: hunter2", super::Certainty::Sure));
}

#[test]
fn names_counts_and_addresses_are_left() {
    for text in [
        "imagePullSecrets: [{name: registry}]",
        "secrets: [db, tls]",
        "secrets:\n  - db\n  - name: tls",
        "vault-secrets:\n  chart: vault",
        "maxTokens: 100",
        "tokens: 4096",
        "args+: [--verbose, all]",
        "args+: ['${{ cluster.name }}']",
        "args+:\nport: 80",
        "parameters+:\n  - name: a",
        "hosts+: [a.example.com]",
        "bypass: cache",
        "docker run -u 1000:1000 nginx:1.27@sha256:12ab",
        "redis-cli -u redis://host:6379",
        "user:me@example.com",
        "repositoryUrl: ssh://git@host:22/a.git",
    ] {
        assert_eq!(mask(text), text);
    }
}

#[test]
fn what_only_names_a_secret_is_left() {
    for text in [
        "password: ${PASSWORD}",
        "password: \"{{ .Values.password }}\"",
        "--token $(TOKEN) --use-token always --password --verbose",
        "passwordSecretKey: redis-password",
        "allowEmptyPassword: \"yes\"",
        "cannot read /run/token: no such file",
        "arn:aws:secretsmanager:eu-west-1:1:token:abc",
        "zone: ASIA-SOUTHEAST1-SINGAPORE",
    ] {
        assert_eq!(mask(text), text);
    }
}

#[test]
fn a_password_in_a_url_may_hold_anything() {
    let passwords = [
        "pa$$word", "$ecret", "a/b", "/ab", "a/b/c", "a{b", "a${b", "a#b", "a?b", "a@b", "a@b/c", "12/ab",
        "é\"é",
    ];
    for password in passwords {
        for user in ["me", "", "${USER}", "me@example.com"] {
            // These two cannot be told from a host with a port or path.
            if user.contains('@') && password == "a/b/c" || user.contains('$') && password == "12/ab" {
                continue;
            }
            let url = format!("https://{user}:{password}@example.com/a.git");
            assert_eq!(mask(&url), "https://***@example.com/a.git", "{url}");
        }
    }
}

#[test]
fn other_urls_hold_no_credential() {
    for url in [
        "https://host:8443/path@v1",
        "https://host:8443/path@v1.2.3",
        "https://host:8443/path@1.2.3/file",
        "https://host:8443/repo@main/file",
        "https://host:8443/repo@abc1234/file",
        "https://host:8443/repo.git@release",
        "https://host:8443/team/repo@release",
        "https://example.com:8443/repo@release/file",
        "http://localhost:8080/repo@release/file",
        "http://npm:4873/@types/node",
        "https://example.com:8443/me@example.com",
        "http://mail:8080/send?to=me@example.com",
        "oci://host:5000/x@sha256:abcd",
        "docker://nginx:1.27@sha256:abcd",
        "ssh://git@example.com:22/a.git@v1",
        "ssh://git@example.com:team/a.git@v1",
        "https://[::1]:8443/a@b",
        "https://me:${{ cluster.facts.a }}@example.com",
        "https://${{ cluster.facts.host }}:${{ cluster.facts.port }}/a@v1",
        "https://me:{{.Values.a}}@example.com",
        "https://$(USER):$(PASSWORD)@example.com/a@main",
        "https://me:${PASSWORD}@example.com",
        "https://me:$PASSWORD@example.com",
        "jdbc:sqlserver://db:1433;user=me@example.com",
        r#"{"url":"http://host","mail":"me@example.com"}"#,
    ] {
        assert!(find_credentials(url).is_empty(), "{url}");
        assert!(find_logins(url, Certainty::Possible).is_empty(), "{url}");
    }
}

#[test]
fn a_login_that_may_be_a_port_and_path_is_hidden_but_is_no_sure_credential() {
    for host in ["host", "db-1:5432", "vault", "10.0.0.1", "[::1]"] {
        let url = format!("https://me:12/ab@{host}/x");
        assert_eq!(mask(&url), format!("https://***@{host}/x"));
        assert_eq!(
            mask_message(&format!("cannot reach {url}"), []),
            format!("cannot reach https://***@{host}/x")
        );
        assert!(find_credentials(&url).is_empty(), "{url}");
    }
}

#[test]
fn no_text_makes_it_panic() {
    let pieces = "args+|+|secrets|tokens|-u|repositoryUrl|tcp(|password|--token|name|value|stringData|Bearer |:|: |=| |\n|\r\n|- |\"|'|\\|{|}|[|é|?|@|/|\
                  ://|${{|$|>|a1234567|#|PRIVATE KEY-----|-----END";
    for_all(20_000, joined(pieces, 13), |text| drop(mask(&text)));
}
