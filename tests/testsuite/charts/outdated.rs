//! `charts outdated`.

use serde_json::json;

use super::*;

fn charts() -> Vec<Chart> {
    let version = |version| Chart::new("app", version).values("replicas: 1");
    vec![
        app(),
        version("1.0.2"),
        version("1.0.10"),
        version("1.0.11-rc.1"),
        version("1.1.0").says("kubeVersion: '>=1.30.0-0'"),
        version("1.2.0").says("deprecated: true"),
        version("2.0.0"),
        version("3.0.0").says("kubeVersion: '>=1.31.0-0'"),
    ]
}

fn listed(fleet: &Fleet, arguments: &str) -> Value {
    let report = fleet.run(&format!("charts outdated --format json {arguments}")).ok().json();
    let row = |found: &Value| {
        Value::from_iter(["stack", "current", "patch", "minor", "major"].map(|key| found[key].clone()))
    };
    report["outdated"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn each_stack_gets_the_newest_versions_that_support_its_minor() {
    let server = Server::with(&charts());
    charts().iter().for_each(|chart| server.push(chart));
    for repository in [server.url.clone(), server.oci()] {
        let fleet = fleet_of(&repository, "1.0.0");
        fleet.write("stacks/1.29.yaml", fleet.read(STACK));
        fleet.write("stacks/1.31.yaml", fleet.read(STACK).replace("1.0.0", "2.0.0"));
        let expected = json!([
            ["1.29", "1.0.0", "1.0.10", "1.0.10", "2.0.0"],
            ["1.30", "1.0.0", "1.0.10", "1.1.0", "2.0.0"],
            ["1.31", "2.0.0", null, null, "3.0.0"],
        ]);
        assert_eq!(listed(&fleet, ""), expected);
        assert_eq!(listed(&fleet, "1.31 --minor"), json!([]));
        let table =
            "stack  addon  current  patch   minor  major\n1.29   app    1.0.0    1.0.10  -      2.0.0\n";
        assert_eq!(fleet.run("charts outdated 1.29").ok().stdout, table);
        fleet.run("charts outdated 1.33").fails("unknown-layer").says("1.29, 1.30");
    }
}

#[test]
fn write_changes_the_version_and_nothing_else() {
    let server = Server::with(&charts());
    for (level, version) in
        [("", "1.0.10"), ("--patch", "1.0.10"), ("--minor", "1.1.0"), ("--major", "2.0.0")]
    {
        let fleet = fleet_of(&server.url, "1.0.0");
        fleet.replace(STACK, "\"1.0.0\"", "\"1.0.0\"   # why");
        let mut expected = fleet.files("");
        fleet.run(&format!("charts outdated --write --dry-run {level}")).ok().prints(version);
        assert_eq!(fleet.files(""), expected);
        expected.insert(STACK.to_owned(), fleet.read(STACK).replace("1.0.0", version).into());
        fleet.run(&format!("charts outdated --write {level}")).ok();
        assert_eq!(fleet.files(""), expected);
        fleet.run(&format!("charts outdated --write {level}")).ok().says("nothing to do");
    }
}

#[test]
fn write_renews_the_lock_and_so_checks_the_new_chart() {
    let strict = Chart::new("app", "2.0.0").schema(json!({"additionalProperties": false}));
    let fleet = fleet_of(&Server::with(&[app(), charts().remove(1), strict]).url, "1.0.0");
    set_values(&fleet, "replicaCount: 3");
    fleet.run("charts lock").ok();
    fleet.commit();
    let before = fleet.files("");
    fleet.run("charts outdated --write --major").fails("chart-schema");
    assert_eq!(fleet.files(""), before);
    fleet.run("charts outdated --write --commit").ok().prints("1.0.2 no longer knows replicaCount");
    fleet.run("charts lock").ok().says("up to date");
    assert!(fleet.repository().statuses(None).unwrap().is_empty());
}

#[test]
fn write_leaves_revisions_overrides_variants_and_expressions_alone() {
    let (server, fork) = (Server::with(&charts()), Server::with(&[app(), Chart::new("app", "9.0.0")]));
    let fleet = fleet_of(&server.url, "1.0.0");
    let more = format!(
        "    variants: [{{when: {{labels: {{old: '*'}}}}, version: 1.0.2}}]
  computed: {{repoUrl: '{}', chart: app, version: \"${{{{ default cluster.facts.v '1.0.2' }}}}\"}}\n",
        server.url
    );
    append(&fleet, STACK, &more);
    append(&fleet, "stackgen.yaml", "promotion: [dev, prod]\n");
    append(&fleet, CLUSTER, "environment: prod\n");
    let dev = "kubernetesVersion: 1.30\nenvironment: dev\n";
    fleet.write("clusters/old.yaml", format!("{dev}labels: {{old: x}}\n"));
    fleet.write("clusters/held.yaml", format!("{dev}addons: {{app: {{version: 1.0.10}}}}\n"));
    fleet.write("clusters/fork.yaml", format!("{dev}addons: {{app: {{repoUrl: '{}'}}}}\n", fork.url));
    fleet.commit();
    fleet.run("promote 1.30 --to prod").ok();
    let mut expected = fleet.files("");
    expected.insert(STACK.to_owned(), fleet.read(STACK).replace("1.0.0", "2.0.0").into());
    fleet
        .run("charts outdated --write --major")
        .ok()
        .says("app stays at 1.0.2")
        .says("computed stays at 1.0.2");
    assert_eq!(fleet.files(""), expected);
}

#[test]
fn write_reaches_an_extra_chart_and_a_version_in_a_shared_part() {
    let server = Server::with(&charts());
    let fleet = fleet_of(&server.url, "1.0.0");
    let extra =
        format!("    extraCharts:\n      more: {{repoUrl: '{}', chart: app, version: 1.0.2}}\n", server.url);
    let base = fleet.read(STACK) + &extra;
    fleet.write("stacks/base.yaml", &base);
    fleet.write(STACK, "extends: base\n");
    fleet.run("charts outdated --write --minor").ok();
    let sources = &fleet.element("one", "app")["patch"]["spec"]["sources"];
    assert_eq!([&sources[0]["targetRevision"], &sources[1]["targetRevision"]], ["1.1.0", "1.1.0"]);
    assert_eq!(fleet.read("stacks/base.yaml"), base);
}

#[test]
fn it_says_where_it_could_not_look() {
    let (upstream, mirror) = (Server::with(&charts()), Server::with(&[app()]));
    fleet_of(&upstream.url, "1.x").run("charts outdated").ok().says("app is not looked at");
    let fleet = fleet_of(&upstream.url, "1.0.0");
    append(
        &fleet,
        "stackgen.yaml",
        &format!("airgapped: true\nmirrors: {{'{}': '{}'}}\n", upstream.url, mirror.url),
    );
    fleet.run("charts outdated").ok().prints("2.0.0");
    upstream.block();
    fleet.run("charts outdated").ok().says("Only the mirror could be asked");
}
