//! What `charts lock` records, and what it refuses.

use serde_json::{Value, json};

use super::*;

fn versions(list: &[&str]) -> Vec<Chart> {
    list.iter().map(|version| Chart::new("app", version)).collect()
}

fn locked_versions(fleet: &Fleet) -> Vec<Value> {
    lock_lines(fleet).iter().map(|line| line["resolved"].clone()).collect()
}

#[test]
fn it_records_what_checks_need_and_the_same_bytes_each_time() {
    let chart = app()
        .says("kubeVersion: '>=1.25.0-0'\ndeprecated: true")
        .schema(json!({"description": "prose", "properties": {"description": {"type": "string"}}}))
        .carries(&Chart::new("cache", "2.0.0").values("size: 1"));
    let (server, hash) = (Server::with(std::slice::from_ref(&chart)), digest(&chart.archive()));
    let fleet = fleet_of(&server.url, "1.0.0");
    fleet.run("charts lock").ok().says("Wrote the lock: 1 chart version.");
    let line = format!(
        r#"{{"format":1,"chart":"app","version":"1.0.0","repository":"{}","resolved":"1.0.0","digest":"{hash}"}}"#,
        server.url
    );
    assert_eq!(fleet.read(LOCK), line + "\n");
    let details = yaml_of(&fleet, &format!("stackgen.lock.d/app-{}.json", &hash[7..23]));
    assert_eq!((&details["kubeVersion"], &details["deprecated"]), (&json!(">=1.25.0-0"), &json!(true)));
    assert_eq!(details["values"], json!({"replicaCount": 1, "image": {"repository": "app", "tag": ""}}));
    assert_eq!(details["schema"], json!({"properties": {"description": {"type": "string"}}}));
    assert_eq!(details["subcharts"][0]["chart"]["values"], json!({"size": 1}));

    fleet.run("charts lock").ok().says("The lock is up to date");
    let other = fleet_of(&server.url, "1.0.0");
    other.run("charts lock").ok();
    assert_eq!(other.files(""), fleet.files(""));
}

fn yaml_of(fleet: &Fleet, path: &str) -> Value {
    serde_json::from_str(&fleet.read(path)).unwrap()
}

#[test]
fn it_covers_stacks_revisions_overrides_and_extra_charts() {
    let server = Server::with(&versions(&["1.0.0", "1.1.0", "1.2.0", "1.3.0", "1.4.0", "1.5.0"]));
    let fleet = fleet_of(&server.url, "1.0.0");
    append(&fleet, "stackgen.yaml", "promotion: [dev, prod]\n");
    append(&fleet, CLUSTER, "environment: dev\n");
    fleet.write("clusters/two.yaml", "kubernetesVersion: 1.30\nenvironment: prod\n");
    fleet.commit();
    fleet.run("promote 1.30 --to prod").ok();
    fleet.replace(STACK, "1.0.0", "1.1.0");
    fleet.write("stacks/1.33.yaml", fleet.read(STACK).replace("1.1.0", "1.4.0"));
    let extra = format!("{{more: {{repoUrl: '{}', chart: app, version: 1.3.0}}}}", server.url);
    append(&fleet, CLUSTER, &format!("addons: {{app: {{version: 1.2.0, extraCharts: {extra}}}}}\n"));
    fleet.run("charts lock").ok();
    assert_eq!(locked_versions(&fleet), ["1.0.0", "1.1.0", "1.2.0", "1.3.0", "1.4.0"]);
}

#[test]
fn a_fleet_with_its_own_stacks_leaves_out_the_next_built_in_one() {
    let server = Server::with(&[Chart::new("metrics-server", "1.0.0")]);
    // The repository is set above the stack, so that the built-in version would be sought there too.
    let defaults = format!("addons: {{metrics-server: {{enabled: true, repoUrl: '{}'}}}}", server.url);
    let fleet = Fleet::new(&[
        (STACK, "addons: {metrics-server: {version: 1.0.0}}"),
        ("defaults.yaml", &defaults),
        (CLUSTER, "kubernetesVersion: 1.30\nenvironment: dev\n"),
    ]);
    append(&fleet, "stackgen.yaml", "promotion: [dev, prod]\n");
    fleet.run("charts lock").ok();
    assert_eq!(locked_versions(&fleet), ["1.0.0"]);
}

