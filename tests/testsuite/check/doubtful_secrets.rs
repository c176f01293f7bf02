//! What may be a secret is hidden without a warning, and names and counts stay readable.

use super::*;

#[test]
fn a_doubtful_secret_is_hidden_without_a_warning() {
    let layer = values(
        "passwords: [hunter2]\ntokens: {ci: hunter2}\napiKeys: [{name: ci, value: hunter2}]\n\
         auth: {passwords: hunter2}\nsecrets: {db: hunter2, app: {url: hunter2}, defaultMode: 0644}\n\
         credentials: {aws: hunter2}\na: [--requirepass, hunter2]\nb: curl -u admin:hunter2 x\n\
         c: [curl, -u, 'admin:hunter2']\ndsn: 'u:hunter2@tcp(h:3306)/db'\nd: |\n  tokens:\n  - hunter2",
    );
    let fleet = committed(&[]);
    for layer in [layer.clone(), layer.replace("hunter2", "hunter3")] {
        fleet.write(DEFAULTS, layer);
        assert_eq!(problems(&fleet), NONE);
        for command in ["diff", "diff --format json", "explain prod-1 web", "explain prod-1 web secrets.db"] {
            fleet.run(command).ok().never_shows("hunter");
        }
        fleet.commit();
    }
}

#[test]
fn names_and_counts_are_shown() {
    let fleet = committed(&[]);
    let layer = values(
        "imagePullSecrets: [{name: shown1}]\nsecrets: [shown2, {name: shown3}]\nmaxTokens: 1001\ntokens: 1002\n\
         credentials: {existingSecret: shown4, secretName: shown5}\nexternal-secrets: {a: shown6}",
    );
    let addon = "  vault-secrets: {repoUrl: 'https://example.com', version: 1.0.0, values: {a: shown7}}";
    fleet.write(DEFAULTS, layer + addon);
    for shown in ["shown1", "shown2", "shown3", "shown4", "shown5", "shown6", "1001", "1002"] {
        fleet.run("diff").ok().prints(shown);
    }
    fleet.run("explain prod-1 vault-secrets").ok().prints("shown7");
    fleet.commit();
    fleet.replace(DEFAULTS, "shown7", "shown8");
    fleet.run("diff").ok().prints("shown8");
}

fn with_gitops(gitops: &str) -> Fleet {
    fleet(&[("stackgen.yaml", &format!("apiVersion: stackgen/v1\ngitops: {gitops}"))])
}

#[test]
fn a_git_url_that_may_hold_a_password_is_refused() {
    for url in [
        "https://u:123/hunter2@localhost/a.git",
        "https://a.b:123/c/hunter2@main/a.git",
        "ssh://u:123#hunter2@localhost/a.git",
        "u:hunter2@localhost:a.git",
    ] {
        let git = format!("{{git: {{repositoryUrl: '{url}'}}}}");
        let hosted = format!("{{gitea: {{owner: a, repository: b, url: '{url}'}}}}");
        for gitops in [git, hosted] {
            for command in ["validate", "bootstrap --cluster prod-1"] {
                with_gitops(&gitops).run(command).fails("credential-in-url").never_shows("hunter");
            }
        }
        let init = format!("init --repository-url {url}");
        Fleet::empty().run(&init).fails("credential-in-url").never_shows("hunter");
    }
}

#[test]
fn an_ordinary_git_url_is_accepted() {
    for url in [
        "https://localhost:8443/a%40b.git",
        "https://localhost/a@b.git",
        "ssh://git@localhost:22/a.git",
        "git@localhost:a@b.git",
    ] {
        with_gitops(&format!("{{git: {{repositoryUrl: '{url}'}}}}")).run("validate").ok();
    }
}
