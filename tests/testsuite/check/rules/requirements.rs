//! Rules with `require`, on clusters, addons and values.

use serde_json::json;

use super::*;

/// The fleet meets `TWO_REPLICAS` through its defaults.
fn redundant(rules: &str, files: &[(&str, &str)]) -> Fleet {
    ruled(rules, &[&[(DEFAULTS, values("replicas: 2").as_str())], files].concat())
}

#[test]
fn every_format_names_the_line_the_rule_and_the_clusters() {
    let rule = format!("{TWO_REPLICAS}  message: prod needs two replicas\n");
    redundant(&rule, &[]).run("validate --strict").ok();
    let fleet =
        redundant(&rule, &[(PROD, &values("replicas: 1")), (PROD_2, &in_prod(&values("replicas: 3")))]);
    let headline = "web breaks the rule `two`: prod needs two replicas (2 clusters: prod-1, shop-1)";
    fleet.run("validate").fails("broken-rule").says("environments/prod.yaml:4").says("the rule `two`");
    let found = &fleet.run("validate --format json").exits(1).json()["diagnostics"][0];
    assert_eq!(summary(found), "broken-rule environments/prod.yaml:4");
    assert_eq!((&found["rule"], &found["message"]), (&json!("two"), &json!(headline)));
    assert_eq!(found["related"][0]["file"], "stackgen.yaml");
    fleet
        .run("validate --format github")
        .prints("::error file=environments/prod.yaml,line=4,")
        .prints(headline);
    let result = &fleet.run("validate --format sarif").json()["runs"][0]["results"][0];
    assert_eq!(result["locations"][0]["physicalLocation"]["region"]["startLine"], 4);
    assert_eq!(result["properties"], json!({"rule": "two", "clusters": ["prod-1", "shop-1"]}));
    fleet.run("render --cluster prod-2").ok();
}

#[test]
fn the_line_that_set_the_offending_value_is_blamed() {
    let defaults = values(
        "replicas: ${{ default cluster.facts.size 2 }}\nauto: false\nenv: [{name: A}]\nlimits: {cpu: 1}",
    );
    for (require, tenant, place) in [
        ("values.replicas >= 2 || values.auto", values("replicas: 1"), (TENANT, 4)),
        ("values.replicas >= 2 && !values.auto", values("replicas: 3\nauto: true"), (TENANT, 5)),
        ("values.replicas >= 2", "\nfacts: {size: 1}".to_owned(), (TENANT, 2)),
        ("values.replicas >= 2", web("valuesFiles: [../files/one.yaml]"), ("files/one.yaml", 2)),
        (
            "values.env.all(e, e.name != 'DEBUG')",
            values("env+:\n- name: B\n- name: DEBUG\n- name: C"),
            (TENANT, 6),
        ),
        ("values.limits.all(key, key == 'cpu')", values("limits:\n  cpu: 2\n  gpu: 1"), (TENANT, 6)),
        ("has(values.limits.cpu)", values("other: 1\nlimits: null"), (TENANT, 5)),
        ("addon.version == '1.2.3'", web("version: 2.0.0"), (TENANT, 3)),
        (
            "addon.repoUrl.startsWith('https://charts.')",
            web("repoUrl: https://other.example.com"),
            (TENANT, 3),
        ),
        ("\"'web' in cluster.addons\"", web("enabled: false"), (TENANT, 3)),
        ("cluster.labels.?tier.orValue('a') == 'a'", "\nlabels: {tier: b}".to_owned(), (TENANT, 2)),
    ] {
        let files =
            [(DEFAULTS, defaults.as_str()), (TENANT, &tenant), ("files/one.yaml", "a: 1\nreplicas: 1")];
        let fleet = ruled(&format!("- name: a\n  require: {require}"), &files);
        assert_eq!(errors(&fleet), broken(place.0, place.1), "{require}");
    }
}

