//! After each of a series of random edits, the hook and `diff` answer as they would with nothing remembered.

use std::cell::Cell;

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::recall::{CHART, COMMANDS, NUMBERS, app, cluster, config_map, fleet, passed_over, run_both_ways};
use crate::support::{Fleet, seeded};

const EDITS: usize = 20;
/// Only the last clusters are edited, so that edits meet each other and miss those that are evaluated anyway.
const FIRST_EDITED: usize = NUMBERS.end - 6;

/// An `Edit` changes one file.
#[derive(Clone, Debug)]
struct Edit {
    path: String,
    text: String,
    /// The file is deleted instead, if it exists.
    deletes: bool,
    leaves_output_stale: bool,
}

/// Returns the keys that a cluster's file may get. Many matter only together with the file of `other`.
fn keys_of_cluster(other: usize, number: usize, choice: Index) -> String {
    let keys = [
        String::new(),
        app(&format!("values: {{count: {number}}}")),
        app("values: {tag: 1.10}"),
        app("values: {args+: [a]}"),
        app("valuesFiles: ../files/own.yaml"),
        app("variants: [{when: {kubernetes: '>1.40'}, valuesFiles: ../files/own.yaml}]"),
        app("variants: [{when: {labels: {child: a}}, values: {child: true}}]"),
        app("dependsOn: [private]"),
        app("values: {zone: '${{ cluster.facts.zone }}'}"),
        "addons: {spare: {enabled: true}}".to_owned(),
        "addons: {spare: {enabled: false, dependsOn: [private]}}".to_owned(),
        format!("addons: {{private: {{{CHART}}}}}"),
        "labels: {gpu: a, enable_keda: 'true'}".to_owned(),
        "labels: {gpu: a}".to_owned(),
        format!("extends: c{other}\nlabels: {{child: a}}"),
        format!("argocd: {{applicationName: 'c{other}-${{{{ addon.name }}}}'}}"),
        format!("argocd: {{hub: c{other}, layout: {}}}", ["perCluster", "perAddon"][number % 2]),
        format!("clusterConfigPath: rendered/C{other}/inner"),
        "engine: flux".to_owned(),
    ];
    choice.get(&keys).clone()
}

/// Returns any other kind of edit, as a path and a text.
fn other_edit(own: usize, other: usize, number: usize, choice: Index) -> (String, String) {
    let tenant = format!("tenants/t{}.yaml", number % 3);
    let edits = [
        ("README.md", number.to_string()),
        (&*tenant, app(&format!("values: {{count: {number}}}"))),
        (&tenant, app("values: {args+: [a]}")),
        (&tenant, "addons: {spare: {values: {a: 1}}}".to_owned()),
        (&tenant, format!("addons: {{private: {{{CHART}, enabled: false}}}}")),
        ("defaults.yaml", "addons: {spare: {values: {a: 1}}}".to_owned()),
        ("defaults.yaml", "addons: {keda: {values: {a: 1}}}".to_owned()),
        ("profiles/gpu.yaml", format!("when: {{labels: {{gpu: a}}}}\n{}", app("values: {gpu: true}"))),
        ("files/app.yaml", format!("a: {number}")),
        ("files/own.yaml", ["b: 2", "b.c: 1.10", "b: ${{"][number % 3].to_owned()),
        (&format!("files/objects/{}.yaml", number % 3), config_map(number)),
        (&format!("clusters/c{own}.yaml"), cluster(own, "").replace("1.34", "1.33")),
        (&format!("clusters/c{own}.yml"), cluster(own, "")),
        (&format!("rendered/c{other}/kustomization.yaml"), "resources: []".to_owned()),
        (&format!("rendered/c{other}/stackgen/applicationset.yaml"), "edited".to_owned()),
    ];
    let (path, text) = choice.get(&edits);
    (path.to_string(), text.clone())
}

prop_compose! {
    fn edit()(
        own in FIRST_EDITED..NUMBERS.end + 2,
        other in FIRST_EDITED..NUMBERS.end,
        number in 0..1000_usize,
        is_of_cluster in weighted(0.67),
        choice in any::<Index>(),
        deletes in weighted(0.1),
        leaves_output_stale in weighted(0.125),
    ) -> Edit {
        let (path, text) = if is_of_cluster {
            (format!("clusters/c{own}.yaml"), cluster(own, &keys_of_cluster(other, number, choice)))
        } else {
            other_edit(own, other, number, choice)
        };
        Edit { path, text, deletes, leaves_output_stale }
    }
}

fn take_back_edits(fleet: &Fleet) {
    let repository = fleet.repository();
    let head = repository.head().unwrap().peel(git2::ObjectType::Commit).unwrap();
    repository.reset(&head, git2::ResetType::Hard, None).unwrap();
}

/// Commits each edit that the hook accepts, and takes back the others. Each `walk` has edits of its own.
fn check_random_edits(walk: u64, settings: &str, keeps_output: bool) {
    let was_shortened = [Cell::new(false), Cell::new(false)];
    let was_refused = Cell::new(false);
    let check = |edits: Vec<Edit>| {
        let fleet = fleet(settings, keeps_output);
        fleet.run(COMMANDS[0]).ok();
        for Edit { path, text, deletes, leaves_output_stale } in edits {
            if deletes && fleet.root.join(&path).exists() {
                fleet.remove(&path);
            } else {
                fleet.write(&path, text);
            }
            if keeps_output && !path.starts_with("rendered") && !leaves_output_stale {
                fleet.run("render --write --allow-destructive");
            }
            fleet.stage();
            let runs = COMMANDS.map(|command| run_both_ways(&fleet, command));
            for (flag, run) in was_shortened.iter().zip(&runs) {
                flag.set(flag.get() || passed_over(run) > 0);
            }
            if runs[0].code == Some(0) {
                fleet.commit();
            } else {
                was_refused.set(true);
                take_back_edits(&fleet);
            }
        }
        Ok(())
    };
    // Each attempt at shrinking runs the binary dozens of times.
    let mut config = Config { max_shrink_iters: 40, ..seeded(1) };
    if let RngSeed::Fixed(seed) = &mut config.rng_seed {
        *seed = *seed * 1000 + walk;
    }
    if let Err(failure) = TestRunner::new(config).run(&vec(edit(), EDITS..=EDITS), check) {
        panic!("{failure}");
    }
    assert!(was_shortened.iter().all(Cell::get) && was_refused.get(), "these edits prove little");
}

#[test]
fn with_output() {
    check_random_edits(0, "", true);
}

#[test]
fn without_output() {
    check_random_edits(1, "engine: flux\n", false);
}

#[test]
fn with_promoted_overrides() {
    check_random_edits(2, "promotion: [dev, prod]\npromoteOverrides: true\n", false);
}
