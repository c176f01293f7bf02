//! What `diff` counts as a change, and how it groups and marks it.

use super::*;

const BOTH: &str = "on 2 clusters (prod-1, prod-2)";
const MAP: &str = "resources: {map: {manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}}";

/// The report's lines after its first, for a change to defaults.yaml.
#[track_caller]
fn changes(old: &str, new: &str) -> Vec<String> {
    let fleet = committed(&[(DEFAULTS, old)]);
    fleet.write(DEFAULTS, new);
    let report = fleet.run("diff").ok().stdout.replace(&format!(" {BOTH}"), "");
    report.lines().skip(1).map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect()
}

#[track_caller]
fn destructive(old: &str, new: &str) -> Vec<String> {
    changes(old, new).into_iter().filter(|line| line.starts_with('!')).collect()
}

#[test]
fn a_short_file_is_compared_line_by_line() {
    let fleet = committed(&[
        (DEFAULTS, "addons: {own: {path: files/own}}"),
        ("files/own/Chart.yaml", "apiVersion: v2\nname: own\nversion: 1.0.0\n"),
    ]);
    fleet.replace("files/own/Chart.yaml", "1.0.0", "1.0.1");
    for format in ["text", "markdown"] {
        let run = fleet.run(&format!("diff --format {format}")).ok();
        run.prints("- version: 1.0.0\n").prints("+ version: 1.0.1\n").never_shows("\\n");
    }
}

#[test]
fn identical_changes_are_one_line() {
    let fleet = fleet(&[("clusters/held.yaml", &in_prod(&web("version: 1.0.0")))]);
    (3..=212).for_each(|number| fleet.write(&format!("clusters/prod-{number}.yaml"), IN_PROD));
    fleet.commit();
    fleet.replace(STACK, "1.2.3", "1.3.0");
    assert_eq!(
        fleet.run("diff").ok().stdout,
        "212 clusters change.\n  ~ web 1.2.3 -> 1.3.0 on 212 clusters (prod-1, prod-10, prod-100 and 209 more)\n"
    );
}

#[test]
fn a_value_that_differs_on_every_cluster_is_one_line_too() {
    let fleet = committed(&[("clusters/prod-3.yaml", IN_PROD), ("clusters/prod-4.yaml", IN_PROD)]);
    fleet.write(DEFAULTS, values("name: ${{ cluster.name }}"));
    fleet.run("diff").ok().prints("values.name (unset) -> prod-1 (and 3 other values) on 4 clusters");
    assert_eq!(list(&fleet.run("diff --format json").json()["changes"]).len(), 4);
}

#[test]
fn text_that_changes_no_cluster_is_no_change() {
    let fleet = committed(&[(DEFAULTS, &values("a: 1\nb: x"))]);
    fleet.write(DEFAULTS, "# Moved.\nfacts: {unread: a}\naddons: {cache: {values: {a: 1}}}");
    fleet.write(PROD, values("a: 1\nb: 'x'"));
    assert_eq!(fleet.run("diff --exit-code").ok().says("No cluster changes.").stdout, "");
}

#[test]
fn values_change_by_path_and_type() {
    assert_eq!(
        changes(
            &values("a: {b: 1, c: 2}\nd: [x, z]\ne: 1"),
            &values("a: {b: \"1\", f: null}\nd: [x, w]\ne: 1")
        ),
        [
            "~ web values.a.b 1 -> \"1\"",
            "- web values.a.c 2 -> (unset)",
            "+ web values.a.f (unset) -> null",
            "~ web values.d[1] z -> w",
        ]
    );
}

#[test]
fn a_changed_fact_shows_where_it_is_used() {
    let layer =
        |region: &str| format!("{}facts: {{region: {region}}}", values("a: ${{ cluster.facts.region }}"));
    assert_eq!(changes(&layer("eu"), &layer("us")), ["~ web values.a eu -> us"]);
}

#[test]
fn long_text_shows_only_its_changed_lines() {
    let config =
        |port: u16| values(&format!("config: |\n  # {}\n  port = {port}", "long ".repeat(15).trim()));
    assert_eq!(
        changes(&config(80), &config(81)),
        ["~ web values.config changes", "- port = 80", "+ port = 81"]
    );
}

#[test]
fn downgrades_and_major_versions_are_marked() {
    for (version, marks) in [
        ("1.10.0", ""),
        ("v1.2.3", ""),
        ("1.2.3-rc.1", " [downgrade]"),
        ("2.0.0", " [major version]"),
        ("0.9.0", " [downgrade] [major version]"),
    ] {
        assert_eq!(
            changes("", &web(&format!("version: {version}"))),
            [format!("~ web 1.2.3 -> {version}{marks}")]
        );
    }
}

