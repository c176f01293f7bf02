//! `application`, `helmRelease`, `kustomization` and `source`.

use super::helpers::*;
use crate::support::yaml;

#[test]
fn application_patches_merge_in_layer_order_and_can_append() {
    let defaults = app("application: {metadata: {labels: {tier: 1.30}}, spec: {revisionHistoryLimit: 1}}");
    let own = app(
        "application: {spec: {revisionHistoryLimit: 2, project: infra, syncPolicy: {syncOptions+: [Replace=true]}}}",
    );
    let element = fleet(&own, &[("defaults.yaml", &defaults)]).element("c", "app");
    assert_eq!(element["project"], "infra");
    assert_eq!(element["patch"]["metadata"], yaml("labels: {tier: '1.30'}"));
    assert_eq!(element["patch"]["spec"]["revisionHistoryLimit"], 2);
    assert_eq!(
        element["patch"]["spec"]["syncPolicy"]["syncOptions"],
        yaml("[CreateNamespace=true, ServerSideApply=true, Replace=true]")
    );
}

#[test]
fn switching_automated_sync_off_reaches_one_addon_without_a_null() {
    let own = format!(
        "addons: {{app: {{application: {{spec: {{syncPolicy: {{automated: null}}}}}}}}, other: {{{CHART}}}}}"
    );
    let fleet = fleet(&own, &[]);
    fleet.run("render").ok().never_shows("null");
    assert!(application_set(&fleet)["spec"]["template"]["spec"]["syncPolicy"].get("automated").is_none());
    assert!(application(&fleet)["syncPolicy"].get("automated").is_none());
    let other = fleet.element("c", "other");
    assert_eq!(other["patch"]["spec"]["syncPolicy"]["automated"], yaml("{prune: true, selfHeal: true}"));
}

#[test]
fn a_patch_of_spec_source_means_the_addons_own_chart() {
    let spec = application(&fleet(&app("application: {spec: {source: {helm: {skipCrds: true}}}}"), &[]));
    assert_eq!(spec["sources"][0]["helm"], yaml("{releaseName: app, skipCrds: true}"));
    assert!(spec.get("source").is_none());
}

#[test]
fn one_source_patch_serves_both_engines() {
    let fleet = fleet(&app("source: {helm: {passCredentials: true}, spec: {secretRef: {name: login}}}"), &[]);
    assert_eq!(application(&fleet)["sources"][0]["helm"]["passCredentials"], true);
    assert_eq!(
        find(&flux_objects(&fleet), "HelmRepository", "app")["spec"],
        yaml("{interval: 1h, url: https://charts.example.com, secretRef: {name: login}}")
    );
}

#[test]
fn a_helm_release_patch_reaches_extra_charts_except_for_what_is_the_charts_own() {
    let patch = "{spec: {timeout: 10m, driftDetection: null, valuesFrom: [{kind: Secret, name: s}]}}";
    let objects =
        flux_objects(&fleet(&app(&format!("helmRelease: {patch}, extraCharts: {{x: {{{CHART}}}}}")), &[]));
    for (name, values_from) in [("app", "[{kind: Secret, name: s}]"), ("app-x", "null")] {
        let spec = &find(&objects, "HelmRelease", name)["spec"];
        assert_eq!((&spec["timeout"], spec.get("driftDetection")), (&"10m".into(), None));
        assert_eq!(spec["valuesFrom"], yaml(values_from));
    }
}

#[test]
fn the_values_config_map_has_the_rank_of_inline_values() {
    let reading = |from: &str| {
        fleet(&app(&format!("values: {{b: null}}, helmRelease: {{spec: {{valuesFrom: [{from}]}}}}")), &[])
    };
    let single = |path: &str| format!("{{kind: Secret, name: one, targetPath: '{path}'}}");
    let whole = "{kind: Secret, name: whole}";
    for (from, expected) in [
        (format!("{whole}, {}", single("b.c")), ["whole", "app-values", "one"]),
        (format!("{}, {whole}", single("a.b")), ["one", "whole", "app-values"]),
    ] {
        let release = find(&flux_objects(&reading(&from)), "HelmRelease", "app");
        let references = release["spec"]["valuesFrom"].as_array().unwrap();
        assert_eq!(Vec::from_iter(references.iter().map(|item| text(&item["name"]))), expected);
    }
    for path in ["b", "b.c", "b[0]"] {
        let run = reading(&format!("{}, {whole}", single(path))).run("render --engine flux");
        run.fails("invalid-patch").says("put the items with a `targetPath` last");
    }
}

