//! Where charts come from: HTTP, OCI, git, the fleet itself, and mirrors. And extra charts.

use super::helpers::*;
use crate::support::yaml;

const LOCAL: [(&str, &str); 2] = [
    ("charts/own/Chart.yaml", "apiVersion: v2\nname: own\nversion: 0.1.0\n"),
    ("charts/own/templates/cm.yaml", "name: {{ .Release.Name }} ${{ not.evaluated }}\n"),
];

#[test]
fn an_http_chart() {
    let fleet =
        fleet(&app("repoURL: https://other.example.com/stable, chart: web, targetRevision: 1.10"), &[]);
    assert_eq!(
        application(&fleet)["sources"],
        yaml(
            "[{repoURL: https://other.example.com/stable, chart: web, targetRevision: '1.10', helm: {releaseName: app}}]"
        )
    );
    let objects = flux_objects(&fleet);
    assert_eq!(find(&objects, "HelmRepository", "app")["spec"]["url"], "https://other.example.com/stable");
    assert_eq!(
        find(&objects, "HelmRelease", "app")["spec"]["chart"]["spec"],
        yaml("{chart: web, version: '1.10', sourceRef: {kind: HelmRepository, name: app}}")
    );
}

#[test]
fn an_oci_chart_in_either_spelling() {
    for url in ["oci://ghcr.example.com/acme", "ghcr.example.com/acme", "oci://ghcr.example.com/acme/"] {
        let fleet = fleet(&app(&format!("repoUrl: '{url}'")), &[]);
        assert_eq!(application(&fleet)["sources"][0]["repoURL"], "ghcr.example.com/acme");
        let objects = flux_objects(&fleet);
        let source = &find(&objects, "OCIRepository", "app")["spec"];
        assert_eq!(source["url"], "oci://ghcr.example.com/acme/app");
        assert_eq!(source["layerSelector"]["operation"], "copy");
        let release = &find(&objects, "HelmRelease", "app")["spec"];
        assert_eq!(release["chartRef"], yaml("{kind: OCIRepository, name: app}"));
        assert!(release.get("chart").is_none());
    }
}

#[test]
fn flux_takes_an_oci_version_as_a_tag_or_a_range() {
    for (version, expected) in
        [("v1.2.3", "tag: v1.2.3"), ("1.2.3+up4", "tag: 1.2.3_up4"), ("1.2.x", "semver: 1.2.x")]
    {
        let fleet = fleet(&app(&format!("repoUrl: oci://r.example.com, version: {version}")), &[]);
        assert_eq!(find(&flux_objects(&fleet), "OCIRepository", "app")["spec"]["ref"], yaml(expected));
    }
}

#[test]
fn a_chart_in_git() {
    let fleet =
        fleet(&app("repoUrl: 'git@example.com:acme/charts.git', path: charts/web, version: v2.0.0"), &[]);
    let expected = "repoURL: git@example.com:acme/charts.git
path: charts/web\ntargetRevision: v2.0.0\nhelm: {releaseName: app}";
    assert_eq!(application(&fleet)["sources"][0], yaml(expected));
    let objects = flux_objects(&fleet);
    assert_eq!(
        find(&objects, "GitRepository", "app")["spec"]["url"],
        "ssh://git@example.com/acme/charts.git"
    );
    assert_eq!(
        find(&objects, "HelmRelease", "app")["spec"]["chart"]["spec"],
        yaml(
            "{chart: ./charts/web, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: app}}"
        )
    );
}

#[test]
fn flux_tells_a_git_ref_by_its_shape() {
    let at = |reference: &str| {
        fleet(&app(&format!("repoUrl: https://example.com/c.git, path: web, version: '{reference}'")), &[])
    };
    let cases = [
        ("0123456789abcdef0123456789abcdef01234567", "commit"),
        ("v1.2.3", "tag"),
        ("v2", "tag"),
        ("web-1.2.3", "tag"),
        (">=1.2.0", "semver"),
        ("main", "branch"),
        ("release-1.2", "branch"),
        ("refs/heads/v2", "name"),
    ];
    for (reference, key) in cases {
        let source = find(&flux_objects(&at(reference)), "GitRepository", "app");
        assert_eq!(source["spec"]["ref"], serde_json::json!({key: reference}));
    }
    for reference in ["HEAD", "abc1234"] {
        at(reference).run("render --engine flux").fails("unsupported");
    }
}

