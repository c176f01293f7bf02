//! How an imported fleet is spread over the stack, the environments and the clusters.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::flux::{import, imported, release};
use super::{layer, secret};
use crate::support::{Fleet, for_all};

const CLUSTERS: [&str; 5] = ["dev-1", "dev-2", "prod-1", "prod-2", "prod-3"];

fn fleet_of(objects: impl Fn(&str) -> String) -> Fleet {
    imported(&CLUSTERS.map(|name| (name, objects(name))))
}

fn addon(fleet: &Fleet, file: &str, name: &str) -> Value {
    layer(fleet, &format!("{file}.yaml"))["addons"][name].clone()
}

fn is_prod(cluster: &str) -> bool {
    cluster.starts_with("prod")
}

#[test]
fn each_value_goes_to_the_highest_layer_that_can_hold_it() {
    let fleet = fleet_of(|cluster| {
        let replicas = if is_prod(cluster) { 3 } else { 1 };
        let level = if cluster == "prod-2" { "debug" } else { "info" };
        let extra = if cluster == "dev-1" { "trace: true" } else { "" };
        release("web", &format!("values: {{port: 80, replicas: {replicas}, level: {level}, {extra}}}"))
    });
    assert_eq!(addon(&fleet, "stacks/base", "web")["values"], json!({"port": 80, "level": "info"}));
    assert_eq!(addon(&fleet, "environments/prod", "web"), json!({"values": {"replicas": 3}}));
    assert_eq!(addon(&fleet, "environments/dev", "web"), json!({"values": {"replicas": 1}}));
    assert_eq!(addon(&fleet, "clusters/prod-2", "web"), json!({"values": {"level": "debug"}}));
    assert_eq!(addon(&fleet, "clusters/dev-1", "web"), json!({"values": {"trace": true}}));
    assert_eq!(fleet.read("clusters/prod-1.yaml"), "kubernetesVersion: \"1.34\"\nenvironment: prod\n");
}

#[test]
fn an_addon_is_defined_where_it_runs() {
    let fleet = fleet_of(|cluster| {
        let runs = [
            ("most", cluster != "prod-3"),
            ("few", cluster.ends_with('1')),
            ("prod", is_prod(cluster)),
            ("single", cluster == "dev-2"),
        ];
        runs.iter().filter(|(_, runs)| *runs).map(|(name, _)| release(name, "")).collect()
    });
    assert_eq!(addon(&fleet, "clusters/prod-3", "most"), json!({"enabled": false}));
    assert_eq!(addon(&fleet, "environments/prod", "prod")["version"], "1.0.0");
    assert_eq!(addon(&fleet, "clusters/dev-2", "single")["version"], "1.0.0");
    assert_eq!(addon(&fleet, "stacks/base", "single"), Value::Null);
    fleet.run("validate --strict").ok();
}

#[test]
fn strings_that_vary_with_the_cluster_become_expressions() {
    let fleet = fleet_of(|cluster| {
        let account = if is_prod(cluster) { "012345678901" } else { "999999999999" };
        let (level, tag) = if is_prod(cluster) { ("warn", "v1.0.0") } else { ("debug", "v1.1.0") };
        let values = format!(
            "values: {{host: web.{cluster}.example.com, price: \"${cluster}\", accountId: \"{account}\", level: {level}, \
             tag: {tag}, config: \"a: 1\\nname: {cluster}\\n\"}}"
        );
        let role = format!("values: {{role: \"arn:aws:iam::{account}:role/{cluster}-dns\", level: {level}}}");
        release("web", &values) + &release("dns", &role)
    });
    let web = addon(&fleet, "stacks/base", "web");
    assert_eq!(web["values"]["host"], "web.${{ cluster.name }}.example.com");
    assert_eq!(web["values"]["config"], "a: 1\nname: ${{ cluster.name }}\n");
    assert_eq!(
        addon(&fleet, "stacks/base", "dns")["values"]["role"],
        "arn:aws:iam::${{ cluster.facts.account_id }}:role/${{ cluster.name }}-dns"
    );
    let prod = layer(&fleet, "environments/prod.yaml");
    assert_eq!(prod["facts"], json!({"account_id": "012345678901"}));
    assert_eq!(prod["addons"]["web"]["values"], json!({"level": "warn", "tag": "v1.0.0"}));
}

