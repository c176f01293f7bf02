//! Which files are layers, and the order in which they merge.

use super::helpers::*;
use crate::support::yaml;

#[test]
fn each_layer_overrides_those_before_it() {
    let fleet = fleet(
        "environment: prod\ntenant: pay\naddons: {app: {values: {f: cluster}}}",
        &[
            ("stacks/1.30.yaml", &app(&format!("{CHART}, values: {{a: s, b: s, c: s, d: s, e: s, f: s}}"))),
            ("defaults.yaml", &app("values: {b: defaults, c: d, d: d, e: d, f: d}")),
            ("environments/prod.yaml", &app("values: {c: environment, d: e, e: e, f: e}")),
            ("tenants/pay.yaml", &app("values: {d: tenant, e: t, f: t}")),
            ("profiles/all.yaml", "when: {}\naddons: {app: {values: {e: profile, f: p}}}"),
        ],
    );
    assert_eq!(
        values(&fleet),
        yaml("{a: s, b: defaults, c: environment, d: tenant, e: profile, f: cluster}")
    );
}

#[test]
fn extended_layers_come_first_and_only_once() {
    let fleet = fleet(
        "environment: canary",
        &[
            ("environments/root.yaml", &app("values: {order: [root]}")),
            ("environments/left.yaml", "extends: root\naddons: {app: {values: {order+: [left]}}}"),
            ("environments/right.yaml", "extends: root\naddons: {app: {values: {order+: [right]}}}"),
            ("environments/canary.yaml", "extends: [right, left]\naddons: {app: {values: {order+: [own]}}}"),
        ],
    );
    assert_eq!(values(&fleet), yaml("order: [root, right, left, own]"));
}

#[test]
fn a_cluster_inherits_its_place_from_the_cluster_it_extends() {
    let fleet = fleet(
        "environment: prod",
        &[
            ("environments/prod.yaml", &app("values: {name: '${{ cluster.name }}'}")),
            ("clusters/twin.yaml", "extends: c"),
        ],
    );
    assert_eq!(fleet.values("twin", "app"), yaml("name: twin"));
}

#[test]
fn a_stack_extends_parts_and_the_built_in_stack_of_its_own_minor() {
    let fleet = fleet(
        "",
        &[
            ("stacks/base.yaml", "extends: builtin\naddons: {cert-manager: {enabled: true}}"),
            ("stacks/1.30.yaml", "extends: base"),
            ("stacks/1.31.yaml", "extends: base"),
            ("clusters/new.yaml", "kubernetesVersion: 1.31"),
        ],
    );
    for (name, version) in [("c", "v1.15.5"), ("new", "v1.16.5")] {
        assert_eq!(
            fleet.element(name, "cert-manager")["patch"]["spec"]["sources"][0]["targetRevision"],
            version
        );
    }
}

#[test]
fn a_circle_of_extends_is_named() {
    fleet("tenant: a", &[("tenants/a.yaml", "extends: b"), ("tenants/b.yaml", "extends: a")])
        .run("render")
        .fails("cycle")
        .says("a -> b -> a");
}

#[test]
fn a_misspelt_layer_gets_a_suggestion() {
    let files = [("environments/production.yaml", ""), ("tenants/payments.yaml", "")];
    fleet("environment: prodution", &files).run("render").fails("unknown-layer").says("`production`");
    fleet("tenant: payment", &files).run("render").fails("unknown-layer").says("`payments`");
    fleet("extends: production", &files).run("render").fails("unknown-layer");
}

#[test]
fn labels_and_facts_merge_and_null_removes_one() {
    let defaults = "labels: {a: one, b: one}\nannotations: {net: {vpc: v1, zone: z1}, old: x}\n";
    let own = "labels: {a: two, b: null}\nfacts: {net: {vpc: v2}, old: null}\n".to_owned()
        + &app_values("labels: ${{ cluster.labels }}\nfacts: ${{ cluster.facts }}");
    assert_eq!(
        values(&fleet(&own, &[("defaults.yaml", defaults)])),
        yaml("{labels: {a: two}, facts: {net: {vpc: v2, zone: z1}}}")
    );
}

#[test]
fn any_layer_overrides_the_output_settings() {
    let fleet = fleet(
        "environment: edge",
        &[
            ("stackgen.yaml", &settings("engine: argocd\nflux: {systemNamespace: gitops}")),
            ("environments/edge.yaml", "engine: flux\nflux: {sourceName: fleet}"),
        ],
    );
    let sync = find(&fleet.run("render").ok().documents(), "Kustomization", "app");
    assert_eq!(sync["metadata"]["namespace"], "gitops");
    assert_eq!(sync["spec"]["sourceRef"]["name"], "fleet");
}

