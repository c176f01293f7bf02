//! A layer that git tracks and the checkout lacks is an error, and anything else that it lacks is not.

use std::process::Command;

use super::*;
use crate::support::Run;

const COMMANDS: [&str; 3] = ["validate", "render --write", "render --cluster prod-1"];

fn git(fleet: &Fleet, arguments: &str) {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    Run::of(git.current_dir(&fleet.root).args(arguments.split(' '))).ok();
}

#[test]
fn a_sparse_checkout_needs_every_layer_and_nothing_else() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let fleet = committed(&[
            ("profiles/team/cache.yaml", "when: {}"),
            ("profiles/files/a.yaml", "a: b"),
            ("profiles/docs/README.md", ""),
            ("clusters/old/stackgen/.stackgen-output", ""),
            ("clusters/old/stackgen/a.yaml", "a: b"),
            ("clusters/eu/README.md", ""),
            ("other/clusters/a.yaml", "a: b"),
        ]);
        git(&fleet, &format!("sparse-checkout set --cone {index} clusters/eu environments stacks"));
        for command in COMMANDS {
            fleet.run(command).fails("git").says("profiles/team/cache.yaml").says("sparse-checkout add");
        }
        git(&fleet, "sparse-checkout add profiles/team");
        for command in COMMANDS {
            fleet.run(command).ok();
        }
        fleet.remove("profiles/team/cache.yaml");
        fleet.run("validate").ok();
    }
}

#[test]
fn a_skipped_layer_must_be_on_disk() {
    for path in [DEFAULTS, PROD_2] {
        let fleet = committed(&[(DEFAULTS, "")]);
        git(&fleet, &format!("update-index --skip-worktree {path}"));
        fleet.run("validate").ok();
        fleet.remove(path);
        for command in COMMANDS {
            fleet.run(command).fails("git").says(path);
        }
    }
}

#[test]
fn a_submodule_without_a_folder_is_an_error_among_the_layers() {
    for (path, is_needed) in
        [("profiles/shared", true), ("profiles", true), ("profiles/files", false), ("vendor", false)]
    {
        let fleet = fleet(&[]);
        let id = fleet.commit();
        git(&fleet, &format!("update-index --add --cacheinfo 160000,{id},{path}"));
        for command in COMMANDS {
            if is_needed {
                fleet.run(command).fails("git").says(path).says("git submodule update --init");
            } else {
                fleet.run(command).ok();
            }
        }
    }
}
