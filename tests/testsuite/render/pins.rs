//! Which stack a cluster runs: the reading side of promotion.

use super::helpers::*;
use crate::support::Fleet;

/// The editable stack has `app` 1.0.0, and each revision a version that spells its name.
fn promoted(own: &str, files: &[(&str, &str)]) -> Fleet {
    let fleet = fleet(
        own,
        &[("stackgen.yaml", &settings("promotion: [dev, {environment: staging, soak: 24h}, prod]"))],
    );
    fleet.write("environments/prod.yaml", "stacks: {1.30: 1.30-r1}");
    for (revision, version) in
        [("1.30-r1", "30.1.0"), ("1.30-r2", "30.2.0"), ("1.31-r1", "31.1.0"), ("1.29-r1", "29.1.0")]
    {
        let stack = format!("apiVersion: stackgen/v1\n{}", STACK.replace("1.0.0", version));
        fleet.write(&format!("stacks/revisions/{revision}/stack.yaml"), stack);
    }
    files.iter().for_each(|(path, text)| fleet.write(path, text));
    fleet
}

#[test]
fn the_last_pin_wins_and_only_the_first_environment_needs_none() {
    let files = [
        ("environments/ring.yaml", "extends: prod"),
        ("environments/canary.yaml", "extends: prod\nstacks: {'1.30': 1.30-r2}"),
        ("profiles/early.yaml", "when: {labels: {early: x}}\nstacks: {1.30: 1.30-r2}"),
    ];
    let cases = [
        ("environment: dev", "1.0.0"),
        ("environment: prod", "30.1.0"),
        ("environment: ring", "30.1.0"),
        ("environment: canary", "30.2.0"),
        ("environment: prod\nlabels: {early: x}", "30.2.0"),
        ("environment: prod\nlabels: {early: x}\nstacks: {1.30: 1.30}", "1.0.0"),
        ("environment: dev\nstacks: {1.30: 1.30-r1}", "30.1.0"),
        ("environment: prod\nstacks: {1.30: 1.31-r1}", "31.1.0"),
        ("environment: prod\nstacks: {1.31: 1.31-r1}", "30.1.0"),
        ("environment: prod\naddons: {app: {version: 9.0.0}}", "9.0.0"),
    ];
    for (own, version) in cases {
        assert_eq!(application(&promoted(own, &files))["sources"][0]["targetRevision"], version, "{own}");
    }
}

#[test]
fn an_upgraded_cluster_never_picks_up_an_untried_stack() {
    let upgraded =
        [("clusters/c.yaml", "kubernetesVersion: 1.31\nenvironment: prod"), ("stacks/1.31.yaml", STACK)];
    promoted("", &upgraded).run("render").fails("missing-pin").says("stackgen promote 1.31");
}

#[test]
fn wrong_pins_and_unlisted_environments_are_refused() {
    let cases = [
        ("environment: staging", "missing-pin"),
        ("environment: prod\nstacks: {1.30: 1.30-r9}", "invalid-pin"),
        ("environment: prod\nstacks: {1.30: 1.29-r1}", "invalid-pin"),
        ("environment: prod\nstacks: {1.30: 1.32}", "invalid-pin"),
        ("environment: prod\nstacks: {v1.30: 1.30-r2}", "invalid-pin"),
        ("environment: prod\nstacks: {1.30: latest}", "invalid-value"),
        ("environment: lab", "unlisted-environment"),
        ("", "unlisted-environment"),
    ];
    for (own, code) in cases {
        promoted(own, &[("environments/lab.yaml", "")]).run("render").fails(code);
    }
}

#[test]
fn requires_guards_the_next_minors_stack() {
    let ahead = app(&format!("{CHART}, requires: {{kubernetes: '>=1.31'}}"));
    promoted(
        "environment: prod\nstacks: {1.30: 1.31-r1}",
        &[("stacks/revisions/1.31-r1/stack.yaml", &ahead)],
    )
    .run("render")
    .fails("requires");
}

#[test]
fn editing_the_stack_leaves_pinned_clusters_alone() {
    let fleet = promoted("environment: prod", &[]);
    fleet.run("render --write").ok();
    fleet.write("stacks/1.30.yaml", format!("addons: {{app: {{{CHART}}}, new: {{{CHART}}}}}"));
    fleet.run("render --check").ok();
}

#[test]
fn a_revision_reads_nothing_outside_its_folder() {
    let with = |stack: &str| {
        let files = [
            ("stacks/revisions/1.30-r1/stack.yaml", stack),
            ("stacks/revisions/1.30-r1/files/v.yaml", "a: frozen"),
            ("stacks/files/v.yaml", "a: live"),
        ];
        promoted("environment: prod", &files)
    };
    assert_eq!(values(&with(&app(&format!("{CHART}, valuesFiles: [files/v.yaml]"))))["a"], "frozen");
    with(&app(&format!("{CHART}, valuesFiles: [../../files/v.yaml]"))).run("render").fails("path-escape");
    with("extends: builtin").run("render").fails("unknown-key");
}

#[test]
fn defaults_cannot_bypass_promotion() {
    let defaults = app("version: 9.0.0");
    promoted("environment: dev", &[("defaults.yaml", &defaults)]).run("render").fails("version-in-defaults");
    fleet("", &[("defaults.yaml", &defaults)]).run("render").ok();
    let own_addon = format!("addons: {{own: {{{CHART}}}}}");
    promoted("environment: prod", &[("defaults.yaml", &own_addon)]).run("render").ok();
}

#[test]
fn a_listed_environment_is_not_selected_with_the_one_it_extends() {
    let files = [
        ("environments/dev.yaml", ""),
        ("environments/prod.yaml", "extends: dev"),
        ("profiles/p.yaml", "when: {environment: dev}\naddons: {app: {values: {debug: true}}}"),
    ];
    promoted("environment: prod", &files).run("render").fails("missing-pin");
    promoted("environment: prod\nstacks: {1.30: 1.30-r1}", &files).run("render").ok().never_shows("debug");
}
