//! Each warning, and the harmless things next to it that must draw none.

use super::*;

#[track_caller]
fn warns(code: &str, line: usize, layer: &str) {
    assert_eq!(problems_in_defaults(layer), [format!("{code} defaults.yaml:{line}")], "{layer}");
}

#[track_caller]
fn is_quiet(layer: &str) {
    assert_eq!(problems_in_defaults(layer), NONE, "{layer}");
}

#[test]
fn a_warning_fails_only_under_strict() {
    let fleet = fleet(&[(DEFAULTS, &values("tag: 1.30"))]);
    fleet.run("validate").ok().says("write \"1.30\"").says("Checked 2 clusters: 0 errors, 1 warning.");
    fleet.run("validate --strict").exits(1).says("--strict allows none");
    Fleet::example().run("validate --strict").ok();
}

#[test]
fn lossy_scalars() {
    for scalar in ["1.30", "012345678901", "123e4", "no", "on", "9007199254740993"] {
        warns("lossy-scalar", 4, &values(&format!("a: {scalar}")));
    }
    is_quiet(&values("a: [\"1.30\", 1.5, 1.2.3, 0, -7, false, True, 0644, 100m, 'no']"));
    is_quiet("facts: {account: 012345678901, release: 1.30, country: no}");
}

#[test]
fn dotted_keys() {
    warns("dotted-key", 4, &values("image.tag: v1"));
    warns("dotted-key", 5, &values("controller:\n  metrics.enabled: true"));
    is_quiet(&values(
        "grafana.ini: {auth.anonymous: {enabled: true}}\npodAnnotations: {prometheus.io/scrape: a, a.b: c}\n\
         nodeSelector: {node.role: a}\nconfigs: {cm: {admin.enabled: false}}\nexample.com: a\nrules.yaml: a",
    ));
}

#[test]
fn a_missing_dollar() {
    warns("missing-dollar", 4, &values("a: \"{{ cluster.name }}\""));
    warns("missing-dollar", 6, &values("a: |\n  one\n  {{ default addon.version \"a\" }}"));
    is_quiet(&values(
        "a: \"{{ .Values.cluster.name }} {{ $labels.cluster }} {{ cluster }} ${HOME}\"\nb: $${{ cluster.name }}",
    ));
}

#[test]
fn floating_versions() {
    for version in ["^1.2.0", "1.2.x", "\"1.2\"", "\">=1.0.0 <2.0.0\"", "\"*\""] {
        warns("floating-version", 3, &web(&format!("version: {version}")));
    }
    for version in ["1.2.4", "v1.2.4", "1.3.0-rc.1+build"] {
        is_quiet(&web(&format!("version: {version}")));
    }
    let in_git = |version: &str| {
        format!(
            "addons:\n  own:\n    repoUrl: https://example.com/a.git\n    path: a\n    version: {version}"
        )
    };
    warns("floating-version", 5, &in_git("main"));
    for version in ["v1.2.3", "refs/tags/stable", "0123456789abcdef0123456789abcdef01234567"] {
        is_quiet(&in_git(version));
    }
}

#[test]
fn plain_credentials() {
    for value in [
        "adminPassword: hunter2",
        "env: [{name: API_TOKEN, value: hunter2}]",
        "dsn: postgres://app:hunter2@db/app",
        "extraArgs: [--password=hunter2]",
        concat!("a: ghp_", "0123456789abcdefghij"),
    ] {
        warns("plain-credential", 4, &values(value));
    }
    warns("plain-credential", 1, "facts: {db_password: hunter2}");
    is_quiet(&values(
        "existingSecret: db\npasswordKey: password\npassword: \"\"\nautomountServiceAccountToken: true\n\
         token: ${TOKEN}\napiKey: <path:kv/data/a#key>\ntlsSecret: web-tls\nurl: ssh://git@example.com/a.git",
    ));
}

#[test]
fn an_external_secret_only_names_its_keys() {
    is_quiet(&web(
        "resources:\n  db:\n    manifest:\n      apiVersion: external-secrets.io/v1\n      kind: ExternalSecret\n      \
         metadata: {name: db}\n      spec: {data: [{secretKey: password, remoteRef: {key: prod/db}}]}",
    ));
}

