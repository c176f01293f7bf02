//! The hook and `diff` pass over unchanged clusters, and still answer as a full run does.

use std::fs;
use std::ops::Range;

use crate::support::{Fleet, Run};

/// These number the clusters. They are just enough to be remembered after two are deleted.
pub const NUMBERS: Range<usize> = 6..40;
const CLUSTERS: usize = NUMBERS.end - NUMBERS.start;
const CACHE: &str = ".git/stackgen-cache";
pub const COMMANDS: [&str; 2] = ["validate --staged --format json", "diff --format json"];
pub const CHART: &str = "repoUrl: https://charts.example.com, version: 1.0.0";

pub fn cluster(number: usize, rest: &str) -> String {
    let environment = ["dev", "prod"][number % 2];
    format!("kubernetesVersion: 1.34\nenvironment: {environment}\ntenant: t{}\n{rest}\n", number % 3)
}

pub fn app(keys: &str) -> String {
    format!("addons: {{app: {{{keys}}}}}")
}

pub fn config_map(name: usize) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: n{name}}}}}")
}

pub fn fleet(settings: &str, keeps_output: bool) -> Fleet {
    let fleet = uncommitted_fleet(settings);
    if settings.contains("promotion") {
        fleet.run("promote 1.34 --all").ok();
    }
    if keeps_output {
        fleet.run("render --write").ok();
    }
    fleet.commit();
    fleet
}

fn uncommitted_fleet(settings: &str) -> Fleet {
    let stack = format!(
        "addons: {{app: {{{CHART}, valuesFiles: ../files/app.yaml}}, spare: {{{CHART}, enabled: false}}}}"
    );
    let fleet = Fleet::new(&[
        ("stackgen.yaml", &format!("{}{settings}", crate::support::SETTINGS)),
        ("stacks/1.34.yaml", &stack),
        ("files/app.yaml", "a: 1"),
        ("files/own.yaml", "b: 1"),
        ("files/objects/first.yaml", &config_map(0)),
        ("environments/dev.yaml", ""),
        ("environments/prod.yaml", ""),
        ("tenants/t0.yaml", ""),
        ("tenants/t1.yaml", &app("values: {tag: 1.30}")),
        ("tenants/t2.yaml", &app("resources: {all: {file: ../files/objects}}")),
    ]);
    for number in NUMBERS {
        fleet.write(&format!("clusters/c{number:02}.yaml"), cluster(number, ""));
    }
    fleet
}

/// Returns how many clusters the run's last attempt passed over.
pub fn passed_over(run: &Run) -> usize {
    let (_, rest) = run.stderr.rsplit_once("pass over ").unwrap_or_default();
    rest.split(' ').next().unwrap().parse().unwrap_or(0)
}

/// Runs a command with what is remembered and without it, and returns the first run.
#[track_caller]
pub fn run_both_ways(fleet: &Fleet, command: &str) -> Run {
    let quick = run_with_log(fleet, command);
    // The hook's last attempt decides its answer, whereas `diff` joins two comparisons under `promoteOverrides`.
    let has_skipped_work = if command.starts_with("diff") {
        quick.stderr.matches("pass over ").count() > quick.stderr.matches("pass over 0 ").count()
    } else {
        passed_over(&quick) > 0
    };
    if has_skipped_work {
        let (cache, aside) = (fleet.root.join(CACHE), fleet.root.join(".git/aside"));
        fs::rename(&cache, &aside).unwrap();
        let full = fleet.run(command);
        let _ = fs::remove_dir_all(&cache);
        fs::rename(&aside, &cache).unwrap();
        assert_eq!((quick.code, &quick.stdout), (full.code, &full.stdout), "`{command}`");
    }
    quick
}

fn run_with_log(fleet: &Fleet, command: &str) -> Run {
    Run::of(fleet.command().args(command.split(' ')).env("STACKGEN_LOG", "ops=debug"))
}

