"""From `init` to a cluster: stackgen publishes to Gitea, and a bootstrapped Argo CD syncs from there."""

import shutil
from pathlib import Path

import pytest

from support import flux
from support.argocd import API_VERSION, Argocd
from support.chart_server import ChartServer
from support.documents import load_all
from support.gitea import Gitea, Hosted
from support.helm import probe_chart
from support.kubernetes import Kubernetes
from support.publisher import Publisher
from support.sshd import Sshd

PROJECT = "loop"


def admit(argocd: Argocd, remote: Hosted, charts: ChartServer) -> None:
    """What an operator does once: trusts the CA, stores the token, and allows the two repositories."""
    shutil.copy(remote.gitea.ca, argocd.lab.daemons.folder / "127.0.0.1")
    metadata = {"name": PROJECT, "namespace": argocd.namespace}
    labels = {"argocd.argoproj.io/secret-type": "repository"}
    login = {"url": remote.url, "username": Gitea.USER, "password": remote.gitea.token}
    project = {
        "sourceRepos": [remote.url, charts.url],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    argocd.lab.apply(
        [
            {"apiVersion": "v1", "kind": "Secret", "metadata": {**metadata, "labels": labels}, "stringData": login},
            {"apiVersion": API_VERSION, "kind": "AppProject", "metadata": metadata, "spec": project},
        ]
    )


def test_the_whole_loop(tmp_path: Path, gitea: Gitea, argocd: Argocd, lab: Kubernetes, charts: ChartServer) -> None:
    addon = {**charts.publish(probe_chart("looped")), "namespace": "loop-${{ cluster.name }}"}
    charts.publish(probe_chart("looped", "2.0.0"))
    remote = gitea.reserve()
    admit(argocd, remote, charts)

    fleet = Publisher(tmp_path / "fleet")
    fleet.run("init", "--kubernetes=1.34", f"--repository-url={remote.url}")
    # init's addons come from public hosts.
    fleet.write({"stacks/1.34.yaml": {"addons": {"looped": addon}}})
    fleet.write({"defaults.yaml": "", "environments/dev.yaml": "", "environments/prod.yaml": ""})
    fleet.cluster("apart", environment="dev", argocd={"hub": "default-2"})
    fleet.settings |= {"promotion": ["dev", "prod"], "argocd": {**argocd.settings, "project": PROJECT}}
    fleet.over_https(remote, branch="deploy")
    fleet.run("promote", "1.34", "--all", "--commit")
    fleet.publish("--create")

    def bootstrap(scope: str) -> str:
        (root,) = lab.apply(fleet.run("bootstrap", scope, f"--project={PROJECT}").stdout)
        return root["metadata"]["name"]

    def roots() -> set[str]:
        found = lab.by_name("applications", argocd.namespace).items()
        return {name for name, each in found if each["spec"].get("source", {}).get("repoURL") == remote.url}

    def wait_for(cluster: str, version: str) -> None:
        def has_arrived() -> bool:
            found = lab.find("configmap", "looped", f"loop-{cluster}")
            return found is not None and found["data"]["chart"] == f"looped-{version}"

        argocd.wait_for(f"{version} on {cluster}", has_arrived)

    def publish(*clusters: str) -> None:
        commit = fleet.publish()["commit"]
        for cluster in clusters:
            argocd.refresh(f"stackgen-{cluster}", commit)

    hub = bootstrap("--hub=default")
    wait_for("dev-1", "1.0.0")
    wait_for("prod-1", "1.0.0")
    assert roots() == {"stackgen-dev-1", "stackgen-prod-1"}

    fleet.run("stack", "set", "1.34", "looped=2.0.0", "--commit")
    publish("dev-1", "prod-1")
    wait_for("dev-1", "2.0.0")
    assert "2.0.0" not in remote.output("prod-1", "deploy")

    fleet.run("promote", "1.34", "--commit")
    publish("prod-1")
    wait_for("prod-1", "2.0.0")

    fleet.run("rollback", "1.34", "--env=prod", "--commit")
    publish("prod-1")
    wait_for("prod-1", "1.0.0")

    fleet.cluster("later", environment="prod", clusterConfigPath="deep/below/later")
    fleet.cluster("later-apart", environment="prod", argocd={"hub": "default-2"}).commit()
    publish()
    # What a git webhook would do.
    refresh = "argocd.argoproj.io/application-set-refresh=true"
    lab.kubectl("annotate", "applicationset", hub, refresh, "--namespace", argocd.namespace)
    wait_for("later", "1.0.0")
    assert roots() == {"stackgen-dev-1", "stackgen-prod-1", "stackgen-later"}

    bootstrap("--cluster=apart")
    wait_for("apart", "2.0.0")


@pytest.mark.parametrize("scheme", ["ssh", "https"])
def test_api_server_accepts_the_flux_bootstrap(
    publisher: Publisher, lab: Kubernetes, gitea: Gitea, sshd: Sshd, scheme: str
) -> None:
    publisher.settings["engine"] = "flux"
    if scheme == "ssh":
        publisher.over_ssh(sshd, remote := sshd.create())
    else:
        publisher.over_https(remote := gitea.create())
    publisher.assert_lands(remote)
    text = publisher.run("bootstrap", "--cluster=one").stdout
    lab.apply(text, "--dry-run=server")
    source, root = load_all(text)
    assert (source["spec"]["url"], source["metadata"]["namespace"]) == (remote.url, flux.NAMESPACE)
    assert remote.git("ls-tree", "--name-only", f"main:{root['spec']['path'].removeprefix('./')}") == "stackgen"
