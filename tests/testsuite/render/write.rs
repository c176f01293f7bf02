//! `--write` and `--check`: the output tree and its markers.

use std::fs;
use std::time::SystemTime;

use serde_json::{Value, json};

use super::helpers::*;
use crate::support::Fleet;

const SET: &str = "rendered/c/stackgen/applicationset.yaml";
const MARKER: &str = "rendered/c/stackgen/.stackgen-output";

/// The clusters `c` and `d`, already written.
fn deployed() -> Fleet {
    let fleet = fleet("", &[("clusters/d.yaml", &cluster(""))]);
    fleet.run("render --write").ok();
    fleet
}

fn upgrade(fleet: &Fleet) {
    fleet.replace("stacks/1.30.yaml", "1.0.0", "1.1.0");
}

#[test]
fn a_cluster_gets_a_directory_with_a_marker() {
    let fleet = fleet("", &[]);
    let run = fleet.run("render --write").ok().says("Changed 3 files of 1 cluster.");
    let hub = "rendered/c/stackgen/.stackgen-hub-default";
    assert_eq!(fleet.read(hub), "fleet: default\ncluster: c\n");
    assert_eq!(run.stdout, format!("create {hub}\ncreate {MARKER}\ncreate {SET}\n"));
    assert_eq!(paths(&fleet, ""), ["clusters/c.yaml", hub, MARKER, SET, "stackgen.yaml", "stacks/1.30.yaml"]);
    assert_eq!(written(&fleet, "applicationset.yaml"), fleet.run("render").documents());

    let lines: Vec<Value> =
        fleet.read(MARKER).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let expected = [
        json!({"output": {"format": 1, "fleet": "default", "cluster": "c", "directory": "rendered/c/stackgen",
            "engine": "argocd", "hub": "default", "namespace": "argocd"}}),
        json!({"addon": {"name": "app", "onRemove": "keep", "namespace": "app", "application": "c-app",
            "destination": "c", "releases": [{"name": "app", "namespace": "app"}]}}),
        json!({"file": "applicationset.yaml"}),
        json!({"file": ".stackgen-hub-default"}),
    ];
    assert_eq!(lines, expected);
}

