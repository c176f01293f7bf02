//! A seeded walk over edits, promotions, waves, hotfixes, upgrades and rollbacks, against a simple model.
//!
//! The model knows nothing of pins or revisions. It only watches each cluster's output.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::any;

use super::helpers::*;
use super::random_steps::{Step, steps};
use crate::support::{Fleet, Run, documents, for_all, yaml};

/// Each cluster has its stage, its wave and its labels. Those that end in `new` start on 1.31.
const MEMBERS: [(&str, usize, usize, &str); 8] = [
    ("dev-1", 0, 0, "{}"),
    ("dev-new", 0, 0, "{}"),
    ("staging-1", 1, 0, "{}"),
    ("staging-new", 1, 0, "{}"),
    ("prod-1", 2, 0, "{ring: canary}"),
    ("prod-2", 2, 1, "{region: eu}"),
    ("prod-3", 2, 2, "{}"),
    ("prod-new", 2, 1, "{region: eu}"),
];
const ENVIRONMENTS: [&str; 3] = ["dev", "staging", "prod"];

/// A `State` is what one cluster runs. Every number that an edit or a hotfix writes is new, and higher.
#[derive(Clone, PartialEq)]
struct State {
    minor: &'static str,
    /// Edits raise the version of `app` and its value. Only hotfixes raise the version of `lib`.
    app: u64,
    value: u64,
    lib: u64,
    bytes: Files,
}

/// A `Watched` is one cluster, with what the model remembers of it.
struct Watched {
    name: &'static str,
    stage: usize,
    wave: usize,
    now: State,
    /// It ran these before, oldest first, without those that a rollback has undone.
    earlier: Vec<State>,
    /// It has had these numbers for `app` and its value.
    seen: BTreeSet<u64>,
    /// The hotfixes that still stand gave it these versions of `lib`.
    fixes: BTreeSet<u64>,
}

impl Watched {
    fn floor(&self) -> u64 {
        self.fixes.last().copied().unwrap_or(0)
    }
}

struct Walk {
    fleet: Fleet,
    promotes_overrides: bool,
    counter: u64,
    clusters: Vec<Watched>,
    story: String,
    /// This counts, for each kind of step, how many moved a cluster.
    tally: BTreeMap<&'static str, usize>,
}

fn observe(fleet: &Fleet, name: &str) -> State {
    let folder = format!("rendered/{name}/stackgen");
    let set = documents(&fleet.read(&format!("{folder}/applicationset.yaml"))).remove(0);
    let source =
        |at: usize| &set["spec"]["generators"][0]["list"]["elements"][at]["patch"]["spec"]["sources"][0];
    let number =
        |at| source(at)["targetRevision"].as_str().unwrap().rsplit('.').next().unwrap().parse().unwrap();
    State {
        minor: if fleet.read(&format!("clusters/{name}.yaml")).lines().next().unwrap().contains("1.31") {
            "1.31"
        } else {
            "1.30"
        },
        app: number(0),
        value: yaml(source(0)["helm"]["values"].as_str().unwrap())["n"].as_u64().unwrap(),
        lib: number(1),
        bytes: fleet.files(&folder),
    }
}

