"""`stackgen charts` against real Helm, git, a static server, an OCI registry and Argo CD."""

import json
import os
from hashlib import sha256
from pathlib import Path

import pytest

from support.argocd import Argocd
from support.chart_server import PASSWORD, USER, ChartServer, package, serve_charts
from support.documents import Object
from support.fleet import Fleet
from support.git_server import GitServer
from support.helm import PROBE_DEFAULTS, below, chart, probe_chart, probed
from support.kubernetes import Kubernetes
from support.process import run
from support.registry import Registry
from support.repository import Repository


@pytest.fixture(autouse=True)
def own_logins(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """No test finds another's logins or downloads."""
    for variable in ("HELM_CONFIG_HOME", "HELM_CACHE_HOME", "DOCKER_CONFIG", "STACKGEN_CACHE_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / variable))


def locked(fleet: Fleet) -> dict[str, Object]:
    """By chart."""
    result = fleet.run("charts", "lock")
    assert PASSWORD not in result.stdout + result.stderr
    return {line["chart"]: line for line in map(json.loads, fleet.read("stackgen.lock").splitlines())}


def refusal(fleet: Fleet, *arguments: str | Path) -> str:
    result = fleet.run("charts", *arguments, check=False)
    assert result.returncode == 1 and PASSWORD not in result.stderr, result
    return result.stderr


def digest(archive: bytes) -> str:
    return f"sha256:{sha256(archive).hexdigest()}"


def test_a_private_repository_takes_the_login_of_helm_repo_add(fleet: Fleet, tmp_path: Path) -> None:
    with serve_charts(tmp_path / "charts", is_private=True) as server:
        fleet.cluster("one", addons={"probe": server.publish(probe_chart())})
        assert "error[authentication]" in refusal(fleet, "lock")
        run("helm", "repo", "add", "private", server.url, "--username", USER, "--password-stdin", stdin=PASSWORD)
        assert locked(fleet)["probe"]["digest"] == digest((server.folder / "probe-1.0.0.tgz").read_bytes())


def test_a_private_registry_takes_the_login_of_helm_or_docker(
    fleet: Fleet, private_registry: Registry, monkeypatch: pytest.MonkeyPatch
) -> None:
    private_registry.log_in()
    addon = private_registry.publish(probe_chart(), "logins")
    expected = digest(private_registry.pull(f"{addon['repoUrl']}/probe", "1.0.0"))
    fleet.cluster("one", addons={"probe": addon})
    assert "error[certificate]" in refusal(fleet, "lock")
    assert "error[certificate]" in refusal(fleet, "lock", "--plain-http")
    monkeypatch.setenv("SSL_CERT_FILE", str(private_registry.ca))
    assert locked(fleet)["probe"]["digest"] == expected
    # The flag allows a registry without TLS, and takes it from none that has it.
    fleet.run("charts", "lock", "--plain-http")
    moved = Path(os.environ["HELM_CONFIG_HOME"], "registry").rename(fleet.root.parent / "docker-logins")
    assert "error[authentication]" in refusal(fleet, "lock")
    monkeypatch.setenv("DOCKER_CONFIG", str(moved))
    assert locked(fleet)["probe"]["digest"] == expected


def test_outdated_reads_what_helm_pushed(fleet: Fleet, registry: Registry) -> None:
    addon = registry.publish(probe_chart(), "outdated")
    for version, kubernetes in (("1.1.0+build", ">=1.34.0-0"), ("1.2.0", ">=1.35.0-0")):
        metadata = {"apiVersion": "v2", "name": "probe", "version": version, "kubeVersion": kubernetes}
        registry.publish({"Chart.yaml": metadata}, "outdated")
    fleet.write({"stacks/1.34.yaml": {"addons": {"probe": addon}}}).cluster("one")
    fleet.run("charts", "outdated", "--write", "--minor")
    assert locked(fleet)["probe"]["version"] == "1.1.0+build"


def test_a_chart_in_git_is_locked_at_a_commit(fleet: Fleet, git_server: GitServer, tmp_path: Path) -> None:
    upstream = Repository(tmp_path / "upstream", git_server.create())
    upstream.write({**below("charts/a", chart("a", {})), "shared.yaml": {"replicaCount": 1}})
    (upstream.root / "charts/a/values.yaml").symlink_to("../../shared.yaml")
    first = upstream.commit()
    upstream.git("tag", "--annotate", "--message", "Release", "v1.0.0")
    upstream.push()

    def use(version: str, path: str = "charts/a") -> None:
        addon = {"repoUrl": upstream.url, "path": path, "version": version, "values": {"replicacount": 2}}
        fleet.cluster("one", addons={"a": addon})

    for version in ("HEAD", first, "refs/tags/v1.0.0", "v1.0.0", "main"):
        use(version)
        assert locked(fleet)["charts/a"]["resolved"] == first
    assert "did you mean `replicaCount`?" in fleet.run("validate").stderr
    second = upstream.write({"shared.yaml": {"replicas": 1}}).commit()
    upstream.push()
    assert locked(fleet)["charts/a"]["resolved"] == first
    fleet.run("charts", "lock", "--update")
    assert locked(fleet)["charts/a"]["resolved"] == second

    use("v1.0.0")
    locked(fleet)
    upstream.git("tag", "--force", "v1.0.0")
    upstream.git("push", "--force", "origin", "v1.0.0")
    assert "error[digest-mismatch]" in refusal(fleet, "lock")
    for version, path in (("v9.0.0", "charts/a"), ("main", "charts/missing")):
        use(version, path)
        assert "error[chart-not-found]" in refusal(fleet, "lock")


def test_an_index_of_50_mb_with_relative_urls(fleet: Fleet, tmp_path: Path) -> None:
    with serve_charts(tmp_path / "charts") as server:
        addon = package(probe_chart(), server.folder / "deep")
        run("helm", "repo", "index", server.folder)
        index = server.folder / "index.yaml"
        entry = f"  - description: {'Some words. ' * 70}\n    urls:\n    - other.tgz\n    version: 1.0.%d\n"
        filler = "".join(entry % number for number in range(56_000))
        index.write_text(index.read_text().replace("entries:\n", f"entries:\n  other:\n{filler}"))
        assert index.stat().st_size > 50_000_000
        fleet.cluster("one", addons={"probe": {"repoUrl": server.url, **addon}})
        assert locked(fleet)["probe"]["digest"] == digest((server.folder / "deep/probe-1.0.0.tgz").read_bytes())


def test_images_are_those_of_each_clusters_values(fleet: Fleet, charts: ChartServer) -> None:
    def pod(name: str, image: str, hook: str = "") -> str:
        annotations = f"{{helm.sh/hook: {hook}}}" if hook else "{}"
        head = f"apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}, annotations: {annotations}}}\n"
        return f"{head}spec:\n  containers:\n    - name: a\n      image: {image}\n"

    files = {
        "values.yaml": {"tag": "default"},
        "templates/pod.yaml": pod("a", "example.com/app:{{ .Values.tag }}-{{ .Capabilities.KubeVersion.Minor }}"),
        "templates/hook.yaml": pod("b", "hook:1", "pre-install"),
        "templates/test.yaml": pod("c", "test:1", "test"),
    }
    fleet.write({"defaults.yaml": {"addons": {"app": charts.publish(chart("with-images", files))}}})
    fleet.write(below("files/own", chart("own", {"templates/pod.yaml": pod("d", "own/chart:1")})))
    fleet.cluster("one", addons={"own": {"path": "../files/own"}})
    fleet.cluster("two", kubernetesVersion="1.33", addons={"app": {"values": {"tag": "other"}}})
    of_two = ["docker.io/library/hook:1", "example.com/app:other-33"]
    assert fleet.run("charts", "images", "--cluster", "two").stdout.split() == of_two
    of_one = ["docker.io/own/chart:1", "example.com/app:default-34"]
    assert fleet.run("charts", "images").stdout.split() == sorted(of_one + of_two)


@pytest.mark.parametrize("which", ["registry", "private_registry"])
def test_helm_pulls_what_was_carried_across_and_pushed(
    fleet: Fleet, tmp_path: Path, request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch, which: str
) -> None:
    target: Registry = request.getfixturevalue(which)
    carried, mirror = tmp_path / "carried", f"oci://{target.host}/carried"
    with serve_charts(tmp_path / "upstream") as upstream:
        fleet.cluster("one", addons={"probe": upstream.publish(probe_chart(version="1.0.0+build"))})
        before = locked(fleet)
        fleet.run("charts", "mirror", "--to", carried)
    archive = (upstream.folder / "probe-1.0.0+build.tgz").read_bytes()
    with serve_charts(carried) as served:
        run("helm", "pull", "probe", "--repo", served.url, "--version", "1.0.0+build", "--destination", tmp_path)
    assert (tmp_path / "probe-1.0.0+build.tgz").read_bytes() == archive

    if target.ca:
        monkeypatch.setenv("SSL_CERT_FILE", str(target.ca))
        assert "error[authentication]" in refusal(fleet, "mirror", "--from", carried, "--to", mirror)
    target.log_in()
    run("stackgen", "charts", "mirror", "--from", carried, "--to", mirror, cwd=tmp_path)
    assert target.pull(f"{mirror}/probe", "1.0.0+build") == archive
    monkeypatch.setenv("STACKGEN_CACHE_DIR", str(tmp_path / "empty"))
    assert locked(fleet.configure(airgapped=True, mirrors={upstream.url: mirror})) == before


def test_argocd_syncs_from_each_kind_of_mirror_while_upstream_is_stopped(
    fleet: Fleet,
    tmp_path: Path,
    lab: Kubernetes,
    argocd: Argocd,
    tls_registry: Registry,
    private_registry: Registry,
    request: pytest.FixtureRequest,
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    authorities = "".join(each.ca.read_text() for each in (tls_registry, private_registry) if each.ca)
    # Argo CD finds a host's CAs in a file of its name.
    trusted = lab.daemons.folder / "127.0.0.1"
    trusted.write_text(authorities)
    request.addfinalizer(trusted.unlink)
    monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
    private_registry.log_in()
    folder, login = tmp_path / "mirror", {"username": USER, "password": PASSWORD}
    with serve_charts(folder) as static, serve_charts(folder, is_private=True) as private:
        mirrors: dict[str, tuple[str, Object]] = {
            "gap-static": (static.url, {}),
            "gap-private": (private.url, login),
            "gap-oci": (f"oci://{tls_registry.host}/gap", {"enableOCI": "true"}),
            "gap-private-oci": (f"oci://{private_registry.host}/gap", {"enableOCI": "true", **login}),
        }
        with serve_charts(tmp_path / "upstream") as upstream:
            addon = {**upstream.publish(probe_chart("gap")), "values": {"on": "${{ cluster.name }}"}}
            fleet.configure(argocd={**argocd.settings, "project": "gap"}, airgapped=True)
            for name, (url, _) in mirrors.items():
                fleet.cluster(name, mirrors={upstream.url: url}, addons={"gap": {**addon, "namespace": name}})
            for destination in (folder, mirrors["gap-oci"][0], mirrors["gap-private-oci"][0]):
                fleet.run("charts", "mirror", "--to", destination)

        addresses = {name: url.removeprefix("oci://") for name, (url, _) in mirrors.items()}
        project = {"sourceRepos": list(addresses.values()), "destinations": [{"server": "*", "namespace": "*"}]}
        project["clusterResourceWhitelist"] = [{"group": "", "kind": "Namespace"}]
        metadata = {"name": "gap", "namespace": argocd.namespace}
        objects = [{"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": metadata, "spec": project}]
        for name, (_, access) in mirrors.items():
            secret = {**metadata, "name": name, "labels": {"argocd.argoproj.io/secret-type": "repository"}}
            data = {"type": "helm", "name": name, "url": addresses[name], **access}
            objects.append({"apiVersion": "v1", "kind": "Secret", "metadata": secret, "stringData": data})
        lab.apply(objects)

        fleet.release()
        with argocd.root("gap", fleet):
            for name in mirrors:
                assert argocd.synced(name, "gap")["spec"]["sources"][0]["repoURL"] == addresses[name]
                assert probed(lab.get("configmap", "gap", name)) == {**PROBE_DEFAULTS, "on": name}
