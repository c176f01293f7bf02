//! Conditions on one addon: `variants` and `requires`.

use super::helpers::*;
use crate::support::yaml;

const BY_VERSION: &str = "addons:
  app:
    variants:
      - {when: {version: <2.0.0}, values: {installCRDs: true}}
      - {when: {version: '>=2.0.0'}, values: {crds: {enabled: true}}}";

#[test]
fn variants_apply_in_order_right_after_their_layer() {
    let defaults = "addons:
  app:
    variants:
      - {when: {labels: {size: big}}, values: {a: first, b: first, c: first}}
      - {when: {}, values: {b: second}}
      - {when: {labels: {size: small}}, values: {a: never}}
    values: {a: plain}";
    let fleet =
        fleet("labels: {size: big}\naddons: {app: {values: {c: own}}}", &[("defaults.yaml", defaults)]);
    assert_eq!(values(&fleet), yaml("{a: first, b: second, c: own}"));
}

#[test]
fn a_version_test_sees_the_final_version() {
    let files = [("defaults.yaml", BY_VERSION)];
    assert_eq!(values(&fleet("", &files)), yaml("installCRDs: true"));
    assert_eq!(values(&fleet(&app("version: v2.1.0"), &files)), yaml("crds: {enabled: true}"));
    let by_variant = app("variants: [{when: {kubernetes: 1.30}, version: 2.0.0}]");
    assert_eq!(values(&fleet(&by_variant, &files)), yaml("crds: {enabled: true}"));
}

#[test]
fn a_range_cannot_answer_a_version_test() {
    fleet(&app("version: '>=1.0.0'"), &[("defaults.yaml", BY_VERSION)]).run("render").fails("invalid-value");
}

#[test]
fn a_variant_switches_its_addon() {
    let defaults = app("enabled: false, variants: [{when: {facts: {type_code: eks}}, enabled: true}]");
    let files = [("defaults.yaml", defaults.as_str())];
    assert_eq!(addon_names(&fleet("facts: {type_code: eks}", &files)), ["app"]);
    assert!(addon_names(&fleet("facts: {type_code: gke}", &files)).is_empty());
}

#[test]
fn malformed_variants_are_refused() {
    all_fail(
        &[],
        &[
            (&app("variants: [{values: {a: 1}}]"), "missing-key"),
            (&app("variants: [{when: {version: '>1'}, version: 2.0.0}]"), "conflicting-keys"),
            (&app("variants: [{when: {}, variants: []}]"), "unknown-key"),
            (&app("when: {}"), "unknown-key"),
        ],
    );
}

#[test]
fn an_unmet_requirement_names_the_cluster_and_what_is_wanted() {
    let fleet = fleet("", &[("defaults.yaml", &app("requires: {kubernetes: '>=1.31'}"))]);
    fleet.run("render").fails("requires").says("Kubernetes >=1.31").says("(cluster c)");
}

#[test]
fn a_requirement_can_be_replaced_lifted_or_left_unused() {
    let defaults = app("requires: {kubernetes: '>=1.31', facts: {type: openshift}}");
    let run = |keys: &str| fleet(&app(keys), &[("defaults.yaml", &defaults)]).run("render");
    run("requires: {kubernetes: '<=1.30'}").ok();
    run("requires: null").ok();
    run("enabled: false").ok();
    run("requires: ").fails("requires");
}