#[test]
fn unchanged_files_are_not_touched() {
    let fleet = deployed();
    let untouched = [MARKER, "rendered/d/stackgen/applicationset.yaml"].map(|path| fleet.root.join(path));
    for path in &untouched {
        fs::File::options().write(true).open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    fleet.run("render --write").ok().says("up to date");
    fleet.write("clusters/c.yaml", cluster(&app("values: {a: 1}")));
    assert_eq!(fleet.run("render --write").ok().stdout, format!("update {SET}\n"));
    for path in &untouched {
        assert_eq!(fs::metadata(path).unwrap().modified().unwrap(), SystemTime::UNIX_EPOCH);
    }
}

#[test]
fn a_checkout_with_crlf_is_up_to_date() {
    let fleet = deployed();
    [SET, MARKER].iter().for_each(|path| fleet.replace(path, "\n", "\r\n"));
    fleet.run("render --check").ok();
}

#[test]
fn check_fails_on_any_stale_output_and_write_repairs_it() {
    let changes: [fn(&Fleet); 5] = [
        upgrade,
        |fleet| fleet.replace(SET, "selfHeal: true", "selfHeal: false"),
        |fleet| fleet.remove(SET),
        |fleet| fleet.remove("clusters/d.yaml"),
        |fleet| fleet.write("clusters/e.yaml", cluster("")),
    ];
    for change in changes {
        let fleet = deployed();
        change(&fleet);
        without_writing(&fleet, "render --check").fails("stale-output").says("render --write");
        fleet.run("render --write").ok();
        fleet.run("render --check").ok();
    }
}

#[test]
fn a_dry_run_lists_what_a_write_then_does() {
    let fleet = deployed();
    upgrade(&fleet);
    fleet.remove("clusters/d.yaml");
    let dry = without_writing(&fleet, "render --write --dry-run").ok().says("Nothing was written");
    assert_eq!(dry.prints("delete rendered/d/").stdout, fleet.run("render --write").ok().stdout);
}

#[test]
fn json_reports_the_changes() {
    let fleet = deployed();
    fleet.write("clusters/c.yaml", cluster(&app("version: 2.0.0")));
    let report = |written| {
        json!({"written": written, "clusters": ["c"], "changes": [{"path": SET, "action": "update"}],
            "destructive": [], "diagnostics": []})
    };
    assert_eq!(
        fleet.run("render --check --format json").exits(1).json()["diagnostics"][0]["code"],
        "stale-output"
    );
    assert_eq!(fleet.run("render --write --dry-run --format json").ok().json(), report(false));
    assert_eq!(fleet.run("render --write --format json").ok().json(), report(true));
}

#[test]
fn json_places_an_error() {
    let problem =
        &fleet("lables: {}", &[]).run("render --write --format json").exits(1).json()["diagnostics"][0];
    let fields = ["code", "severity", "file", "line", "column", "clusters"].map(|key| problem[key].clone());
    assert_eq!(json!(fields), json!(["unknown-key", "error", "clusters/c.yaml", 2, 1, ["c"]]));
}

#[test]
fn one_broken_cluster_stops_the_whole_write() {
    let fleet = deployed();
    upgrade(&fleet);
    fleet.write("clusters/d.yaml", cluster(&app("values: {a: '${{ cluster.facts.absent }}'}")));
    without_writing(&fleet, "render --write").fails("missing-fact");
}

#[test]
fn a_failure_midway_puts_everything_back() {
    let fleet = deployed();
    upgrade(&fleet);
    fleet.remove("clusters/d.yaml");
    fleet.write("clusters/a.yaml", cluster(""));
    fleet.write("clusters/z.yaml", cluster(""));
    // Found only when the folder is to be made, after the deletions.
    fleet.write("rendered/z", "a file in the way");
    without_writing(&fleet, "render --write").fails("io");
    assert!(!fleet.root.join("rendered/a").exists() && !fleet.root.join(".stackgen-tmp").exists());
}

#[test]
fn a_selection_leaves_other_output_alone() {
    let fleet = deployed();
    upgrade(&fleet);
    let others = fleet.files("rendered/d");
    fleet.run("render --write --cluster c").ok();
    fleet.run("render --check --cluster c").ok();
    fleet.remove("clusters/d.yaml");
    fleet.run("render --write -l !absent").ok();
    assert_eq!(fleet.files("rendered/d"), others);
}

#[test]
fn a_deleted_clusters_output_goes_wherever_it_was() {
    for flags in ["", "--cluster d"] {
        let fleet = fleet("", &[("clusters/d.yaml", &cluster("engine: flux\nclusterConfigPath: far/away"))]);
        fleet.run("render --write").ok();
        fleet.remove("clusters/d.yaml");
        fleet.run(&format!("render --write {flags}")).ok();
        assert!(!fleet.root.join("far").exists() && fleet.root.join(SET).exists());
    }
}

#[test]
fn a_moved_cluster_leaves_nothing_behind() {
    let fleet = deployed();
    fleet.write("clusters/c.yaml", cluster("clusterConfigPath: live/${{ cluster.name }}"));
    fleet.run("render --write --cluster c").ok();
    assert_eq!(
        paths(&fleet, "live"),
        ["c/stackgen/.stackgen-hub-default", "c/stackgen/.stackgen-output", "c/stackgen/applicationset.yaml"]
    );
    assert!(!fleet.root.join("rendered/c").exists());
}

#[test]
fn a_removed_addons_files_go() {
    let fleet = fleet("engine: flux", &[]);
    fleet.run("render --write").ok();
    fleet.write("defaults.yaml", app("enabled: false"));
    fleet.run("render --write").ok();
    assert!(!fleet.root.join("rendered/c/stackgen/app").exists());
}

#[test]
fn an_empty_or_unreadable_fleet_removes_nothing() {
    let fleet = deployed();
    fleet.write("clusters/d.yaml", b"\xff\xff");
    without_writing(&fleet, "render --write --allow-destructive").fails("encoding");
    fleet.write("clusters/d.yaml", "");
    without_writing(&fleet, "render --write --allow-destructive").fails("missing-key");
    fs::remove_dir_all(fleet.root.join("clusters")).unwrap();
    without_writing(&fleet, "render --write --allow-destructive").fails("empty-fleet");
    without_writing(&fleet, "render --write --cluster c").fails("unknown-cluster");
}

#[test]
fn foreign_files_outlive_the_output_around_them() {
    let fleet = deployed();
    ["rendered/d/own.yaml", "rendered/d/stackgen/NOTES.md"].iter().for_each(|path| fleet.write(path, "mine"));
    fleet.run("render --check").ok();
    fleet.remove("clusters/d.yaml");
    fleet.run("render --write").ok();
    assert_eq!(paths(&fleet, "rendered/d"), ["own.yaml", "stackgen/NOTES.md"]);
}

#[test]
fn a_foreign_file_is_never_replaced() {
    without_writing(&fleet("", &[(SET, "mine")]), "render --write --allow-destructive").fails("foreign-file");

    let fleet = deployed();
    fleet.write("rendered/c/stackgen/app/resources/post.yaml", "mine");
    fleet.write("defaults.yaml", app(&format!("resources: {{cm: {{manifest: {CONFIG_MAP}}}}}")));
    without_writing(&fleet, "render --write").fails("foreign-file").says("post.yaml");
}

#[test]
fn another_fleets_output_is_neither_replaced_nor_removed() {
    let fleet = deployed();
    let theirs = fleet.files("rendered");
    fleet.write("stackgen.yaml", settings("name: other"));
    without_writing(&fleet, "render --write").fails("foreign-file");
    fleet.write("defaults.yaml", "clusterConfigPath: ours/${{ cluster.name }}");
    fleet.run("render --write").ok();
    assert_eq!(fleet.files("rendered"), theirs);
}

#[test]
fn backups_and_nested_fleets_are_left_alone() {
    let fleet = deployed();
    for (path, bytes) in fleet.files("") {
        fleet.write(&format!("nested/{path}"), &bytes);
        path.strip_prefix("rendered/").iter().for_each(|path| fleet.write(&format!("backup/{path}"), &bytes));
    }
    let before = (fleet.files("nested"), fleet.files("backup"));
    fleet.remove("clusters/d.yaml");
    fleet.run("render --write").ok();
    assert_eq!((fleet.files("nested"), fleet.files("backup")), before);
}

#[test]
fn a_marker_that_cannot_be_trusted_stops_the_write() {
    let cases = [
        ("{\"file\"", "<<<<<<< HEAD\n{\"file\"", "foreign-file"),
        ("applicationset.yaml", "../../../stackgen.yaml", "foreign-file"),
        ("\"format\":1", "\"format\":2", "format-version"),
    ];
    for (from, to, code) in cases {
        let fleet = deployed();
        fleet.replace(MARKER, from, to);
        without_writing(&fleet, "render --write").fails(code);
        fleet.remove("clusters/c.yaml");
        without_writing(&fleet, "render --write").fails(code);
    }
}

#[test]
fn output_paths_stay_in_the_fleet_and_apart() {
    let cases = [
        ("../out", "path-escape"),
        (".git/out", "path-escape"),
        ("stacks/revisions/out", "path-escape"),
        ("out/{{ cluster.name }}", "expression"),
        ("rendered/d", "overlapping-output"),
        ("rendered/D", "overlapping-output"),
        ("rendered/d/inner", "overlapping-output"),
        ("rendered", "overlapping-output"),
    ];
    let fleet = deployed();
    for (path, code) in cases {
        fleet.write("clusters/c.yaml", cluster(&format!("clusterConfigPath: {path}")));
        without_writing(&fleet, "render --write").fails(code);
        without_writing(&fleet, "render --write --cluster c").exits(1);
    }
}

#[cfg(unix)]
mod links {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn nothing_is_written_through_a_link() {
        for target in ["../outside", "inside"] {
            let fleet = fleet("", &[(&format!("{target}/own"), "mine")]);
            symlink(target, fleet.root.join("rendered")).unwrap();
            fleet.run("render --write").fails("path-escape");
            assert_eq!(paths(&fleet, target), ["own"]);
        }
    }

    #[test]
    fn a_generated_file_that_became_a_link_is_not_followed() {
        let fleet = deployed();
        fleet.write("own.yaml", "mine");
        fleet.remove(SET);
        symlink("../../../own.yaml", fleet.root.join(SET)).unwrap();
        without_writing(&fleet, "render --write").fails("path-escape");
    }

    #[test]
    fn a_layer_may_be_a_link_within_the_repository_only() {
        for (target, is_inside) in [("shared.yaml", true), ("../outside.yaml", false)] {
            let fleet = fleet("", &[(target, &app("values: {a: linked}"))]);
            symlink(target, fleet.root.join("defaults.yaml")).unwrap();
            let run = fleet.run("render");
            if is_inside {
                run.ok().prints("a: linked")
            } else {
                run.fails("path-escape")
            };
        }
    }

    #[test]
    fn a_broken_link_is_not_a_deleted_cluster() {
        let fleet = deployed();
        fleet.remove("clusters/d.yaml");
        symlink("absent.yaml", fleet.root.join("clusters/d.yaml")).unwrap();
        without_writing(&fleet, "render --write").fails("io");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_new_output_in_a_shared_folder_inherits_its_setgid_bit() {
    use std::os::unix::fs::PermissionsExt;
    let fleet = Fleet::example();
    let shared = fleet.root.join("rendered");
    std::fs::create_dir_all(&shared).unwrap();
    std::fs::set_permissions(&shared, std::fs::Permissions::from_mode(0o2775)).unwrap();
    fleet.run("render --write").ok();
    let mode = std::fs::metadata(shared.join("prod-1")).unwrap().permissions().mode();
    assert_ne!(mode & 0o2000, 0, "{mode:o}");
}