#[test]
fn a_value_of_a_built_in_stack_is_annotated_where_the_addon_is_enabled() {
    let stack = "extends: builtin\naddons: {metrics-server: {enabled: true}}";
    let fleet = ruled("- {name: a, require: addon.repoUrl.startsWith('oci:')}", &[(STACK, stack)]);
    fleet
        .run("validate --format github")
        .prints("::error file=stacks/1.30.yaml,line=2,")
        .prints("override it");
}

#[test]
fn a_rule_that_cannot_be_evaluated_is_not_passed_and_shows_no_secret() {
    assert_eq!(errors(&ruled(TWO_REPLICAS, &[])), undecided(STACK, 2));
    ruled(TWO_REPLICAS, &[]).run("validate").says("`values.replicas` is not set").says("charts lock");
    assert_eq!(errors(&redundant(TWO_REPLICAS, &[(TENANT, &values("replicas: '1'"))])), undecided(TENANT, 4));
    for require in ["int(values.password) > 1", "values.password == 'a'", "values[values.password] == 1"] {
        let fleet = ruled(
            &format!("- name: a\n  require: {require}"),
            &[(DEFAULTS, &values("password: Tr0ub4dor3x"))],
        );
        for format in ["text", "json", "sarif", "github"] {
            fleet.spawn(&format!("validate --format {format}")).exits(1).never_shows("Tr0ub4dor3x");
        }
    }
}

#[test]
fn an_engine_patch_does_not_get_a_value_past_a_rule() {
    let parameter =
        |value| format!("source: {{helm: {{parameters: [{{name: replicas, value: '{value}'}}]}}}}");
    for (engine, patch, expected) in [
        ("flux", "helmRelease: {spec: {values: {replicas: 1}}}", broken(TENANT, 3)),
        (
            "flux",
            "helmRelease: {spec: {valuesFrom: [{kind: Secret, name: a, targetPath: replicas}]}}",
            undecided(TENANT, 3),
        ),
        (
            "flux",
            "kustomization: {spec: {patches: [{target: {kind: HelmRelease}, patch: '[]'}]}}",
            undecided(TENANT, 3),
        ),
        ("flux", "helmRelease: {spec: {valuesFrom: [{kind: Secret, name: a}]}}", vec![]),
        ("flux", &parameter("1"), vec![]),
        ("argocd", &parameter("1"), broken(TENANT, 3)),
        ("argocd", &parameter("3"), vec![]),
        ("argocd", &format!("application: {{spec: {{{}}}}}", parameter("1")), broken(TENANT, 3)),
        ("argocd", "source: {helm: {fileParameters: [{name: replicas, path: a}]}}", undecided(TENANT, 3)),
    ] {
        let fleet = redundant(TWO_REPLICAS, &[(TENANT, &web(patch)), (PROD, &format!("engine: {engine}"))]);
        assert_eq!(errors(&fleet), expected, "{patch}");
    }
    let tenant =
        web("values: {role: '${ROLE}'}\nkustomization: {spec: {postBuild: {substitute: {ROLE: admin}}}}");
    let rule = "- {name: a, require: \"values.?role.orValue('') != 'admin'\"}";
    assert_eq!(errors(&ruled(rule, &[(TENANT, &tenant), (PROD, "engine: flux")])), undecided(TENANT, 4));

    let tenant = web("helmRelease: {spec: {chart: {spec: {version: 9.0.0}}}}");
    let fleet =
        ruled("- {name: a, require: addon.version == '1.2.3'}", &[(TENANT, &tenant), (PROD, "engine: flux")]);
    assert_eq!(errors(&fleet), broken(TENANT, 3));
}

#[test]
fn extra_charts_are_held_unless_the_rule_is_for_one_addons_own_chart() {
    let extra = web(
        "values: {replicas: 2}\nextraCharts:\n  side: {repoUrl: https://other.example.com, version: 1.0.0,\n    values: {replicas: 1}}",
    );
    let found = |keys: &str| errors(&ruled(&format!("- {{name: a, {keys}}}"), &[(DEFAULTS, &extra)]));
    assert_eq!(found("require: values.replicas >= 2"), broken(DEFAULTS, 6));
    assert_eq!(found("require: values.replicas >= 2, addon: web, extraChart: side"), broken(DEFAULTS, 6));
    assert_eq!(found("require: values.replicas >= 2, addon: web"), NONE);
    assert_eq!(found("require: addon.repoUrl.contains('charts')"), broken(DEFAULTS, 5));
}

