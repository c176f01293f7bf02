"""Flux's controllers on a hub, and under multi-tenancy lockdown. There are two API servers."""

from collections.abc import Callable
from pathlib import Path

from support.documents import Object, config_map, kustomize_folder
from support.fleet import Fleet
from support.flux_controllers import FluxCluster, FluxFleet, condition
from support.git_server import GitServer
from support.helm import below, probe_chart
from support.repository import Repository

REMOTE = {"kubeConfig": {"secretRef": {"name": "${{ cluster.name }}"}}}
RESOURCES = {"late": {"manifest": config_map("late")}}


def test_a_hub_installs_on_its_cluster_until_the_root_is_deleted(
    site: FluxFleet, locked_cluster: FluxCluster, probe: Object, git_server: GitServer, tmp_path: Path
) -> None:
    hub, remote = site.cluster, locked_cluster

    def installed() -> set[str]:
        return set(remote.by_name("configmaps", site.apps))

    hub.apply([remote.kubeconfig_secret("one", site.namespace)])
    site.fleet.write(below("files/chart", probe_chart("local"))).cluster("stays", flux={"kubeConfig": None})
    local = {"path": "../files/chart", "onRemove": "delete", "resources": RESOURCES}
    site.fleet.write(below("files/folder", kustomize_folder("folder")))
    folder = {"kustomize": {"path": "../files/folder", "overrideNamespace": True}, "onRemove": "delete"}
    upstream = Repository(tmp_path, git_server.create()).write(below("base", kustomize_folder("fetched")))
    commit = upstream.commit()
    upstream.push()
    fetched = {"repoUrl": upstream.url, "version": commit, "kustomize": {"path": "base", "overrideNamespace": True}}
    kept = {**probe, "values": {"untouched": None}}
    site.configure(REMOTE).addons(kept=kept, local=local, folder=folder, fetched=fetched).install().settle()
    everything = {"kept", "local", "late", "folder", "fetched"}
    assert installed() == everything
    assert "untouched" not in remote.values("kept", site.apps)
    assert not hub.find("namespace", site.apps)

    site.fleet.write({"files/chart/values.yaml": {"untouched": "edited"}})
    site.release().settle()
    assert remote.values("local", site.apps) == {"untouched": "edited"}

    (site.fleet.root / "clusters/one.yaml").unlink()
    written = site.fleet.run("render", "--write", "--allow-destructive")
    assert "kubectl delete kustomization stackgen-one" in written.stderr
    site.push()

    def has_lost_its_path() -> bool:
        return "path not found" in condition(site.get("kustomization", "stackgen-one")).get("message", "")

    site.wait_for("the root to fail", has_lost_its_path)
    assert installed() == everything
    hub.kubectl("delete", "kustomization", "stackgen-one", "--namespace", site.namespace)
    site.wait_for("the uninstall", lambda: installed() == {"kept", "fetched"} and not site.stages())
    assert site.find("helmrelease", "one-kept")


def test_a_service_account_reaches_every_object_under_lockdown(
    locked_cluster: FluxCluster, flux_cluster: FluxCluster, new_fleet: Callable[[], Fleet], probe: Object
) -> None:
    """The cluster `one` runs the locked Flux, which is also the hub of `far`."""
    site = FluxFleet(locked_cluster, new_fleet())
    locked_cluster.kubectl("create", "serviceaccount", "deployer", "--namespace", site.namespace)
    for cluster in (locked_cluster, flux_cluster):
        grant = ("--clusterrole=cluster-admin", f"--serviceaccount={site.namespace}:deployer")
        cluster.kubectl("create", "clusterrolebinding", site.namespace, *grant)
    locked_cluster.apply([flux_cluster.kubeconfig_secret("far", site.namespace)])
    addons = {"app": {**probe, "resources": RESOURCES}}
    site.addons(**addons).fleet.cluster("far", flux=REMOTE, addons=addons)

    site.install("one", "far")
    site.wait_for(
        "a refusal",
        lambda: "forbidden" in condition(site.find("kustomization", site.namespace)).get("message", "").lower(),
    )

    site.configure({"serviceAccountName": "deployer"}).release().bootstrap("one", "far")
    site.settle()
    assert {"stackgen-ready", "far-stackgen-ready", "far-stackgen-namespaces"} <= site.stages().keys()
    for cluster in (locked_cluster, flux_cluster):
        assert cluster.by_name("configmaps", site.apps).keys() == {"app", "late"}
    site.stop()
