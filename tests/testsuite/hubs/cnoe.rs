use super::*;

const OWN: &str = "argocd: {project: platform, namespace: gitops, destination: far}
addons: {web: {resources: {late: {manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: late}}}}}}
";

fn fleet() -> Fleet {
    Fleet::new(&[
        ("stackgen.yaml", "apiVersion: stackgen/v1"),
        ("stacks/1.30.yaml", WEB),
        ("clusters/c.yaml", &format!("{CLUSTER}{OWN}")),
    ])
}

#[test]
fn the_package_needs_no_git_host_and_reaches_only_the_local_cluster() {
    let fleet = fleet();
    fleet.run("bootstrap --cluster c --cnoe").ok().says("idpbuilder create -p");
    assert_eq!(
        Vec::from_iter(fleet.files("cnoe").into_keys()),
        [".stackgen-package", "web.yaml", "web/resources/post.yaml"]
    );
    let application = yaml(&fleet.read("cnoe/web.yaml"));
    assert_eq!(
        [&application["metadata"]["namespace"], &application["spec"]["project"]],
        ["argocd", "default"]
    );
    assert_eq!(
        application["spec"]["destination"],
        json!({"server": "https://kubernetes.default.svc", "namespace": "web"})
    );
    assert_eq!(
        application["spec"]["sources"][1],
        json!({"repoURL": "cnoe://web", "path": "resources", "targetRevision": "HEAD"})
    );
}

#[test]
fn a_second_run_removes_its_own_files_and_no_others() {
    let fleet = fleet();
    fleet.run("bootstrap --cluster c --cnoe package --dry-run").ok().prints("create web.yaml");
    assert!(!fleet.root.join("package").exists());
    fleet.run("bootstrap --cluster c --cnoe package").ok();
    fleet.write("package/mine.yaml", "mine");
    fleet.write("clusters/c.yaml", CLUSTER);
    fleet.run("bootstrap --cluster c --cnoe package").ok();
    assert_eq!(
        Vec::from_iter(fleet.files("package").into_keys()),
        [".stackgen-package", "mine.yaml", "web.yaml"]
    );
    fleet.write("defaults.yaml", WEB.replace("web", "mine"));
    fleet.run("bootstrap --cluster c --cnoe package").fails("foreign-file");
    assert_eq!(fleet.read("package/mine.yaml"), "mine");
}
