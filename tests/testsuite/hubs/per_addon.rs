use super::*;

const SETS: &str = "rendered/_hub-default/stackgen/applicationset.yaml";

fn hub(files: &[(&str, &str)]) -> Fleet {
    let settings = format!("{SETTINGS}argocd: {{layout: perAddon}}\n");
    let base = [
        ("stackgen.yaml", &*settings),
        ("stacks/1.30.yaml", WEB),
        ("clusters/a.yaml", CLUSTER),
        ("clusters/b.yaml", CLUSTER),
    ];
    Fleet::new(&[&base, files].concat())
}

fn listed(set: &Value) -> Vec<&str> {
    let elements = set["spec"]["generators"][0]["list"]["elements"].as_array().unwrap();
    elements.iter().map(|element| element["values"]["name"].as_str().unwrap()).collect()
}

/// The names that no cluster generator serves.
fn excluded(set: &Value) -> &Value {
    let generator = set["spec"]["generators"].as_array().unwrap().last().unwrap();
    let requirements = generator["selector"]["matchExpressions"].as_array().unwrap();
    &requirements.iter().find(|requirement| requirement["key"] == "name").unwrap()["values"]
}

#[test]
fn one_cluster_is_printed_with_all_of_its_hub_and_no_other_hub() {
    let fleet = hub(&[("clusters/c.yaml", &format!("{CLUSTER}argocd: {{hub: other}}\n"))]);
    let objects =
        fleet.run("render --cluster a").ok().says("also serve the hub's other clusters").documents();
    assert_eq!(objects.len(), 1);
    assert_eq!(listed(&objects[0]), ["a-web", "b-web"]);
    assert_eq!(*excluded(&objects[0]), json!(["a", "b", "c"]));
}

#[test]
fn nothing_is_printed_while_another_cluster_is_broken() {
    let run =
        hub(&[("clusters/b.yaml", "kubernetesVersion: [")]).run("render --cluster a").fails("yaml-syntax");
    assert_eq!(run.stdout, "");
}

#[test]
fn a_hub_is_not_counted_as_a_cluster() {
    let fleet = hub(&[]);
    fleet.run("render --write").ok().says("files of 2 clusters and 1 hub.");
    fleet.remove(SETS);
    fleet.run("render --write").ok().says("Changed 1 file of 1 hub.");
}

#[test]
fn part_of_a_hub_is_not_written() {
    let fleet = hub(&[]);
    fleet.run("render --write").ok();
    let before = fleet.files("rendered");
    fleet.run("render --write --cluster a").fails("layout").says("leave out");
    fleet.remove("clusters/a.yaml");
    fleet.run("render --write --cluster a").fails("layout");
    fleet.write("clusters/b.yaml", format!("{CLUSTER}argocd: {{layout: perCluster}}\n"));
    fleet.run("render --write --cluster b").fails("layout");
    assert_eq!(fleet.files("rendered"), before);
}

#[test]
fn a_cluster_may_keep_its_own_set() {
    let fleet =
        hub(&[("clusters/b.yaml", &format!("{CLUSTER}argocd: {{layout: perCluster, destination: bee}}\n"))]);
    let objects = fleet.run("render").ok().documents();
    named(&objects, "ApplicationSet", "addons-b");
    let shared = named(&objects, "ApplicationSet", "addon-web");
    assert_eq!((listed(shared), excluded(shared)), (vec!["a-web"], &json!(["a", "b", "bee"])));
}

#[test]
fn the_hubs_output_goes_with_the_layout() {
    let fleet = hub(&[]);
    fleet.run("render --write").ok().prints(SETS);
    fleet.run("render --check").ok();
    fleet.write("stackgen.yaml", SETTINGS);
    fleet.run("render --write").ok().prints(&format!("delete {SETS}"));
    assert!(!fleet.root.join("rendered/_hub-default").exists());
}

