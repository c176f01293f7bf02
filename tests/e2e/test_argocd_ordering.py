"""`dependsOn` under Argo CD. No pod runs in the lab, so a Deployment is unhealthy until a test says otherwise."""

from collections.abc import Callable, Iterator

import pytest

from support.argocd import Argocd, status
from support.chart_server import ChartServer
from support.documents import Object, config_map, kustomize_folder
from support.fleet import Fleet
from support.helm import below, chart, probed
from support.kubernetes import Kubernetes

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


@pytest.fixture(scope="module")
def argocd(each_argocd: Argocd) -> Argocd:
    return each_argocd


@pytest.fixture(scope="module")
def lab(argocd: Argocd) -> Kubernetes:
    return argocd.lab


@pytest.fixture(scope="module", autouse=True)
def published(new_fleet: Callable[[], Fleet], argocd: Argocd, charts: ChartServer, probe: Object) -> Iterator[None]:
    workload = charts.publish(chart("workload", {"templates/deployment.yaml": DEPLOYMENT}))
    addons = {"*": {"namespace": "${{ cluster.name }}"}, "base": workload, "app": {**probe, "dependsOn": ["base"]}}
    fleet = new_fleet().configure(argocd=argocd.settings).write({"defaults.yaml": {"addons": addons}})
    fleet.cluster("strict", argocd={"ordering": "strict"}).cluster("eventual").release()
    with argocd.root("ordering-root", fleet):
        yield


def test_eventual_ordering_does_not_wait(argocd: Argocd, lab: Kubernetes) -> None:
    argocd.synced("eventual", "app")
    assert lab.find("configmap", "app", "eventual")
    assert status(argocd.synced("eventual", "base"), "health", "status") != "Healthy"


def test_strict_ordering_holds_a_dependent_until_its_dependency_is_healthy(argocd: Argocd, lab: Kubernetes) -> None:
    def is_held() -> bool:
        rollout = lab.get("applicationset", "addons-strict", argocd.namespace).get("status", {})
        steps = {each["application"]: each["status"] for each in rollout.get("applicationStatus", [])}
        return steps == {"strict-base": "Progressing", "strict-app": "Waiting"}

    argocd.synced("strict", "base")
    argocd.wait_for("the rollout to stop at its first step", is_held)
    held = argocd.applications("strict")["app"]
    assert "operation" not in held and status(held, "operationState") is None
    assert lab.find("configmap", "app", "strict") is None

    counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
    generation = lab.get("deployment", "base", "strict")["metadata"]["generation"]
    lab.set_status("deployment", "base", "strict", {"observedGeneration": generation, **counts})
    argocd.synced("strict", "app")
    assert lab.find("configmap", "app", "strict")


def test_strict_ordering_deploys_a_change_that_moves_no_chart(
    new_fleet: Callable[[], Fleet], argocd: Argocd, lab: Kubernetes, probe: Object
) -> None:
    """Each Application sees the commit before its new `spec`, as it may after a webhook."""
    note = {"resources": {"note": {"manifest": config_map("note")}}}
    addons: Object = {"rolled-plain": {**probe}, "rolled-noted": probe | note, "rolled-label": {**probe}}
    fleet = new_fleet().configure(argocd=argocd.settings | {"ordering": "strict"})
    fleet.write(below("files/folder", kustomize_folder("rolled-folder")))
    folder = {"path": "../files/folder", "overrideNamespace": True}
    addons["rolled-folder"] = {"kustomize": folder, "dependsOn": ["rolled-plain"]}
    fleet.cluster("rolled", addons=addons)

    def apply_set() -> None:
        lab.apply((fleet.root / "rendered/rolled/stackgen/applicationset.yaml").read_text(), "--force-conflicts")

    def is_at_rest() -> bool:
        rollout = lab.get("applicationset", "addons-rolled", argocd.namespace).get("status", {})
        return [step["status"] for step in rollout.get("applicationStatus", [])] == ["Healthy"] * len(addons)

    fleet.release()
    apply_set()
    for name in addons:
        argocd.synced("rolled", name)
    argocd.wait_for("the first rollout", is_at_rest)
    before = {name: lab.get("configmap", name, name)["metadata"]["uid"] for name in addons}

    addons["rolled-plain"]["values"] = addons["rolled-noted"]["values"] = {"round": 2}
    addons["rolled-label"]["namespaceMetadata"] = {"labels": {"round": "2"}}
    addons["rolled-folder"]["patches"] = [{"target": {"kind": "ConfigMap"}, "patch": {"data": {"round": "2"}}}]
    second = fleet.cluster("rolled", addons=addons).release()
    argocd.refresh_cluster("rolled")
    argocd.wait_for(
        "the commit to be seen",
        lambda: second in argocd.applications("rolled")["rolled-noted"]["status"]["sync"].get("revisions", []),
    )
    apply_set()

    for name in ("rolled-plain", "rolled-noted"):
        argocd.wait_for(name, lambda name=name: probed(lab.get("configmap", name, name)).get("round") == 2)
    argocd.wait_for("the label", lambda: "round" in lab.get("namespace", "rolled-label")["metadata"]["labels"])
    argocd.wait_for("the patch", lambda: "data" in lab.get("configmap", "rolled-folder", "rolled-folder"))
    assert {name: lab.get("configmap", name, name)["metadata"]["uid"] for name in addons} == before
