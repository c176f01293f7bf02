//! A rule that is wrong, or that matches nothing, is reported.

use super::*;

#[test]
fn a_rule_that_is_written_wrongly_is_an_error_at_its_line() {
    for (rule, code) in [
        ("require: 'true'", "missing-key"),
        ("name: a", "missing-key"),
        ("name: \"a\\nb\", require: 'true'", "invalid-name"),
        ("name: a, layers: tenants/*", "missing-key"),
        ("name: a, require: 'true', layers: tenants/*", "conflicting-keys"),
        ("name: a, layers: tenants/*, allow: [], addon: web", "conflicting-keys"),
        ("name: a, layers: tenants/*, deny: []", "wrong-type"),
        ("name: a, layers: tenant/*, allow: []", "invalid-value"),
        ("name: a, layers: tenants/*, deny: addon.web", "invalid-value"),
        ("name: a, layers: tenants/*, deny: addons.web.replicas", "invalid-value"),
        ("name: a, layers: tenants/*, deny: addons.wep.version", "unknown-addon"),
        ("name: a, require: 'true', addon: wep", "unknown-addon"),
        ("name: a, require: 'true', addon: []", "wrong-type"),
        ("name: a, require: 'true', when: {environment: prd}", "unknown-layer"),
        ("name: a, require: 'true', severity: fatal", "invalid-value"),
        ("name: a, require: 'true', exceptions: [{cluster: prod-1}]", "missing-key"),
        ("name: a, require: 'true', exceptions: [{cluster: [], reason: a}]", "wrong-type"),
        ("name: a, require: 'true', exceptions: [{reason: a, until: soon}]", "invalid-value"),
        ("name: a, require: 'true', exceptions: [{reason: a, object: b}]", "conflicting-keys"),
        ("name: a, require: 'values.replicas >=', severity: warning", "invalid-rule"),
        ("name: a, require: 'value.replicas > 1', when: {not: {}}", "invalid-rule"),
        ("name: a, require: 'object.kind.startswith(1)', objects: {}", "invalid-rule"),
    ] {
        let fleet = ruled(&format!("- {{{rule}}}"), &[]);
        assert_eq!(errors(&fleet), [format!("{code} stackgen.yaml:4")], "{rule}");
        fleet.spawn("render --cluster prod-1").fails(code).never_shows("panicked");
    }
    let twice = "- {name: a, require: 'true'}\n- {name: a, require: 'true'}";
    assert_eq!(errors(&ruled(twice, &[])), ["duplicate-key stackgen.yaml:5"]);
}

#[test]
fn what_matches_nothing_is_a_warning_of_validate_alone() {
    for rule in [
        "addon: cache, require: 'false'",
        "when: {labels: {tier: gold}}, require: 'false'",
        "layers: [tenants/*, profiles/*], allow: []",
        "layers: tenants/*, allow: [], when: {labels: {tier: gold}}",
        "require: 'true', exceptions: [{cluster: prod-1, reason: it was needed once}]",
    ] {
        let fleet = ruled(&format!("- {{name: a, {rule}}}"), &[]);
        assert_eq!(problems(&fleet), ["unmatched-rule stackgen.yaml:4"], "{rule}");
        fleet.run("validate --strict").exits(1).never_shows("stackgen: allow");
    }
    let fleet = ruled("- {name: a, when: {tenant: shop}, require: 'true'}", &[]);
    fleet.run("render --cluster prod-1").ok().never_shows("unmatched");
    fleet.stage();
    fleet.run("validate --staged --strict").ok();
    fleet.replace(SHOP_1, "kubernetesVersion", "version");
    fleet.run("validate").exits(1).never_shows("unmatched");
}
