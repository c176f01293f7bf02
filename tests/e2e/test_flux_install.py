"""Flux's controllers install one fleet that has every kind of chart and resource."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator

import pytest

from support.documents import Object, assert_same, config_map
from support.fleet import Fleet
from support.flux_controllers import FluxCluster, FluxFleet, secret
from support.git_server import GitServer
from support.helm import below, helm_values, probe_chart
from support.registry import Registry
from support.repository import Repository
from support.samples import TRICKY_LAYERS, write_layers
from support.sops import AGE_KEY, ENCRYPTED_SECRET


@pytest.fixture(scope="module")
def installed(
    flux_cluster: FluxCluster, new_fleet: Callable[[], Fleet], probe: Object, registry: Registry, git_server: GitServer
) -> Iterator[FluxFleet]:
    site = FluxFleet(flux_cluster, new_fleet())
    in_git = Repository(new_fleet().root.with_suffix(".charts"), git_server.create())
    in_git.write(below("charts/probe", probe_chart("from-git"))).commit()
    in_git.push()
    addons = {
        "*": {"namespace": site.apps},
        "oci": {**registry.publish(probe_chart("from-oci"), "flux-install"), "source": {"spec": {"insecure": True}}},
        "git": {"repoUrl": in_git.url, "path": "charts/probe", "version": "main"},
        "staged": {
            **probe,
            "namespaceMetadata": {"labels": {"mesh": "on"}},
            "extraCharts": {"extra": {"path": "../files/chart", "values": {"from": "extra"}}},
            "resources": {
                "early": {"phase": "pre", "manifest": config_map("early")},
                "sealed": {"file": "../files/sealed.yaml"},
            },
        },
        "drifting": {**probe, "ignoreDifferences": [{"kind": "ConfigMap", "jsonPointers": ["/data/chart"]}]},
    }
    site.configure({"decryption": {"provider": "sops", "secretRef": {"name": "sops-age"}}})
    flux_cluster.apply([secret("sops-age", site.namespace, {"test.agekey": AGE_KEY})])
    write_layers(site.fleet, "one", {**probe, "namespace": site.apps}, TRICKY_LAYERS)
    site.fleet.write({"profiles/more.yaml": {"when": {}, "addons": addons}, "files/sealed.yaml": ENCRYPTED_SECRET})
    site.fleet.write(below("files/chart", probe_chart("local")))
    yield site.install().settle()
    site.stop()


def test_every_kind_of_chart_is_installed(installed: FluxFleet) -> None:
    maps = installed.cluster.by_name("configmaps", installed.apps)
    charts = {name: each["data"]["chart"].partition("+")[0] for name, each in maps.items() if name != "early"}
    assert charts == {
        "layered": "probe-1.0.0",
        "staged": "probe-1.0.0",
        "drifting": "probe-1.0.0",
        "oci": "from-oci-1.0.0",
        "git": "from-git-1.0.0",
        "extra": "local-1.0.0",
    }
    assert "early" in maps
    assert installed.cluster.get("namespace", installed.apps)["metadata"]["labels"]["mesh"] == "on"


def test_a_chart_gets_the_values_of_helm_template(installed: FluxFleet) -> None:
    values = installed.cluster.values("layered", installed.apps)
    assert_same(values, helm_values(*TRICKY_LAYERS))
    assert values["resources"] == {"limits": {"memory": "64Mi"}}


def test_a_sops_secret_is_decrypted(installed: FluxFleet) -> None:
    assert b64decode(installed.cluster.get("secret", "sealed", installed.apps)["data"]["password"]) == b"opened"


def test_drift_is_corrected_except_where_it_is_ignored(installed: FluxFleet) -> None:
    cluster, namespace = installed.cluster, installed.apps
    before = cluster.values("drifting", namespace)
    patch = f'{{"data": {{"chart": "edited", "values": "{b64encode(b"{}").decode()}"}}}}'
    cluster.kubectl("patch", "configmap", "drifting", "--namespace", namespace, "--patch", patch)
    installed.reconciled("drifting")
    assert cluster.values("drifting", namespace) == before
    assert cluster.get("configmap", "drifting", namespace)["data"]["chart"] == "edited"

    cluster.kubectl("delete", "configmap", "early", "--namespace", namespace)
    installed.reconcile("kustomization", "staged-pre")
    installed.wait_for("the resource to come back", lambda: cluster.find("configmap", "early", namespace))
