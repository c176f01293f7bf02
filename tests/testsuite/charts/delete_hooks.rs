//! Argo CD runs a kept addon's delete hooks when its Application goes. tests/e2e shows it doing so.

use serde_json::json;

use super::*;

const JOB: &str = "{{- if .Values.cleanup.enabled }}\nkind: Job\nmetadata:\n  annotations:\n    \
                   helm.sh/hook: pre-delete\n{{- end }}\n";
const OTHER: &str = "clusters/other.yaml";
const OFF: &str = "values: {cleanup: {enabled: false}}";
const PER_ADDON: &str = "argocd: {layout: perAddon}\n";
const NONE: [&str; 0] = [];

fn hooked() -> Chart {
    app().values("cleanup: {enabled: true}\nother: 1\n").file("templates/cleanup.yaml", JOB)
}

fn set_cluster(fleet: &Fleet, keys: &str) {
    fleet.write(CLUSTER, format!("kubernetesVersion: 1.30\n{keys}\n"));
}

fn set_app(fleet: &Fleet, keys: &str) {
    set_cluster(fleet, &format!("addons: {{app: {{{keys}}}}}"));
}

fn deploy(fleet: &Fleet) {
    fleet.run("render --write").ok();
    fleet.commit();
}

/// Returns the reasons on which `diff` and `render --write` must agree.
#[track_caller]
fn refusals(fleet: &Fleet) -> Vec<String> {
    let [shown, refused] = ["diff", "render --write --dry-run"].map(|command| {
        let report = fleet.run(&format!("{command} --format json")).json();
        let changes = report["destructive"].as_array().unwrap_or_else(|| panic!("{report}")).iter();
        changes.map(|change| change["reason"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    });
    assert_eq!(shown, refused);
    refused
}

#[track_caller]
fn assert_refused(fleet: &Fleet, cause: &str) {
    let reasons = refusals(fleet);
    let is_it = |reason: &String| reason.contains(cause) && reason.contains("runs its delete hooks");
    assert!(reasons.iter().any(is_it), "{cause}: {reasons:#?}");
}

#[track_caller]
fn assert_promised(fleet: &Fleet, is_promised: bool) {
    for command in ["diff", "render --write --dry-run"] {
        let run = fleet.run(command);
        assert_eq!((run.stdout.clone() + &run.stderr).contains("stays installed"), is_promised, "{command}");
    }
}

/// Deploys `app` with these keys, removes it, and returns whether that is refused.
#[track_caller]
fn is_removal_refused(fleet: &Fleet, keys: &str) -> bool {
    set_app(fleet, keys);
    deploy(fleet);
    set_app(fleet, "enabled: false");
    !refusals(fleet).is_empty()
}

fn details_file(fleet: &Fleet) -> String {
    format!("stackgen.lock.d/{}", fleet.files("stackgen.lock.d").into_keys().next().unwrap())
}

#[test]
fn the_lock_records_a_hook_with_its_switch() {
    let fleet = locked(&hooked());
    let details: Value = serde_json::from_str(&fleet.read(&details_file(&fleet))).unwrap();
    let hook = json!({"template": "templates/cleanup.yaml", "when": {"all": [{"value": "cleanup.enabled"}]}});
    assert_eq!(details["deleteHooks"], json!([hook]));
}

#[test]
fn every_deletion_of_the_application_is_refused_unless_the_hook_is_off() {
    let changes = [
        ("addons: {app: {enabled: false}}", "it is removed"),
        ("argocd: {applicationName: other}", "name changes"),
        ("argocd: {hub: other}", "the hub changes"),
        ("argocd: {namespace: other}", "namespace changes"),
        ("argocd: {layout: LAYOUT}", "the layout changes"),
    ];
    for (layout, other_layout) in [("perCluster", "perAddon"), ("perAddon", "perCluster")] {
        for is_on in [true, false] {
            let fleet = locked(&hooked());
            fleet.write("defaults.yaml", format!("addons: {{app: {{{}}}}}", if is_on { "" } else { OFF }));
            fleet.write(OTHER, "kubernetesVersion: 1.30\nargocd: {hub: elsewhere}\n");
            fleet.write(
                "clusters/base.yaml",
                format!("kubernetesVersion: 1.30\nargocd: {{layout: {layout}, hub: base}}"),
            );
            let set = |keys: &str| set_cluster(&fleet, &format!("extends: base\n{keys}"));
            set("argocd: {hub: own}");
            deploy(&fleet);
            let check = |cause: &str| {
                if is_on { assert_refused(&fleet, cause) } else { assert_eq!(refusals(&fleet), NONE) }
            };
            for (keys, cause) in changes {
                set(&keys.replace("LAYOUT", other_layout).replace("namespace:", "hub: own, namespace:"));
                check(cause);
            }
            set("argocd: {hub: own, destination: elsewhere, project: other}");
            assert_eq!(refusals(&fleet), NONE);
            set("argocd: {hub: own}\nclusterConfigPath: moved");
            assert_eq!(refusals(&fleet).is_empty(), !is_on || layout == "perAddon");
            fleet.remove(CLUSTER);
            check("its cluster is removed");
        }
    }
}

#[test]
fn the_deployed_values_and_patches_decide() {
    let parameter =
        |value| format!("source: {{helm: {{parameters: [{{name: cleanup.enabled, value: '{value}'}}]}}}}");
    let files = "source: {helm: {valueFiles: [more.yaml]}}";
    for (keys, is_refused) in [
        (String::new(), true),
        (OFF.to_owned(), false),
        ("values: {cleanup: {enabled: null}}".to_owned(), false),
        ("values: {cleanup: {enabled: 'false'}}".to_owned(), true),
        (parameter("false"), false),
        (format!("{OFF}, {}", parameter("true")), true),
        (format!("{OFF}, {files}"), false),
    ] {
        let fleet = locked(&hooked());
        assert_eq!(is_removal_refused(&fleet, &keys), is_refused, "{keys}");
        assert_promised(&fleet, !is_refused);
    }
    let off_by_default =
        locked(&app().values("cleanup: {enabled: false}").file("templates/cleanup.yaml", JOB));
    assert!(!is_removal_refused(&off_by_default, ""));
    assert!(is_removal_refused(&off_by_default, files));

    let under_flux = locked(&hooked());
    under_flux.write("defaults.yaml", "engine: flux");
    assert!(!is_removal_refused(&under_flux, ""));
    assert_promised(&under_flux, true);
}

#[test]
fn hooks_count_in_subcharts_values_and_resources() {
    let inner = Chart { name: "inner".into(), ..hooked() };
    let dependency = "dependencies: [{name: inner, version: 1.0.0, alias: sub, condition: sub.enabled}]";
    let fleet = locked(&app().says(dependency).carries(&inner));
    assert!(is_removal_refused(&fleet, ""));
    assert!(!is_removal_refused(&fleet, "values: {sub: {enabled: false}}"));
    assert!(!is_removal_refused(&fleet, "values: {sub: {cleanup: {enabled: false}}}"));

    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: bye, annotations: {argocd.argoproj.io/hook: PostDelete}}}";
    let fleet = fleet_of("https://charts.example.com", "1.0.0");
    assert!(is_removal_refused(&fleet, &format!("resources: {{bye: {{manifest: {job}}}}}")));
    let fleet = fleet_of("https://charts.example.com", "1.0.0");
    assert!(is_removal_refused(&fleet, &format!("values: {{extraObjects: [{job}]}}")));
}

