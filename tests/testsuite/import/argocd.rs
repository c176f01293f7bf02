//! `import argocd`: names, destinations, specs and order.

use serde_json::{Value, json};

use super::{layer, secret};
use crate::support::{Fleet, Run};

pub const GIT: &str = "https://git.example.com/gitops.git";
pub const IN_CLUSTER: &str = "https://kubernetes.default.svc";

/// An Application with one chart, for the cluster of this name or URL.
pub fn application(name: &str, cluster: &str) -> Value {
    let key = if cluster.contains("://") { "server" } else { "name" };
    json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
        "metadata": {"name": name, "namespace": "argocd"},
        "spec": {
            "project": "default",
            "destination": {key: cluster, "namespace": "apps"},
            "source": {"repoURL": "https://charts.example.com", "chart": "web", "targetRevision": "1.0.0"},
        },
    })
}

/// Sets the field at a path with slashes.
pub fn with(mut object: Value, path: &str, value: Value) -> Value {
    *path.split('/').fold(&mut object, |node, key| &mut node[key]) = value;
    object
}

pub fn write_dump(fleet: &Fleet, path: &str, objects: &[Value]) {
    fleet.write(path, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
}

pub fn import(fleet: &Fleet, objects: &[Value], flags: &str) -> Run {
    write_dump(fleet, "../dump.json", objects);
    fleet.run(&format!("import argocd ../dump.json --kubernetes-version 1.34 {flags}"))
}

/// The Application that the cluster's ApplicationSet generates, without stackgen's labels.
pub fn generated(fleet: &Fleet, cluster: &str, addon: &str) -> Value {
    fn merge(base: &mut Value, over: &Value) {
        match over.as_object().filter(|_| base.is_object()) {
            Some(entries) => entries.iter().for_each(|(key, value)| merge(&mut base[key], value)),
            None => *base = over.clone(),
        }
    }
    let set = fleet.run(&format!("render --cluster {cluster}")).ok().documents().remove(0);
    let element = fleet.element(cluster, addon);
    let mut object = json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
        "metadata": {"name": element["name"], "namespace": set["metadata"]["namespace"]},
        "spec": set["spec"]["template"]["spec"],
    });
    object["spec"]["project"] = element["project"].clone();
    object["spec"]["destination"]["namespace"] = element["namespace"].clone();
    merge(&mut object, &element["patch"]);
    object
}

#[test]
fn a_whole_application_comes_out_equal() {
    let mut original = application("web", IN_CLUSTER);
    original["metadata"]["labels"] = json!({"team": "shop"});
    original["metadata"]["annotations"] = json!({"notifications.argoproj.io/subscribe.slack": "${{ odd }}"});
    original["metadata"]["finalizers"] = json!(["resources-finalizer.argocd.argoproj.io/background"]);
    original["spec"]["project"] = json!("shop");
    original["spec"]["revisionHistoryLimit"] = json!(3);
    original["spec"]["syncPolicy"] =
        json!({"automated": {}, "syncOptions": ["PruneLast=true", "CreateNamespace=true"]});
    original["spec"]["ignoreDifferences"] =
        json!([{"group": "apps", "kind": "Deployment", "jsonPointers": ["/a"]}]);
    original["spec"]["source"]["helm"] = json!({
        "releaseName": "edge", "skipCrds": true, "values": "gone: null\nhost: ${HOST}\n",
        "parameters": [{"name": "a.b", "value": "1", "forceString": true}], "valueFiles": ["values-large.yaml"],
    });
    let fleet = Fleet::empty();
    import(&fleet, &[original.clone()], "").ok().prints("Imported 1 release as 1 addon on 1 cluster");
    let mut rendered = generated(&fleet, "in-cluster", "web");
    for side in [&mut rendered, &mut original] {
        let values = &mut side["spec"]["source"]["helm"]["values"];
        *values = crate::support::yaml(values.as_str().unwrap());
    }
    assert_eq!(rendered, original);
    let settings = json!({"hub": "self", "project": "shop", "applicationName": "${{ addon.name }}"});
    assert_eq!(layer(&fleet, "stackgen.yaml")["argocd"], settings);
}

