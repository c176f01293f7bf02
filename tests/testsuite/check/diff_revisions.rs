//! Which two fleets `diff` compares.

use super::*;

#[test]
fn a_commit_is_compared_with_the_work_tree_the_index_or_another() {
    let fleet = committed(&[]);
    fleet.replace(STACK, "1.2.3", "1.3.0");
    fleet.commit();
    fleet.replace(STACK, "1.3.0", "1.4.0");
    fleet.stage();
    fleet.replace(STACK, "1.4.0", "1.5.0");
    for (arguments, change) in [
        ("", "1.3.0 -> 1.5.0"),
        ("--staged", "1.3.0 -> 1.4.0"),
        ("HEAD~1", "1.2.3 -> 1.5.0"),
        ("HEAD~1..HEAD", "1.2.3 -> 1.3.0"),
        ("HEAD~1..", "1.2.3 -> 1.3.0"),
        ("HEAD..HEAD~1", "1.3.0 -> 1.2.3"),
    ] {
        fleet.run(&format!("diff {arguments}")).ok().prints(change);
    }
    fleet.run("diff HEAD~2").fails("git").says("fetch-depth");
    fleet.run("diff HEAD~1..HEAD --staged").exits(2);
}

#[test]
fn three_dots_leave_out_what_the_other_branch_did() {
    let fleet = fleet(&[]);
    let (base, repository) = (fleet.commit(), fleet.repository());
    fleet.write(DEFAULTS, values("theirs: 1"));
    let main = fleet.commit();
    repository.set_head_detached(base).unwrap();
    fleet.write(DEFAULTS, values("ours: 1"));
    fleet.commit();
    fleet.run(&format!("diff {main}..HEAD")).ok().prints("values.ours").prints("values.theirs");
    fleet.run(&format!("diff {main}...HEAD")).ok().prints("values.ours").never_shows("values.theirs");
}

#[test]
fn before_the_first_commit_every_cluster_is_new() {
    let fleet = fleet(&[]);
    fleet.run("diff").fails("git");
    fleet.repository();
    fleet.run("diff").ok().prints("+ new output on 2 clusters");
}

#[test]
fn a_fleet_in_a_subfolder_sees_changes_to_files_beside_it() {
    let repository = Fleet::empty();
    for (path, bytes) in fleet(&[(DEFAULTS, &web("valuesFiles: [../web.yaml]"))]).files("") {
        repository.write(&format!("ops/{path}"), bytes);
    }
    repository.write("web.yaml", "a: 1");
    repository.commit();
    repository.write("web.yaml", "a: 2");
    repository.run("-C ops diff").ok().prints("values.a 1 -> 2 on 2 clusters");
}

#[test]
fn a_selection_holds_a_cluster_that_matches_on_either_side() {
    let fleet = committed(&[(PROD_1, &in_prod("labels: {ring: a}"))]);
    fleet.write(PROD_1, IN_PROD);
    fleet.replace(STACK, "1.2.3", "1.3.0");
    fleet.run("diff -l ring=a").ok().prints("on 1 cluster (prod-1)");
    fleet.run("diff --cluster prod-2").ok().prints("on 1 cluster (prod-2)");
    fleet.run("diff --env prd").fails("unknown-layer");
}

#[test]
fn errors_fail_on_the_new_side_and_warn_on_the_old() {
    let fleet = committed(&[]);
    fleet.write(PROD_1, "[");
    assert_eq!(fleet.run("diff").fails("yaml-syntax").stdout, "");
    fleet.commit();
    fleet.write(PROD_1, IN_PROD);
    fleet
        .run("diff")
        .ok()
        .says("warning[broken-before]")
        .prints("after earlier errors on 1 cluster (prod-1)");
}