#[test]
fn a_new_layout_is_destructive_where_the_old_applications_cascade() {
    let fleet = hub(&[("stackgen.yaml", SETTINGS), ("defaults.yaml", "addons: {web: {onRemove: delete}}")]);
    fleet.run("render --write").ok();
    fleet.write("defaults.yaml", "argocd: {layout: perAddon}");
    fleet.run("render --write").fails("destructive").says("the layout changes");
}

#[test]
fn what_the_layout_cannot_express_is_an_error_at_its_line() {
    let cases = [
        ("addons: {web: {onRemove: delete}}", "could uninstall"),
        (
            "addons: {web: {application: {metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}}}}",
            "could uninstall",
        ),
        ("argocd: {ordering: strict}", "within one ApplicationSet"),
        ("argocd: {hub: self}", "name the hub"),
        ("argocd: {hub: '${{ default cluster.facts.hub \"a\" }}'}", "name the hub"),
        (
            "argocd: {applicationName: '${{ addon.name }}-${{ default cluster.tenant cluster.name }}'}",
            "Application's name",
        ),
        (
            "argocd: {applicationName: '${{ cluster.name }}-${{ default cluster.facts.x addon.name }}'}",
            "Application's name",
        ),
        ("addons: {web: {values: {all: '${{ cluster.facts }}'}}}", "is not one annotation"),
        (
            "addons: {web: {values: {one: '${{ optional cluster.facts.network.cidr }}'}}}",
            "is not one annotation",
        ),
    ];
    for (defaults, reason) in cases {
        let fleet = hub(&[("defaults.yaml", &format!("# Shared\n{defaults}\n")), ("tenants/t.yaml", "")]);
        fleet.remove("clusters/b.yaml");
        for command in ["render", "validate"] {
            fleet.run(command).fails("layout").says(reason).says("defaults.yaml:2");
        }
    }
}

#[test]
fn structured_facts_of_shared_layers_and_of_files_are_still_read() {
    let defaults = "facts: {network: {cidr: 10.0.0.0/8}}\naddons: {web: {values: {cidr: '${{ cluster.facts.network.cidr }}'}}}";
    let fleet = hub(&[
        ("defaults.yaml", defaults),
        ("clusters/b.yaml", &format!("{CLUSTER}facts: {{network: {{cidr: own}}}}")),
    ]);
    let text = fleet.run("render").ok().stdout;
    assert_eq!((text.matches("cidr: 10.0.0.0/8").count(), text.matches("cidr: own").count()), (2, 1));
}

#[test]
fn too_many_conditions_are_refused() {
    let variants: Vec<String> =
        (0..9).map(|at| format!("{{when: {{labels: {{l{at}: x}}}}, values: {{v{at}: 1}}}}")).collect();
    let fleet =
        hub(&[("defaults.yaml", &format!("addons: {{web: {{variants: [{}]}}}}", variants.join(", ")))]);
    fleet.run("render").fails("layout").says("more than 256 scenarios");
}

#[test]
fn profiles_that_exclude_each_other_do_not_conflict() {
    let profile = |code: &str| {
        format!("when: {{facts: {{type_code: {code}}}}}\naddons: {{web: {{values: {{cloud: {code}}}}}}}")
    };
    let fleet = hub(&[("profiles/eks.yaml", &profile("eks")), ("profiles/aks.yaml", &profile("aks"))]);
    fleet.run("validate --strict").ok();
    fleet.run("render").ok().prints("cloud: eks").prints("cloud: aks").never_shows("stopped-by");
}

#[test]
fn an_oversized_set_names_the_way_out() {
    let values = format!("addons: {{web: {{values: {{blob: {}}}}}}}", "x".repeat(80 << 10));
    let fleet = hub(&[("defaults.yaml", &values)]);
    (0..12).for_each(|at| fleet.write(&format!("clusters/c{at}.yaml"), CLUSTER));
    fleet.run("render").fails("oversized").says("layout: perCluster");
}