/// Returns a fleet that both commands remember, with one cluster edited and staged.
fn with_one_edit(rest: &str) -> Fleet {
    let fleet = fleet("", true);
    for command in COMMANDS {
        fleet.run(command).ok();
    }
    fleet.write("clusters/c39.yaml", cluster(39, rest));
    fleet.run("render --write --cluster c39");
    fleet.stage();
    fleet
}

#[test]
fn an_edit_of_one_cluster_passes_over_nearly_all_and_a_shared_warning_still_names_them() {
    let fleet = with_one_edit(&app("values: {count: 2}"));
    let [hook, diff] = COMMANDS.map(|command| run_both_ways(&fleet, command));
    assert_eq!((passed_over(&hook), passed_over(&diff)), (CLUSTERS - 4, CLUSTERS - 1));
    assert_eq!(hook.json()["clusters"], CLUSTERS);
    assert_eq!(hook.json()["diagnostics"][0]["clusters"].as_array().unwrap().len(), CLUSTERS / 3);
}

#[test]
fn a_clash_with_a_cluster_that_is_passed_over_is_found() {
    let fleet = fleet("", false);
    fleet.run("validate --staged").ok();
    for (rest, code) in [
        ("argocd: {applicationName: c30-app}", "name-collision"),
        ("clusterConfigPath: rendered/c30/inner", "overlapping-output"),
    ] {
        fleet.write("clusters/c39.yaml", cluster(39, rest));
        fleet.stage();
        fleet.run("validate --staged").fails(code);
    }
}

#[test]
fn a_damaged_memory_is_ignored_and_replaced() {
    let fleet = with_one_edit(&app("values: {count: 2}"));
    let damages: [fn(&mut Vec<u8>); 3] =
        [Vec::clear, |bytes| bytes.truncate(bytes.len() / 2), |bytes| bytes[200] ^= 1];
    for damage in damages {
        for (name, mut bytes) in fleet.files(CACHE) {
            damage(&mut bytes);
            fleet.write(&format!("{CACHE}/{name}"), bytes);
        }
        for command in COMMANDS {
            let (full, quick) = (run_with_log(&fleet, command), run_with_log(&fleet, command));
            assert!(passed_over(&full) == 0 && passed_over(&quick) > 0);
            assert_eq!((quick.code, quick.stdout), (full.code, full.stdout));
        }
    }
    fs::remove_dir_all(fleet.root.join(CACHE)).unwrap();
    fleet.write(CACHE, "a file, where the folder should be");
    fleet.run("validate --staged").ok();
}

/// A `File` is a path with its text.
type File = (String, String);

fn own(number: usize, rest: &str) -> File {
    (format!("clusters/c{number}.yaml"), cluster(number, rest))
}

fn shared(path: &str, text: &str) -> File {
    (path.to_owned(), text.to_owned())
}

/// Returns a committed fleet with these files, which `command` remembers, and what that said about it.
#[track_caller]
fn remembered(command: &str, settings: &str, files: &[File]) -> (Fleet, Run) {
    let fleet = uncommitted_fleet(settings);
    for (path, text) in files {
        fleet.write(path, text);
    }
    fleet.commit();
    let run = fleet.run(command).ok();
    assert!(fleet.root.join(CACHE).exists());
    (fleet, run)
}

/// Edits one file of a remembered fleet, which must change what `command` says about c39.
#[track_caller]
fn assert_reaches_c39(command: &str, files: &[File], (path, text): File) {
    let (fleet, before) = remembered(command, "", files);
    fleet.write(&path, text);
    fleet.stage();
    assert_ne!(run_both_ways(&fleet, command).prints("\"c39\"").stdout, before.stdout);
}

