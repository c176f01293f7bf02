//! A checkout with CRLF, as git makes on Windows.

use crate::support::*;

const STACK: &str = "addons:
  app: {repoUrl: https://charts.example.com, version: 1.0.0}
  own:
    path: chart
    resources: {token: {file: ../secret.yaml}}
";
const SECRET: &str = "apiVersion: v1
kind: Secret
metadata: {name: token}
stringData:
  token: ENC[AES256_GCM,data:abc,type:str]
sops:
  mac: ENC[AES256_GCM,data:def,type:str]
";
const SCRIPT: &str = "chart/files/run.bat";
const ARCHIVE: &[u8] = b"\0\r\n";

/// Prod runs a revision with a local chart and an encrypted file, and dev is a version ahead.
fn committed() -> Fleet {
    let settings = "engine: flux\nflux: {decryption: {provider: sops}}\npromotion: [dev, prod]\n";
    let fleet = Fleet::new(&[
        ("stackgen.yaml", &format!("{SETTINGS}{settings}")),
        ("stacks/1.30.yaml", STACK),
        ("secret.yaml", SECRET),
        ("chart/Chart.yaml", "apiVersion: v2\nname: own\nversion: 0.1.0\n"),
        (SCRIPT, "echo a\n"),
        ("clusters/dev-1.yaml", "kubernetesVersion: 1.30\nenvironment: dev\n"),
        ("clusters/prod-1.yaml", "kubernetesVersion: 1.30\nenvironment: prod\n"),
    ]);
    fleet.write("chart/files/data.bin", ARCHIVE);
    for command in ["promote 1.30 --all", "stack set 1.30 app=2.0.0", "render --write", "schema --write"] {
        fleet.run(command).ok();
    }
    fleet.commit();
    fleet.repository().config().unwrap().set_bool("core.autocrlf", true).unwrap();
    fleet
}

fn with_crlf(fleet: &Fleet) {
    let text_files = fleet.files("").into_iter().filter(|(_, bytes)| !bytes.contains(&0));
    text_files.for_each(|(path, _)| fleet.replace(&path, "\n", "\r\n"));
}

#[test]
fn it_renders_the_same_bytes() {
    let fleet = committed();
    let output = fleet.files("rendered");
    assert_eq!(output["prod-1/stackgen/own/local-chart/files/data.bin"], ARCHIVE);
    with_crlf(&fleet);
    fleet.run("render --check").ok();
    fleet.run("schema --write").ok().says("up to date");

    std::fs::remove_dir_all(fleet.root.join("rendered")).unwrap();
    fleet.run("render --write").ok();
    assert!(fleet.files("rendered") == output);
}

#[test]
fn it_commits_a_promotion() {
    let fleet = committed();
    with_crlf(&fleet);
    fleet.run("promote 1.30 --commit").ok().says("Committed");
    assert_eq!(fleet.read(&format!("stacks/revisions/1.30-r2/files/{SCRIPT}")), "echo a\n");
}

#[test]
fn one_file_of_a_chart_keeps_its_crlf() {
    let fleet = committed();
    // As `*.bat eol=crlf` checks them out.
    let scripts = fleet.files("").into_keys().filter(|path| path.ends_with(".bat"));
    scripts.for_each(|path| fleet.replace(&path, "\n", "\r\n"));
    fleet.run("promote 1.30 --commit").ok().says("Committed");
    assert_eq!(fleet.read(&format!("stacks/revisions/1.30-r2/files/{SCRIPT}")), "echo a\r\n");
}
