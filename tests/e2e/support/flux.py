"""Flux's command line: its manifests, and its build of a cluster's tree."""

from functools import cache

from .documents import Object, dump, load_all
from .fleet import Fleet
from .process import run

NAMESPACE = "flux-system"


@cache
def components() -> str:
    return run("flux", "install", "--export").stdout


def flux_crds() -> list[Object]:
    return [each for each in load_all(components()) if each["kind"] == "CustomResourceDefinition"]


def bootstrap(fleet: Fleet, cluster: str) -> None:
    """Writes the folder that `flux bootstrap --path rendered/CLUSTER` would commit."""
    metadata = {"name": NAMESPACE, "namespace": NAMESPACE}
    source = {
        "apiVersion": "source.toolkit.fluxcd.io/v1",
        "kind": "GitRepository",
        "metadata": metadata,
        "spec": {"interval": "1m", "url": fleet.url, "ref": {"branch": "main"}},
    }
    root = {
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": metadata,
        "spec": {
            "interval": "10m",
            "path": f"./rendered/{cluster}",
            "prune": True,
            "sourceRef": {"kind": "GitRepository", "name": NAMESPACE},
        },
    }
    files = {"gotk-components.yaml": components(), "gotk-source.yaml": dump(source), "gotk-sync.yaml": dump(root)}
    index = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": list(files)}
    files["kustomization.yaml"] = dump(index)
    fleet.write({f"rendered/{cluster}/{NAMESPACE}/{name}": text for name, text in files.items()})


def build(fleet: Fleet, cluster: str, recursive: bool = True) -> str:
    """What the root Kustomization applies and, if `recursive`, all those below it."""
    folder = f"rendered/{cluster}"
    command = ["flux", "build", "kustomization", NAMESPACE, "--dry-run", f"--path={folder}"]
    command.append(f"--kustomization-file={folder}/{NAMESPACE}/gotk-sync.yaml")
    if recursive:
        command += ["--recursive", f"--local-sources=GitRepository/{NAMESPACE}/{NAMESPACE}=."]
    return run(*command, cwd=fleet.root).stdout


def flux_values(objects: list[Object]) -> dict[str, list[str | Object]]:
    """By release name, the values of each HelmRelease in the order in which Flux merges them."""

    def key(each: Object, name: str) -> tuple[str, str]:
        return each["metadata"]["namespace"], name

    maps = {key(each, each["metadata"]["name"]): each for each in objects if each["kind"] == "ConfigMap"}
    found = {}
    for release in (each for each in objects if each["kind"] == "HelmRelease"):
        spec = release["spec"]
        referenced = [
            maps[key(release, source["name"])]["data"]["values.yaml"] for source in spec.get("valuesFrom", [])
        ]
        found[spec["releaseName"]] = [*referenced, spec.get("values", {})]
    return found
