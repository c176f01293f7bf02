//! The ApplicationSet.

use super::helpers::*;
use crate::support::yaml;

#[test]
fn one_application_set_with_one_element_for_each_addon() {
    let expected = r#"
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: addons-c
  namespace: argocd
  labels: {stackgen/cluster: c}
  annotations: {argocd.argoproj.io/sync-options: ServerSideApply=true}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  syncPolicy: {preserveResourcesOnDeletion: true}
  generators:
    - list:
        elements:
          - name: c-app
            addon: app
            namespace: app
            project: default
            patch:
              spec:
                sources:
                  - repoURL: https://charts.example.com
                    chart: app
                    targetRevision: 1.0.0
                    helm:
                      releaseName: app
                      values: |
                        cpu: null
                        alert: "{{ $labels.instance }}"
  template:
    metadata:
      name: "{{ .name }}"
      labels: {stackgen/cluster: c, stackgen/addon: "{{ .addon }}"}
    spec:
      project: "{{ .project }}"
      destination: {name: c, namespace: "{{ .namespace }}"}
      syncPolicy:
        automated: {prune: true, selfHeal: true}
        retry: {limit: 10, backoff: {duration: 5s, factor: 2, maxDuration: 5m}}
        syncOptions: [CreateNamespace=true, ServerSideApply=true]
  templatePatch: "{{ toJson .patch }}"
"#;
    let fleet = fleet(&app("values: {cpu: null, alert: '{{ $labels.instance }}'}"), &[]);
    assert_eq!(fleet.run("render").ok().documents(), [yaml(expected)]);
}

#[test]
fn the_destination_is_a_name_a_server_or_the_hub_itself() {
    let cases = [
        ("{hub: central}", "name", "c"),
        ("{destination: 'eks-${{ cluster.name }}'}", "name", "eks-c"),
        ("{destination: 'https://api.example.com'}", "server", "https://api.example.com"),
        ("{hub: self}", "server", "https://kubernetes.default.svc"),
        ("{hub: c}", "server", "https://kubernetes.default.svc"),
    ];
    for (options, key, value) in cases {
        let set = application_set(&fleet(&format!("argocd: {options}"), &[]));
        let expected = serde_json::json!({key: value, "namespace": "{{ .namespace }}"});
        assert_eq!(set["spec"]["template"]["spec"]["destination"], expected, "{options}");
    }
}

#[test]
fn namespace_project_and_application_name_are_settings() {
    let fleet = fleet(
        "argocd: {namespace: gitops, project: 'p-${{ addon.name }}', applicationName: 'addon-${{ addon.name }}'}",
        &[],
    );
    assert_eq!(application_set(&fleet)["metadata"]["namespace"], "gitops");
    let element = fleet.element("c", "app");
    assert_eq!((text(&element["name"]), text(&element["project"])), ("addon-app".into(), "p-app".into()));
}

#[test]
fn only_on_remove_delete_adds_the_finalizer() {
    fleet("", &[]).run("render").ok().never_shows("finalizer");
    let element = fleet(&app("onRemove: delete"), &[]).element("c", "app");
    assert_eq!(element["patch"]["metadata"], yaml("finalizers: [resources-finalizer.argocd.argoproj.io]"));
}

#[test]
fn drift_rules_add_up_and_are_respected_by_syncs() {
    let secret = "{kind: Secret, name: '${{ addon.name }}-tls', jsonPointers: [/data]}";
    let defaults = app(&format!("ignoreDifferences: [{secret}]"));
    let with = |keys: &str| application(&fleet(&app(keys), &[("defaults.yaml", &defaults)]));

    let spec = with(&format!(
        "ignoreDifferences: [{secret}, {{group: apps, kind: '*', managedFieldsManagers: [hpa]}}]"
    ));
    let expected = "[{kind: Secret, name: app-tls, jsonPointers: [/data]}, {group: apps, kind: '*', managedFieldsManagers: [hpa]}]";
    assert_eq!(spec["ignoreDifferences"], yaml(expected));
    assert_eq!(spec["syncPolicy"]["syncOptions"][2], "RespectIgnoreDifferences=true");
    assert!(with("ignoreDifferences: null").get("ignoreDifferences").is_none());
}

#[test]
fn addons_that_share_a_namespace_give_it_the_same_metadata() {
    let other = |metadata: &str| {
        let own = "namespaceMetadata: {labels: {a: 1.30}}";
        format!(
            "addons: {{app: {{{own}}}, other: {{{CHART}, namespace: app, namespaceMetadata: {metadata}}}}}"
        )
    };
    for element in fleet(&other("{annotations: {b: true}}"), &[]).elements("c") {
        let metadata = &element["patch"]["spec"]["syncPolicy"]["managedNamespaceMetadata"];
        assert_eq!(*metadata, yaml("{labels: {a: '1.30'}, annotations: {b: 'true'}}"));
    }
    fleet(&other("{labels: {a: other}}"), &[]).run("render").fails("conflicting-keys");
}

#[test]
fn a_namespace_can_be_left_to_something_else() {
    let spec = application(&fleet(&app("createNamespace: false"), &[]));
    assert_eq!(spec["syncPolicy"]["syncOptions"], yaml("[ServerSideApply=true]"));
    let labelled = app("createNamespace: false, namespaceMetadata: {labels: {a: b}}");
    fleet(&labelled, &[]).run("render").fails("conflicting-keys");
}

#[test]
fn git_sources_follow_the_gitops_settings() {
    let own = app(&format!("resources: {{cm: {{manifest: {CONFIG_MAP}}}}}"));
    let gitops = "apiVersion: stackgen/v1\ngitops: {branch: live, path: out, github: {owner: acme, repository: fleet}}";
    assert_eq!(
        application(&fleet(&own, &[("stackgen.yaml", gitops)]))["sources"][1],
        yaml(
            "{repoURL: https://github.com/acme/fleet.git, path: out/rendered/c/stackgen/app/resources, targetRevision: live}"
        )
    );
}

#[test]
fn paths_start_at_the_root_of_the_repository_that_holds_the_fleet() {
    let fleet = fleet(&app(&format!("resources: {{cm: {{manifest: {CONFIG_MAP}}}}}")), &[]);
    git2::Repository::init(fleet.root.parent().unwrap()).unwrap();
    assert_eq!(application(&fleet)["sources"][1]["path"], "fleet/rendered/c/stackgen/app/resources");
    let stage = find(&flux_objects(&fleet), "Kustomization", "app");
    assert_eq!(stage["spec"]["path"], "./fleet/rendered/c/stackgen/app/chart");
}
