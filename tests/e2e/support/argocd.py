"""Real Argo CD controllers. Each instance watches one namespace of the lab, and nothing outside it."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from os import environ, pathsep
from pathlib import Path

from .documents import Object
from .fleet import Fleet
from .kubernetes import Kubernetes
from .process import free_addresses, port

API_VERSION = "argoproj.io/v1alpha1"
# A test may write this file in the lab's folder, to stand for the CAs in Argo CD's image.
SYSTEM_AUTHORITIES = "system-authorities.pem"
POLLS_BETWEEN_RETRIES = 10


def argocd_crds() -> str:
    names = ("application", "applicationset", "appproject")
    return "\n---\n".join(Path(environ["ARGOCD_CRDS"], f"{name}-crd.yaml").read_text() for name in names)


def status(application: Object, *path: str) -> str | None:
    found = application.get("status", {})
    for key in path:
        found = found.get(key, {})
    return found or None


def is_synced(application: Object) -> bool:
    """Whether the present spec, and not an earlier one, has been applied."""
    spec, compared = application["spec"], application.get("status", {}).get("sync", {}).get("comparedTo", {})
    key = "sources" if "sources" in spec else "source"
    return (
        status(application, "sync", "status") == "Synced"
        and status(application, "operationState", "phase") == "Succeeded"
        and compared.get(key) == spec[key]
        and "operation" not in application
    )


def has_missed_cluster(application_set: Object) -> bool:
    """The controller's generators and its validation read cluster Secrets from two caches, and the second may lag."""
    return "there are no clusters with this name" in json.dumps(application_set.get("status"))


