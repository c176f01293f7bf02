//! `gitops.fluxConfig`. GitHub's address cannot be replaced here, so those cases only run `bootstrap`.

use super::Site;
use crate::support::Run;

const GITHUB: &str = "github: {owner: acme, repository: live}";

/// The fleet's one cluster is `dev-1`.
fn site(cluster: &str, kind: &str, spec: &str) -> Site {
    let site = Site::new();
    let header = "apiVersion: anywhere.eks.amazonaws.com/v1alpha1";
    let spec = spec.replace("URL", &site.remote.url());
    let text = format!(
        "{header}\nkind: Cluster\nmetadata: {{name: {cluster}}}\nspec: {{gitOpsRef: {{kind: {kind}, name: own}}}}\n---
{header}\nkind: {kind}\nmetadata: {{name: other}}\nspec: {{branch: wrong}}\n---
{header}\nkind: {kind}\nmetadata: {{name: own}}\nspec: {{{spec}}}\n"
    );
    site.write("eksa.yaml", text);
    site.gitops("fluxConfig: eksa.yaml");
    site.remove("clusters/prod-1.yaml");
    site.commit();
    site
}

fn bootstrap(site: &Site) -> Run {
    site.run("bootstrap --cluster dev-1")
}

#[test]
fn both_kinds_have_eks_anywheres_defaults() {
    let cases = [
        ("FluxConfig", GITHUB.to_owned()),
        ("FluxConfig", format!("{GITHUB}, branch: '', systemNamespace: '', clusterConfigPath: ''")),
        ("GitOpsConfig", format!("flux: {{{GITHUB}}}")),
    ];
    for (kind, spec) in cases {
        bootstrap(&site("dev-1", kind, &spec)).ok().prints(
            "--url=https://github.com/acme/live.git --branch=main --path=./dev-1 --namespace=flux-system",
        );
    }
}

#[test]
fn both_kinds_set_the_branch_path_and_namespace() {
    let keys = "branch: live, clusterConfigPath: sites/one";
    let cases = [
        ("FluxConfig", format!("{GITHUB}, {keys}, systemNamespace: gitops")),
        (
            "GitOpsConfig",
            format!(
                "flux: {{github: {{owner: acme, repository: live, {keys}, fluxSystemNamespace: gitops}}}}"
            ),
        ),
    ];
    for (kind, spec) in cases {
        bootstrap(&site("dev-1", kind, &spec))
            .ok()
            .prints("--branch=live --path=./sites/one --namespace=gitops");
    }
}

#[test]
fn the_default_path_is_the_name_in_the_file() {
    bootstrap(&site("mgmt", "FluxConfig", GITHUB)).ok().prints("--path=./mgmt ");
}

#[test]
fn the_fleets_own_settings_win() {
    let site = site("dev-1", "FluxConfig", &format!("{GITHUB}, branch: theirs, clusterConfigPath: theirs"));
    site.gitops("fluxConfig: eksa.yaml, branch: ours");
    site.append("stackgen.yaml", "clusterConfigPath: ours\n");
    bootstrap(&site).ok().prints("--branch=ours --path=./ours ");
}

#[test]
fn it_publishes_flux_output_beside_eks_anywheres_files() {
    let site = site("dev-1", "FluxConfig", "git: {repositoryUrl: 'URL', sshKeyAlgorithm: ecdsa}");
    site.remote.commit("main", "dev-1/flux-system/gotk-sync.yaml", "theirs");
    site.run("publish").ok();
    let files = site.remote.files("main");
    assert!(files["dev-1/stackgen/sync.yaml"].contains("./dev-1/stackgen/app/chart"));
    assert_eq!(files["dev-1/flux-system/gotk-sync.yaml"], "theirs");
}

#[test]
fn a_missing_file_config_or_repository_is_an_error() {
    let site = site("dev-1", "FluxConfig", "branch: main");
    bootstrap(&site).fails("missing-key");
    site.write("eksa.yaml", "kind: Cluster\n");
    bootstrap(&site).fails("missing-key").says("FluxConfig");
    site.remove("eksa.yaml");
    bootstrap(&site).fails("missing-file");
}