#[test]
fn a_hubs_applications_are_grouped_by_destination_and_addon() {
    let fleet = Fleet::empty();
    fleet.write("../secrets.yaml", [secret("dev-1", "", ""), secret("Prod_1", "", "")].join("---\n"));
    let objects = [
        application("addon-web-dev-1", "dev-1"),
        application("addon-web-prod-1", "https://Prod_1.invalid"),
        application("odd.name", "Prod_1"),
        application("addon-web-hub", "in-cluster"),
        with(application("addon-bare-hub", "in-cluster"), "spec/destination/namespace", json!("")),
        application("lost", "https://unknown.invalid"),
        application("broken", "<no value>"),
        with(application("tenant", "dev-1"), "metadata/namespace", json!("team")),
    ];
    write_dump(&fleet, "../dump.json", &objects);
    let run = fleet
        .run("import argocd hub=../dump.json --clusters ../secrets.yaml --kubernetes 1.34 --format json");
    let report = run.ok().json();
    assert_eq!(
        report["addons"],
        json!({"bare": ["hub"], "odd-name": ["prod-1"], "web": ["dev-1", "hub", "prod-1"]})
    );
    let left_out: Vec<&Value> =
        report["leftOut"].as_array().unwrap().iter().map(|each| &each["name"]).collect();
    assert_eq!(left_out, ["broken", "lost", "tenant"]);
    assert_eq!(
        layer(&fleet, "stackgen.yaml")["argocd"],
        json!({"applicationName": "addon-${{ addon.name }}-${{ cluster.name }}"})
    );
    for (at, (cluster, addon)) in
        [("dev-1", "web"), ("prod-1", "web"), ("prod-1", "odd-name"), ("hub", "web")].iter().enumerate()
    {
        let rendered = generated(&fleet, cluster, addon);
        assert_eq!(rendered["metadata"], objects[at]["metadata"]);
        assert_eq!(rendered["spec"]["destination"], objects[at]["spec"]["destination"]);
    }
}

#[test]
fn each_named_dump_is_an_argo_cd_of_its_own() {
    let fleet = Fleet::empty();
    for (cluster, replicas) in [("dev", 1), ("prod", 3)] {
        let values = json!({"replicas": replicas, "shared": true});
        let web = with(application("web", IN_CLUSTER), "spec/source/helm/valuesObject", values);
        write_dump(&fleet, &format!("../{cluster}.json"), &[web]);
    }
    let run = fleet.run("import argocd ../dev.json ../prod.json --kubernetes 1.34");
    run.fails("import").says("two Applications `web`").says("prod-1=prod-1.yaml");
    let run = fleet.run("import argocd dev=../dev.json prod=../prod.json --kubernetes 1.34").ok();
    run.prints("bootstrap --cluster dev |").prints("bootstrap --cluster prod |");
    assert_eq!(fleet.values("prod", "web"), json!({"replicas": 3, "shared": true}));
    assert_eq!(layer(&fleet, "stacks/base.yaml")["addons"]["web"]["values"]["shared"], true);
}

#[test]
fn every_kind_of_source_stays_where_it_is() {
    let in_git = |path: &str| json!({"repoURL": GIT, "path": path, "targetRevision": "v1"});
    let chart = |name: &str| json!({"repoURL": "registry.example.com/charts", "chart": name, "targetRevision": "1.0.0", "helm": {"releaseName": "one"}});
    let lone = [
        ("unknown", in_git("plain")),
        ("root-folder", with(in_git("."), "directory", json!({"recurse": true, "exclude": "a/*"}))),
        ("overlay", with(in_git("overlay"), "kustomize", json!({"images": ["a=b:1"]}))),
        ("odd-url", with(in_git("a"), "repoURL", json!("git@git.example.com/acme/gitops"))),
        ("plugin", with(in_git("cdk"), "plugin", json!({"name": "cdk8s"}))),
        (
            "native",
            json!({"repoURL": "oci://registry.example.com/charts/a", "path": ".", "targetRevision": "1.0.0", "helm": {"releaseName": "a"}}),
        ),
    ];
    let several = json!([
        in_git("first"),
        chart("z"),
        chart("a"),
        with(in_git("a"), "kustomize/namePrefix", json!("x-"))
    ]);
    let mut objects = vec![with(application("several", IN_CLUSTER), "spec/sources", several.clone())];
    objects.extend(
        lone.iter().map(|(name, source)| with(application(name, IN_CLUSTER), "spec/source", source.clone())),
    );
    let fleet = Fleet::empty();
    import(&fleet, &objects, "").ok().prints("Imported 7 releases");
    for (name, source) in lone {
        assert_eq!(fleet.source("in-cluster", name), source);
    }
    assert_eq!(generated(&fleet, "in-cluster", "several")["spec"]["sources"], several);
    assert_eq!(
        layer(&fleet, "stacks/base.yaml")["addons"]["overlay"]["kustomize"],
        json!({"path": "overlay"})
    );
}

