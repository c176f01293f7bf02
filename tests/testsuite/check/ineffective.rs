//! What `explain` and `diff` say of edits that change no output, or nothing but its bytes.

use serde_json::json;

use super::*;

fn stack_with(keys: &str) -> String {
    ADDONS.replace("    version: 1.2.3\n", &format!("    version: 1.2.3\n{}", indented(keys, 4)))
}

#[test]
fn explain_lists_what_later_layers_override() {
    let stack = stack_with(
        "values:\n  replicas: 1\n  image: {tag: a, name: web}\n  args: [-v]\n  token: first-secret",
    );
    let later =
        web("version: 1.2.4\nvalues:\n  replicas: 3\n  image: null\n  args+: [-x]\n  token: second-secret");
    let fleet = fleet(&[(STACK, &stack), (PROD, &later)]);

    let explained = fleet.run("explain prod-1 web --format json").ok().never_shows("first-secret").json();
    let row = |row: &Value| {
        format!(
            "{} {}:{} <- {}",
            text(&row["path"]),
            text(&row["file"]),
            row["line"],
            row["overriddenAt"]["line"]
        )
    };
    assert_eq!(
        list(&explained["ineffective"]).iter().map(row).collect::<Vec<_>>(),
        [
            "version stacks/1.30.yaml:4 <- 3",
            "values.replicas stacks/1.30.yaml:6 <- 5",
            "values.image.tag stacks/1.30.yaml:7 <- 6",
            "values.image.name stacks/1.30.yaml:7 <- 6",
            "values.token stacks/1.30.yaml:9 <- 8",
        ]
    );
    let shown = fleet.run("explain prod-1 web").ok().never_shows("first-secret");
    shown.prints("Without effect on this cluster").prints("overridden at environments/prod.yaml:5");
}

#[test]
fn explain_is_quiet_where_everything_counts() {
    let stack = stack_with(
        "values:\n  env: [{name: A, value: a}]\n  zone: ${{ optional cluster.facts.zone }}\n  name: ${{ cluster.name }}",
    );
    let fleet = fleet(&[(STACK, &stack), (PROD, &values("env+: [{name: A, value: b}]"))]);
    assert_eq!(fleet.run("explain prod-1 web --format json").ok().json()["ineffective"], json!([]));
}

#[test]
fn explain_lists_the_other_engines_patches() {
    let patches = "helmRelease: {spec: {timeout: 9m}}\napplication: {spec: {revisionHistoryLimit: 3}}\n\
                   source: {helm: {skipCrds: true}, spec: {interval: 5m}}";
    let fleet = fleet(&[(DEFAULTS, &web(patches)), (PROD_2, &in_prod("engine: flux"))]);
    let unused = |cluster: &str| {
        let explained = fleet.run(&format!("explain {cluster} web --format json")).ok().json();
        let rows = list(&explained["ineffective"]).iter();
        rows.map(|row| format!("{} {}", text(&row["path"]), text(&row["engine"]))).collect::<Vec<_>>()
    };
    assert_eq!(unused("prod-1"), ["helmRelease.spec.timeout flux", "source.spec.interval flux"]);
    assert_eq!(
        unused("prod-2"),
        ["application.spec.revisionHistoryLimit argocd", "source.helm.skipCrds argocd"]
    );
    fleet.run("explain prod-1 web").ok().prints("read only by Flux");
}

#[test]
fn diff_says_why_an_overridden_edit_changes_no_cluster() {
    let fleet = committed(&[
        (STACK, &stack_with("values: {replicas: 1, old: 1}")),
        (PROD, &values("replicas: 3\nold: 2")),
    ]);
    fleet.write(
        STACK,
        format!("# A comment moves every line.\n{}", stack_with("values: {replicas: 2, old: 1}")),
    );
    let line =
        "web values.replicas at stacks/1.30.yaml:6 is overridden at environments/prod.yaml:4 on 2 clusters";
    fleet.run("diff --exit-code").ok().prints("No cluster changes.").prints(line).never_shows("values.old");
    fleet.run("diff --format markdown").ok().prints("Edits without effect").prints("`values.replicas`");
    let edit = &fleet.run("diff --format json").ok().json()["ineffective"][0];
    assert_eq!((&edit["reason"], &edit["clusters"]), (&json!("overridden"), &json!(["prod-1", "prod-2"])));

    fleet.write(STACK, stack_with("values: {replicas: 1}"));
    fleet.run("diff").ok().prints("values.old removed from stacks/1.30.yaml:5 was overridden");
}

