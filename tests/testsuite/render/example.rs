//! `examples/fleet`.

use super::helpers::*;
use crate::support::{Fleet, documents, yaml};

#[test]
fn it_renders_without_a_warning_for_both_engines() {
    let fleet = Fleet::example();
    for flags in ["", "--engine argocd", "--engine flux", "--write", "--check"] {
        let run = fleet.run(&format!("render {flags}")).ok();
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    }
}

/// A change to these bytes makes every user's committed output stale, so it has to be meant.
#[test]
fn prod_1_renders_as_it_did() {
    let fleet = Fleet::example();
    for engine in ENGINES {
        let run = fleet.run(&format!("render --cluster prod-1 --engine {engine} --all-files")).ok();
        insta::assert_snapshot!(engine, run.stdout);
    }
}

#[test]
fn prod_1_gets_a_value_from_each_of_its_layers() {
    let fleet = Fleet::example();
    let values = fleet.values("prod-1", "cert-manager");
    assert_eq!(values["crds"], yaml("enabled: true"));
    assert_eq!(values["podLabels"], yaml("cost-center: payments"));
    assert_eq!(values["replicaCount"], 3);
    assert_eq!(fleet.values("prod-1", "aws-load-balancer-controller")["vpcId"], "vpc-0abc");
}

#[test]
fn dev_runs_ahead_of_prod() {
    let fleet = Fleet::example();
    for (name, version) in [("dev-1", "v1.16.5"), ("prod-1", "v1.15.5"), ("prod-2", "v1.14.7")] {
        assert_eq!(
            fleet.element(name, "cert-manager")["patch"]["spec"]["sources"][0]["targetRevision"],
            version
        );
    }
}

#[test]
fn the_cluster_issuer_follows_cert_manager() {
    let fleet = Fleet::example();
    fleet.run("render --write").ok();
    let issuer = yaml(&fleet.read("rendered/prod-1/stackgen/cert-manager/resources/post.yaml"));
    assert_eq!(issuer["spec"]["acme"]["server"], "https://acme-v02.api.letsencrypt.org/directory");
    assert_eq!(issuer["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"], "100");
    let sync = documents(&fleet.read("rendered/prod-2/stackgen/sync.yaml"));
    assert_eq!(
        find(&sync, "Kustomization", "cert-manager-post")["spec"]["dependsOn"],
        yaml("[{name: cert-manager}]")
    );
}
