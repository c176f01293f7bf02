"""Flux's controllers keep the order of stages, and get past a release that fails."""

from support.chart_server import ChartServer
from support.documents import Object, config_map
from support.flux_controllers import FluxCluster, FluxFleet, condition
from support.helm import chart, probe_chart, probed

DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: base}
spec:
  selector: {matchLabels: {app: base}}
  template:
    metadata: {labels: {app: base}}
    spec: {containers: [{name: base, image: never-pulled}]}
"""
# The API server refuses a key with a space in it, so the value `key` can make a release fail.
FRAGILE = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-fragile
data:
  {{ .Values.key | quote }}: value
"""
GOOD, BAD = {"key": "good"}, {"key": "not valid"}


def fragile(charts: ChartServer, name: str) -> Object:
    return charts.publish({**probe_chart(name), "templates/fragile.yaml": FRAGILE})


def test_dependents_wait_for_a_slow_release_and_no_worker_does(
    site: FluxFleet, charts: ChartServer, probe: Object
) -> None:
    """No pod runs here, so Helm waits for the Deployment until the test reports it ready."""
    cluster = site.cluster
    workload = charts.publish(chart("flux-workload", {"templates/deployment.yaml": DEPLOYMENT}))
    resources = {"early": {"phase": "pre", "manifest": config_map("early")}, "late": {"manifest": config_map("late")}}
    base = {**workload, "resources": resources, "extraCharts": {"extra": probe}}
    site.addons(base=base, app={**probe, "dependsOn": ["base"]}).install()

    site.wait_for("the stage to free its worker", lambda: site.has_failed(site.find("kustomization", "base")))
    assert condition(site.get("helmrelease", "base"))["reason"] == "Progressing"
    assert cluster.by_name("configmaps", site.apps).keys() == {"early"}
    for name in ("base-post", "app", "stackgen-ready"):
        assert condition(site.get("kustomization", name))["reason"] == "DependencyNotReady"

    counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
    conditions = [
        {"type": "Available", "status": "True"},
        {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
    ]
    status = {"observedGeneration": 1, "conditions": conditions, **counts}
    cluster.set_status("deployment", "base", site.apps, status)
    site.reconcile("kustomization", "base")
    site.settle()
    assert cluster.by_name("configmaps", site.apps).keys() == {"early", "extra", "late", "app"}


def test_one_bad_addon_on_four_clusters_does_not_stall_their_hub(
    site: FluxFleet, locked_cluster: FluxCluster, charts: ChartServer, probe: Object
) -> None:
    """kustomize-controller has four workers. The four clusters are namespaces of one API server."""
    clusters = ["a", "b", "c", "d"]
    breakable = fragile(charts, "flux-fragile")

    def write(values: Object, step: int) -> None:
        addons = {
            "*": {"namespace": f"{site.apps}-${{{{ cluster.name }}}}"},
            "bad": {**breakable, "values": values},
            "other": {**probe, "values": {"step": step}},
            "dependent": {**probe, "dependsOn": ["bad"], "values": {"step": step}},
        }
        site.fleet.write({"defaults.yaml": {"addons": addons}})

    def steps(release: str) -> set[int | None]:
        found = [locked_cluster.find("configmap", release, f"{site.apps}-{name}") for name in clusters]
        return {probed(each)["step"] if each else None for each in found}

    def have_all_failed() -> bool:
        stages = site.stages()
        return all(site.has_failed(stages.get(f"{name}-bad")) for name in clusters)

    site.configure({"kubeConfig": {"secretRef": {"name": "${{ cluster.name }}"}}})
    site.cluster.apply([locked_cluster.kubeconfig_secret(name, site.namespace) for name in clusters])
    for name in clusters:
        site.fleet.cluster(name)
    write(BAD, 1)
    site.install(*clusters).wait_for("the four stages to give up", have_all_failed)

    write(BAD, 2)
    site.release().wait_for("another addon's change", lambda: steps("other") == {2})
    assert steps("dependent") == {None}

    write(GOOD, 2)
    site.release().settle()
    assert steps("dependent") == {2}


def test_a_remediation_patch_rolls_a_failed_upgrade_back(site: FluxFleet, charts: ChartServer) -> None:
    breakable = fragile(charts, "flux-remediated")
    remediation = {"remediateLastFailure": True}
    upgrades = {
        "default": {},
        "implied": {"remediation": remediation},
        "named": {"strategy": {"name": "RemediateOnFailure"}, "remediation": remediation},
    }

    def write(values: Object) -> FluxFleet:
        addons = {}
        for name, upgrade in upgrades.items():
            addons[name] = {**breakable, "values": values, "helmRelease": {"spec": {"upgrade": upgrade}}}
        return site.addons(**addons)

    def statuses() -> dict[str, str]:
        last = {name: site.cluster.history(name, site.apps)[-1]["info"] for name in upgrades}
        return {name: f"{info['status']}: {info['description'].split()[0]}" for name, info in last.items()}

    def failed_stages() -> dict[str, Object] | None:
        stages = site.stages()
        return stages if all(site.has_failed(stages[name]) for name in upgrades) else None

    write(GOOD).install().settle()
    write(BAD).release()
    expected = {"default": "failed: Upgrade", "implied": "deployed: Rollback", "named": "deployed: Rollback"}
    site.wait_for("two rollbacks", lambda: statuses() == expected)
    assert site.cluster.values("implied", site.apps)["key"] == "good"
    # A release that was rolled back is not what the fleet asks for, so its dependents must still wait.
    stages = site.wait_for("the stages to fail", failed_stages)
    assert "failed early" in condition(stages["default"])["message"]


def test_a_namespace_resource_does_not_hold_up_the_stages_before_it(site: FluxFleet, probe: Object) -> None:
    manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": site.apps, "labels": {"team": "a"}}}
    resources = {"namespace": {"manifest": manifest}, "early": {"phase": "pre", "manifest": config_map("early")}}
    site.addons(app={**probe, "resources": resources}).install().settle()
    assert site.cluster.find("configmap", "early", site.apps)

    # The root must not take the Namespace back.
    token = site.reconcile("kustomization", site.namespace)
    site.wait_for(
        "the root", lambda: site.get("kustomization", site.namespace)["status"].get("lastHandledReconcileAt") == token
    )
    labels = site.cluster.get("namespace", site.apps)["metadata"]["labels"]
    assert (labels["team"], labels["kustomize.toolkit.fluxcd.io/name"]) == ("a", "app-post")