fn local(template: &str) -> Fleet {
    Fleet::new(&[
        (STACK, "addons: {app: {path: ../files/app}}"),
        (CLUSTER, "kubernetesVersion: 1.30\n"),
        ("files/app/Chart.yaml", &app().chart_yaml()),
        ("files/app/values.yaml", "cleanup: {enabled: true}"),
        ("files/app/templates/cleanup.yaml", template),
    ])
}

#[test]
fn a_local_chart_needs_no_lock() {
    let fleet = local(JOB);
    assert!(is_removal_refused(&fleet, ""));
    assert!(!is_removal_refused(&fleet, OFF));
    assert_promised(&fleet, true);
}

#[test]
fn a_marker_of_the_first_release_is_not_stale_and_promises_nothing() {
    let fleet = local("");
    deploy(&fleet);
    fleet.replace("rendered/one/stackgen/.stackgen-output", r#","deleteHooks":[]"#, "");
    fleet.run("render --check").ok();
    set_app(&fleet, "enabled: false");
    fleet.run("render --write").ok().says("runs any delete hooks").never_shows("stays installed");
}

#[test]
fn a_lock_of_the_first_release_means_not_known_until_it_is_renewed() {
    let server = Server::with(&[hooked()]);
    let fleet = fleet_of(&server.url, "1.0.0");
    fleet.run("charts lock").ok();
    let path = details_file(&fleet);
    let mut details: Value = serde_json::from_str(&fleet.read(&path)).unwrap();
    details.as_object_mut().unwrap().remove("deleteHooks").unwrap();
    fleet.write(&path, details.to_string());
    assert!(!is_removal_refused(&fleet, ""));
    assert_promised(&fleet, false);

    set_app(&fleet, "");
    fleet.run("charts lock").ok();
    fleet.run("diff").ok().prints("app is now recorded as having delete hooks in");
    assert_eq!(fleet.run("diff --format json").ok().json()["changes"][0]["kind"], "delete-hooks");
    fleet.run("render --check").fails("stale-output");
    assert!(is_removal_refused(&fleet, ""));
}

#[test]
fn the_marker_remembers_a_chart_that_has_left_the_lock() {
    let fleet = locked(&hooked());
    deploy(&fleet);
    fleet.replace(STACK, "1.0.0", "2.0.0");
    fleet.remove(LOCK);
    assert!(is_removal_refused(&fleet, ""));
    fleet.run("render --write --allow-destructive").ok().never_shows("stays installed");
}

#[test]
fn publish_and_promote_refuse_it_too() {
    let fleet = locked(&hooked());
    let remote = tempfile::tempdir().unwrap();
    git2::Repository::init_bare(remote.path()).unwrap();
    let url = remote.path().to_str().unwrap().replace('\\', "/");
    let settings = format!(
        "apiVersion: stackgen/v1\npromotion: [dev, prod]\ngitops: {{git: {{repositoryUrl: 'file:///{}'}}}}\n",
        url.trim_start_matches('/')
    );
    fleet.write("stackgen.yaml", settings);
    fleet.write(OTHER, "kubernetesVersion: 1.30\nenvironment: dev\n");
    set_cluster(&fleet, "environment: prod");
    fleet.run("promote 1.30").ok();
    deploy(&fleet);
    fleet.run("publish").ok();

    append(&fleet, STACK, "    enabled: false\n");
    fleet.commit();
    fleet.run("publish").fails("destructive").says("delete hooks");
    fleet.run("promote 1.30").fails("destructive").says("delete hooks");
}

#[test]
fn clusters_without_a_file_are_guarded_too() {
    let deployed = |keys: &str| {
        let fleet = locked(&hooked());
        fleet.write("defaults.yaml", format!("{PER_ADDON}addons: {{app: {{{keys}}}}}"));
        append(&fleet, STACK, "  plain: {repoUrl: 'https://charts.example.com', version: 1.0.0}\n");
        set_app(&fleet, "enabled: false");
        deploy(&fleet);
        fleet
    };
    let without_app = "addons: {plain: {repoUrl: 'https://charts.example.com', version: 1.0.0}}";
    let changes = [
        ("defaults.yaml", "argocd: {layout: perAddon}\naddons: {app: {enabled: false}}", "switched off"),
        ("profiles/p.yaml", "when: {labels: {a: b}}\naddons: {app: {enabled: false}}", "switched off"),
        ("defaults.yaml", "argocd: {layout: perAddon, namespace: other}", "namespace changes"),
        (
            "defaults.yaml",
            "argocd: {layout: perAddon, applicationName: '${{ addon.name }}-${{ cluster.name }}'}",
            "name changes",
        ),
        ("defaults.yaml", "argocd: {layout: perAddon, hub: other}", "its hub"),
        ("defaults.yaml", "argocd: {layout: perCluster}", "its hub"),
        ("stacks/1.31.yaml", without_app, "from 1.30 to 1.31"),
        (OTHER, "kubernetesVersion: 1.30\naddons: {app: {enabled: false}}", "its new file"),
    ];
    for (path, text, cause) in changes {
        let fleet = deployed("");
        fleet.write(path, text);
        assert_refused(&fleet, cause);
        let fleet = deployed(OFF);
        fleet.write(path, text);
        assert_eq!(refusals(&fleet), NONE, "{text}");
    }
    let fleet = deployed("");
    fleet.write("profiles/p.yaml", "when: {labels: {a: b}}\naddons: {app: {values: {other: 2}}}");
    fleet.write(OTHER, "kubernetesVersion: 1.30");
    assert_eq!(refusals(&fleet), NONE);
    fleet.remove("profiles/p.yaml");
    fleet.write("defaults.yaml", PER_ADDON);
    fleet.write(STACK, without_app);
    set_cluster(&fleet, "");
    assert_refused(&fleet, "it is removed on discovered clusters");
}

#[test]
fn a_removal_with_a_patched_finalizer_is_an_uninstall() {
    let fleet = locked(&app());
    let finalizer =
        "application: {metadata: {finalizers: [resources-finalizer.argocd.argoproj.io/background]}}";
    assert!(is_removal_refused(&fleet, finalizer));
    assert_promised(&fleet, false);
    fleet.run("diff").prints("is removed, and uninstalled");
}

/// Makes the markers those of the first release, which say nothing of delete hooks.
fn forget_hooks(fleet: &Fleet) {
    for (path, bytes) in fleet.files("rendered") {
        if !path.ends_with(".stackgen-output") {
            continue;
        }
        let mut text = String::new();
        for line in String::from_utf8(bytes).unwrap().lines() {
            let mut line: Value = serde_json::from_str(line).unwrap();
            if let Some(Value::Object(addon)) = line.get_mut("addon") {
                addon.retain(|key, _| key != "deleteHooks" && key != "selected");
            }
            text += &format!("{line}\n");
        }
        fleet.write(&format!("rendered/{path}"), text);
    }
}

/// Leaves the output that the first release wrote for `old`, beside sources that now mean `new`.
fn upgrade(fleet: &Fleet, path: &str, old: &str, new: &str) {
    fleet.write(path, old);
    fleet.run("render --write").ok();
    forget_hooks(fleet);
    fleet.write(path, new);
    fleet.commit();
}

#[test]
fn an_output_of_the_first_release_is_judged_by_its_own_files() {
    let job =
        "{apiVersion: batch/v1, kind: Job, metadata: {name: bye, annotations: {helm.sh/hook: pre-delete}}}";
    let resource = format!("{OFF}, resources: {{bye: {{manifest: {job}}}}}");
    let parameter =
        format!("{OFF}, source: {{helm: {{parameters: [{{name: cleanup.enabled, value: 'true'}}]}}}}");
    let fleets: [fn() -> Fleet; 2] = [|| local(JOB), || locked(&hooked())];
    for new_fleet in fleets {
        for layout in ["", PER_ADDON] {
            for (keys, is_refused) in [("", true), (OFF, false), (&resource, true), (&parameter, true)] {
                let fleet = new_fleet();
                let cluster =
                    |keys: &str| format!("kubernetesVersion: 1.30\n{layout}addons: {{app: {{{keys}}}}}");
                upgrade(&fleet, CLUSTER, &cluster(keys), &cluster(OFF));
                fleet.write(CLUSTER, cluster("enabled: false"));
                assert_eq!(!refusals(&fleet).is_empty(), is_refused, "{layout}{keys}");
                if is_refused {
                    assert_promised(&fleet, false);
                }
            }
        }
    }
}

#[test]
fn damage_to_the_lock_does_not_hide_the_hooks_that_a_marker_lacks() {
    let fleet = locked(&hooked());
    let (lock, details) = (fleet.read(LOCK), details_file(&fleet));
    let described = fleet.read(&details);
    fleet.remove(LOCK);
    deploy(&fleet);
    set_app(&fleet, "enabled: false");
    let other = lock.replace("sha256:", "sha256:0");
    let conflict = format!("<<<<<<< HEAD\n{lock}=======\n{other}>>>>>>> topic\n");
    for (path, damaged) in [
        (LOCK, format!("{other}{lock}")),
        (LOCK, conflict),
        (LOCK, lock[1..].to_owned()),
        (LOCK, format!("\0{lock}")),
        (&details, described[1..].to_owned()),
    ] {
        fleet.write(LOCK, &lock);
        fleet.write(path, damaged);
        fleet.run("render --write").fails("destructive").says("any that the damaged chart lock lists");
    }

    // A dispute over another chart hides nothing of this one.
    fleet.write(LOCK, format!("{other}{lock}").replace(r#""chart":"app""#, r#""chart":"web""#));
    fleet.run("render --write").ok();
}

#[test]
fn a_mirrored_chart_of_the_first_release_is_found_in_the_lock() {
    let server = Server::with(&[hooked()]);
    let fleet = fleet_of(&server.url, "1.0.0");
    fleet.run("charts lock").ok();
    fleet.write("defaults.yaml", format!("mirrors: {{'{}': 'oci://mirror.example.com/all'}}", server.url));
    let cluster = |keys: &str| format!("kubernetesVersion: 1.30\naddons: {{app: {{{keys}}}}}");
    upgrade(&fleet, CLUSTER, &cluster(""), &cluster(OFF));
    set_app(&fleet, "enabled: false");
    assert_refused(&fleet, "it is removed");
}

#[test]
fn the_built_in_addons_hooks_are_known_without_a_lock() {
    let nfd_cleanup = "node-feature-discovery: {postDeleteCleanup: true}";
    for (minor, addon, values, is_refused) in [
        (34, "kyverno", "webhooksCleanup: {enabled: true}", true),
        (34, "kyverno", "", false),
        (30, "kyverno", "config: {preserve: true}", true),
        (34, "gpu-operator", nfd_cleanup, true),
        (34, "gpu-operator", "", false),
        (33, "gpu-operator", "", true),
        (33, "gpu-operator", "nfd: {enabled: false}", false),
        (29, "gpu-operator", "", false),
        (34, "gatekeeper", "", false),
        (34, "velero", "cleanUpCRDs: true", true),
        (34, "cert-manager", "", false),
    ] {
        let cluster = |keys: &str| format!("kubernetesVersion: 1.{minor}\naddons: {{{addon}: {{{keys}}}}}");
        let fleet = Fleet::new(&[]);
        upgrade(
            &fleet,
            CLUSTER,
            &cluster(&format!("enabled: true, values: {{{values}}}")),
            &cluster("enabled: true"),
        );
        fleet.write(CLUSTER, cluster("enabled: false"));
        assert_eq!(!refusals(&fleet).is_empty(), is_refused, "{addon} on 1.{minor} with {values}");
    }
}

#[test]
fn a_hubs_output_of_the_first_release_guards_its_discovered_clusters() {
    let facts = "note: '{{ x }} ${{ cluster.facts.a }}', more: {b: '${{ optional cluster.facts.b }}'}";
    let defaults = |is_on: bool| {
        format!("{PER_ADDON}addons: {{app: {{values: {{cleanup: {{enabled: {is_on}}}, {facts}}}}}}}")
    };
    let off_for_some = "when: {labels: {a: b}}\naddons: {app: {enabled: false}}";
    let changes = [
        ("profiles/p.yaml", "when: {labels: {c: d}}\naddons: {app: {enabled: false}}", Some("switched off")),
        (
            "defaults.yaml",
            "argocd: {layout: perAddon}\naddons: {app: {enabled: false}}",
            Some("switched off"),
        ),
        ("defaults.yaml", "argocd: {layout: perAddon, hub: other}", Some("its hub")),
        (OTHER, "kubernetesVersion: 1.30\naddons: {app: {enabled: false}}", Some("its new file")),
        ("profiles/q.yaml", "when: {labels: {e: f}}\naddons: {app: {values: {other: 3}}}", None),
    ];
    for (path, text, cause) in changes {
        for was_on in [true, false] {
            let fleet = local(JOB);
            set_app(&fleet, "enabled: false");
            fleet.write("profiles/p.yaml", off_for_some);
            fleet.write("profiles/q.yaml", "when: {labels: {e: f}}\naddons: {app: {values: {other: 2}}}");
            fleet.write("environments/prod.yaml", "{}");
            upgrade(&fleet, "defaults.yaml", &defaults(was_on), &defaults(false));
            fleet.write(path, text);
            match cause {
                Some(cause) if was_on => assert_refused(&fleet, cause),
                _ => assert_eq!(refusals(&fleet), NONE, "{text}"),
            }
        }
    }
}

#[test]
fn publish_judges_the_files_on_its_target() {
    let fleet = Fleet::new(&[]);
    let remote = tempfile::tempdir().unwrap();
    git2::Repository::init_bare(remote.path()).unwrap();
    let url = remote.path().to_str().unwrap().replace('\\', "/");
    let gitops = format!("gitops: {{git: {{repositoryUrl: 'file:///{}'}}}}", url.trim_start_matches('/'));
    fleet.write("stackgen.yaml", format!("apiVersion: stackgen/v1\n{gitops}\n"));
    // Without a lock, the marker says nothing of hooks.
    set_cluster(&fleet, "addons: {kyverno: {enabled: true, values: {webhooksCleanup: {enabled: true}}}}");
    fleet.commit();
    fleet.run("publish").ok();

    set_cluster(&fleet, "");
    fleet.commit();
    fleet.run("publish").fails("destructive").says("webhooksCleanup");
}