#[test]
fn a_local_chart_is_copied_into_the_output() {
    for engine in ENGINES {
        let fleet = fleet(&format!("engine: {engine}\n{}", app("path: charts/own")), &LOCAL);
        fleet.run("render --write").ok();
        assert_eq!(fleet.files("rendered/c/stackgen/app/local-chart"), fleet.files("charts/own"));
    }
    let fleet = fleet(&app("path: ../charts/own, values: {v: '${{ addon.version }}'}"), &LOCAL);
    assert_eq!(values(&fleet), yaml("v: 0.1.0"));
    assert_eq!(application(&fleet)["sources"][0]["path"], "rendered/c/stackgen/app/local-chart");
    let chart = &find(&flux_objects(&fleet), "HelmRelease", "app")["spec"]["chart"]["spec"];
    assert_eq!(chart["chart"], "./rendered/c/stackgen/app/local-chart");
    assert_eq!(chart["sourceRef"], yaml("{kind: GitRepository, name: flux-system, namespace: flux-system}"));
}

#[test]
fn unusable_sources_are_refused() {
    let dependent = "{name: d, version: 1.0.0, dependencies: [{name: own, repository: 'file://../own'}]}";
    all_fail(
        &[LOCAL[0], ("charts/dependent/Chart.yaml", dependent)],
        &[
            (&app("chart: a, path: b"), "conflicting-keys"),
            (&app("path: charts/own, version: 9.0.0"), "conflicting-keys"),
            (&app("path: charts/absent"), "missing-file"),
            (&app("path: charts/dependent"), "path-escape"),
            (&app("repoUrl: https://example.com/charts.git"), "missing-key"),
            (&app("repoUrl: s3://bucket/charts"), "invalid-value"),
            (&app("repoUrl: jetstack"), "invalid-value"),
            (&app("chart: jetstack/app"), "invalid-value"),
            (&app("version: latest"), "invalid-value"),
        ],
    );
}

#[test]
fn the_longest_mirror_of_whole_segments_wins() {
    let mirrors = settings(
        "mirrors:
  https://charts.example.com: https://mirror.example.com/all/
  https://charts.example.com/special: oci://registry.example.com/special
  oci://ghcr.example.com: registry.example.com/ghcr",
    );
    let cases = [
        ("https://charts.example.com", "https://mirror.example.com/all"),
        ("https://charts.example.com/stable", "https://mirror.example.com/all/stable"),
        ("https://charts.example.com/special", "registry.example.com/special"),
        ("https://charts.example.com.au", "https://charts.example.com.au"),
        ("ghcr.example.com/acme", "registry.example.com/ghcr/acme"),
    ];
    for (url, expected) in cases {
        let fleet = fleet(&app(&format!("repoUrl: {url}")), &[("stackgen.yaml", &mirrors)]);
        assert_eq!(application(&fleet)["sources"][0]["repoURL"], expected);
    }
    let direct = fleet("mirrors: {https://charts.example.com: null}", &[("stackgen.yaml", &mirrors)]);
    assert_eq!(application(&direct)["sources"][0]["repoURL"], "https://charts.example.com");
}

#[test]
fn an_extra_chart_has_its_own_values_and_follows_the_addons_chart() {
    let defaults =
        app(&format!("values: {{own: 1}}, extraCharts: {{config: {{{CHART}, values: {{a: 1}}}}}}"));
    let fleet = fleet(&app("extraCharts: {config: {values: {b: 2}}}"), &[("defaults.yaml", &defaults)]);
    let expected = r#"{repoURL: https://charts.example.com, chart: config, targetRevision: 2.0.0,
        helm: {releaseName: config, values: "a: 1\nb: 2\n"}}"#;
    assert_eq!(application(&fleet)["sources"][1], yaml(expected));

    let objects = flux_objects(&fleet);
    let release = &find(&objects, "HelmRelease", "app-config")["spec"];
    assert_eq!((&release["releaseName"], &release["targetNamespace"]), (&"config".into(), &"app".into()));
    assert_eq!(release["dependsOn"], yaml("[{name: app}]"));
    assert_eq!(flux_values(&objects, "app-config"), yaml("{a: 1, b: 2}"));

    fleet.write("clusters/c.yaml", cluster(&app("extraCharts: {config: null}")));
    assert_eq!(names(&flux_objects(&fleet), "HelmRelease"), ["app"]);
}

#[test]
fn what_helm_ignores_stays_out_of_the_copy() {
    let fleet = fleet(&app("path: charts/own"), &LOCAL);
    fleet.write("charts/own/.helmignore", "*.key\nci/\n");
    for path in ["templates/tls.key", "ci/values.yaml", ".DS_Store"] {
        fleet.write(&format!("charts/own/{path}"), "private");
    }
    fleet.run("render --write").ok();
    assert_eq!(
        paths(&fleet, "rendered/c/stackgen/app/local-chart"),
        [".helmignore", "Chart.yaml", "templates/cm.yaml"]
    );
}
