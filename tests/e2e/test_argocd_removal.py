"""What real Argo CD does to the objects of an addon or resource that leaves the output."""

import json
from collections.abc import Callable, Iterator

import pytest

from support.argocd import Argocd, is_synced
from support.chart_server import ChartServer
from support.documents import Object, config_map
from support.fleet import Fleet
from support.helm import probe_chart
from support.kubernetes import Kubernetes

CLUSTER = "removal"
POLICIES = ("keep", "delete")
CHANGES = ("removed", "trimmed", "emptied")
CLEANUP = """\
{{- if .Values.cleanup.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  name: cleanup
  annotations: {helm.sh/hook: pre-delete}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: job, image: never-pulled}]}
{{- end }}
"""

type Uids = dict[str, str]


def addon(probe: Object, change: str, policy: str) -> Object:
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"{change}-{policy}-extra"}}
    manifests = {"first": config_map("first"), "second": config_map("second"), "namespace": namespace}
    resources = {name: {"manifest": manifest} for name, manifest in manifests.items()}
    # `keep` is left to be the default.
    return {**probe, "releaseName": "chart", "resources": resources} | (
        {"onRemove": policy} if policy == "delete" else {}
    )


def live_uids(lab: Kubernetes) -> Uids:
    """Of namespaces, and of ConfigMaps as NAMESPACE/NAME. An object that is being deleted counts as gone."""
    fields = "{.metadata.namespace}/{.metadata.name} {.metadata.uid} {.metadata.deletionTimestamp}"
    output = f'--output=jsonpath={{range .items[*]}}{fields}{{"\\n"}}{{end}}'
    rows = map(str.split, lab.kubectl("get", "namespaces,configmaps", "--all-namespaces", output).stdout.splitlines())
    return {name.lstrip("/"): uid for name, uid, *deleted in rows if not deleted}


@pytest.fixture(scope="module")
def argocd(each_argocd: Argocd) -> Argocd:
    return each_argocd


@pytest.fixture(scope="module")
def lab(argocd: Argocd) -> Kubernetes:
    return argocd.lab


@pytest.fixture(scope="module")
def fates(new_fleet: Callable[[], Fleet], argocd: Argocd, lab: Kubernetes, probe: Object) -> Iterator[dict[str, str]]:
    """Installs an addon for each change and policy, makes all changes at once, and gives each object's fate."""
    addons = {f"{change}-{policy}": addon(probe, change, policy) for change in CHANGES for policy in POLICIES}
    fleet = new_fleet().configure(argocd=argocd.settings)
    fleet.cluster(CLUSTER, addons=addons).release()
    with argocd.root("removal-root", fleet):
        for name in addons:
            argocd.synced(CLUSTER, name)
        before = live_uids(lab)

        for policy in POLICIES:
            del addons[f"removed-{policy}"]
            addons[f"trimmed-{policy}"]["resources"] |= {"second": None, "namespace": None}
            addons[f"emptied-{policy}"]["resources"] = None
        for remaining in addons.values():
            # New values force a sync, and with it the chance to prune.
            remaining["values"] = {"round": 2}
        argocd.refresh("removal-root", fleet.cluster(CLUSTER, addons=addons).release("--allow-destructive"))
        argocd.refresh_cluster(CLUSTER)
        commit = fleet.git("rev-parse", "HEAD")

        def has_applied(application: Object) -> bool:
            sources = application["spec"]["sources"]
            revisions = application.get("status", {}).get("sync", {}).get("revisions", [])
            is_current = len(sources) == 1 or commit in revisions
            return "values" in sources[0]["helm"] and is_current and is_synced(application)

        def has_settled() -> bool:
            applications = argocd.applications(CLUSTER)
            return applications.keys() == addons.keys() and all(map(has_applied, applications.values()))

        argocd.wait_for("the removals to be synced", has_settled)
        after = live_uids(lab)
        yield {name: {uid: "kept", None: "deleted"}.get(after.get(name), "recreated") for name, uid in before.items()}


@pytest.mark.parametrize(
    ("name", "deleted"),
    [
        ("removed-keep", []),
        ("removed-delete", ["chart", "first", "second"]),
        ("trimmed-keep", []),
        ("trimmed-delete", ["second"]),
        ("emptied-keep", []),
        ("emptied-delete", ["first", "second"]),
    ],
)
def test_objects_are_deleted_only_on_request(fates: dict[str, str], name: str, deleted: list[str]) -> None:
    actual = {each: fates[f"{name}/{each}"] for each in ("chart", "first", "second")}
    assert actual == {each: "deleted" if each in deleted else "kept" for each in actual}


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("change", CHANGES)
def test_namespaces_always_stay(fates: dict[str, str], change: str, policy: str) -> None:
    assert (fates[f"{change}-{policy}"], fates[f"{change}-{policy}-extra"]) == ("kept", "kept")


def test_a_kept_addon_is_refused_exactly_when_its_delete_hook_would_run(
    new_fleet: Callable[[], Fleet], argocd: Argocd, lab: Kubernetes, charts: ChartServer, probe: Object
) -> None:
    files = probe_chart("hooked", defaults={"cleanup": {"enabled": True}}) | {"templates/cleanup.yaml": CLEANUP}
    hooked = charts.publish(files)
    addons = {"bystander": probe, "hook-on": hooked, "hook-off": hooked | {"values": {"cleanup": {"enabled": False}}}}
    fleet = new_fleet().configure(argocd=argocd.settings).cluster("hooks", addons=addons)
    fleet.run("charts", "lock")
    fleet.release()
    with argocd.root("hooks-root", fleet):
        for name in addons:
            argocd.synced("hooks", name)

        fleet.cluster("hooks", addons={"bystander": probe}).run("charts", "lock")
        refused = json.loads(fleet.run("render", "--write", "--format", "json", check=False).stdout)
        assert not refused["written"] and [change["addon"] for change in refused["destructive"]] == ["hook-on"]
        argocd.refresh("hooks-root", fleet.release("--allow-destructive"))

        argocd.wait_for("the hook", lambda: lab.find("job", "cleanup", "hook-on"))
        lab.complete_job("cleanup", "hook-on")
        argocd.wait_for("both Applications to go", lambda: argocd.applications("hooks").keys() == {"bystander"})
        assert lab.by_name("jobs", "hook-off") == {}
        assert lab.find("configmap", "hook-off", "hook-off")