#[test]
fn it_keeps_the_charts_of_the_revision_before_without_fetching_them() {
    let server = Server::with(&versions(&["1.0.0", "1.1.0", "1.2.0"]));
    let fleet = fleet_of(&server.url, "1.0.0");
    append(&fleet, "stackgen.yaml", "promotion: [dev, prod]\n");
    append(&fleet, CLUSTER, "environment: dev\n");
    fleet.write("clusters/two.yaml", "kubernetesVersion: 1.30\nenvironment: prod\n");
    let promote_and_lock = || {
        fleet.run("promote 1.30 --to prod").ok();
        fleet.run("charts lock").ok();
    };
    promote_and_lock();
    fleet.replace(STACK, "1.0.0", "1.1.0");
    promote_and_lock();
    server.publish(&versions(&["1.1.0", "1.2.0"]));
    fleet.run("charts lock").ok().says("The lock is up to date");
    assert_eq!(locked_versions(&fleet), ["1.0.0", "1.1.0"]);
    assert_eq!(fleet.files("stackgen.lock.d").len(), 2);

    fleet.replace(STACK, "1.1.0", "1.2.0");
    promote_and_lock();
    assert_eq!(locked_versions(&fleet), ["1.1.0", "1.2.0"]);
    fleet.run("rollback 1.30 --env prod").ok();
    fleet.run("validate").ok().never_shows("not-locked");
}

#[test]
fn a_hotfix_does_not_push_the_revision_before_out() {
    let fleet = fleet_of(&Server::with(&versions(&["1.0.0", "1.1.0", "1.1.1"])).url, "1.0.0");
    append(&fleet, "stackgen.yaml", "promotion: [dev, prod]\n");
    append(&fleet, CLUSTER, "environment: dev\n");
    fleet.write("clusters/two.yaml", "kubernetesVersion: 1.30\nenvironment: prod\n");
    for command in ["promote 1.30", "stack set 1.30 app=1.1.0", "promote 1.30", "hotfix app=1.1.1 --env prod"]
    {
        fleet.run(command).ok();
        fleet.run("charts lock").ok();
    }
    assert_eq!(locked_versions(&fleet), ["1.0.0", "1.1.0", "1.1.1"]);
}

#[test]
fn a_missing_version_lists_the_nearest_and_nothing_is_written() {
    let all = ["0.1.0", "1.0.0", "1.1.0", "1.2.0", "1.10.0", "1.11.0", "1.12.0", "2.0.0"];
    let fleet = fleet_of(&Server::with(&versions(&all)).url, "1.5.0");
    let before = fleet.files("");
    assert_one(
        &problems(&fleet.run("charts lock --format json").exits(1)),
        &["chart-not-found 4:", "the nearest are 1.0.0, 1.1.0, 1.2.0, 1.10.0, 1.11.0, 1.12.0"],
    );
    assert_eq!(fleet.files(""), before);
    append(&fleet, STACK, "    chart: apq\n");
    fleet.run("charts lock").fails("chart-not-found").says("did you mean `app`?");
}

#[test]
fn a_chart_that_changed_under_its_version_is_refused_until_its_line_is_deleted() {
    for version in ["1.0.0", "1.x"] {
        let server = Server::with(&[app()]);
        let fleet = fleet_of(&server.url, version);
        fleet.run("charts lock").ok();
        let (before, changed) = (fleet.files(""), app().file("templates/new.yaml", ""));
        server.publish(std::slice::from_ref(&changed));
        for command in ["lock", "lock --update", "mirror --to ../mirror"] {
            fleet.run(&format!("charts {command}")).fails("digest-mismatch").says("was locked as");
        }
        assert_eq!(fleet.files(""), before);

        fleet.write(LOCK, "");
        fleet.run("charts lock").ok();
        assert_eq!(lock_lines(&fleet)[0]["digest"], digest(&changed.archive()));
        assert_eq!(fleet.files("stackgen.lock.d").len(), 1);
    }
}