#[test]
fn appending_to_nothing() {
    warns("empty-append", 4, &values("args+: [a]"));
    let inherited = fleet(&[(DEFAULTS, &values("args: [a]")), (PROD, &values("args+: [b]"))]);
    assert_eq!(problems(&inherited), NONE);
}

#[test]
fn bridge_templates() {
    warns("bridge-template", 4, &values("a: \"{{name}}\""));
    is_quiet(&format!("{}facts: {{region: eu}}", values("a: \"{{.metadata.annotations.region}}\"")));
}

#[test]
fn expressions_in_facts() {
    warns("expression-in-fact", 2, "facts:\n  host: ${{ cluster.name }}.example.com");
    is_quiet("facts:\n  template: \"{{ .Name }}\"");
}

#[test]
fn enable_labels_for_no_addon() {
    warns("unknown-enable-label", 1, "labels: {enable_cach: \"true\"}");
    is_quiet("labels: {enable_cache: \"true\", enable_other: \"false\"}");
}

#[test]
fn near_misses_of_names() {
    let resource = "resources: {quota: {manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}}";
    warns("similar-addon", 2, &format!("addons:\n  cahce:\n    {resource}"));
    is_quiet(&format!("addons:\n  policies:\n    {resource}"));

    let dropping = |name: &str| {
        problems(&fleet(&[(DEFAULTS, &web(resource)), (PROD, &web(&format!("resources: {{{name}: null}}")))]))
    };
    assert_eq!(dropping("qouta"), ["nothing-dropped environments/prod.yaml:3"]);
    assert_eq!(dropping("quota"), NONE);
}

#[test]
fn an_addons_own_warning_until_it_is_accepted() {
    let fleet = fleet(&[(DEFAULTS, &web("warning: It is retired."))]);
    fleet.run("validate").ok().says("warning[addon-warning]").says("web: It is retired.");
    fleet.write(PROD, web("warning: null"));
    assert_eq!(problems(&fleet), NONE);
}

#[test]
fn a_minor_that_falls_back_to_the_builtin_stack() {
    let fleet = fleet(&[("clusters/new.yaml", "kubernetesVersion: \"1.31\"")]);
    assert_eq!(problems(&fleet), ["builtin-fallback clusters/new.yaml:1"]);
    fleet.write("stacks/1.31.yaml", "extends: builtin");
    assert_eq!(problems(&fleet), NONE);
}

#[test]
fn drift_rules_that_flux_widens() {
    let rule = |fields: &str| {
        format!(
            "{}engine: flux\nflux: {{version: 2.5}}",
            web(&format!("ignoreDifferences:\n  - {{kind: Service, {fields}}}"))
        )
    };
    warns("wider-drift-rule", 4, &rule("jqPathExpressions: [\".spec.ports[].nodePort\"]"));
    is_quiet(&rule("jsonPointers: [/spec/ports]"));
}

#[test]
fn objects_too_large_for_client_side_apply() {
    let of_size = |kib: usize| fleet(&[(DEFAULTS, &values(&format!("a: {}", "x".repeat(kib << 10))))]);
    assert_eq!(problems(&of_size(260)), ["large-object stacks/1.30.yaml:2"]);
    assert_eq!(problems(&of_size(100)), NONE);
}

#[test]
fn files_that_only_look_like_layers() {
    for file in [
        "default.yaml",
        "clusters/a.json",
        "tenant/a.yaml",
        "stacks/v1.31.yaml",
        "clusters/a.yaml.txt",
        "Profiles/a.yaml",
    ] {
        assert_eq!(problems(&fleet(&[(file, "")])), [format!("ignored-file {file}")]);
    }
    let manifest = "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {name: a}\n";
    let others =
        [("clusters/README.md", ""), ("clusters/files/a.yaml", "a: 1"), ("clusters/a.yaml", manifest)];
    assert_eq!(problems(&fleet(&others)), NONE);
}
