//! Names that are invalid or collide, and objects that are too large.

use super::helpers::*;

fn filler(kibibytes: usize) -> String {
    format!("{{big: {}}}", "x".repeat(kibibytes << 10))
}

#[test]
fn names_may_reach_their_limit_but_not_pass_it() {
    let cases = [
        ("addons: {app: {releaseName: NAME}}", 53),
        ("addons: {app: {namespace: NAME}}", 63),
        ("argocd: {applicationName: NAME}", 63),
        ("addons: {app: {namespaceMetadata: {labels: {a: NAME}}}}", 63),
        // The stage is NAME-post.
        (&format!("engine: flux\naddons: {{NAME: {{resources: {{cm: {{manifest: {CONFIG_MAP}}}}}}}}}"), 58),
    ];
    for (own, limit) in cases {
        fleet(&own.replace("NAME", &"x".repeat(limit)), &[]).run("render").ok();
        fleet(&own.replace("NAME", &"x".repeat(limit + 1)), &[]).run("render").fails("invalid-name");
    }
}

#[test]
fn names_follow_the_rules_of_kubernetes() {
    all_fail(
        &[],
        &[
            (&app("namespace: my.apps"), "invalid-name"),
            (&app("releaseName: App"), "invalid-name"),
            (&app("namespaceMetadata: {labels: {'a b': c}}"), "invalid-name"),
            (
                &app("resources: {r: {manifest: {apiVersion: v1, kind: Secret, metadata: {name: A_B}}}}"),
                "invalid-name",
            ),
            (&format!("addons: {{../up: {{{CHART}}}}}"), "invalid-name"),
        ],
    );
    fleet("", &[("clusters/Prod_1.yaml", &cluster(""))]).run("render").fails("invalid-name").says("Prod_1");
}

#[test]
fn two_things_cannot_share_a_name() {
    let cm = format!("resources: {{cm: {{manifest: {CONFIG_MAP}}}}}");
    let cases = [
        format!("addons: {{twin: {{{CHART}, namespace: app, releaseName: app}}}}"),
        app(&format!("extraCharts: {{x: {{{CHART}, releaseName: app}}}}")),
        format!("addons: {{app: {{{cm}}}, twin: {{namespace: app, {cm}}}}}"),
        format!("argocd: {{applicationName: same}}\naddons: {{twin: {{{CHART}}}}}"),
        format!("engine: flux\naddons: {{app: {{{cm}}}, app-post: {{{CHART}}}}}"),
        format!("engine: flux\naddons: {{app: {{extraCharts: {{x: {{{CHART}}}}}}}, app-x: {{{CHART}}}}}"),
        format!("engine: flux\naddons: {{stackgen-ready: {{{CHART}}}}}"),
        format!("engine: flux\naddons: {{flux-system: {{{CHART}}}}}"),
    ];
    cases.iter().for_each(|own| all_fail(&[], &[(own, "name-collision")]));
}

#[test]
fn applications_collide_only_on_one_hub() {
    let fleet = fleet(&format!("addons: {{d-app: {{{CHART}}}}}"), &[("clusters/c-d.yaml", &cluster(""))]);
    fleet.run("render").fails("name-collision").says("c-d-app");
    fleet.write("clusters/c-d.yaml", cluster("argocd: {hub: self}"));
    fleet.run("render").ok();
}

#[test]
fn a_partial_write_sees_the_applications_of_other_clusters() {
    let fleet = fleet("", &[("clusters/c-d.yaml", &cluster(""))]);
    fleet.run("render --write").ok();
    fleet.write("clusters/c.yaml", cluster(&format!("addons: {{d-app: {{{CHART}}}}}")));
    without_writing(&fleet, "render --write --cluster c").fails("name-collision");
}

#[test]
fn large_values_shorten_the_history_then_warn_then_fail() {
    let with = |kibibytes| fleet(&app(&format!("values: {}", filler(kibibytes))), &[]);
    assert!(application(&with(80)).get("revisionHistoryLimit").is_none());
    assert_eq!(application(&with(140))["revisionHistoryLimit"], 4);
    with(270).run("render").ok().says("warning[large-object]");
    with(310).run("render").fails("oversized");
    with(310).run("render --engine flux").ok();
    with(1030).run("render --engine flux").fails("oversized");
}

#[test]
fn an_oversized_resource_is_refused() {
    for (patch, size) in [("{data: FILLER}", 1030), ("{metadata: {annotations: FILLER}}", 260)] {
        let patch = patch.replace("FILLER", &filler(size));
        let fleet =
            fleet(&app(&format!("resources: {{cm: {{manifest: {CONFIG_MAP}, patch: {patch}}}}}")), &[]);
        for engine in ENGINES {
            fleet.run(&format!("render --engine {engine}")).fails("oversized");
        }
    }
}