#[test]
fn pinning_a_locked_range_keeps_its_digest() {
    let server = Server::with(&[app()]);
    let fleet = fleet_of(&server.url, "1.x");
    fleet.run("charts lock").ok();
    fleet.replace(STACK, "1.x", "1.0.0");
    assert_one(&validate(&fleet, "replicacount: 2"), &["unknown-value"]);
    server.publish(&[app().file("other", "")]);
    fleet.run("charts lock").fails("digest-mismatch");
}

#[test]
fn a_range_stays_until_it_is_updated() {
    let server = Server::with(&versions(&["1.0.0", "1.1.0", "1.2.0-rc.1", "2.0.0"]));
    let fleet = fleet_of(&server.url, "^1.0.0");
    fleet.run("charts lock").ok();
    server.publish(&versions(&["1.0.0", "1.1.0", "1.2.0", "2.0.0"]));
    fleet.run("charts lock").ok();
    assert_eq!(locked_versions(&fleet), ["1.1.0"]);
    fleet.run("charts lock --update").ok();
    assert_eq!(locked_versions(&fleet), ["1.2.0"]);
}

#[test]
fn only_its_own_files_are_removed_and_a_dry_run_writes_none() {
    let fleet = fleet_of(&Server::with(&versions(&["1.0.0", "1.1.0"])).url, "1.0.0");
    fleet.run("charts lock").ok();
    fleet.write("stackgen.lock.d/my-notes.json", "{}");
    fleet.replace(STACK, "1.0.0", "1.1.0");
    let before = fleet.files("");
    let report = fleet.run("charts lock --dry-run --format json").ok().json();
    assert_eq!((&report["written"], &report["charts"][0]["resolved"]), (&json!(false), &json!("1.1.0")));
    assert_eq!(fleet.files(""), before);
    fleet.run("charts lock").ok();
    let hash = digest(&Chart::new("app", "1.1.0").archive());
    let names = Vec::from_iter(fleet.files("stackgen.lock.d").into_keys());
    assert_eq!(names, [format!("app-{}.json", &hash[7..23]), "my-notes.json".to_owned()]);
}

#[test]
fn damage_to_the_lock_delays_a_rollback_only_if_it_may_hide_a_chart_that_returns() {
    let strict = Chart::new("app", "1.0.0").schema(json!({"properties": {"size": {"type": "integer"}}}));
    let server = Server::with(&[strict, Chart::new("app", "2.0.0")]);
    let fleet = fleet_of(&server.url, "1.0.0");
    let in_prod = "kubernetesVersion: '1.30'\nenvironment: prod\n";
    fleet.write(CLUSTER, in_prod);
    fleet.write("stackgen.yaml", format!("{}promotion: [dev, prod]\n", crate::support::SETTINGS));
    fleet.run("promote 1.30 --all").ok();
    fleet.run("charts lock").ok();
    let older = fleet.read(LOCK);
    for command in ["stack set 1.30 app=2.0.0", "promote 1.30", "charts lock", "render --write"] {
        fleet.run(command).ok();
    }
    let rollback = "rollback 1.30 --env prod --commit";
    let newer = fleet.read(LOCK).replace(&older, "");

    fleet.write(LOCK, format!("{newer}{}", &older[1..]));
    fleet.commit();
    fleet.run(&format!("{rollback} --force")).fails("format-version");

    fleet.write(LOCK, format!("<<<<<<< HEAD\n{older}=======\n{newer}>>>>>>> topic\n"));
    fleet.write(CLUSTER, format!("{in_prod}addons: {{app: {{values: {{size: large}}}}}}"));
    fleet.commit();
    fleet.run(rollback).fails("gate-validate").says("size").never_shows("format-version");

    fleet.write(CLUSTER, in_prod);
    fleet.commit();
    fleet.run(rollback).ok().prints("to 1.30-r1");
    fleet.run("validate").fails("format-version");
    fleet.write(LOCK, older + &newer);
    fleet.run("render --check").ok();
}

