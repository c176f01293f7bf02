//! Layers that choose their clusters.

use super::helpers::*;
use crate::support::{Fleet, yaml};

fn profile(head: &str, values: &str) -> String {
    format!("{head}\n{}", app(&format!("values: {values}")))
}

fn with_rivals(first: &str, second: &str) -> Fleet {
    fleet(
        "",
        &[
            ("defaults.yaml", &app("values: {list: [base]}")),
            ("profiles/a.yaml", &format!("when: {{}}\n{first}")),
            ("profiles/b.yaml", &format!("when: {{}}\n{second}")),
        ],
    )
}

#[test]
fn all_parts_of_a_condition_must_hold() {
    let own = "kubernetesVersion: v1.30.4-eks-a737599\nenvironment: canary\ntenant: pay
labels: {region: eu, tier: 1.30}\nfacts: {type_code: eks, gpu: true, storage_classes: [gp2, gp3]}";
    let fleet = fleet(
        "",
        &[
            ("clusters/c.yaml", own),
            ("environments/canary.yaml", "extends: prod"),
            ("environments/prod.yaml", ""),
            ("environments/dev.yaml", ""),
            ("tenants/pay.yaml", ""),
        ],
    );
    let cases = [
        ("{}", true),
        ("{environment: canary}", true),
        ("{environment: prod}", true),
        ("{environment: dev}", false),
        ("{environment: [dev, canary], tenant: pay}", true),
        ("{labels: {region: [us, eu]}}", true),
        ("{labels: {region: eu, tier: 1.3}}", false),
        ("{labels: {tier: 1.30, environment: canary}}", true),
        ("{labels: {region: '*'}}", true),
        ("{labels: {zone: '*'}}", false),
        ("{facts: {type_code: eks, gpu: 'true'}}", true),
        ("{facts: {storage_classes: gp3}}", true),
        ("{facts: {storage_classes: io1}}", false),
        ("{kubernetes: 1.30}", true),
        ("{kubernetes: 1.29}", false),
        ("{kubernetes: '>=1.29 <=1.30'}", true),
        ("{kubernetes: '>1.30'}", false),
        ("{kubernetes: '1.28 || >=1.30.4'}", true),
        ("{not: {facts: {type_code: eks}}}", false),
        ("{tenant: pay, not: {environment: dev}}", true),
    ];
    for (when, applies) in cases {
        fleet.write("profiles/p.yaml", profile(&format!("when: {when}"), "{hit: true}"));
        assert_eq!(fleet.values("c", "app").get("hit").is_some(), applies, "{when}");
    }
}

#[test]
fn the_highest_priority_wins_whatever_the_names() {
    let fleet = fleet(
        "",
        &[
            ("profiles/a.yaml", &profile("when: {}\npriority: 10", "{x: high}")),
            ("profiles/b.yaml", &profile("when: {}", "{x: zero, z: zero}")),
            ("profiles/c.yaml", &profile("when: {}\npriority: -1", "{x: low, z: low}")),
        ],
    );
    assert_eq!(values(&fleet), yaml("{x: high, z: zero}"));
}

#[test]
fn profiles_do_not_see_each_others_labels() {
    let fleet = fleet(
        "",
        &[
            ("defaults.yaml", "labels: {shared: x}"),
            ("profiles/a.yaml", &profile("when: {labels: {shared: x}}\nlabels: {gpu: x}", "{a: 1}")),
            ("profiles/b.yaml", &profile("when: {labels: {gpu: x}}\npriority: 1", "{b: 1}")),
        ],
    );
    assert_eq!(values(&fleet), yaml("a: 1"));
}

#[test]
fn a_profile_without_a_condition_is_only_a_part_to_extend() {
    let fleet = fleet("", &[("profiles/part.yaml", &app("values: {a: 1}"))]);
    fleet.run("render").fails("missing-key");
    fleet.write("profiles/gpu.yaml", "extends: part\nwhen: {labels: {gpu: x}}");
    assert_eq!(values(&fleet), yaml("{}"));
    fleet.write("clusters/c.yaml", cluster("labels: {gpu: x}"));
    assert_eq!(values(&fleet), yaml("a: 1"));
}

#[test]
fn equal_priorities_must_not_disagree() {
    let cases = [
        (app("values: {a: {b: 1}}"), app("values: {a: {b: 2}}")),
        (app("values: {a: {b: 1}}"), app("values: {a: null}")),
        (app("values: {list: [x]}"), app("values: {list+: [z]}")),
        (app("values: {list+: [{name: x, v: 1}]}"), app("values: {list+: [{name: x, v: 2}]}")),
        (app("version: 1.1.0"), app("targetRevision: 1.2.0")),
        (app("enabled: true"), "labels: {enable_app: 'false'}".into()),
        (app("namespace: a"), "addons: {'*': {namespace: b}}".into()),
        ("facts: {a: 1}".into(), "annotations: {a: 2}".into()),
        ("engine: flux".into(), "engine: argocd".into()),
    ];
    for (first, second) in cases {
        let run = with_rivals(&first, &second).run("render");
        run.fails("profile-conflict").says("profiles/a.yaml").says("profiles/b.yaml");
    }
}

#[test]
fn equal_priorities_may_agree_or_append() {
    let fleet =
        with_rivals(&app("values: {same: 1, a: 1, list+: [a]}"), &app("values: {same: 1, b: 1, list+: [b]}"));
    assert_eq!(values(&fleet), yaml("{same: 1, a: 1, b: 1, list: [base, a, b]}"));
}

#[test]
fn a_condition_that_could_never_be_meant_is_refused() {
    let cases = [
        ("when: {environment: nowhere}", "unknown-layer"),
        ("when: {not: {tenant: nobody}}", "unknown-layer"),
        ("when: {label: {a: b}}", "unknown-key"),
        ("when: {version: '>1'}", "unknown-key"),
        ("when: {kubernetes: newest}", "invalid-value"),
        ("when:\n  labels:\n    # gpu: x", "wrong-type"),
        ("when:", "wrong-type"),
    ];
    for (text, code) in cases {
        fleet("", &[("profiles/p.yaml", text)]).run("render").fails(code);
    }
}

#[test]
fn a_profile_keeps_its_priority_when_a_lower_one_extends_it() {
    let fleet = fleet(
        "",
        &[
            ("profiles/high.yaml", &profile("when: {}\npriority: 10", "{who: high}")),
            ("profiles/middle.yaml", &profile("when: {}\npriority: 5", "{who: middle}")),
            ("profiles/low.yaml", "extends: high\npriority: 0"),
        ],
    );
    assert_eq!(values(&fleet), yaml("who: high"));
}

#[test]
fn labels_and_facts_are_compared_as_text() {
    with_rivals("facts: {v: 1.30}", "facts: {v: 1.3}").run("render").fails("profile-conflict");
    with_rivals("labels: {gpu: true}", "labels: {gpu: 'true'}").run("render").ok();
}
