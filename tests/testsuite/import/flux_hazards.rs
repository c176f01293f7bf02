//! `import flux`: what would change or be lost although the rendered objects look equal.

use super::flux::{import, kustomization, release, release_with};
use crate::support::Fleet;

const NULL: &str = "values: {resources: null}";

#[test]
fn values_never_move_into_a_config_map_that_is_in_use() {
    let reads = |name: &str| format!("valuesFrom: [{{kind: ConfigMap, name: {name}-values}}]");
    let objects = [
        release("own", &format!("{NULL}, {}", reads("own"))),
        release("lender", NULL),
        release("reader", &reads("lender")),
        release("listed", NULL),
        kustomization("apps", "") + "status: {inventory: {entries: [{id: apps_listed-values__ConfigMap}]}}\n",
        release("inline", &format!("values: {{a: 1}}, {}", reads("inline"))),
        release("free", NULL),
    ];
    let fleet = Fleet::empty();
    let mut run = import(&fleet, &[("one", objects.concat())], "").ok().prints("free, inline, reader\n");
    for name in ["own", "lender", "listed"] {
        run = run.prints(&format!("{name} on one: its values would move into the ConfigMap {name}-values"));
    }

    fleet.replace("stacks/base.yaml", "a: 1", "a: null");
    fleet.run("validate").fails("invalid-patch").says("would overwrite the ConfigMap `inline-values`");
}

#[test]
fn values_that_move_keep_their_rank() {
    let (single, whole) =
        ("{kind: Secret, name: a, targetPath: resources.limits}", "{kind: Secret, name: c}");
    let objects = release("overruled", &format!("{NULL}, valuesFrom: [{single}, {whole}]"))
        + &release("ranked", &format!("{NULL}, valuesFrom: [{whole}, {single}]"))
        + &release("inline", &format!("values: {{a: 1}}, valuesFrom: [{single}, {whole}]"));
    import(&Fleet::empty(), &[("one", objects)], "")
        .ok()
        .prints("inline, ranked\n")
        .prints("overruled on one: its values would move into a ConfigMap, which its `valuesFrom`");
}

#[test]
fn the_steps_name_what_only_some_clusters_hand_over() {
    let dev = release("web", "") + &release("db", "");
    let prod = release("web", "") + &release("db", "values: {password: hunter2-Xk29vLq8}");
    import(&Fleet::empty(), &[("dev", dev.clone()), ("prod", prod)], "")
        .ok()
        .prints("leave them in for their clusters: HelmRelease apps/db on prod.");
    import(&Fleet::empty(), &[("dev", dev), ("prod", release("web", ""))], "")
        .ok()
        .never_shows("leave them in");
}

#[test]
fn what_flux_would_not_apply_or_protect_is_said() {
    let tracked = "argocd.argoproj.io/tracking-id: \"root:helm.toolkit.fluxcd.io/HelmRelease:apps/tracked\"";
    let objects = [
        release_with("held", "annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}", ""),
        release_with("once", "labels: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}", ""),
        release_with("merged", "annotations: {kustomize.toolkit.fluxcd.io/ssa: Merge}", ""),
        release_with("tracked", &format!("annotations: {{{tracked}}}"), ""),
    ];
    import(&Fleet::empty(), &[("one", objects.concat())], "")
        .ok()
        .says("that the fleet makes, in held, once")
        .prints("tracked on one: the Application root makes it");
}

#[test]
fn a_credential_in_a_json_patch_stays_out_and_off_the_screen() {
    let patched = |path: &str| {
        let patch = format!(r"- op: add\n  path: {path}\n  value: hunter2-Xk29vLq8\n");
        let patches = format!(r#"[{{target: {{kind: Secret}}, patch: "{patch}"}}]"#);
        release("db", &format!("postRenderers: [{{kustomize: {{patches: {patches}}}}}]"))
    };
    let objects = patched("/stringData/password") + &release("web", "");
    let fleet = Fleet::empty();
    import(&fleet, &[("one", objects.clone())], "")
        .ok()
        .prints("db on one: `patch` looks like a credential")
        .never_shows("hunter2");
    assert!(!fleet.read("stacks/base.yaml").contains("hunter2"));

    let fleet = Fleet::empty();
    import(&fleet, &[("one", release("db", ""))], "").ok();
    fleet.write("../later.yaml", objects);
    fleet.run("diff --against ../later.yaml").ok().prints("postRenderers").never_shows("hunter2");

    import(&Fleet::empty(), &[("one", patched("/metadata/name"))], "").ok().never_shows("not-imported");
}

#[test]
fn a_shortened_list_of_what_is_pruned_says_where_the_rest_is() {
    let entries = ["a", "b", "c", "d"].map(|name| format!("{{id: apps_{name}__Secret}}")).join(", ");
    let owner = "labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux-system}";
    let objects = kustomization("apps", "")
        + &format!("status: {{inventory: {{entries: [{entries}]}}}}\n")
        + &release_with("web", owner, "");
    import(&Fleet::empty(), &[("one", objects)], "").ok().prints("and 1 more\n  For every object");
}
