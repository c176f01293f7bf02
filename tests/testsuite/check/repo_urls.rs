//! A `repoUrl` that holds what the engines add themselves.

use super::*;

#[test]
fn a_url_with_the_index_or_the_chart_draws_a_warning() {
    let cases = [
        ("https://charts.example.com/index.yaml", "write https://charts.example.com\n"),
        ("https://charts.example.com/stable/index.yaml/", "write https://charts.example.com/stable\n"),
        ("oci://registry.example.com/web", "write oci://registry.example.com;"),
        ("oci://ghcr.io/acme/charts/web/", "write oci://ghcr.io/acme/charts;"),
        ("ghcr.io/acme/web", "write oci://ghcr.io/acme;"),
    ];
    for (url, remedy) in cases {
        let fleet = fleet(&[(DEFAULTS, &web(&format!("repoUrl: {url}")))]);
        assert_eq!(problems(&fleet), ["doubtful-repo-url defaults.yaml:3"], "{url}");
        fleet.run("render").ok().says(remedy);
    }
}

#[test]
fn a_url_that_only_looks_so_is_quiet() {
    for url in [
        "https://charts.example.com/web",
        "oci://public.ecr.aws/web",
        "oci://example.com/my-web",
        "oci://web",
    ] {
        assert_eq!(problems_in_defaults(&web(&format!("repoUrl: {url}"))), NONE, "{url}");
    }
}