#[test]
fn a_promotion_names_only_the_overridden_settings_that_were_edited() {
    let extending = |values: &str| format!("extends: [base]\n{}", web(&format!("version: 1.2.4\n{values}")));
    let fleet = committed(&[
        ("stacks/base.yaml", ADDONS),
        (STACK, &extending("values: {replicas: 1, old: 1}")),
        (PROD, &values("replicas: 3\nold: 2")),
    ]);
    fleet.write("stackgen.yaml", format!("{}promotion: [dev, prod]\n", fleet.read("stackgen.yaml")));
    fleet.run("promote 1.30").ok().prints("No cluster changes.").never_shows("without effect");

    fleet.write(STACK, extending("values: {replicas: 2, old: 1}"));
    let promoted = fleet.run("promote 1.30").ok().prints("web values.replicas at stacks/revisions/1.30-r2");
    promoted.never_shows("values.old").never_shows("removed from");
}

#[test]
fn diff_is_quiet_about_overrides_where_some_cluster_changes() {
    let fleet = committed(&[(PROD_1, &in_prod(&values("replicas: 3")))]);
    fleet.write(DEFAULTS, values("replicas: 2"));
    fleet.run("diff").ok().prints("1 cluster changes").never_shows("overridden");
}

#[test]
fn diff_says_why_the_other_engines_patch_changes_no_cluster() {
    let fleet = committed(&[]);
    fleet.write(DEFAULTS, web("helmRelease: {spec: {timeout: 9m}}"));
    fleet
        .run("diff --exit-code")
        .ok()
        .prints("helmRelease.spec.timeout at defaults.yaml:3 is read only by Flux");

    let fleet = committed(&[(PROD, "engine: flux")]);
    fleet.write(DEFAULTS, web("application: {spec: {revisionHistoryLimit: 3}}"));
    fleet.run("diff --exit-code").ok().prints("is read only by Argo CD");
}

#[test]
fn diff_and_render_check_agree_when_only_the_order_of_keys_changes() {
    let files = [
        (
            DEFAULTS,
            web(
                "values: {a: 1, b: 2}\nvaluesFiles: files/values.yaml\nresources: {one: {file: files/one.yaml}}",
            ),
        ),
        ("files/values.yaml", "{c: 1, d: 2}".to_owned()),
        (
            "files/one.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: one}\ndata: {a: x, b: x}\n".to_owned(),
        ),
    ];
    let edits = [
        (DEFAULTS, "a: 1, b: 2", "b: 2, a: 1"),
        ("files/values.yaml", "c: 1, d: 2", "d: 2, c: 1"),
        ("files/one.yaml", "a: x, b: x", "b: x, a: x"),
    ];
    for settings in ["", "engine: flux", "argocd: {layout: perAddon}"] {
        for (path, from, to) in edits {
            let fleet = fleet(&[(PROD, settings)]);
            for (path, text) in &files {
                fleet.write(path, text);
            }
            fleet.run("render --write").ok();
            fleet.commit();
            fleet.replace(path, from, to);
            fleet.run("render --check").fails("stale-output");
            fleet.run("diff --exit-code").exits(1).prints("the output is rewritten");
        }
    }
}

#[test]
fn diff_and_render_check_agree_when_a_patch_only_repeats_a_default() {
    let fleet = fleet(&[(PROD, "engine: flux")]);
    fleet.run("render --write").ok();
    fleet.commit();
    fleet.write(DEFAULTS, web("helmRelease: {spec: {interval: 10m}}"));
    fleet.run("render --check").ok();
    fleet.run("diff --exit-code").ok();
}
