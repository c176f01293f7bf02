"""Cluster Secrets, Flux hubs, and packages for idpbuilder."""

import json
from pathlib import Path

from support import flux
from support.argocd import Argocd
from support.documents import Object, config_map, load_all
from support.fleet import Fleet
from support.git_server import GitServer
from support.helm import below, probe_chart, probed
from support.kubernetes import Kubernetes
from support.process import run
from support.repository import Repository


def test_argocd_reaches_a_cluster_by_its_connection(
    argocd: Argocd, fleet: Fleet, lab: Kubernetes, probe: Object, tmp_path: Path
) -> None:
    credential = {"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {"token": lab.token}}
    (tmp_path / "connected.json").write_text(json.dumps(credential))
    connection = {
        # Not the address of the lab's other Secrets, so that their token cannot stand in.
        "server": lab.url.replace("127.0.0.1", "localhost"),
        "serverName": "kubernetes",
        "caData": (lab.daemons.folder / "certs/apiserver.crt").read_text(),
        "exec": {"command": "sh", "args": ["-c", 'cat "$FOLDER/${{ cluster.name }}.json"'], "env": {"FOLDER": str(tmp_path)}},
    }
    fleet.configure(argocd={"namespace": argocd.namespace})
    fleet.cluster("connected", connection=connection, facts={"zones": ["a"]}, addons={"connected": probe}).release()
    with argocd.root("connected", fleet):
        argocd.synced("connected", "connected")
        assert probed(lab.get("configmap", "connected", "connected"))["untouched"] == "default"
        metadata = lab.get("secret", "connected", argocd.namespace)["metadata"]
        assert (metadata["labels"]["enable_connected"], metadata["annotations"]["zones"]) == ("true", '["a"]')
    lab.kubectl("delete", "applicationset/addons-connected", "secret/connected", "--namespace", argocd.namespace)


def test_a_flux_hub_holds_two_remote_clusters(fleet: Fleet, lab: Kubernetes) -> None:
    chart = {"repoUrl": "https://charts.example.com", "chart": "probe", "version": "1.0.0"}
    addons = {
        "base": {**chart, "values": {"dropped": None}, "extraCharts": {"crds": chart}},
        "web": {"path": "files/chart", "dependsOn": ["base"], "resources": {"late": {"manifest": config_map("late")}}},
    }
    fleet.configure(engine="flux").write({"defaults.yaml": {"addons": addons}, **below("files/chart", probe_chart())})
    fleet.cluster("spoke-a", flux={"kubeConfig": {"secretRef": {"name": "${{ cluster.name }}-kubeconfig", "key": "value"}}})
    fleet.cluster("spoke-b", flux={"kubeConfig": {"configMapRef": {"name": "b"}}, "helmReleaseNamespace": "spokes"})
    fleet.run("render", "--write")
    lab.create_namespace("spokes")
    for cluster in ("spoke-a", "spoke-b"):
        text = fleet.run("bootstrap", "--cluster", cluster).stdout
        fleet.write({"root.yaml": text})
        (root,) = lab.apply(text, "--dry-run=server")
        command = ("flux", "build", "kustomization", root["metadata"]["name"], "--dry-run", "--kustomization-file=root.yaml")
        flags = (f"--path={root['spec']['path']}", "--recursive", f"--local-sources=GitRepository/{flux.NAMESPACE}/{flux.NAMESPACE}=.")
        built = load_all(run(*command, *flags, cwd=fleet.root).stdout)
        on_hub = [each for each in built if each["metadata"]["name"].startswith(f"{cluster}-")]
        assert len(on_hub) == len(load_all(fleet.run("render", "--cluster", cluster).stdout)) == 11
        remote = {each["metadata"]["name"].removeprefix(f"{cluster}-") + "/" + each["kind"] for each in lab.apply(on_hub, "--dry-run=server") if "kubeConfig" in each.get("spec", {})}
        releases = {f"{name}/HelmRelease" for name in ("base", "base-crds", "web")}
        assert remote == releases | {"stackgen-namespaces/Kustomization", "web-post/Kustomization"}


def test_a_cnoe_package_syncs_once_its_sources_are_replaced(
    argocd: Argocd, fleet: Fleet, lab: Kubernetes, probe: Object, git_server: GitServer
) -> None:
    """idpbuilder needs Docker. This does what its source does: makes a repository of each `cnoe://` folder."""
    addon = {**probe, "extraCharts": {"copy": {"path": "../files/chart"}}, "resources": {"own": {"manifest": config_map("own")}}}
    fleet.cluster("idp", addons={"packaged": addon}).write(below("files/chart", probe_chart("copy")))
    fleet.run("bootstrap", "--cluster=idp", "--cnoe")
    (file,) = (fleet.root / "cnoe").glob("*.yaml")
    (application,) = load_all(file.read_text())
    assert application["spec"]["destination"]["server"] == "https://kubernetes.default.svc"
    local = [source for source in application["spec"]["sources"] if source["repoURL"].startswith("cnoe://")]
    (folder,) = {source["repoURL"].removeprefix("cnoe://") for source in local}
    repository = Repository(file.parent / folder, git_server.create())
    repository.commit("Package")
    repository.push()
    for source in local:
        source["repoURL"] = repository.url
    application["metadata"]["namespace"] = argocd.namespace
    lab.apply([application])
    argocd.synced("idp", "packaged")
    assert lab.by_name("configmaps", "packaged").keys() == {"packaged", "copy", "own"}
