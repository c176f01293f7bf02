"""Compares what a GitOps Bridge repository and the fleet imported from it make the real controller generate."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .argocd import ApplicationSets, has_missed_cluster
from .documents import Object, differences, load_all
from .helm import helm_values
from .kubernetes import Kubernetes
from .process import free_addresses, port, run

# By cluster and name.
type Applications = dict[tuple[str, str], Object]


class ApplicationSetsWithGit(ApplicationSets):
    """Also runs git generators, so give it only what names loopback servers. Nothing is synced."""

    def __init__(self, lab: Kubernetes, namespace: str) -> None:
        super().__init__(lab, namespace)
        redis, metrics = free_addresses(2)
        lab.daemons.start(
            f"{namespace}-redis", "redis-server", "--bind", "127.0.0.1", "--port", port(redis), "--save", ""
        )
        self._start(
            "repo-server",
            "--address=127.0.0.1",
            f"--port={port(self._repo_server)}",
            f"--redis={redis}",
            "--metrics-address=127.0.0.1",
            f"--metrics-port={port(metrics)}",
        )


def generate(controller: ApplicationSets, secrets: Iterable[Object], sets: Iterable[Object]) -> Applications:
    """Applies both, takes the Applications, and leaves the namespace as it was."""
    lab, namespace = controller.lab, controller.namespace
    secrets, sets = list(secrets), list(sets)
    for each in secrets + sets:
        each["metadata"]["namespace"] = namespace
    lab.apply(secrets)
    lab.apply(sets, "--validate=false")

    def have_settled() -> bool:
        found = lab.by_name("applicationsets", namespace).values()
        return all(each.get("status", {}).get("conditions") and not has_missed_cluster(each) for each in found)

    controller.wait_for("the ApplicationSets", have_settled)
    applications = lab.by_name("applications", namespace)
    collections = f"/apis/argoproj.io/v1alpha1/namespaces/{namespace}"
    lab.kubectl("delete", f"--raw={collections}/applicationsets")

    def are_gone() -> bool:
        lab.kubectl("delete", f"--raw={collections}/applications")
        left = lab.by_name("applications", namespace)
        for name in (name for name, each in left.items() if each["metadata"].get("finalizers")):
            patch = '--patch={"metadata": {"finalizers": null}}'
            lab.kubectl("patch", "application", name, "--namespace", namespace, "--type=merge", patch, check=False)
        return not left

    controller.wait_for("the Applications to go", are_gone)
    lab.kubectl("delete", "secrets", "--namespace", namespace, "--selector=argocd.argoproj.io/secret-type=cluster")
    return {(each["spec"]["destination"]["name"], name): each for name, each in applications.items()}


def written_sets(folder: Path) -> list[Object]:
    return [each for path in sorted(folder.rglob("*.yaml")) for each in load_all(path.read_text())]


def chart_sets(repository: Path, secret: Object) -> list[Object]:
    """Real Helm's output for the gitops-bridge chart, as it is installed on this cluster."""
    labels, name = secret["metadata"]["labels"], secret["stringData"]["name"]
    folders = ["default", f"environments/{labels['environment']}", f"clusters/{name}"]
    folders += [f"tenants/{labels.get('tenant')}/{folder}" for folder in folders]
    files = (repository / folder / "addons/gitops-bridge/values.yaml" for folder in folders)
    flags = (f"--values={file}" for file in files if file.exists())
    return load_all(run("helm", "template", "addons", repository / "charts/gitops-bridge", *flags).stdout)


def fleet_sets(fleet: Path, secrets: Iterable[Object]) -> list[Object]:
    names = ",".join(secret["stringData"]["name"] for secret in secrets)
    return load_all(run("stackgen", "render", "--cluster", names, cwd=fleet).stdout)


@cache
def _effective(*layers: str) -> Object:
    return helm_values(*layers, defaults={})


def _chart(source: Object, name: str, root: Path) -> Object:
    """`root` is a checkout of the repository that holds the source's files."""
    helm = source.get("helm", {})
    files = (root / path.removeprefix("$values/").lstrip("/") for path in helm.get("valueFiles", []))
    inline = json.dumps(helm["valuesObject"]) if "valuesObject" in helm else helm.get("values", "")
    if "chart" in source:
        origin = {"chart": f"{source['repoURL']}/{source['chart']}", "version": source["targetRevision"]}
    else:
        # The fleet reads a copy, so the files must agree and the path cannot.
        templates = root / source["path"] / "templates"
        texts = {str(path.relative_to(templates)): path.read_text() for path in templates.rglob("*") if path.is_file()}
        (about,) = load_all((root / source["path"] / "Chart.yaml").read_text())
        origin = {"chart": about["name"], "version": about["version"], "templates": texts}
    return {
        **origin,
        "releaseName": helm.get("releaseName") or name,
        "parameters": helm.get("parameters"),
        "values": _effective(*(file.read_text() for file in files if file.is_file()), inline),
    }


def essentials(application: Object, root: Path) -> Object:
    spec, name = application["spec"], application["metadata"]["name"]
    sources = spec.get("sources") or [spec["source"]]
    charts = (each for each in sources if "chart" in each or (root / each.get("path", "") / "Chart.yaml").exists())
    return {
        "namespace": spec["destination"].get("namespace", ""),
        "project": spec["project"],
        "syncPolicy": spec.get("syncPolicy"),
        "ignoreDifferences": spec.get("ignoreDifferences"),
        "finalizers": application["metadata"].get("finalizers"),
        "charts": {str(at): _chart(source, name, root) for at, source in enumerate(charts)},
    }


@dataclass
class Comparison:
    agreeing: int
    problems: list[str]


def compare(original: Applications, repository: Path, imported: Applications, fleet: Path) -> Comparison:
    """The fleet's output must be written."""
    problems = [f"{key}: only from the original" for key in sorted(original.keys() - imported.keys())]
    problems += [f"{key}: only from the fleet" for key in sorted(imported.keys() - original.keys())]
    agreeing = 0
    for key in sorted(original.keys() & imported.keys()):
        found = differences(essentials(imported[key], fleet), essentials(original[key], repository))
        problems += [f"{key}: {line}" for line in found]
        agreeing += not found
    return Comparison(agreeing, problems)