#[test]
fn the_hook_follows_an_edit_to_a_cluster_that_is_unchanged() {
    let [hook, _] = COMMANDS;
    let private = own(38, &format!("addons: {{private: {{{CHART}}}}}"));
    let dependent = own(39, "addons: {spare: {enabled: false, dependsOn: [private]}}");
    assert_reaches_c39(hook, &[private, dependent], own(38, ""));
    assert_reaches_c39(hook, &[own(39, "extends: c38")], own(38, &app("values: {tag: 1.10}")));

    let reader = own(38, &app("valuesFiles: ../files/own.yaml"));
    let idle = own(39, &app("variants: [{when: {kubernetes: '>1.40'}, valuesFiles: ../files/own.yaml}]"));
    assert_reaches_c39(hook, &[reader, idle], shared("files/own.yaml", "b.c: 1"));

    let of_tenant = own(39, "").1.replace("t0", "t2");
    let twice = shared("files/objects/second.yaml", &config_map(0));
    assert_reaches_c39(hook, &[shared("clusters/c39.yaml", &of_tenant)], twice);
}

#[test]
fn settings_that_lose_their_only_cluster_draw_a_warning() {
    let files = [
        own(38, "addons: {spare: {enabled: true}}"),
        shared("defaults.yaml", "addons: {spare: {values: {a: 1}}}"),
    ];
    let (fleet, before) = remembered(COMMANDS[0], "", &files);
    before.never_shows("reach no cluster");
    fleet.write("clusters/c38.yaml", cluster(38, ""));
    fleet.stage();
    run_both_ways(&fleet, COMMANDS[0]).prints("reach no cluster");
}

#[test]
fn the_hook_follows_a_file_that_a_check_reads_and_the_output_does_not_come_from() {
    let [hook, _] = COMMANDS;
    let rule =
        "rules: [{name: r, when: {labels: {strict: a}}, layers: [tenants/*], deny: [addons.app.values.c]}]\n";
    let variant = app("variants: [{when: {labels: {lax: a}}, valuesFiles: ../files/own.yaml}]");
    let strict = |number| own(number, "labels: {strict: a}");
    let mut files = vec![shared("tenants/t0.yaml", &variant), own(36, "labels: {lax: a}"), strict(39)];
    // Any cluster that is under way when a rule first matches is evaluated in every run.
    files.extend((10..20).filter(|number| number % 3 != 0).map(strict));
    let (fleet, _) = remembered(hook, rule, &files);
    fleet.write("files/own.yaml", "c: 1");
    fleet.stage();
    run_both_ways(&fleet, hook).exits(1).prints("broken-rule");

    let folder = |name: &str| format!("kustomize: {{path: ../files/{name}}}");
    let mut files = vec![
        own(37, &format!("addons: {{k: {{{}}}}}", folder("b"))),
        own(38, &format!("addons: {{k: {{{}}}}}", folder("a"))),
        own(
            39,
            &format!(
                "addons: {{k: {{{}, variants: [{{when: {{environment: prod}}, {}}}]}}}}",
                folder("a"),
                folder("b")
            ),
        ),
    ];
    for name in ["a", "b"] {
        files.push(shared(&format!("files/{name}/kustomization.yaml"), "resources: [one.yaml]"));
        files.push(shared(&format!("files/{name}/one.yaml"), &config_map(1)));
    }
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: hunter2}}";
    assert_reaches_c39(hook, &files, shared("files/a/one.yaml", secret));
}

#[test]
fn diff_follows_an_edit_to_a_cluster_that_is_unchanged() {
    let [_, diff] = COMMANDS;
    let child = [own(39, "extends: c38")];
    assert_reaches_c39(diff, &child, own(38, &app("values: {count: 2}")));
    assert_reaches_c39(diff, &child, shared("clusters/c38.yml", &cluster(38, "")));

    let older_stack = app(CHART);
    let on_older = |(path, text): File| (path, text.replace("1.34", "1.33"));
    let files = [
        shared("stacks/1.33.yaml", &format!("labels: {{ready: a}}\n{older_stack}")),
        shared(
            "stacks/1.34.yaml",
            &format!("labels: {{ready: a}}\n{}", app(&format!("{CHART}, values: {{a: 1}}"))),
        ),
        shared("profiles/ahead.yaml", "when: {labels: {ready: a, eager: a}}\nstacks: {'1.33': '1.34'}"),
        on_older(own(38, "")),
        on_older(own(39, "labels: {eager: a}")),
    ];
    assert_reaches_c39(diff, &files, shared("stacks/1.33.yaml", &older_stack));
}