#[test]
fn a_removal_is_marked_and_says_what_becomes_of_the_addon() {
    assert_eq!(
        changes("", "addons: {web: {enabled: false}, cache: {enabled: true}}"),
        [
            "+ cache 2.0.0 is added",
            "- web 1.2.3 is removed but not uninstalled, and any delete hooks run (no chart lock lists them), [removal]"
        ]
    );
    // What is live carries the earlier `onRemove`.
    assert_eq!(
        changes(&web("onRemove: delete"), &web("enabled: false")),
        [
            "Destructive: an engine would delete or reinstall something",
            "! web: it is removed, under onRemove: delete",
            "All changes",
            "- web 1.2.3 is removed, and uninstalled, [removal]",
        ]
    );
}

#[test]
fn reinstalls_and_deletions_are_set_apart() {
    let flux = |keys: &str| format!("engine: flux\n{}", web(keys));
    assert_eq!(destructive("", &web("namespace: a")), ["! web: the namespace changes from web to a"]);
    assert_eq!(destructive("", "engine: flux"), ["! the engine changes from argocd to flux"]);
    assert_eq!(destructive("", &web("releaseName: a")).len(), 1);
    assert_eq!(destructive(&flux("chart: web"), &flux("chart: a")).len(), 1);
    assert_eq!(destructive(&web(&format!("onRemove: delete\n{MAP}")), &web("onRemove: delete")).len(), 1);
    assert_eq!(destructive("", &web("chart: a")), NONE);
    assert_eq!(destructive(&web(MAP), ""), NONE);
}

#[test]
fn a_renamed_cluster_is_removed_and_added() {
    let fleet = committed(&[(DEFAULTS, &web("onRemove: delete"))]);
    fleet.remove(PROD_1);
    fleet.write("clusters/prod-9.yaml", IN_PROD);
    let run = fleet.run("diff").ok().prints("! web: its cluster is removed or renamed");
    run.prints("+ new output on 1 cluster (prod-9)")
        .prints("- all output is removed on 1 cluster (prod-1) [removal]");
}

#[test]
fn a_new_pin_shows_the_stack_and_what_it_brings() {
    let fleet = promoted(&[]);
    fleet.commit();
    fleet.replace(PROD, "1.30-r1", "1.30");
    let run = fleet.run("diff").ok().prints(&format!("~ stack 1.30-r1 -> 1.30 {BOTH}"));
    run.prints(&format!("~ web 1.2.3 -> 1.3.0 {BOTH}"));
}

#[test]
fn a_first_resource_is_one_change() {
    assert_eq!(changes("", &web(MAP))[0], "+ web resources.map is added");
}

#[test]
fn a_patch_that_stops_appending_is_a_change() {
    let patch = |key: &str| web(&format!("application: {{spec: {{syncPolicy: {{{key}: [Replace=true]}}}}}}"));
    assert_ne!(changes(&patch("syncOptions+"), &patch("syncOptions")), NONE);
}

#[test]
fn a_null_that_a_later_patch_builds_on_is_a_change() {
    let patch =
        |automated: &str| web(&format!("application: {{spec: {{syncPolicy: {{automated: {automated}}}}}}}"));
    let fleet = committed(&[(PROD, &patch("{prune: false}"))]);
    fleet.write(DEFAULTS, patch("null"));
    fleet.run("diff").ok().prints("(unset) -> replace");
}

#[test]
fn two_clusters_differ_in_more_than_their_names() {
    let fleet = fleet(&[]);
    fleet.run("diff --clusters prod-1 prod-2 --exit-code").ok().says("get the same addons");
    fleet.write(PROD_2, in_prod("addons: {web: {version: 1.3.0, values: {a: 1}}, cache: {enabled: true}}"));
    insta::assert_snapshot!(fleet.run("diff --clusters prod-1 prod-2 --exit-code").exits(1).stdout, @r"
    From prod-1 to prod-2:
      + cache 2.0.0 only on prod-2
      ~ web 1.2.3 -> 1.3.0
      + web values.a (unset) -> 1
    ");
    fleet.run("diff --clusters prod-1 prod-3").fails("unknown-cluster");
}

#[test]
fn a_new_engine_is_one_change() {
    assert_eq!(changes("", "engine: flux")[3..], ["~ engine argocd -> flux"]);
}

#[test]
fn a_new_extra_chart_shows_its_version() {
    let chart = web("extraCharts: {crds: {repoUrl: \"https://example.com\", version: 3.0.0}}");
    assert!(changes("", &chart).contains(&"+ version: 3.0.0".to_owned()));
}