class ApplicationSets:
    """The ApplicationSet controller alone. Nothing reads its Applications, so they may name any host."""

    def __init__(
        self, lab: Kubernetes, namespace: str, repositories: Iterable[str] = (), program: str = "argocd"
    ) -> None:
        self.lab = lab
        self.program = program
        self.namespace = namespace
        self._repo_server, metrics, probe, webhook = free_addresses(4)
        lab.create_namespace(namespace)
        part_of = {"app.kubernetes.io/part-of": "argocd"}
        project = {
            "sourceRepos": list(repositories),
            "destinations": [{"server": "*", "namespace": "*"}],
            "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        }
        self._apply("v1", "ConfigMap", "argocd-cm", part_of, data={"kustomize.buildOptions": "--enable-helm"})
        self._apply("v1", "Secret", "argocd-secret", part_of, stringData={"server.secretkey": "lab"})
        self._apply(API_VERSION, "AppProject", "default", {}, spec=project)
        self._start(
            "applicationset-controller",
            f"--namespace={namespace}",
            f"--argocd-repo-server={self._repo_server}",
            "--enable-progressive-syncs",
            f"--metrics-addr={metrics}",
            f"--probe-addr={probe}",
            f"--webhook-addr={webhook}",
        )

    def _apply(self, api_version: str, kind: str, name: str, labels: Object, **fields: Object) -> None:
        metadata = {"name": name, "namespace": self.namespace, "labels": labels}
        self.lab.apply([{"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}])

    def _start(self, component: str, *flags: str) -> None:
        folder = str(self.lab.daemons.folder)
        env = {
            # The one binary holds every component.
            "ARGOCD_BINARY_NAME": f"argocd-{component}",
            # With this, the in-cluster address means the kubeconfig's server.
            "ARGOCD_FAKE_IN_CLUSTER": "true",
            # Argo CD's image has Helm 3, which treats some values differently from the Helm 4 of the other tests.
            "PATH": f"{Path(environ['ARGOCD_HELM']).parent}{pathsep}{environ['PATH']}",
            "KUBECONFIG": str(self.lab.kubeconfig),
            "ARGOCD_GPG_ENABLED": "false",
            "ARGOCD_TLS_DATA_PATH": folder,
            "ARGOCD_SSH_DATA_PATH": folder,
            "TMPDIR": folder,
            # The Helm that Kustomize runs knows nothing of Argo CD's certificates.
            "SSL_CERT_FILE": f"{folder}/{SYSTEM_AUTHORITIES}",
            # The default is one path for the whole machine.
            "ARGOCD_ASK_PASS_SOCK": f"{folder}/{self.namespace}.sock",
        }
        self.lab.daemons.start(f"{self.namespace}-{component}", self.program, *flags, env=env)

    def register(self, cluster: str) -> None:
        """Makes the lab known as a cluster of this name."""
        config = json.dumps({"bearerToken": self.lab.token, "tlsClientConfig": {"insecure": True}})
        data = {"name": cluster, "server": self.lab.url, "config": config}
        self._apply(
            "v1", "Secret", f"cluster-{cluster}", {"argocd.argoproj.io/secret-type": "cluster"}, stringData=data
        )

    def applications(self, cluster: str) -> dict[str, Object]:
        """By addon."""
        found = self.lab.by_name("applications", self.namespace, f"--selector=stackgen/cluster={cluster}")
        return {each["metadata"]["labels"]["stackgen/addon"]: each for each in found.values()}

    def wait_for[T](self, what: str, probe: Callable[[], T | None]) -> T:
        polls = count(1)

        def probe_and_retry() -> T | None:
            if next(polls) % POLLS_BETWEEN_RETRIES == 0:
                self._retry_unknown_clusters()
            return probe()

        return self.lab.daemons.wait_for(what, probe_and_retry, self._describe)

    def _retry_unknown_clusters(self) -> None:
        """Spares the three minutes that the controller waits after it has missed a new cluster."""
        for name, found in self.lab.by_name("applicationsets", self.namespace).items():
            if has_missed_cluster(found):
                command = ("annotate", "applicationset", name, "argocd.argoproj.io/application-set-refresh=true")
                self.lab.kubectl(*command, "--overwrite", "--namespace", self.namespace, check=False)

    def _describe(self) -> str:
        paths = (("sync", "status"), ("health", "status"), ("operationState", "message"), ("conditions",))
        found = self.lab.by_name("applications,applicationsets", self.namespace)
        return "\n".join(f"{name}: {[status(each, *path) for path in paths]}" for name, each in found.items())


class Argocd(ApplicationSets):
    """All of Argo CD, which syncs to the lab. Its project allows only the given repositories."""

    DESTINATION = "lab"

    def __init__(self, lab: Kubernetes, namespace: str, repositories: Iterable[str], program: str = "argocd") -> None:
        super().__init__(lab, namespace, repositories, program)
        self.register(self.DESTINATION)
        redis, repo_metrics, metrics = free_addresses(3)
        lab.daemons.start("redis", "redis-server", "--bind", "127.0.0.1", "--port", port(redis), "--save", "")
        self._start(
            "repo-server",
            "--address=127.0.0.1",
            f"--port={port(self._repo_server)}",
            f"--redis={redis}",
            "--metrics-address=127.0.0.1",
            f"--metrics-port={port(repo_metrics)}",
            "--revision-cache-expiration=1s",
        )
        self._start(
            "application-controller",
            f"--namespace={namespace}",
            f"--repo-server={self._repo_server}",
            f"--redis={redis}",
            f"--metrics-port={port(metrics)}",
        )

    @property
    def settings(self) -> Object:
        """A fleet's `argocd` settings for this instance."""
        return {"namespace": self.namespace, "destination": self.DESTINATION}

    @contextmanager
    def root(self, name: str, fleet: Fleet) -> Iterator[None]:
        """Follows a pushed fleet with a root Application. On exit the root goes, and all below it stays."""
        spec = {
            "project": "default",
            "source": {
                "repoURL": fleet.url,
                "targetRevision": "main",
                "path": "rendered",
                "directory": {"recurse": True, "include": "*/applicationset.yaml"},
            },
            "destination": {"name": self.DESTINATION, "namespace": self.namespace},
            "syncPolicy": {"automated": {"prune": True}},
        }
        self._apply(API_VERSION, "Application", name, {}, spec=spec)
        try:
            self.refresh(name, fleet.git("rev-parse", "HEAD"))
            yield
        finally:
            self.lab.kubectl("delete", "application", name, "--namespace", self.namespace)

    def refresh(self, root: str, commit: str) -> None:
        """Does what a git webhook would, and waits until the root has applied the commit."""
        self._request_refresh(root)

        def has_applied() -> bool:
            application = self.lab.get("application", root, self.namespace)
            return is_synced(application) and status(application, "sync", "revision") == commit

        self.wait_for(f"{root} to apply {commit}", has_applied)

    def refresh_cluster(self, cluster: str) -> None:
        """For a commit that changes an addon's files in git, but not its Application."""
        self._request_refresh(f"--selector=stackgen/cluster={cluster}")

    def _request_refresh(self, which: str) -> None:
        command = ("annotate", "applications", which, "argocd.argoproj.io/refresh=normal", "--overwrite")
        # It fails when an Application is deleted between kubectl's listing and its patch.
        self.wait_for(
            f"a refresh of {which}",
            lambda: self.lab.kubectl(*command, "--namespace", self.namespace, check=False).returncode == 0,
        )

    def synced(self, cluster: str, addon: str) -> Object:
        """Waits for an addon's Application to be synced, and returns it."""

        def probe() -> Object | None:
            application = self.applications(cluster).get(addon)
            return application if application and is_synced(application) else None

        return self.wait_for(f"{addon} to sync on {cluster}", probe)
