//! `charts images`, with a script in Helm's place. tests/e2e uses the real one.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::*;

/// The script has only the shell's own commands.
pub fn with_program(fleet: &Fleet, name: &str, script: &str, arguments: &str) -> Run {
    let (folder, draft) = (fleet.root.join("../bin"), fleet.root.join("../bin").join(name));
    fleet.write(&format!("../bin/{name}"), format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(draft, std::fs::Permissions::from_mode(0o755)).unwrap();
    Run::of(fleet.command().args(arguments.split(' ')).env("PATH", folder))
}

const MANIFESTS: &str = r#"---
kind: Deployment
kind: Deployment
spec:
  initContainers: [{name: a, image: busybox}, {"name": "b", "image": "docker.io/busybox:latest"}]
  containers:
    - name: c
      image: >-
        registry.example.com:5000/folded:v1@sha256:abc
      args:
        - --reloader=quay.io/in/flag:v1
        - --image-repository=quay.io/no/tag
        - --endpoint=example.com:443
        - --url=https://example.com/a:b
      env:
        - {name: RELATED_IMAGE_AGENT, value: "in/variable:v1"}
        - {name: IMAGE_PULL_POLICY, value: Always}
---
# Source: an empty template
---
kind: ConfigMap
data:
  pod.yaml: |
    image: in/file:v1
---
kind: ClusterPolicy
spec: {driver: {repository: nvcr.io/nvidia, image: driver}}
---
kind: CustomResourceDefinition
spec: {example: {name: a, image: example}}
"#;

#[test]
fn images_are_listed_in_full_once_each() {
    let fleet = locked(&app());
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {containers: [{name: a, image: 'own/job:1'}]}}";
    append(
        &fleet,
        CLUSTER,
        &format!("airgapped: true\naddons: {{app: {{resources: {{job: {{manifest: {job}}}}}}}}}"),
    );
    let expected = "\
docker.io/in/file:v1
docker.io/in/variable:v1
docker.io/library/busybox:latest
docker.io/own/job:1
quay.io/in/flag:v1
registry.example.com:5000/folded@sha256:abc
";
    assert_eq!(
        with_program(&fleet, "helm", &format!("echo '{MANIFESTS}'"), "charts images").ok().stdout,
        expected
    );
}

#[test]
fn helm_runs_once_for_equal_clusters_and_only_for_those_selected() {
    let fleet = locked(&app());
    fleet.write("clusters/two.yaml", fleet.read(CLUSTER));
    fleet.write("clusters/three.yaml", "kubernetesVersion: v1.30.4\naddons: {app: {namespace: other}}");
    let script = r#"echo run >>runs; echo "image: $5/$2:$7""#;
    let report = with_program(&fleet, "helm", script, "charts images --format json").ok().json();
    let image = |name: &str| json!({"image": name, "addons": ["app"]});
    assert_eq!(
        report["images"],
        json!([image("docker.io/app/app:1.30.0"), image("docker.io/other/app:1.30.4")])
    );
    assert_eq!(fleet.read("runs"), "run\nrun\n");
    assert_eq!(
        with_program(&fleet, "helm", script, "charts images --cluster two").stdout,
        "docker.io/app/app:1.30.0\n"
    );
}

#[test]
fn no_list_is_printed_if_helm_is_missing_or_fails() {
    let fleet = locked(&app());
    let missing = with_program(&fleet, "other", "", "charts images").fails("helm").says("install Helm");
    let failing =
        with_program(&fleet, "helm", "echo broken >&2; exit 1", "charts images").fails("helm").says("broken");
    assert_eq!(missing.stdout + &failing.stdout, "");
}
