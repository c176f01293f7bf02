//! `diff --format` and `--exit-code`.

use serde_json::json;

use super::*;

fn changed() -> Fleet {
    let fleet = committed(&[]);
    fleet.replace(STACK, "1.2.3", "2.0.0");
    fleet.write(PROD_1, in_prod(&web("namespace: shop")));
    fleet
}

#[test]
fn a_change_fails_only_with_exit_code() {
    for format in ["text", "json", "markdown"] {
        changed().run(&format!("diff --format {format}")).ok();
        changed().run(&format!("diff --format {format} --exit-code")).exits(1).prints("2.0.0");
        committed(&[]).run(&format!("diff --format {format} --exit-code")).ok();
    }
}

#[test]
fn markdown_puts_destructive_changes_first() {
    insta::assert_snapshot!(changed().run("diff --format markdown").ok().stdout, @r"
    ### stackgen: 2 clusters change

    #### Destructive: an engine would delete or reinstall something

    - `web: the namespace changes from web to shop` on 1 cluster (`prod-1`)

    #### All changes

    - `web` `1.2.3` -> `2.0.0` on 2 clusters (`prod-1`, `prod-2`) **major version**
    - `web` `namespace` `web` -> `shop` on 1 cluster (`prod-1`)
    ");
    assert_eq!(committed(&[]).run("diff --format markdown").stdout, "### stackgen: No cluster changes\n");
}

#[test]
fn markdown_fits_a_github_comment() {
    let fleet = committed(&[]);
    fleet.write(DEFAULTS, values(&(0..1500).map(|number| format!("key{number}: a\n")).collect::<String>()));
    assert!(fleet.run("diff --format markdown").ok().prints("more did not fit").stdout.len() < 65_536);
}

#[test]
fn json_holds_every_change_with_its_place() {
    assert_eq!(
        changed().run("diff --format json").ok().json(),
        json!({
            "clusters": ["prod-1", "prod-2"],
            "destructive": [
                {"addon": "web", "reason": "the namespace changes from web to shop", "clusters": ["prod-1"]},
            ],
            "changes": [
                {
                    "kind": "version", "addon": "web", "from": "1.2.3", "to": "2.0.0", "marks": ["major"],
                    "clusters": ["prod-1", "prod-2"], "file": STACK, "line": 4, "column": 14,
                },
                {
                    "kind": "setting", "addon": "web", "path": "namespace", "from": "web", "to": "shop", "marks": [],
                    "clusters": ["prod-1"], "file": PROD_1, "line": 5, "column": 16,
                },
            ],
            "diagnostics": [],
        })
    );
}

#[test]
fn json_tells_null_from_unset() {
    let fleet = committed(&[]);
    fleet.write(DEFAULTS, values("a: null"));
    let change = &fleet.run("diff --format json").ok().json()["changes"][0];
    assert_eq!((change.get("from"), change.get("to")), (None, Some(&Value::Null)));
}
