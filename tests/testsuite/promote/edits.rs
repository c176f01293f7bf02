//! The bytes of the user's files, before and after an edit.

use super::helpers::*;

const STAGING: &str = "environments/staging.yaml";

#[test]
fn a_pin_changes_and_no_other_byte() {
    for text in [
        "# Head\n\nlabels:   {b: 1, a: 2}  # beside\nstacks:\n    1.30:   1.30-r1   # why\n\n# Foot\n",
        "stacks: {'1.30': '1.30-r1'}",
        "stacks:\r\n  \"1.30\": \"1.30-r1\"\r\nlabels: {a: b}\r\n",
        "\u{feff}---\nfacts: {a: &x [1], b: *x}\nstacks:\n  \"1.30\": 1.30-r1\n...\n",
        "{\n  \"stacks\": {\"1.30\": \"1.30-r1\"}\n}\n",
    ] {
        let fleet = fleet();
        fleet.write(STAGING, text);
        release(&fleet, "2.0.0", 1);
        assert_eq!(fleet.read(STAGING), text.replace("1.30-r1", "1.30-r2"));
    }
}

#[test]
fn a_first_pin_is_written_in_the_files_style() {
    for (before, after) in [
        ("# Only a comment", "# Only a comment\nstacks:\n  \"1.30\": 1.30-r1\n"),
        ("labels:\r\n    a: b\r\n", "labels:\r\n    a: b\r\nstacks:\r\n    \"1.30\": 1.30-r1\r\n"),
        ("{labels: {a: b}}\n", "{labels: {a: b}, stacks: {\"1.30\": 1.30-r1}}\n"),
        ("stacks: # later\nlabels: {}\n", "stacks: # later\n  \"1.30\": 1.30-r1\nlabels: {}\n"),
    ] {
        let fleet = unpromoted(STAGES, &[("environments/eu/staging.yml", before)]);
        fleet.run("promote 1.30").ok();
        assert_eq!(fleet.read("environments/eu/staging.yml"), after);
        assert_eq!(fleet.files("environments").len(), 1);
    }
}

#[test]
fn a_canarys_file_ends_as_it_began() {
    for text in [
        "kubernetesVersion: 1.30\nenvironment: prod",
        "kubernetesVersion: 1.30\r\nenvironment: prod # beside\r\n\r\n# Foot\r\n",
        "{kubernetesVersion: 1.30, environment: prod}\n",
        "kubernetesVersion: 1.30\nenvironment: prod\nfacts:\n  note: |\n    text\n    # no comment\n",
    ] {
        let fleet = started(STAGES, &[("clusters/prod-1.yaml", text)]);
        release(&fleet, "2.0.0", 1);
        fleet.run("promote 1.30 --cluster prod-1").ok();
        assert_eq!(version(&fleet, "prod-1"), "2.0.0");
        fleet.run("promote 1.30").ok();
        assert_eq!(fleet.read("clusters/prod-1.yaml"), text);
    }
}

#[test]
fn utf_16_stays_utf_16() {
    let encode = |pin: &str| -> Vec<u8> {
        format!("\u{feff}stacks: {{1.30: {pin}}}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let fleet = fleet();
    fleet.write(STAGING, encode("1.30-r1"));
    release(&fleet, "2.0.0", 1);
    assert_eq!(fleet.files("")[STAGING], encode("1.30-r2"));
}

#[test]
fn stack_set_keeps_the_spelling_of_names_and_keys() {
    let text =
        "addons:\n  my_app:\n    repoURL: https://charts.example.com\n    targetRevision: '1.0.0' # why\n";
    let fleet = unpromoted(STAGES, &[(STACK, text)]);
    fleet.run("stack set 1.30 my-app=2.0.0").ok();
    assert_eq!(fleet.read(STACK), text.replace("1.0.0", "2.0.0"));
}

#[test]
fn a_value_that_an_alias_shares_is_refused_with_its_line() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 0);
    fleet.write(STAGING, "stacks:\n  \"1.30\": &pin 1.30-r1\nlabels: {stack: *pin}\n");
    refused(&fleet, "promote 1.30", "unsafe-edit")
        .says("environments/staging.yaml:2")
        .says("1.30-r2 by hand");
    fleet.write(STACK, stack("&v 2.0.0", "values: {tag: *v}"));
    refused(&fleet, "stack set 1.30 app=3.0.0", "unsafe-edit").says("stacks/1.30.yaml:1");
}

#[cfg(unix)]
#[test]
fn a_files_mode_stays_and_a_link_is_not_replaced() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let fleet = fleet();
    fs::set_permissions(fleet.root.join(STAGING), fs::Permissions::from_mode(0o640)).unwrap();
    release(&fleet, "2.0.0", 1);
    assert_eq!(fs::metadata(fleet.root.join(STAGING)).unwrap().permissions().mode() & 0o777, 0o640);
    fs::rename(fleet.root.join("environments/prod.yaml"), fleet.root.join("prod.yaml")).unwrap();
    symlink("../prod.yaml", fleet.root.join("environments/prod.yaml")).unwrap();
    refused(&fleet, "promote 1.30", "path-escape");
}