#[test]
fn sync_waves_become_dependencies() {
    let waved = |name: &str, wave: &str| {
        with(
            application(name, IN_CLUSTER),
            "metadata/annotations",
            json!({"argocd.argoproj.io/sync-wave": wave}),
        )
    };
    let set = json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet",
        "metadata": {"name": "set", "uid": "1", "annotations": {"argocd.argoproj.io/sync-wave": "7"}},
    });
    let owners = json!([{"kind": "ApplicationSet", "name": "set"}]);
    let last = with(application("last", IN_CLUSTER), "metadata/ownerReferences", owners);
    let fleet = Fleet::empty();
    import(&fleet, &[waved("crds", "-2"), application("a", IN_CLUSTER), waved("b", "0"), last, set], "").ok();
    let addons = &layer(&fleet, "stacks/base.yaml")["addons"];
    let needs = ["crds", "a", "b", "last"].map(|name| addons[name]["dependsOn"].clone());
    assert_eq!(needs, [json!(null), json!(["crds"]), json!(["crds"]), json!(["a", "b"])]);
}

#[test]
fn what_cannot_come_over_is_named_and_importing_nothing_fails() {
    let web = || application("web", IN_CLUSTER);
    let cases = [
        (with(web(), "spec/source/helm/values", json!("replicas:3")), "is not a map of values"),
        (with(web(), "spec/source/helm/values", json!("a: [hunter2")), "is not valid YAML"),
        (
            with(web(), "spec/source/helm/values", json!("adminPassword: hunter2-Zx81kq\n")),
            "--keep-credentials",
        ),
        (with(web(), "spec/source/chart", json!("capi-cluster")), "provisions clusters"),
        (with(web(), "spec/source", json!(null)), "no source"),
        (with(web(), "spec/destination", json!(null)), "no destination"),
        (with(web(), "metadata/deletionTimestamp", json!("2026-01-01T00:00:00Z")), "being deleted"),
    ];
    for (object, reason) in cases {
        let fleet = Fleet::empty();
        import(&fleet, &[object], "").fails("import").says(reason).never_shows("hunter2");
        assert!(fleet.files("").is_empty());
    }
    import(&Fleet::empty(), &[], "").fails("import").says("has no Application");
}

#[test]
fn a_credential_in_a_parameter_is_left_out_by_its_name() {
    let secret = "hunter2-Xk29vLq8";
    let plugin = json!({"parameters": [{"name": "password", "string": secret}]});
    let helm = json!({"parameters": [{"name": "auth.password", "value": secret}]});
    let objects = [
        application("web", "one"),
        with(application("db", "one"), "spec/source/helm", helm),
        with(
            application("made", "one"),
            "spec/source",
            json!({"repoURL": GIT, "path": "a", "plugin": plugin}),
        ),
    ];
    import(&Fleet::empty(), &objects, "")
        .ok()
        .prints("db on one: `auth.password` looks like a credential")
        .prints("made on one: `password` looks like a credential")
        .never_shows(secret);
}

#[test]
fn a_credential_that_two_parameters_make_up_is_left_out() {
    let secret = "hunter2-Xk29vLq8";
    let with_parameters = |name: &str, pairs: [(&str, &str); 2]| {
        let parameters = pairs.map(|(name, value)| json!({"name": name, "value": value}));
        with(application(name, "one"), "spec/source/helm", json!({"parameters": parameters}))
    };
    let objects = [
        with_parameters("db", [("app.env[0].value", secret), ("app.env[0].name", "DB_PASSWORD")]),
        with_parameters("cli", [("args[3]", "--password"), ("args[4]", secret)]),
        with_parameters("web", [("env[0].name", "DB_PASSWORD"), ("env[1].value", "eu-west-1")]),
    ];
    import(&Fleet::empty(), &objects, "")
        .ok()
        .prints("Imported 1 release")
        .prints("db on one: `DB_PASSWORD` looks like a credential")
        .prints("cli on one: `--password` looks like a credential")
        .never_shows(secret);

    let fleet = Fleet::empty();
    import(&fleet, &objects[..1], "--keep-credentials db").ok();
    fleet.run("validate").ok().says("`DB_PASSWORD` looks like a credential").never_shows(secret);
    let rotated = [("app.env[0].value", "rotated-Qm41zPw7"), ("app.env[0].name", "DB_PASSWORD")];
    write_dump(&fleet, "../dump.json", &[with_parameters("db", rotated)]);
    fleet.run("diff --against ../dump.json").prints("parameters").never_shows(secret).never_shows("rotated-");
    let login = [("args[0]", "-u"), ("args[1]", "admin:rotated-Qm41zPw7")];
    write_dump(&fleet, "../dump.json", &[with_parameters("db", login)]);
    fleet.run("diff --against ../dump.json").prints("args[1]").never_shows("rotated-");
}