#[test]
fn the_entry_of_a_range_does_not_stand_in_for_one_that_is_damaged_or_disputed() {
    let server = Server::with(&versions(&["1.0.0"]));
    let fleet = fleet_of(&server.url, "1.0.0");
    fleet.run("charts lock").ok();
    let exact = fleet.read(LOCK);
    let range = exact.replace(r#""version":"1.0.0""#, r#""version":"^1.0.0""#);
    let other = exact.replace("sha256:", "sha256:0");
    for damaged in [other[1..].to_owned(), format!("<<<<<<< HEAD\n{exact}=======\n{other}>>>>>>> topic\n")] {
        fleet.write(LOCK, format!("{range}{damaged}"));
        fleet.run("render --write").fails("format-version");
    }
    fleet.write(LOCK, format!("{range}=======\n"));
    fleet.run("render --write").ok();
}

#[test]
fn of_two_lines_that_disagree_neither_is_chosen() {
    let server = Server::with(&versions(&["1.0.0", "1.1.0"]));
    let fleet = fleet_of(&server.url, "^1.0.0");
    fleet.run("charts lock").ok();
    let own = fleet.read(LOCK);
    let other = own.replace(r#""resolved":"1.1.0""#, r#""resolved":"1.0.0""#);
    for merged in [format!("{own}{other}"), format!("{other}{own}")] {
        fleet.write(LOCK, &merged);
        for command in ["validate", "render --write", "charts lock"] {
            fleet.run(command).fails("duplicate-key").says("stackgen.lock:2").says("app ^1.0.0");
        }
        assert_eq!(fleet.read(LOCK), merged);
    }
    fleet.write(LOCK, format!("{own}{other}").replace(r#""chart":"app""#, r#""chart":"web""#));
    fleet.run("render --write").ok().says("warning[not-locked]");

    fleet.write(LOCK, own.repeat(2));
    fleet.run("charts lock").ok();
    assert_eq!(fleet.read(LOCK), own);
}

#[test]
fn a_damaged_lock_says_how_to_mend_it() {
    let fleet = locked(&app());
    let (text, details) = (fleet.read(LOCK), fleet.files("stackgen.lock.d").into_keys().next().unwrap());
    let conflict = format!("{text}=======\n{}", text.replace("sha256:", "sha256:0"));
    for damaged in [conflict, format!("\n{}", text.replace("\"format\":1", "\"format\":2"))] {
        fleet.write(LOCK, damaged);
        assert_one(&validate(&fleet, "replicaCount: 2"), &["format-version 2:", "merge conflict"]);
        fleet.run("render").ok().says("warning[unchecked]");
        fleet.run("render --write").fails("format-version");
    }
    fleet.write(LOCK, text.repeat(2).replace('\n', "\r\n"));
    fleet.write(&format!("stackgen.lock.d/{details}"), "{");
    fleet.run("validate").fails("missing-file").says("stackgen charts lock");
    fleet.run("charts lock").ok();
    assert_eq!(fleet.read(LOCK), text);
    assert_none(&validate(&fleet, "replicaCount: 2"));
}

#[test]
fn checks_are_offline_and_need_no_lock() {
    let server = Server::with(&[app()]);
    let fleet = fleet_of(&server.url, "1.0.0");
    assert_none(&validate(&fleet, "replicacount: 2"));
    fleet.run("charts lock").ok();
    server.calls();
    fleet.commit();
    fleet.run("validate --staged --strict").exits(1).says("unknown-value");
    fleet.replace(STACK, "1.0.0", "1.1.0");
    assert_one(&validate(&fleet, "replicacount: 2"), &["not-locked 4:", "stackgen charts lock"]);
    fleet.run("render").ok();
    fleet.run("diff").ok();
    assert!(server.calls().is_empty());
}

#[test]
fn a_git_range_is_left_out_and_said_to_be_unchecked() {
    let fleet = fleet_of(&format!("{}/charts.git", Server::new().url), "1.x");
    append(&fleet, STACK, "    path: app\n");
    fleet.run("charts lock").ok().says("app 1.x is left out");
    assert_one(&validate(&fleet, "a: 1")[..1], &["unchecked 4:", "cannot be locked"]);
}
