//! What `hook install` writes, and where. tests/e2e/test_hook.py has git run it.

use super::*;
use crate::support::Run;

const HOOK: &str = ".git/hooks/pre-commit";

#[test]
fn installing_again_changes_only_the_flags() {
    let fleet = committed(&[]);
    let script = fleet.run("hook install --dry-run").ok().stdout;
    assert!(!fleet.root.join(HOOK).exists());
    fleet.run("hook install").ok().says("Installed");
    fleet.run("hook install").ok().says("already checks");
    assert_eq!(fleet.read(HOOK), script);
    fleet.run("hook install --strict").ok();
    assert_eq!(fleet.read(HOOK), script.replace("--staged", "--staged --strict"));
}

#[test]
fn a_hook_of_the_first_release_is_recognised() {
    for (folder, quoted) in [(".", "'./'"), ("it's here", r"'./it'\''s here'")] {
        let fleet = committed(&[]);
        fleet.write(&format!("{folder}/stackgen.yaml"), fleet.read("stackgen.yaml"));
        let install = |flags: &[&str]| {
            Run::of(fleet.command().args(["-C", folder, "hook", "install"]).args(flags)).ok()
        };
        // This makes the file executable.
        install(&[]);
        let released = format!(
            "#!/bin/sh\n# Written by `stackgen hook install`.\n\
             stackgen=$(command -v stackgen) || stackgen='/bin/stackgen'\n\
             \"$stackgen\" -C {quoted} validate --staged || exit\n"
        );
        fleet.write(HOOK, &released);
        install(&[]).says("already checks");
        assert_eq!(fleet.read(HOOK), released);
        install(&["--strict"]);
        let script = fleet.read(HOOK);
        assert!(script.matches("--staged").count() == 1 && script.contains("--strict"), "{script}");
    }
}

#[test]
fn a_foreign_hook_is_read_as_a_shell_reads_it() {
    let fleet = committed(&[]);
    for line in ["sh -c 'stackgen validate --staged'", "stackgen -C \".\" validate --staged \\\n  || exit"] {
        fleet.write(HOOK, format!("#!/bin/sh\n{line}\n"));
        fleet.run("hook install").ok().says("already checks");
    }
    for line in ["make lint # stackgen validate --staged", "stackgen -C '. b' validate --staged"] {
        fleet.write(HOOK, format!("#!/bin/sh\n{line}\n"));
        fleet.run("hook install").fails("foreign-file");
    }
}

#[test]
fn a_foreign_hook_stays_as_it_is() {
    let fleet = committed(&[]);
    fleet.write(HOOK, "#!/bin/sh\nmake lint\n");
    fleet.run("hook install").fails("foreign-file").says("validate --staged");
    assert_eq!(fleet.read(HOOK), "#!/bin/sh\nmake lint\n");
}

#[test]
fn a_foreign_hook_that_already_runs_it_is_enough() {
    let fleet = committed(&[]);
    fleet.write(HOOK, "#!/bin/sh\nstackgen validate --staged\n");
    fleet.run("hook install").ok().says("already checks");
}

#[test]
fn hooks_path_is_relative_to_the_repository() {
    let fleet = committed(&[]);
    fleet.repository().config().unwrap().set_str("core.hooksPath", ".githooks").unwrap();
    fleet.run("-C clusters hook install").ok();
    assert!(fleet.read(".githooks/pre-commit").contains("validate --staged"));
    assert!(!fleet.root.join(HOOK).exists());
}

#[test]
fn it_needs_a_repository() {
    fleet(&[]).run("hook install").fails("git").says("git init");
}

#[test]
fn a_hooks_path_that_others_may_share_is_pointed_out() {
    let fleet = committed(&[]);
    let shared = fleet.root.with_file_name("hooks");
    fleet.repository().config().unwrap().set_str("core.hooksPath", shared.to_str().unwrap()).unwrap();
    fleet.run("hook install").ok().says("outside this repository");
}
