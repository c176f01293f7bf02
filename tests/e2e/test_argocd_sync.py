"""Real Argo CD syncs the output of `render --write`, from git, under a root Application."""

from collections.abc import Callable, Iterator
from random import Random

import pytest

from support import generators
from support.argocd import Argocd, status
from support.chart_server import ChartServer
from support.documents import Object, assert_same, config_map
from support.fleet import Fleet
from support.git_server import GitServer
from support.helm import PROBE_DEFAULTS, below, helm_values, probe_chart, probed
from support.kubernetes import Kubernetes
from support.repository import Repository
from support.samples import TRICKY_LAYERS, write_layers

CLUSTER = "sync"
STRINGS = {"strings": generators.strings(Random(5), 300, generators.FRAGMENTS + generators.RARE_CHARACTERS)}
WIDGET = {
    "apiVersion": "example.com/v1",
    "kind": "Widget",
    "metadata": {"name": "first"},
    "spec": {"for": "${{ cluster.name }}"},
}
MIGRATION = {
    "apiVersion": "batch/v1",
    "kind": "Job",
    "metadata": {"generateName": "migrate-", "annotations": {"argocd.argoproj.io/hook": "PreSync"}},
    "spec": {
        "template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "job", "image": "never-pulled"}]}}
    },
}
WIDGET_CRD = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""


def namespace(name: str) -> Object:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"from": "resource"}}}


@pytest.fixture(scope="module")
def argocd(each_argocd: Argocd) -> Argocd:
    return each_argocd


@pytest.fixture(scope="module")
def lab(argocd: Argocd) -> Kubernetes:
    return argocd.lab


@pytest.fixture(scope="module")
def chart_in_git(tmp_path_factory: pytest.TempPathFactory, git_server: GitServer) -> Object:
    """Tagged at 1.0.0, with a newer chart on the branch."""
    repository = Repository(tmp_path_factory.mktemp("upstream"), git_server.create())
    repository.write({"plain/kustomization.yaml": {"resources": ["note.yaml"]}, "plain/note.yaml": config_map("note")})
    repository.write(below("charts/probe", probe_chart("from-git"))).commit()
    repository.git("tag", "v1.0.0")
    repository.write(below("charts/probe", probe_chart("from-git", "2.0.0"))).commit()
    repository.push()
    return {"repoUrl": repository.url, "path": "charts/probe", "version": "v1.0.0"}


@pytest.fixture(scope="module", autouse=True)
def published(
    new_fleet: Callable[[], Fleet], argocd: Argocd, charts: ChartServer, probe: Object, chart_in_git: Object
) -> Iterator[None]:
    """One fleet for all of these tests, so that Argo CD syncs their addons side by side."""
    charts.publish(probe_chart(version="1.1.0"))
    operator = charts.publish({**probe_chart("operator"), "templates/crd.yaml": WIDGET_CRD})
    addons = {
        "strings": {**probe, "values": STRINGS},
        "http": {**probe, "namespace": "elsewhere", "releaseName": "renamed", "values": {"from": "http"}},
        "git": {**chart_in_git, "values": {"from": "git"}},
        "local": {"path": "../files/chart", "values": {"from": "local"}},
        "bundle": {
            **probe,
            "values": {"from": "main"},
            "extraCharts": {
                "newer": {**probe, "version": "1.1.0", "releaseName": "newer", "values": {"from": "newer"}},
                "other": {**chart_in_git, "releaseName": "other"},
            },
        },
        "operator": {
            **operator,
            "resources": {"widget": {"manifest": WIDGET}, "early": {"phase": "pre", "manifest": config_map("early")}},
        },
        "chartless": {"resources": {"note": {"manifest": config_map("note"), "namespaces": ["chartless", "default"]}}},
        "labelled": {**probe, "namespaceMetadata": {"labels": {"mesh": "on"}, "annotations": {"owner": "{{ team }}"}}},
        "defined": {
            **probe,
            "namespaceMetadata": {"labels": {"mesh": "on"}},
            "resources": {"namespace": {"manifest": namespace("defined")}},
        },
        "definer": {"resources": {"namespace": {"manifest": namespace("guest")}}},
        "guest": {**probe, "namespaceMetadata": {"annotations": {"owner": "guest"}}},
        "kustomized": {**chart_in_git, "path": "plain", "source": {"kustomize": {"namePrefix": "my-"}}},
        "migrated": {**probe, "resources": {"migration": {"manifest": MIGRATION}}},
        "manual": {**probe, "application": {"spec": {"syncPolicy": {"automated": None}}}},
        "patched": {
            **probe,
            "application": {
                "metadata": {"annotations": {"note": "{{ .app.name }}"}, "labels": {"team": "platform"}},
                "spec": {"revisionHistoryLimit": 2, "syncPolicy": {"automated": {"prune": False}}},
            },
            "source": {"helm": {"parameters": [{"name": "from", "value": "parameter"}]}},
        },
    }
    fleet = new_fleet().configure(argocd=argocd.settings).write(below("files/chart", probe_chart("from-fleet")))
    write_layers(fleet, CLUSTER, probe, TRICKY_LAYERS)
    fleet.write({"profiles/more.yaml": {"when": {"environment": "prod"}, "addons": addons}})
    # Both clusters are the lab, so they must not share an addon.
    own = {"layered": {"enabled": False}, "own-hub": probe}
    fleet.cluster("own", argocd={"hub": "self"}, addons=own).release()
    with argocd.root("sync-root", fleet):
        yield