#[test]
fn a_kustomization_patch_reaches_every_stage_and_cannot_cut_their_chain() {
    let keys = format!(
        "kustomization: {{spec: {{dependsOn: [{{name: infra}}]}}}}, resources: {{cm: {{manifest: {CONFIG_MAP}}}}}"
    );
    let objects = flux_objects(&fleet(&app(&keys), &[]));
    assert_eq!(find(&objects, "Kustomization", "app")["spec"]["dependsOn"], yaml("[{name: infra}]"));
    assert_eq!(
        find(&objects, "Kustomization", "app-post")["spec"]["dependsOn"],
        yaml("[{name: app}, {name: infra}]")
    );
}

#[test]
fn a_misspelt_field_gets_a_suggestion() {
    let fleet = fleet(&app("application: {spec: {syncPolicy: {automated: {selfheal: false}}}}"), &[]);
    fleet.run("render").fails("invalid-patch").says("`selfHeal`");
}

#[test]
fn what_an_engine_would_drop_or_refuse_is_caught() {
    let cases = [
        ("argocd", "application: {syncPolicy: {}}"),
        ("argocd", "application: {spec: {revisionHistoryLimit: '3'}}"),
        ("argocd", "application: {spec: {syncPolicy: {syncOptions: Replace=true}}}"),
        ("argocd", "application: {spec: {project: null}}"),
        ("argocd", "source: {helm: {valuesObject: {a: 1}}}"),
        ("flux", "helmRelease: {spec: {timeout: 1d}}"),
        ("flux", "helmRelease: {spec: {install: {crds: Always}}}"),
        ("flux", "helmRelease: {spec: {valuesFrom: [{name: s}]}}"),
        ("flux", "kustomization: {metadata: {name: other}}"),
        ("flux", "kustomization: {spec: {prune: null}}"),
        ("flux", "source: {spec: {secretref: {name: s}}}"),
    ];
    for (engine, keys) in cases {
        all_fail(&[], &[(&format!("engine: {engine}\n{}", app(keys)), "invalid-patch")]);
    }
}

#[test]
fn a_patch_cannot_replace_the_values_or_hide_a_mistake_under_the_other_engine() {
    all_fail(
        &[],
        &[
            (&app("source: {helm: {values: 'a: 1'}}"), "invalid-patch"),
            (&app("application: {spec: {source: {helm: {values: 'a: 1'}}}}"), "invalid-patch"),
            (&app("helmRelease: {spec: {timeuot: 1m}}"), "invalid-patch"),
            (&format!("engine: flux\n{}", app("source: {secretRef: {name: login}}")), "invalid-patch"),
            (&format!("engine: flux\n{}", app("helmRelease: {spec: {values: {a: null}}}")), "invalid-patch"),
            (&app("source: {helm: {releaseName: A_B}}"), "invalid-name"),
            (&app("source: {repoURL: 'https://user:hunter2@example.com'}"), "credential-in-url"),
            (&app("application: null"), "wrong-type"),
            (&app("namespaceMetadata: null"), "wrong-type"),
        ],
    );
}

#[test]
fn a_blank_key_leaves_an_inherited_patch_alone() {
    let defaults = app("helmRelease: {spec: {timeout: 20m}}");
    for own in ["helmRelease: ", "helmRelease: {spec: }", "helmRelease: {spec: {timeout: }}"] {
        let objects = flux_objects(&fleet(&app(own), &[("defaults.yaml", &defaults)]));
        assert_eq!(find(&objects, "HelmRelease", "app")["spec"]["timeout"], "20m", "{own}");
    }
}
