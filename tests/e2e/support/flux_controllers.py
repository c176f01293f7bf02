"""Flux's source, kustomize and helm controllers as plain processes, and a fleet that they deploy."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable
from gzip import decompress
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from .documents import Object, dump, load_all
from .fleet import Fleet
from .flux import flux_crds
from .helm import probed
from .kubernetes import Kubernetes
from .process import Daemons, free_addresses

CONTROLLERS = ("source-controller", "kustomize-controller", "helm-controller")


def condition(found: Object | None, kind: str = "Ready") -> Object:
    """Returns an object's condition of one type, or nothing if that is missing or about an older spec."""
    if not found:
        return {}
    for each in found.get("status", {}).get("conditions", []):
        if each["type"] == kind and each.get("observedGeneration") == found["metadata"]["generation"]:
            return each
    return {}


class FluxCluster(Kubernetes):
    """An API server of its own, so that the controllers see no object that names a public host."""

    def __init__(self, daemons: Daemons, binaries: Path, *applier_flags: str) -> None:
        super().__init__(daemons)
        self.install_crds(flux_crds())
        storage, *health = free_addresses(1 + len(CONTROLLERS))
        for folder in ("artifacts", "tmp"):
            (daemons.folder / folder).mkdir()
        storage_flags = (
            f"--storage-path={daemons.folder / 'artifacts'}",
            f"--storage-addr={storage}",
            f"--storage-adv-addr={storage}",
        )
        environment = {"KUBECONFIG": str(self.kubeconfig), "TMPDIR": str(daemons.folder / "tmp")}
        for name, address in zip(CONTROLLERS, health, strict=True):
            flags = storage_flags if name == "source-controller" else applier_flags
            # The address 0 turns metrics off. Without --events-addr, events go only to the API server.
            common = ("--metrics-addr=0", f"--health-addr={address}", "--requeue-dependency=1s", "--max-retry-delay=2s")
            daemons.start(name, binaries / name, *common, *flags, env=environment)

    def kubeconfig_secret(self, name: str, namespace: str) -> Object:
        """Returns the Secret with which a hub reaches this cluster. Flux insists on verifying the certificate."""
        (config,) = load_all(self.kubeconfig.read_text())
        authority = b64encode((self.daemons.folder / "certs/apiserver.crt").read_bytes()).decode()
        config["clusters"][0]["cluster"] = {"server": self.url, "certificate-authority-data": authority}
        return secret(name, namespace, {"value": dump(config)})

    def values(self, release: str, namespace: str) -> Object:
        """Returns the values that reached a release of the probe chart."""
        return probed(self.get("configmap", release, namespace))

    def history(self, release: str, namespace: str) -> list[Object]:
        """Returns Helm's records of a release, oldest first, each with the `uid` of its Secret."""
        records = []
        for each in self.by_name("secrets", namespace, f"--selector=owner=helm,name={release}").values():
            record = json.loads(decompress(b64decode(b64decode(each["data"]["release"]))))
            records.append({**record, "uid": each["metadata"]["uid"]})
        return sorted(records, key=lambda record: record["version"])


def secret(name: str, namespace: str, data: dict[str, str]) -> Object:
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "namespace": namespace},
        "stringData": data,
    }


