//! What cannot be read is never taken for absent, and what is not read draws a warning.

use serde_json::json;

use crate::support::Fleet;

const APP: &str = "addons: {app: {repoUrl: https://charts.example.com, version: 1.0.0}}\n";
const LAYER: &str = "labels: {a: b}\n";

fn fleet() -> Fleet {
    Fleet::new(&[("clusters/c1.yaml", "kubernetesVersion: 1.30\n"), ("stacks/1.30.yaml", APP)])
}

#[test]
fn a_layer_with_a_wrong_name_draws_a_warning() {
    let at_root =
        "defaults.YAML Defaults.yml defaults.yaml.txt defaults.yaml.yaml defaults defaults.json defaults.yam";
    let in_folders = "clusters/c2 clusters/c2.txt clusters/c2.yam clusters/eu.west clusters/c2.JSON stacks/1.31 \
        profiles/a.YML.TXT stacks/1.31.yaml.yaml stacks/revisions/1.30-r1/stack.YAML Profile/a.YAML";
    for path in at_root.split(' ').chain(in_folders.split(' ')) {
        let fleet = fleet();
        fleet.write(path, LAYER);
        fleet.run("render").ok().says("warning[ignored-file]").says(path);
    }
}

#[test]
fn other_files_among_the_layers_draw_none() {
    let fleet = fleet();
    for name in
        "README.md OWNERS CODEOWNERS LICENSE .gitkeep c1.yaml.bak c1.yaml~ #c1.yaml# files/a".split(' ')
    {
        fleet.write(&format!("clusters/{name}"), LAYER);
    }
    fleet.write("clusters/generate", "#!/bin/sh\necho a: b: c\n");
    fleet.write("clusters/notes.txt", "todo: upgrade\n");
    fleet.write("default.json", r#"{"extends": ["config:recommended"]}"#);
    fleet.run("validate --strict").ok().never_shows("ignored-file");
}

fn with_values_file(text: &str) -> Fleet {
    let fleet = fleet();
    fleet.replace("stacks/1.30.yaml", "1.0.0", "1.0.0, valuesFiles: [../first.yaml, ../second.yaml]");
    fleet.write("first.yaml", "a: {k: 1}\nl: [{name: x, v: 0}]\n");
    fleet.write("second.yaml", text);
    fleet
}

#[test]
fn the_documents_of_a_values_file_merge_with_each_other_first() {
    let inherited = json!({"name": "x", "v": 0});
    let cases = [
        ("a: null\n---\na: {j: 2}\n", "a", json!({"k": 1, "j": 2})),
        ("a: {j: 2}\n---\na: null\n", "a", json!(null)),
        ("---\n---\n# none\n---\nnull\n---\na: {j: 1}\n---\na: {j: 2}\n---\n", "a", json!({"k": 1, "j": 2})),
        ("l+: [1]\n---\nl+: [2]\n", "l", json!([inherited, 1, 2])),
        ("l+: [1]\n---\nl: [2]\n", "l", json!([2])),
        ("l+: [1]\n---\nl+: [3]\nl: [2]\n---\nl+: [4]\n", "l", json!([2, 3, 4])),
        (
            "l+: [{name: z, v: 1}]\n---\nl+: [{name: z, w: 2}]\n",
            "l",
            json!([inherited, {"name": "z", "v": 1, "w": 2}]),
        ),
    ];
    for (text, key, expected) in cases {
        let fleet = with_values_file(text);
        assert_eq!(fleet.values("c1", "app").get(key), Some(&expected), "{text}");
        // A revision gives the same, whether it merges the file in or, below a variant, carries a copy.
        fleet.replace(
            "stacks/1.30.yaml",
            "valuesFiles: [../first.yaml, ../second.yaml]",
            "valuesFiles: ../first.yaml, variants: [{when: {}, valuesFiles: ../second.yaml}]",
        );
        fleet.write("stackgen.yaml", fleet.read("stackgen.yaml") + "promotion: [dev, prod]\n");
        fleet.write("clusters/c1.yaml", "kubernetesVersion: 1.30\nenvironment: prod\n");
        fleet.write("clusters/c0.yaml", "kubernetesVersion: 1.30\nenvironment: dev\n");
        fleet.run("promote 1.30 --all").ok();
        assert_eq!(fleet.values("c1", "app").get(key), Some(&expected), "frozen: {text}");
    }
    with_values_file("a: 1\n---\n- b\n").run("render").fails("wrong-type").says("second.yaml:3");
    with_values_file("a: 1\n...\nb: 1\n").run("render").fails("yaml-syntax").says("second.yaml:3");
}

#[test]
fn a_byte_order_mark_on_a_stored_file_changes_nothing() {
    let fleet = fleet();
    fleet.write("stackgen.yaml", fleet.read("stackgen.yaml") + "promotion: [dev, prod]\n");
    fleet.write("clusters/c1.yaml", "kubernetesVersion: 1.30\nenvironment: prod\n");
    fleet.write("clusters/c0.yaml", "kubernetesVersion: 1.30\nenvironment: dev\n");
    fleet.run("promote 1.30 --all").ok();
    fleet.run("render --write").ok();
    let digest = "stacks/revisions/1.30-r1/revision.json";
    let stack = "stacks/revisions/1.30-r1/stack.yaml";
    let mark = |path: &str| fleet.write(path, format!("\u{feff}{}", fleet.read(path)));
    for path in [digest, "stacks/history/1.30.jsonl", "rendered/c1/stackgen/.stackgen-output"] {
        mark(path);
    }
    fleet.run("render --write").ok();
    fleet.run("promote 1.30").ok().says("nothing to do");
    fleet.remove(digest);
    mark(stack);
    fleet.run("validate").fails("revision-edited");
}

#[cfg(unix)]
mod links {
    use std::fs;

    use super::*;

    fn link(fleet: &Fleet, path: &str, target: &str) {
        let path = fleet.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, path).unwrap();
    }

    /// Checks the work tree, the index and a commit, which `diff` reads once the work tree is mended.
    #[track_caller]
    fn fails_everywhere(fleet: &Fleet, path: &str, code: &str) {
        fleet.commit();
        fleet.run("validate").fails(code).says(path);
        fleet.run("validate --staged").fails(code).says(path);
        fleet.remove(path);
        let run = fleet.run("diff");
        assert!(run.stderr.contains(path) || run.stderr.contains("broken-before"), "{path}: {run:?}");
    }

    #[test]
    fn a_link_whose_target_was_renamed_is_an_error() {
        let layers = ["profiles/shared", "profiles/shared.d", "profiles", "defaults.yaml", "profiles/a.yaml"];
        for path in layers.into_iter().chain(["stackgen.yml", "stacks/revisions"]) {
            let fleet = fleet();
            link(&fleet, path, "renamed");
            fails_everywhere(&fleet, path, "io");
        }
        for path in ["stackgen.lock", "chart/.helmignore", "chart/templates", "stacks/revisions/1.30-r1"] {
            let fleet = fleet();
            fleet.write("chart/Chart.yaml", "{apiVersion: v2, name: own, version: 1.0.0}");
            fleet.write("defaults.yaml", "addons: {own: {path: chart}}");
            link(&fleet, path, "renamed");
            fleet.stage();
            fleet.run("validate").fails("io").says(path);
            fleet.run("validate --staged").fails("io").says(path);
        }
    }

    #[test]
    fn a_broken_link_that_cannot_be_a_layer_does_not_block() {
        let fleet = fleet();
        for path in
            ["clusters/.#c1.yaml", "clusters/files/a.yaml", "profiles/files", "clusters/README.md", "result"]
        {
            link(&fleet, path, "user@host.123:456");
        }
        link(&fleet, "clusters/.loop", ".loop");
        link(&fleet, "itself", ".");
        fleet.stage();
        fleet.run("validate --strict").ok();
        fleet.run("validate --strict --staged").ok();
    }

    #[test]
    fn a_submodule_that_is_not_initialised_is_an_error() {
        for path in ["profiles/shared", "profiles", "profiles/stackgen"] {
            let fleet = fleet();
            let id = fleet.commit();
            fs::create_dir_all(fleet.root.join(path)).unwrap();
            fleet.run("validate").ok();
            let mut index = fleet.repository().index().unwrap();
            let entry = index.get(0).unwrap();
            index.add(&git2::IndexEntry { mode: 0o160_000, id, path: path.into(), ..entry }).unwrap();
            index.write().unwrap();
            fleet.run("validate").fails("git").says("not initialised");
            fleet.run("validate --staged").fails("git").says("submodule");
        }
    }

    #[test]
    fn folder_links_that_branch_are_refused() {
        let fleet = fleet();
        link(&fleet, "profiles/shared", "../levels/0");
        fleet.write("levels/30/.gitkeep", "");
        for level in 0..30 {
            for name in ["a", "b"] {
                link(&fleet, &format!("levels/{level}/{name}"), &format!("../{}", level + 1));
            }
        }
        fleet.stage();
        fleet.run("validate").fails("limit").says("profiles/shared");
        fleet.run("validate --staged").fails("limit").says("profiles/shared");
    }
}