#[test]
fn changes_that_reach_only_secrets_are_shown_and_guarded() {
    let fleet = hub(&[("environments/edge.yaml", "")]);
    fleet.run("render --write").ok();
    fleet.commit();
    fleet.run("diff --exit-code").ok();
    fleet.write(
        "environments/edge.yaml",
        "addons: {web: {namespace: moved, version: 2.0.0, values: {id: '${{ cluster.facts.id }}'}}}",
    );
    let shown =
        fleet.run("diff --exit-code").exits(1).prints("1.0.0 -> 2.0.0").prints("[Secrets of edge on 1.30]");
    shown.prints("annotation id").prints("the namespace changes from web to moved, on discovered clusters");
    fleet.stage();
    fleet.run("validate --staged").fails("stale-output");
    fleet.run("render --write").fails("destructive").says("on discovered clusters");
    fleet.run("render --write --allow-destructive").ok();
    fleet.commit();
    fleet.write("tenants/new.yaml", "");
    fleet.run("render --write").ok();
}

#[test]
fn a_cluster_has_no_root_of_its_own() {
    let fleet = hub(&[]);
    fleet.run("bootstrap --cluster a").fails("layout").says("bootstrap --hub default");
    fleet.run("bootstrap --hub default").ok().prints(".stackgen-hub-default");
}

#[test]
fn a_promotion_reaches_an_environment_that_has_only_secrets() {
    let settings = format!("{SETTINGS}argocd: {{layout: perAddon}}\npromotion: [dev, prod]\n");
    let dev = format!("{CLUSTER}environment: dev\n");
    let fleet = hub(&[("stackgen.yaml", &settings), ("clusters/a.yaml", &dev), ("clusters/b.yaml", &dev)]);
    fleet.run("render --write").ok();
    fleet.commit();
    fleet.run("promote 1.30 --all --commit").ok().prints("[Secrets of prod on 1.30]");
    fleet
        .run("stack set 1.30 web=2.0.0 --commit")
        .ok()
        .prints("[Secrets of dev on 1.30]")
        .never_shows("Secrets of prod");
    let before = fleet.read(SETS);
    assert!(before.contains("targetRevision: 1.0.0"));
    fleet.run("promote 1.30 --commit").ok().prints("web 1.0.0 -> 2.0.0");
    assert!(!fleet.read(SETS).contains("targetRevision: 1.0.0"));
    fleet.run("render --check").ok();
    fleet.run("rollback 1.30 --env prod").ok();
    assert_eq!(fleet.read(SETS), before);
}

#[test]
fn a_publication_says_what_changes_in_the_shared_sets() {
    let folder = tempfile::tempdir().unwrap();
    let remote = git2::Repository::init_bare(folder.path()).unwrap();
    let gitops = json!({"branch": "deploy", "git": {"repositoryUrl": folder.path()}});
    let fleet = hub(&[(
        "stackgen.yaml",
        &format!("apiVersion: stackgen/v1\nargocd: {{layout: perAddon}}\ngitops: {gitops}"),
    )]);
    let publish = || {
        fleet.commit();
        fleet.run("publish").ok();
        remote.revparse_single("deploy").unwrap().peel_to_commit().unwrap().message().unwrap().to_owned()
    };
    assert!(!publish().contains("removed"));
    fleet.write("clusters/b.yaml", format!("{CLUSTER}addons: {{web: {{version: 2.0.0}}}}"));
    let message = publish();
    assert!(message.starts_with("Publish web 2.0.0 to b\n"), "{message}");
    fleet.run("publish --cluster b").fails("layout");
}

#[test]
fn a_shared_destination_does_not_draw_the_addons_of_other_secrets() {
    let fleet = hub(&[
        ("environments/prod.yaml", "argocd: {destination: the-prod-cluster}"),
        ("clusters/b.yaml", &format!("{CLUSTER}environment: prod")),
    ]);
    let generators = &fleet.run("render").ok().documents()[0]["spec"]["generators"];
    assert_eq!(
        generators[0]["list"]["elements"][1]["values"]["patch"]["spec"]["destination"]["name"],
        "the-prod-cluster"
    );
    let merged = generators[1]["merge"].to_string();
    assert!(merged.contains("name: {{ quote .name }}") && !merged.contains("the-prod-cluster"), "{merged}");
}