impl Walk {
    fn start(promotes_overrides: bool) -> Self {
        let chart = "{repoUrl: https://charts.example.com, version: 1.0.0}";
        let fleet = unpromoted(
            QUICK_WAVES,
            &[
                ("stacks/base.yaml", &format!("addons: {{app: {chart}, lib: {chart}}}")),
                ("stacks/values.yaml", "addons: {app: {values: {'n': 0}}}"),
                (STACK, "extends: [base, values]\n"),
                ("stacks/1.31.yaml", "extends: [base, values]\n"),
            ],
        );
        for (name, stage, _, labels) in MEMBERS {
            let file = cluster(ENVIRONMENTS[stage], &format!("labels: {labels}\n"));
            let minor = if name.ends_with("new") { "1.31" } else { "1.30" };
            fleet.write(&format!("clusters/{name}.yaml"), file.replace("1.30", minor));
        }
        fleet.run("promote --every-minor --all").ok();
        fleet.run("render --write").ok();
        if promotes_overrides {
            fleet.run("stack freeze-overrides").ok();
        }
        let watch = |(name, stage, wave, _)| Watched {
            name,
            stage,
            wave,
            now: observe(&fleet, name),
            earlier: Vec::new(),
            seen: BTreeSet::from([0]),
            fixes: BTreeSet::new(),
        };
        let clusters = MEMBERS.map(watch).into();
        Self { fleet, promotes_overrides, counter: 0, clusters, story: String::new(), tally: BTreeMap::new() }
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::SetVersion { minor } => self.edit(Some(minor)),
            Step::SetValue => self.edit(None),
            Step::Promote { kind, flags } => self.promote(kind, flags),
            Step::Hotfix { target } => self.hotfix(target),
            Step::Rollback { minor, target } => self.rollback(minor, target),
        }
    }

    #[track_caller]
    fn require(&self, holds: bool, rule: &str, at: usize) {
        assert!(holds, "{}{}: {rule}", self.story, self.clusters[at].name);
    }

    /// Runs a command, and returns the clusters whose output changed, each with its new state.
    fn run(&mut self, kind: &'static str, command: &str) -> (Run, Vec<(usize, State)>) {
        let before = self.fleet.files("");
        let run = self.fleet.run(command);
        let headline = run.stdout.lines().chain(run.stderr.lines()).next().unwrap_or_default();
        self.story += &format!("{command}  # {:?}: {headline}\n", run.code);
        let is_refusal = ["gate-skip", "gate-rolled-back", "gate-hotfix", "invalid-move"]
            .iter()
            .any(|code| run.stderr.contains(&format!("error[{code}]")));
        let is_untouched = self.fleet.files("") == before;
        assert!(run.code == Some(0) || is_refusal && is_untouched, "{}{}", self.story, run.stderr);
        // An edit changes a file before its command runs. Otherwise, these files were checked after the last step.
        if is_untouched && kind != "edit" {
            return (run, Vec::new());
        }
        // The output is rendered afresh, so that a cluster which the command overlooked shows too.
        assert_eq!(self.fleet.run("render --check").code, Some(0), "{}the output is stale", self.story);
        let states = self.clusters.iter().map(|cluster| observe(&self.fleet, cluster.name)).enumerate();
        let moved: Vec<_> = states.filter(|(at, state)| *state != self.clusters[*at].now).collect();
        for (at, State { app, value, lib, .. }) in &moved {
            self.story += &format!("    {} app {app}, value {value}, lib {lib}\n", self.clusters[*at].name);
        }
        *self.tally.entry(kind).or_default() += usize::from(!moved.is_empty());
        (run, moved)
    }

    fn advance(&mut self, moved: Vec<(usize, State)>) {
        for (at, state) in moved {
            let cluster = &mut self.clusters[at];
            cluster.seen.extend([state.app, state.value]);
            let before = std::mem::replace(&mut cluster.now, state);
            if before.minor == cluster.now.minor {
                cluster.earlier.push(before);
            } else {
                cluster.earlier.clear();
            }
        }
    }

    /// Raises the version of `app` in a minor's stack, or without a minor its value.
    fn edit(&mut self, minor: Option<&str>) {
        self.counter += 1;
        let command = if let Some(minor) = minor {
            format!("stack set {minor} app=1.0.{}", self.counter)
        } else {
            let file = if self.promotes_overrides { "defaults.yaml" } else { "stacks/values.yaml" };
            self.fleet.write(file, format!("addons: {{app: {{values: {{'n': {}}}}}}}", self.counter));
            "render --write".to_owned()
        };
        let (_, moved) = self.run("edit", &command);
        for (at, _) in &moved {
            self.require(self.clusters[*at].stage == 0, "an edit reaches only the first environment", *at);
        }
        self.advance(moved);
    }

    fn promote(&mut self, kind: &'static str, flags: &str) {
        let (_, moved) = self.run(kind, &format!("promote {flags}"));
        for (at, state) in &moved {
            let cluster = &self.clusters[*at];
            let is_named = |word: &str| flags.split(' ').any(|flag| flag == word);
            let is_meant = if kind == "canary" {
                is_named(cluster.name)
            } else {
                is_named(state.minor) || is_named("--every-minor")
            };
            self.require(is_meant, "no cluster outside the step changes", *at);
            let peers = moved.iter().filter(|(_, other)| other.minor == state.minor);
            let mut places =
                peers.map(|(other, _)| (self.clusters[*other].stage, self.clusters[*other].wave));
            self.require(
                places.all(|place| place == (cluster.stage, cluster.wave)),
                "one wave moves at a time",
                *at,
            );
            if kind == "forced" {
                continue;
            }
            self.require(state.lib >= cluster.floor(), "no hotfix is lost", *at);
            self.require(self.has_passed_the_stage_before(cluster, state), "nothing skips a stage", *at);
            if matches!(kind, "wave" | "promotion") {
                self.require(self.has_passed_the_waves_before(cluster, state), "nothing skips a wave", *at);
            }
        }
        for (at, state) in &moved {
            let cluster = &self.clusters[*at];
            // After an upgrade, a fix stands only if it has not been undone on the new minor.
            let peer = self
                .clusters
                .iter()
                .find(|other| other.stage == cluster.stage && other.name.ends_with("new"));
            let standing = &peer.filter(|_| state.minor != cluster.now.minor).unwrap_or(cluster).fixes;
            self.clusters[*at].fixes =
                (&cluster.fixes & standing).into_iter().filter(|fix| *fix <= state.lib).collect();
        }
        self.advance(moved);
    }

    fn has_passed_the_stage_before(&self, cluster: &Watched, state: &State) -> bool {
        let before: Vec<_> = self.clusters.iter().filter(|other| other.stage + 1 == cluster.stage).collect();
        let is_tried = |number| before.iter().any(|other| other.seen.contains(&number));
        // An environment that has no cluster on a minor is passed once it has the pin.
        before.iter().all(|other| other.now.minor != state.minor)
            || (is_tried(state.app) && is_tried(state.value))
    }

    fn has_passed_the_waves_before(&self, cluster: &Watched, state: &State) -> bool {
        let follows_its_wave =
            |other: &Watched| !self.fleet.read(&format!("clusters/{}.yaml", other.name)).contains("stacks");
        let mut before = self.clusters.iter().filter(|other| {
            other.stage == cluster.stage
                && other.wave < cluster.wave
                && other.now.minor == state.minor
                && follows_its_wave(other)
        });
        before.all(|other| other.now.app >= state.app && other.now.value >= state.value)
    }

    fn hotfix(&mut self, target: &str) {
        self.counter += 1;
        let (run, moved) = self.run("hotfix", &format!("hotfix lib=1.0.{} {target}", self.counter));
        assert_eq!(run.code, Some(0), "{}{}", self.story, run.stderr);
        for at in 0..self.clusters.len() {
            let cluster = &self.clusters[at];
            let is_meant = cluster.stage == 0
                || target.ends_with(cluster.name)
                || target.ends_with(ENVIRONMENTS[cluster.stage]);
            let state = moved.iter().find(|(other, _)| *other == at).map(|(_, state)| state);
            self.require(state.is_some() == is_meant, "a hotfix reaches its clusters, and no others", at);
            let Some(state) = state else { continue };
            let expected = (cluster.now.app, cluster.now.value, self.counter);
            self.require(
                (state.app, state.value, state.lib) == expected,
                "a hotfix brings its one change",
                at,
            );
            if cluster.stage > 0 {
                self.clusters[at].fixes.insert(self.counter);
            }
        }
        self.advance(moved);
    }

    fn rollback(&mut self, minor: &str, target: &str) {
        let (run, moved) = self.run("rollback", &format!("rollback {minor} {target}"));
        let undoes_a_fix = run.stdout.contains("undoing the hotfix");
        for (at, state) in moved {
            let cluster = &self.clusters[at];
            let is_meant = target.ends_with(cluster.name) || target.ends_with(ENVIRONMENTS[cluster.stage]);
            self.require(
                is_meant && [state.minor, "--every-minor"].contains(&minor),
                "no other cluster moves",
                at,
            );
            self.require(undoes_a_fix || state.lib >= cluster.floor(), "no hotfix is lost", at);
            let mut earlier = cluster.earlier.clone();
            let numbers = |state: &State| (state.app, state.value, state.lib);
            let is_same = |last: &State| {
                numbers(last) == numbers(&state) && (last.bytes.is_empty() || last.bytes == state.bytes)
            };
            // A fix that came with a promotion was no step of its own, so the cluster need not return to it.
            let last = earlier.iter().rposition(|past| !past.bytes.is_empty() || is_same(past));
            if let Some(last) = last.filter(|last| is_same(&earlier[*last])) {
                earlier.truncate(last);
            } else {
                // A hotfix that came after the step stays, so the cluster gets its earlier state with that fix.
                let is_own_step =
                    |past: &State| (past.app, past.value) == (cluster.now.app, cluster.now.value);
                let mut libs = BTreeSet::new();
                while let Some(past) = earlier.pop_if(|past| is_own_step(past)) {
                    libs.insert(past.lib);
                }
                // What it ran before an upgrade is gone for good.
                if let Some(past) = earlier.pop() {
                    let is_restored = (past.app, past.value, past.lib.max(cluster.floor()))
                        == (state.app, state.value, state.lib);
                    self.require(is_restored, "a rollback restores what the cluster ran", at);
                    // Later rollbacks may undo those fixes, and so reach states whose bytes nobody has seen.
                    libs.insert(past.lib);
                    for lib in libs.into_iter().filter(|lib| (past.lib..state.lib).contains(lib)) {
                        let bytes = if lib == past.lib { past.bytes.clone() } else { Files::new() };
                        earlier.push(State { lib, bytes, ..past.clone() });
                    }
                } else {
                    self.require(
                        cluster.name.ends_with(char::is_numeric) && state.minor == "1.31",
                        "it had no past",
                        at,
                    );
                }
            }
            let cluster = &mut self.clusters[at];
            cluster.fixes.retain(|fix| *fix <= state.lib);
            cluster.seen.extend([state.app, state.value]);
            cluster.earlier = earlier;
            cluster.now = state;
        }
    }
}

/// Takes this many walks, and returns how many moves of each kind they made.
fn take_walks(walks: u32) -> BTreeMap<&'static str, usize> {
    let tally: RefCell<BTreeMap<&str, usize>> = RefCell::default();
    // Each walk has about 70 steps, any of which shrinking can leave out.
    for_all(
        walks,
        (any::<bool>(), vec(option::weighted(0.95, steps()), 74)),
        |(promotes_overrides, steps)| {
            let mut walk = Walk::start(promotes_overrides);
            for step in steps.into_iter().flatten() {
                walk.take(step);
            }
            assert_eq!(walk.fleet.run("validate").code, Some(0), "{}", walk.story);
            for (kind, moves) in walk.tally {
                *tally.borrow_mut().entry(kind).or_default() += moves;
            }
        },
    );
    tally.into_inner()
}

#[test]
fn every_rule_holds_on_a_random_walk() {
    assert!(!take_walks(1).is_empty());
}

#[test]
#[ignore = "it is slow, so only CI runs it"]
fn every_rule_holds_on_walks_that_make_every_kind_of_move() {
    let tally = take_walks(13);
    assert!(
        tally.len() == 8 && tally.values().all(|moves| *moves >= 2),
        "the walk shows too little: {tally:?}"
    );
}