#[test]
fn a_kustomize_addon_has_a_repository_and_no_values() {
    let folder = "addons:\n  own:\n    repoUrl: https://git.example.com/own.git\n    version: v1.0.0\n    kustomize: {path: a}";
    let found = |require: &str| {
        errors(&redundant(&format!("- {{name: a, require: {require}}}"), &[(TENANT, folder)]))
    };
    assert_eq!(found("addon.repoUrl.contains('charts')"), broken(TENANT, 3));
    assert_eq!(found("values.replicas >= 2"), NONE);
}

#[test]
fn the_file_that_breaks_a_rule_cannot_silence_it() {
    let one = values("replicas: 1  # stackgen: allow rule-warning, broken-rule, refused");
    let fleet = redundant(&format!("{TWO_REPLICAS}  severity: warning"), &[(TENANT, &one)]);
    assert_eq!(problems(&fleet), [format!("rule-warning {TENANT}:4")]);
    fleet.run("render --write").ok().says("the rule `two`");

    let gold = "labels: {tier: gold}\nfacts: {tier: gold}";
    for (keys, escape) in [
        ("when: {labels: {tier: gold}}", "labels: {tier: tin}"),
        ("when: {facts: {tier: gold}}", "facts: {tier: null}"),
        ("when: {not: {labels: {sandbox: '*'}}}", "labels: {sandbox: a}"),
        ("when: {not: {labels: {sandbox: '*'}}}", "labels: {small: a}"),
        ("when: {not: {tenant: lab}}", "extends: lab"),
        ("exceptions: [{when: {labels: {sandbox: '*'}}, reason: a}]", "labels: {sandbox: a}"),
        ("exceptions: [{addon: other, reason: a}]", "    aliases: [other]"),
    ] {
        let profile = ("profiles/small.yaml", "when: {labels: {small: a}}\nlabels: {sandbox: a}");
        let files = [(PROD, gold), (TENANT, &format!("{one}{escape}")), ("tenants/lab.yaml", ""), profile];
        assert_eq!(
            errors(&redundant(&format!("{TWO_REPLICAS}  {keys}"), &files)),
            broken(TENANT, 4),
            "{escape}"
        );
    }

    // A cluster's own file may say what the cluster is, until a rule with `layers` limits it.
    let rule = format!("{TWO_REPLICAS}  when: {{labels: {{tier: gold}}}}\n");
    let own = in_prod(&format!("{one}labels: {{tier: tin}}"));
    let files = [(PROD, gold), (PROD_1, own.as_str())];
    assert_eq!(errors(&redundant(&rule, &files)), NONE);
    let limited = format!("{rule}- {{name: b, layers: clusters/*, deny: addons.*.version}}");
    assert_eq!(errors(&redundant(&limited, &files)), broken(PROD_1, 6));
}

#[test]
fn an_exception_excuses_what_it_names_until_its_last_day() {
    let excepting = |keys: &str| {
        let rule = format!("{TWO_REPLICAS}  exceptions:\n    - {{reason: one node, {keys}}}");
        ruled(&rule, &[(PROD, &values("replicas: 1"))])
    };
    for keys in ["addon: web", "cluster: [prod-*, shop-1]", "when: {version: <2}", "until: 2999-01-01"] {
        excepting(keys).run("validate --strict").ok();
    }
    excepting("cluster: prod-*").run("validate").fails("broken-rule").says("(cluster shop-1)");
    excepting("addon: cache").run("validate").fails("broken-rule").says("3 clusters");
    excepting("until: 2020-01-01")
        .run("validate")
        .fails("broken-rule")
        .says("ended on 2020-01-01")
        .says("0 warnings");
}