#[test]
fn a_cluster_without_a_file_is_unknown_for_a_reason() {
    let fleet = hub(&[]);
    fleet
        .run("explain registered")
        .fails("unknown-cluster")
        .says("described by its Secret")
        .says("import clusters");
    fleet.write("stackgen.yaml", SETTINGS);
    fleet.run("explain registered").fails("unknown-cluster").never_shows("Secret");
}

#[test]
fn a_hub_that_has_only_secrets_has_a_root() {
    let fleet = hub(&[("environments/edge.yaml", "argocd: {hub: far, namespace: gitops}")]);
    let root = fleet.run("bootstrap --hub far").ok().prints(".stackgen-hub-far").documents().remove(0);
    assert_eq!(root["metadata"]["namespace"], "gitops");
}

#[test]
fn what_a_label_can_switch_on_is_a_change() {
    let cases = [
        ("defaults.yaml", "provides: [web]", "~ web provided false -> true"),
        ("defaults.yaml", "addons: {web: {aliases: [www]}}", "+ web aliases (unset) -> [www]"),
        ("tenants/new.yaml", "", "+ tenant (unset) -> new"),
    ];
    for (path, text, line) in cases {
        let fleet = hub(&[("stacks/1.30.yaml", &WEB.replace("version:", "enabled: false, version:"))]);
        fleet.commit();
        fleet.write(path, text);
        fleet
            .run("diff")
            .ok()
            .prints(&format!("{line} on 1 cluster ([Secrets on 1.30])"))
            .never_shows("new output");
    }
}

#[test]
fn a_root_needs_a_valid_project() {
    hub(&[]).run("bootstrap --hub default --project Platform").fails("invalid-name").says("`Platform`");
}

/// No declared cluster is on 1.36, so only the discovered ones meet this stack.
fn discovered_on(stack: &str) -> Fleet {
    hub(&[("stacks/1.36.yaml", stack)])
}

#[test]
fn a_range_is_installed_where_no_test_of_its_version_changes_the_output() {
    let idle = "addons: {keda: {repoUrl: https://charts.example.com, version: ^2.20, variants: [\
                {when: {version: '<2', kubernetes: '<1.36'}, namespace: old}, \
                {when: {not: {version: '<2', kubernetes: '<1.36'}}, namespace: new}]}}";
    let builtin = "extends: builtin\naddons: {keda: {enabled: true, version: ^2.20}}";
    for (stack, namespace) in [(idle, "new"), (builtin, "keda")] {
        let objects = discovered_on(stack).run("render").ok().documents();
        let set = named(&objects, "ApplicationSet", "addon-keda").to_string();
        assert!(set.contains("^2.20") && set.contains(&format!("namespace: {namespace}")), "{set}");
    }
    let declared =
        Fleet::new(&[("stacks/1.36.yaml", builtin), ("clusters/a.yaml", "kubernetesVersion: '1.36'")]);
    declared.run("validate").ok().says("warning[addon-warning]");
}

#[test]
fn a_version_that_cannot_be_tested_is_an_error_for_discovered_clusters_too() {
    let cases = [
        ("version: ^1.0", "write a full version"),
        ("version: main\n    path: chart", "write a full version"),
        ("version: ${{ cluster.labels.web }}", "a Secret's label or annotation cannot give this version"),
        ("version: ${{ cluster.facts.web }}\n    path: chart", "cannot give this version"),
    ];
    for (version, remedy) in cases {
        for enabled in [true, false] {
            let fleet = discovered_on(&format!(
                "addons:\n  web:\n    {version}\n    repoUrl: https://example.com/a\n    enabled: {enabled}\n    \
                 variants: [{{when: {{version: '<1.5'}}, values: {{a: b}}}}]"
            ));
            for command in ["validate", "render --write"] {
                fleet.run(command).fails("invalid-value").says("stacks/1.36.yaml:3").says(remedy);
            }
        }
    }
    let from_label =
        "extends: builtin\naddons: {keda: {enabled: true, version: '${{ cluster.labels.keda }}'}}";
    discovered_on(from_label).run("validate").fails("invalid-value").says("cannot give this version");
}
