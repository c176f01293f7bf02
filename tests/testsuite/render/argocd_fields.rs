//! These tests hold the output to what Argo CD's code demands beyond its CRDs.

use serde_json::{Value, json};

use super::helpers::*;
use crate::support::{Fleet, documents};

const STRICT: &str = "argocd: {ordering: strict}\n";
const IN_GIT: &str =
    "addons: {app: {repoUrl: 'https://git.example.com/app.git', path: deploy, version: v1.0.0}}";

fn last_source(own: &str) -> Value {
    application(&fleet(own, &[]))["sources"].as_array().unwrap().last().unwrap().clone()
}

#[test]
fn strict_ordering_gives_each_change_of_the_spec_a_new_revision() {
    let changes = [
        "",
        "values: {a: 1}",
        "values: {a: 2}",
        "namespaceMetadata: {labels: {a: b}}",
        "source: {helm: {skipCrds: true}}",
    ];
    let mut revisions = std::collections::BTreeSet::new();
    for keys in changes {
        let source = last_source(&format!("{STRICT}{}", app(keys)));
        assert_eq!(
            (&source["repoURL"], &source["ref"]),
            (&json!("https://charts.example.com"), &json!("stackgen-digest"))
        );
        let revision = text(&source["targetRevision"]);
        assert!(revision.len() == 40 && revisions.insert(revision), "{keys}");
    }
    assert_eq!(last_source(STRICT), last_source(&format!("{STRICT}addons: {{other: {{{CHART}}}}}")));
    assert_eq!(last_source("")["chart"], "app");
    let by_address = last_source(&format!("{STRICT}{}", app("repoUrl: 'oci://10.0.0.1:5000/charts'")));
    assert_eq!(by_address["repoURL"], "https://10.0.0.1:5000/charts");
    fleet(STRICT, &[("stackgen.yaml", "apiVersion: stackgen/v1")]).run("render --write").ok();
}

#[test]
fn a_namespace_resource_carries_the_metadata_of_every_addon_in_it() {
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: app, labels: {own: x}}}";
    let own = |labels: &str| {
        format!(
            "addons: {{app: {{namespaceMetadata: {{labels: {labels}}}}}, owner: {{resources: {{ns: {{manifest: {namespace}}}}}}}}}"
        )
    };
    let agreeing = fleet(&own("{mesh: 'on', own: x}"), &[]);
    agreeing.run("render --write").ok();
    assert_eq!(
        written(&agreeing, "owner/resources/post.yaml")[0]["metadata"]["labels"],
        json!({"own": "x", "mesh": "on"})
    );
    agreeing.run("render").never_shows("managedNamespaceMetadata");
    all_fail(&[], &[(&own("{own: z}"), "conflicting-keys")]);
}

#[test]
fn our_helm_yields_to_another_source_type_where_nothing_is_lost() {
    for (keys, key) in [
        ("source: {kustomize: {namePrefix: x}}", "kustomize"),
        ("source: {directory: {recurse: true}}", "directory"),
        ("application: {spec: {source: {plugin: {name: mine}}}}", "plugin"),
    ] {
        let fleet = fleet(&app(keys), &[("stacks/1.30.yaml", IN_GIT), ("stackgen.lock", "")]);
        let source = &application(&fleet)["sources"][0];
        assert!(source.get("helm").is_none() && source.get(key).is_some(), "{source}");
        fleet.run("validate --strict").ok();
    }
    // Argo CD drops an empty one, and the release must keep its name.
    assert_eq!(last_source(&app("source: {kustomize: {}}"))["helm"]["releaseName"], "app");
}

#[test]
fn any_other_mixture_of_source_types_is_refused_at_its_line() {
    for keys in [
        "values: {a: 1}, source: {kustomize: {namePrefix: x}}",
        "releaseName: other, source: {plugin: {}}",
        "source: {helm: {skipCrds: true}, directory: {recurse: true}}",
        "source: {plugin: {}}, application: {spec: {source: {kustomize: {namePrefix: x}}}}",
        "application: {spec: {sources+: [{repoURL: x, path: y, plugin: {}, directory: {include: z}}]}}",
    ] {
        let refusal = fleet(&app(keys), &[("stacks/1.30.yaml", IN_GIT)]).run("render").fails("invalid-patch");
        refusal.says("has both").says("clusters/c.yaml:2");
    }
    all_fail(&[], &[(&app("source: {kustomize: {namePrefix: x}}"), "invalid-patch")]);
}