class FluxFleet:
    """A fleet whose Flux objects are in a namespace of their own, and by default its addons too."""

    def __init__(self, cluster: FluxCluster, fleet: Fleet) -> None:
        self.cluster = cluster
        self.fleet = fleet
        self.namespace = f"flux-{uuid4().hex[:8]}"
        self.apps = f"{self.namespace}-apps"
        self.commit = ""
        cluster.create_namespace(self.namespace)
        self.configure()
        fleet.write({"defaults.yaml": {"addons": {"*": {"namespace": self.apps}}}})

    def configure(self, flux: Object | None = None, **settings: Any) -> Self:
        self.fleet.configure(engine="flux", flux={"systemNamespace": self.namespace, **(flux or {})}, **settings)
        return self

    def addons(self, **addons: Object) -> Self:
        """Writes the cluster `one`, with just these addons."""
        self.fleet.cluster("one", addons=addons)
        return self

    def bootstrap(self, *clusters: str) -> None:
        """Applies what `stackgen bootstrap` prints. A hub's source is not among that, and is made here."""
        source = {
            "apiVersion": "source.toolkit.fluxcd.io/v1",
            "kind": "GitRepository",
            "metadata": {"name": self.namespace, "namespace": self.namespace},
            "spec": {"interval": "1m", "url": self.fleet.url, "ref": {"branch": "main"}},
        }
        self.cluster.apply([secret(self.namespace, self.namespace, {}), source])
        for name in clusters:
            self.cluster.apply(self.fleet.run("bootstrap", "--cluster", name).stdout)

    def install(self, *clusters: str) -> Self:
        """Releases the fleet for the first time, and points Flux at it."""
        self.commit = self.fleet.release()
        self.bootstrap(*(clusters or ["one"]))
        return self

    def release(self, *flags: str) -> Self:
        self.fleet.run("render", "--write", *flags)
        return self.push()

    def push(self) -> Self:
        """Commits the work tree as it is, and has Flux fetch it."""
        self.commit = self.fleet.commit()
        self.fleet.push()
        self.reconcile("gitrepository", self.namespace)
        return self

    def reconcile(self, kind: str, name: str) -> str:
        """Spares the wait for an object's interval. Returns the token that its status will repeat."""
        token = uuid4().hex
        annotation = f"reconcile.fluxcd.io/requestedAt={token}"
        self.cluster.kubectl("annotate", "--overwrite", kind, name, "--namespace", self.namespace, annotation)
        return token

    def reconciled(self, name: str) -> Object:
        """Has a HelmRelease reconciled once more, and returns it afterwards."""
        token = self.reconcile("helmrelease", name)

        def handled() -> Object | None:
            found = self.get("helmrelease", name)
            is_done = found["status"].get("lastHandledReconcileAt") == token and not condition(found, "Reconciling")
            return found if is_done else None

        return self.wait_for(f"{name} to be reconciled", handled)

    def find(self, kind: str, name: str) -> Object | None:
        return self.cluster.find(kind, name, self.namespace)

    def get(self, kind: str, name: str) -> Object:
        return self.cluster.get(kind, name, self.namespace)

    def stages(self) -> dict[str, Object]:
        return self.cluster.by_name("kustomizations", self.namespace)

    def is_applied(self, stage: Object | None) -> bool:
        """Tells whether a Kustomization is ready at the last commit."""
        if not stage or condition(stage).get("status") != "True":
            return False
        # A Kustomize folder in git follows a repository of its own.
        reads_fleet = stage["spec"]["sourceRef"]["name"] == self.namespace
        return not reads_fleet or stage["status"].get("lastAppliedRevision", "").endswith(self.commit)

    def has_failed(self, stage: Object | None) -> bool:
        """Tells whether a Kustomization has applied the last commit, and given up waiting for its objects."""
        if not stage or condition(stage).get("reason") != "HealthCheckFailed":
            return False
        return stage["status"].get("lastAttemptedRevision", "").endswith(self.commit)

    def has_built(self, release: str) -> bool:
        """Tells whether a local chart has been built from the last commit."""
        built = self.get("helmchart", f"{self.namespace}-{release}")
        is_current = built.get("status", {}).get("observedSourceArtifactRevision", "").endswith(self.commit)
        return is_current and condition(built).get("status") == "True"

    def settle(self) -> Self:
        """Waits until every Kustomization is ready at the last commit."""

        def is_settled() -> bool:
            stages = self.stages()
            return len(stages) > 1 and all(map(self.is_applied, stages.values()))

        self.wait_for("every Kustomization to be ready", is_settled)
        return self

    def wait_for[T](self, what: str, probe: Callable[[], T | None]) -> T:
        def explain() -> str:
            kinds = "kustomizations,helmreleases,helmcharts,gitrepositories,ocirepositories"
            return self.cluster.kubectl("get", kinds, "--namespace", self.namespace).stdout

        return self.cluster.daemons.wait_for(what, probe, explain)

    def stop(self) -> None:
        """Without their source the Kustomizations do nothing more, and leave the workers to the next test."""
        self.cluster.kubectl("delete", "gitrepositories", "--all", "--wait=false", "--namespace", self.namespace)