#[test]
fn diff_also_passes_over_clusters_to_find_what_waits_for_promotion() {
    let fleet = fleet("promotion: [dev, prod]\npromoteOverrides: true\n", false);
    fleet.run(COMMANDS[1]).ok();
    fleet.write("tenants/t0.yaml", app("values: {count: 2}"));
    let run = run_both_ways(&fleet, COMMANDS[1]);
    assert_eq!(passed_over(&run), CLUSTERS - CLUSTERS.div_ceil(3));
    assert!(run.json()["waiting"]["clusters"].as_array().unwrap().contains(&"c39".into()));
}

#[test]
fn diff_sees_all_outputs_move_with_the_cluster_of_an_eks_anywhere_file() {
    let documents = "kind: Cluster\nmetadata: {name: c39}\n---\nkind: FluxConfig\n\
                     spec: {git: {repositoryUrl: 'ssh://git@git.example.com/fleet.git'}}";
    let settings = "apiVersion: stackgen/v1\ngitops: {fluxConfig: eks.yaml}";
    let (fleet, _) =
        remembered(COMMANDS[1], "", &[shared("stackgen.yaml", settings), shared("eks.yaml", documents)]);
    fleet.remove("clusters/c39.yaml");
    assert_eq!(run_both_ways(&fleet, COMMANDS[1]).json()["clusters"].as_array().unwrap().len(), CLUSTERS);
}

#[test]
fn the_hook_misses_no_marker_that_is_left_unstaged() {
    let (fleet, _) = remembered(COMMANDS[0], "", &[shared("rendered/c30/stackgen/a.yaml", "a: 1")]);
    fleet.write("rendered/c30/stackgen/.stackgen-output", "");
    run_both_ways(&fleet, COMMANDS[0]).exits(1).prints("is not staged");
}

#[test]
fn an_exception_for_one_cluster_neither_lapses_nor_costs_a_full_run() {
    let rule = "rules: [{name: small, addon: app, require: 'cluster.name != \"c30\"', \
                exceptions: [{cluster: c30, reason: it is old}]}]\n";
    let fleet = fleet(rule, true);
    fleet.run(COMMANDS[0]).ok();
    for number in [39, 30] {
        fleet.write(&format!("clusters/c{number}.yaml"), cluster(number, &app("values: {count: 2}")));
        fleet.run("render --write").ok();
        fleet.stage();
        assert!(passed_over(&run_with_log(&fleet, COMMANDS[0]).ok().never_shows("excuses nothing")) > 0);
    }
    fleet.remove("clusters/c30.yaml");
    fleet.stage();
    run_both_ways(&fleet, COMMANDS[0]).prints("excuses nothing");
}

#[test]
fn nothing_is_remembered_of_a_small_fleet_or_of_shared_output() {
    let (fleet, _) = remembered(COMMANDS[0], "", &[]);
    fleet.write("clusters/c39.yaml", cluster(39, "argocd: {hub: own, layout: perAddon}"));
    fleet.stage();
    fleet.run(COMMANDS[0]).ok();
    assert!(fleet.files(CACHE).is_empty());

    for number in 30..NUMBERS.end {
        fleet.remove(&format!("clusters/c{number}.yaml"));
    }
    fleet.commit();
    for command in COMMANDS {
        fleet.run(command).ok();
    }
    assert!(fleet.files(CACHE).is_empty());
}