fn set_patch(patch: &str) -> String {
    format!("argocd: {{applicationSet: {patch}}}\n")
}

#[test]
fn patches_of_the_set_add_up_under_both_layouts() {
    let first = "{spec: {ignoreApplicationDifferences: [{jsonPointers: [/spec/a]}]}}";
    let second = "{metadata: {annotations: {argocd.argoproj.io/sync-options: Prune=confirm}}, \
                  spec: {ignoreApplicationDifferences+: [{jsonPointers: [/spec/b]}]}}";
    for (layout, folder) in [("perCluster", "c"), ("perAddon", "_hub-default")] {
        let shared = settings(&format!("argocd: {{layout: {layout}, applicationSet: {first}}}"));
        let fleet = fleet("", &[("stackgen.yaml", &shared), ("defaults.yaml", &set_patch(second))]);
        fleet.run("render --write").ok();
        let set = &documents(&fleet.read(&format!("rendered/{folder}/stackgen/applicationset.yaml")))[0];
        let rules = json!([{"jsonPointers": ["/spec/a"]}, {"jsonPointers": ["/spec/b"]}]);
        assert_eq!(set["spec"]["ignoreApplicationDifferences"], rules);
        assert_eq!(
            set["metadata"]["annotations"]["argocd.argoproj.io/sync-options"],
            "Prune=confirm,ServerSideApply=true"
        );
    }
}

#[test]
fn a_patch_of_the_set_cannot_get_round_the_guards() {
    for patch in [
        "{spec: {generators+: [{clusters: {}}]}}",
        "{spec: {template: {metadata: {finalizers: [x]}}}}",
        "{spec: {templatePatch: ''}}",
        "{spec: {syncPolicy: {preserveResourcesOnDeletion: false}}}",
        "{spec: {syncPolicy: null}}",
        "{spec: null}",
        "{spec: {strategy: {type: RollingSync}}}",
        "{spec: {ignoreApplicationDifferences: [{jsonPointers: [/metadata/finalizers]}]}}",
        "{metadata: {name: other}}",
        "{metadata: {annotations: {argocd.argoproj.io/sync-options: 'Replace=true, Force=true'}}}",
        "{spec: {ignoreApplicationDiferences: []}}",
        "{spec: {syncPolicy: {applicationsSync: never}}}",
    ] {
        fleet(&set_patch(patch), &[]).run("render").fails("invalid-patch").says("clusters/c.yaml:2");
    }
}

#[test]
fn the_clusters_of_a_hub_must_agree_on_their_shared_sets() {
    let shared = settings("argocd: {layout: perAddon}");
    let patch = set_patch("{metadata: {labels: {a: '${{ cluster.name }}'}}}");
    fleet(&patch, &[("stackgen.yaml", &shared)])
        .run("render --write")
        .fails("layout")
        .says("clusters/c.yaml:2");
    let without_files =
        Fleet::new(&[("stackgen.yaml", &shared), ("stacks/1.30.yaml", STACK), ("defaults.yaml", &patch)]);
    without_files.run("render --write").fails("layout").says("defaults.yaml:1");
}

fn job(metadata: &str) -> String {
    let manifest = format!("{{manifest: {{apiVersion: batch/v1, kind: Job, metadata: {{{metadata}}}}}}}");
    app(&format!("onRemove: delete, resources: {{one: {manifest}, two: {manifest}}}"))
}

#[test]
fn only_a_sync_hook_under_argo_cd_may_have_a_generated_name() {
    let hook = job("generateName: migrate-, annotations: {argocd.argoproj.io/hook: PreSync}");
    let accepted = fleet(&hook, &[]);
    accepted.run("render --write").ok();
    let jobs = written(&accepted, "app/resources/post.yaml");
    assert!(jobs.len() == 2 && jobs[0]["metadata"].get("name").is_none());
    accepted.write("clusters/c.yaml", cluster(&app("onRemove: delete")));
    accepted.run("render --write").ok();

    all_fail(
        &[],
        &[
            (&format!("engine: flux\n{hook}"), "unsupported"),
            (&job("generateName: migrate-"), "missing-key"),
            (&job("generateName: a-, annotations: {argocd.argoproj.io/hook: Skip}"), "missing-key"),
            (&job("generateName: a-, annotations: {helm.sh/hook: 'pre-install,pre-delete'}"), "missing-key"),
            (&job("generateName: A_, annotations: {helm.sh/hook: pre-install}"), "invalid-name"),
        ],
    );
}