def test_the_chart_gets_the_values_that_helm_merges(argocd: Argocd, lab: Kubernetes) -> None:
    argocd.synced(CLUSTER, "layered")
    values = probed(lab.get("configmap", "layered", "layered"))
    assert_same(values, helm_values(*TRICKY_LAYERS))
    assert values["resources"] == {"limits": {"memory": "64Mi"}}
    assert (values["quotedSwitch"], values["accountId"]) == ("on", "012345678901")
    assert values["alert"] == "{{ $labels.instance }} is down"
    assert values["script"] == '#!/bin/sh\n  echo "indented"\n\nexit 0\n'


def test_nasty_strings_arrive_unchanged(argocd: Argocd, lab: Kubernetes) -> None:
    argocd.synced(CLUSTER, "strings")
    assert probed(lab.get("configmap", "strings", "strings"))["strings"] == STRINGS["strings"]


@pytest.mark.parametrize(
    ("addon", "namespace", "release", "installed", "values"),
    [
        ("http", "elsewhere", "renamed", "probe-1.0.0", {"from": "http"}),
        ("git", "git", "git", "from-git-1.0.0", {"from": "git"}),
        ("local", "local", "local", "from-fleet-1.0.0", {"from": "local"}),
        ("bundle", "bundle", "bundle", "probe-1.0.0", {"from": "main"}),
        ("bundle", "bundle", "newer", "probe-1.1.0", {"from": "newer"}),
        ("bundle", "bundle", "other", "from-git-1.0.0", {}),
    ],
)
def test_each_source_installs_its_chart(
    argocd: Argocd, lab: Kubernetes, addon: str, namespace: str, release: str, installed: str, values: Object
) -> None:
    argocd.synced(CLUSTER, addon)
    found = lab.get("configmap", release, namespace)
    assert found["data"]["chart"] == installed
    assert probed(found) == PROBE_DEFAULTS | values


def test_resources_land_before_and_after_the_chart(argocd: Argocd, lab: Kubernetes) -> None:
    argocd.synced(CLUSTER, "operator")
    early, of_chart = (lab.get("configmap", name, "operator") for name in ("early", "operator"))
    widget = lab.get("widgets.example.com", "first", "operator")
    assert widget["spec"] == {"for": CLUSTER}
    # With one etcd, resource versions give the order of writes.
    written = [int(each["metadata"]["resourceVersion"]) for each in (early, of_chart, widget)]
    assert written == sorted(written)


def test_an_addon_may_have_only_resources(argocd: Argocd, lab: Kubernetes) -> None:
    argocd.synced(CLUSTER, "chartless")
    assert lab.find("configmap", "note", "chartless") and lab.find("configmap", "note", "default")


def test_namespace_metadata(argocd: Argocd, lab: Kubernetes) -> None:
    argocd.synced(CLUSTER, "labelled")
    metadata = lab.get("namespace", "labelled")["metadata"]
    assert (metadata["labels"]["mesh"], metadata["annotations"]["owner"]) == ("on", "{{ team }}")


def test_patches_reach_the_application(argocd: Argocd, lab: Kubernetes) -> None:
    application = argocd.synced(CLUSTER, "patched")
    assert application["metadata"]["annotations"]["note"] == "{{ .app.name }}"
    assert application["metadata"]["labels"]["team"] == "platform"
    assert application["spec"]["revisionHistoryLimit"] == 2
    automated = application["spec"]["syncPolicy"]["automated"]
    assert automated["selfHeal"] and not automated.get("prune")
    assert probed(lab.get("configmap", "patched", "patched"))["from"] == "parameter"


def test_a_null_patch_turns_automated_sync_off_for_one_addon(argocd: Argocd, lab: Kubernetes) -> None:
    def compared() -> Object | None:
        application = argocd.applications(CLUSTER).get("manual", {})
        return application if status(application, "sync", "status") == "OutOfSync" else None

    manual = argocd.wait_for("manual to be compared", compared)
    assert argocd.synced(CLUSTER, "http")["spec"]["syncPolicy"]["automated"] == {"prune": True, "selfHeal": True}
    assert "automated" not in manual["spec"]["syncPolicy"]
    assert lab.find("configmap", "manual", "manual") is None


def test_a_cluster_that_is_its_own_hub_syncs_in_cluster(argocd: Argocd, lab: Kubernetes) -> None:
    destination = argocd.synced("own", "own-hub")["spec"]["destination"]
    assert destination == {"server": "https://kubernetes.default.svc", "namespace": "own-hub"}
    assert probed(lab.get("configmap", "own-hub", "own-hub")) == PROBE_DEFAULTS


def test_namespace_metadata_joins_a_namespace_that_a_resource_defines(argocd: Argocd, lab: Kubernetes) -> None:
    for addon in ("defined", "definer", "guest"):
        argocd.synced(CLUSTER, addon)
    defined, guest = (lab.get("namespace", name)["metadata"] for name in ("defined", "guest"))
    assert (defined["labels"].get("mesh"), defined["labels"].get("from")) == ("on", "resource")
    assert (guest["annotations"].get("owner"), guest["labels"].get("from")) == ("guest", "resource")


def test_a_source_patch_makes_a_folder_in_git_a_kustomization(argocd: Argocd, lab: Kubernetes) -> None:
    assert argocd.synced(CLUSTER, "kustomized")["status"]["sourceTypes"] == ["Kustomize"]
    assert lab.find("configmap", "my-note", "kustomized")


def test_a_hook_job_may_have_a_generated_name(argocd: Argocd, lab: Kubernetes) -> None:
    (name,) = argocd.wait_for("the hook", lambda: lab.by_name("jobs", "migrated"))
    assert name.startswith("migrate-") and lab.find("configmap", "migrated", "migrated") is None
    lab.complete_job(name, "migrated")
    argocd.synced(CLUSTER, "migrated")
    assert lab.find("configmap", "migrated", "migrated")