#[test]
fn every_spelling_of_a_kubernetes_version_picks_its_minor() {
    for version in ["1.30", "'1.30'", "v1.30", "1.30.4", "v1.30.4-eks-a737599", "v1.30.2+k3s1"] {
        let fleet = fleet("", &[("clusters/c.yaml", &format!("kubernetesVersion: {version}"))]);
        assert_eq!(addon_names(&fleet), ["app"], "{version}");
    }
}

#[test]
fn subfolders_only_group_and_yml_works_too() {
    let fleet =
        fleet("", &[("clusters/eu/west/d.yml", &cluster("")), ("defaults.yml", &app("values: {a: 1}"))]);
    assert_eq!(fleet.values("d", "app"), yaml("a: 1"));
}

#[test]
fn two_files_with_one_stem_are_refused() {
    fleet("", &[("clusters/eu/c.yml", &cluster(""))])
        .run("render")
        .fails("duplicate-key")
        .says("clusters/eu/c.yml");
}

#[test]
fn data_manifests_and_output_among_the_clusters_are_not_layers() {
    let fleet = fleet(
        "engine: flux\nclusterConfigPath: clusters/c",
        &[
            ("clusters/files/values.yaml", "replicas: 3"),
            ("clusters/capi.yaml", "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster"),
            (
                "clusters/c/flux-system/gotk-sync.yaml",
                "apiVersion: v1\nkind: A\n---\napiVersion: v1\nkind: B",
            ),
            ("clusters/c/flux-system/kustomization.yaml", "resources: [gotk-sync.yaml]"),
            ("clusters/README.md", "# Clusters"),
        ],
    );
    fleet.run("render --write").ok().says("of 1 cluster");
    fleet.run("render --check").ok();
}

#[test]
fn a_file_that_only_looks_like_a_layer_draws_a_warning() {
    for path in [
        "clusters/d.json",
        "default.yaml",
        "profile/p.yaml",
        "stacks/v1.30.yaml",
        "stacks/revisions/1.30-r1.yaml",
    ] {
        fleet("", &[(path, "{}")]).run("render").ok().says("warning[ignored-file]").says(path);
    }
}

#[test]
fn a_key_in_the_wrong_kind_of_layer_is_refused() {
    let cases = [
        ("defaults.yaml", "stacks: {1.30: 1.30}"),
        ("defaults.yaml", "kubernetesVersion: 1.30"),
        ("defaults.yaml", "when: {}"),
        ("stacks/1.30.yaml", "environment: prod"),
        ("stackgen.yaml", "apiVersion: stackgen/v1\naddons: {}"),
    ];
    for file in cases {
        fleet("", &[file]).run("render").fails("unknown-key").says(file.0);
    }
}

#[test]
fn one_cluster_reads_only_its_own_layers() {
    let own = "environment: dev\ntenant: own";
    let files = [("environments/dev.yaml", &*app("values: {a: 1}")), ("tenants/own.yaml", "")];
    let fleet = fleet(own, &files);
    let expected = fleet.run("render --cluster c").ok().stdout;
    let others = [
        "clusters/other.yaml",
        "environments/prod.yaml",
        "tenants/other.yaml",
        "stacks/1.31.yaml",
        "stacks/revisions/1.30-r1/stack.yaml",
    ];
    others.iter().for_each(|path| fleet.write(path, b"{[\xff: garbage"));

    let run = fleet.run("render --cluster c").ok();
    assert_eq!((run.stdout, run.stderr), (expected, String::new()));
    fleet.run("render --cluster c --write").ok();
    fleet.run("render").fails("encoding");
}

#[test]
fn a_blank_label_fact_or_mirror_changes_nothing() {
    let defaults =
        "labels: {a: x}\nfacts: {b: z}\nmirrors: {https://charts.example.com: https://mirror.example.com}";
    let own = "labels:\n  a:\nfacts:\n  b:\nmirrors:\n  https://charts.example.com:\n".to_owned()
        + &app_values("v: ${{ cluster.labels.a }}${{ cluster.facts.b }}");
    let fleet = fleet(&own, &[("defaults.yaml", defaults)]);
    assert_eq!(values(&fleet), yaml("v: xz"));
    assert_eq!(application(&fleet)["sources"][0]["repoURL"], "https://mirror.example.com");
}

#[test]
fn upgrading_to_a_minor_without_a_stack_file_is_not_silent() {
    let fleet = fleet("", &[]);
    fleet.run("render --write").ok();
    fleet.write("clusters/c.yaml", "kubernetesVersion: 1.31");
    fleet.run("render --write").ok().says("warning[builtin-fallback]").says("app leaves the output");
}

#[test]
fn a_layer_with_a_kind_is_not_taken_for_a_manifest() {
    for file in [("defaults.yaml", "engine: flux"), ("clusters/d.yaml", "extends: c")] {
        fleet("", &[(file.0, &format!("apiVersion: v1\nkind: Layer\n{}", file.1))])
            .run("render")
            .fails("unknown-key");
    }
}