#[test]
fn a_switch_that_many_addons_share_becomes_a_fact() {
    let fleet = fleet_of(|cluster| {
        let values = format!("values: {{global: {{isActive: {}}}}}", cluster != "prod-2");
        ["a", "b", "c", "d"].map(|name| release(name, &values)).concat()
    });
    assert_eq!(layer(&fleet, "environments/prod.yaml"), json!({"facts": {"is_active": true}}));
    assert_eq!(layer(&fleet, "clusters/prod-2.yaml")["facts"], json!({"is_active": false}));
}

#[test]
fn such_a_switch_may_be_missing_or_null_on_some_clusters() {
    for (unset, expression) in
        [("", "optional cluster.facts.is_active"), ("isActive: null", "default cluster.facts.is_active null")]
    {
        let fleet = Fleet::empty();
        let clusters = CLUSTERS.map(|cluster| {
            let values = format!(
                "values: {{port: 1, {}}}",
                if cluster == "prod-2" { unset } else { "isActive: true" }
            );
            (cluster, ["a", "b", "c", "d"].map(|name| release(name, &values)).concat())
        });
        import(&fleet, &clusters, "").ok();
        assert_eq!(
            addon(&fleet, "stacks/base", "a")["values"]["isActive"],
            format!("${{{{ {expression} }}}}")
        );
        assert_eq!(layer(&fleet, "clusters/prod-2.yaml")["facts"], json!({"is_active": null}));
    }
}

#[test]
fn the_lines_of_a_certificate_are_no_facts() {
    let fleet = fleet_of(|cluster| {
        let line = format!("MIIC{}xDCC0aygAwIBAgII", cluster.replace('-', ""));
        release("web", &format!("values: {{ca: \"BEGIN\\n{line}\\nA{line}=\\nEND\\n\"}}"))
    });
    assert_eq!(layer(&fleet, "clusters/dev-1.yaml").get("facts"), None);
}

#[test]
fn values_that_many_addons_repeat_go_into_one_file() {
    let global: String = (0..8).map(|number| format!("key{number}: x, ")).collect();
    let sharing =
        ["a", "b", "c", "d"].map(|name| release(name, &format!("values: {{global: {{{global}}}}}")));
    let fleet = imported(&[("one", sharing.concat() + &release("other", ""))]);
    assert_eq!(addon(&fleet, "stacks/base", "d")["valuesFiles"], json!(["../files/shared/global.yaml"]));
}

#[test]
fn lists_are_extended_and_not_repeated() {
    let fleet = fleet_of(|cluster| {
        let more = if is_prod(cluster) { ", --ha" } else { "" };
        let size = if cluster == "dev-2" { 2 } else { 1 };
        let items = format!("[{{name: a, size: {size}}}, {{name: b, size: 1}}, {{name: c, size: 1}}]");
        release("web", &format!("values: {{args: [--a, --b, --c{more}], disks: {items}}}"))
    });
    assert_eq!(addon(&fleet, "environments/prod", "web"), json!({"values": {"args+": ["--ha"]}}));
    assert_eq!(
        addon(&fleet, "clusters/dev-2", "web"),
        json!({"values": {"disks+": [{"name": "a", "size": 2}]}})
    );
}

#[test]
fn what_most_addons_patch_is_said_once_and_undone_for_the_rest() {
    let fleet = fleet_of(|_| {
        let usual = ["a", "b", "c"]
            .map(|name| release(name, "install: {remediation: {retries: 3}}").replace("10m", "5m"));
        usual.concat() + &release("bare", "") + &release("creating", "install: {createNamespace: true}")
    });
    let usual = json!({"interval": "5m", "install": {"remediation": {"retries": 3}}});
    assert_eq!(addon(&fleet, "stacks/base", "*")["helmRelease"]["spec"], usual);
    assert_eq!(addon(&fleet, "stacks/base", "a").get("helmRelease"), None);
    assert_eq!(
        addon(&fleet, "stacks/base", "bare")["helmRelease"]["spec"],
        json!({"interval": "10m", "install": null})
    );
}

#[test]
fn values_that_no_layer_can_hold_go_into_a_file() {
    let rules: String = (0..30).map(|number| format!("rule{number}: x, ")).collect();
    let fleet = fleet_of(|cluster| {
        let values =
            if cluster == "dev-2" { String::new() } else { format!("values: {{rules: {{{rules}}}}}") };
        release("web", &values)
    });
    assert_eq!(
        addon(&fleet, "environments/prod", "web"),
        json!({"valuesFiles": ["../files/web/rules.yaml"]})
    );
    assert_eq!(addon(&fleet, "clusters/dev-1", "web"), addon(&fleet, "environments/prod", "web"));
}

#[test]
fn described_clusters_lend_their_facts_and_can_be_refreshed() {
    let fleet = Fleet::empty();
    let regions = [("east", "us-east-1"), ("west", "eu-west-2")];
    let secrets = regions.map(|(name, region)| {
        secret(name, "environment: live, enable_web: \"false\"", &format!("region: {region}"))
    });
    fleet.write("../secrets.yaml", secrets.join("---\n"));
    let clusters = regions
        .map(|(name, region)| (name, release("web", &format!("values: {{url: s3.{region}.invalid}}"))));
    import(&fleet, &clusters, "--clusters ../secrets.yaml").ok().prints("east in live: 1 release");
    assert_eq!(
        addon(&fleet, "stacks/base", "web")["values"]["url"],
        "s3.${{ cluster.facts.region }}.invalid"
    );
    fleet.run("import clusters ../secrets.yaml").ok();
    fleet.run("diff --against east=../east.yaml --against west=../west.yaml --exit-code").ok();
}

/// Returns a strategy for maps with some of three keys. The choices are so few that clusters often agree in part.
fn maps(depth: usize) -> BoxedStrategy<Value> {
    let entry = |key| option::weighted(5.0 / 6.0, (Just(key), trees(depth)));
    Vec::from(["a", "b", "c+"].map(entry)).prop_map(|entries| entries.into_iter().flatten().collect()).boxed()
}

/// `CLUSTER` in a string stands for the cluster's name.
fn trees(depth: usize) -> BoxedStrategy<Value> {
    let leaves = prop_oneof![
        any::<bool>().prop_map(Value::from),
        (0..2).prop_map(|number| json!(format!("CLUSTER.é-{number}"))),
        (2..5_usize).prop_map(|length| json!(["x", "y", "z", "w"][..length])),
        (0..4).prop_map(|number| json!(format!("10.0.{number}.1"))),
    ];
    if depth == 0 {
        return leaves.boxed();
    }
    let named_items = vec(prop::bool::weighted(1.0 / 9.0), 0..5).prop_map(|items| {
        let item = |(at, differs)| json!({"name": format!("n{}", at % 3), "v": u8::from(differs)});
        items.into_iter().enumerate().map(item).collect::<Value>()
    });
    prop_oneof![4 => leaves, 1 => named_items, 3 => maps(depth - 1)].boxed()
}

/// Returns a strategy for the inside of one addon's `spec` on each cluster that has the addon.
fn addons() -> impl Strategy<Value = Vec<Option<String>>> {
    let settings = select(&[
        "",
        "timeout: 1m,",
        "install: {createNamespace: true},",
        "install: {crds: Skip},",
        "targetNamespace: x,",
    ]);
    let own = vec(option::weighted(0.8, (settings, 0..2_usize, trees(1))), CLUSTERS.len());
    // The clusters share two variants of the addon's values.
    (vec(maps(2), 2), own).prop_map(|(variants, clusters)| {
        let spec = |(settings, variant, noise): (&str, usize, Value)| {
            format!("{settings} values: {}", json!({"root": variants[variant], "noise": noise}))
        };
        clusters.into_iter().map(|own| own.map(spec)).collect()
    })
}

#[test]
fn random_fleets_come_out_equal() {
    for_all(6, vec(addons(), 1..16), |addons| {
        let mut clusters = CLUSTERS.map(|cluster| (cluster, release("always", "")));
        for (name, specs) in ('a'..).zip(addons) {
            for ((cluster, objects), spec) in clusters.iter_mut().zip(specs) {
                let Some(spec) = spec else { continue };
                *objects += &release(&name.to_string(), &spec.replace("CLUSTER", cluster));
            }
        }
        imported(&clusters);
    });
}
