"""A real API server. There is no kubelet: objects are stored, and pods never run."""

import json
import secrets
from collections.abc import Iterable

from .documents import Object, dump
from .process import Argument, Daemons, Result, free_addresses, port, run


class Kubernetes:
    def __init__(self, daemons: Daemons) -> None:
        self.daemons = daemons
        self.kubeconfig = daemons.folder / "kubeconfig"
        self.token = secrets.token_hex(16)
        etcd, peer, api = free_addresses(3)
        self.url = f"https://{api}"
        self._write_credentials()
        daemons.start(
            "etcd",
            "etcd",
            "--data-dir=etcd",
            f"--initial-cluster=default=http://{peer}",
            f"--listen-client-urls=http://{etcd}",
            f"--advertise-client-urls=http://{etcd}",
            f"--listen-peer-urls=http://{peer}",
            f"--initial-advertise-peer-urls=http://{peer}",
        )
        daemons.start(
            "apiserver",
            "kube-apiserver",
            f"--etcd-servers=http://{etcd}",
            "--cert-dir=certs",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={port(api)}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--service-account-key-file=sa.key",
            "--service-account-signing-key-file=sa.key",
            f"--service-account-issuer={self.url}",
            "--disable-admission-plugins=ServiceAccount",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
        )
        daemons.wait_for("the API server", lambda: self.kubectl("get", "--raw=/readyz", check=False).returncode == 0)
        # Without the garbage collector, tests that something is kept would pass falsely.
        daemons.start(
            "collector",
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            "--controllers=garbage-collector-controller,namespace-controller",
        )

    def _write_credentials(self) -> None:
        folder = self.daemons.folder
        run("openssl", "genrsa", "-out", folder / "sa.key", "2048")
        (folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": {"server": self.url, "insecure-skip-tls-verify": True}}],
            "users": [{"name": "lab", "user": {"token": self.token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        }
        self.kubeconfig.write_text(dump(config))

    def kubectl(self, *arguments: Argument, stdin: str = "", check: bool = True) -> Result:
        return run("kubectl", f"--kubeconfig={self.kubeconfig}", *arguments, stdin=stdin, check=check)

    def apply(self, manifests: str | Iterable[Object], *flags: str) -> list[Object]:
        """Applies server-side with strict validation, and returns the objects as the server has them."""
        text = manifests if isinstance(manifests, str) else "".join(f"---\n{dump(each)}" for each in manifests)
        command = ("apply", "--server-side", "--validate=strict", "--output=json", "--filename=-")
        stored = json.loads(self.kubectl(*command, *flags, stdin=text).stdout)
        return stored["items"] if stored["kind"] == "List" else [stored]

    def install_crds(self, manifests: str | Iterable[Object]) -> None:
        names = [crd["metadata"]["name"] for crd in self.apply(manifests)]
        self.daemons.wait_for("the CRDs", lambda: self.kubectl("get", ",".join(names), check=False).returncode == 0)

    def create_namespace(self, name: str) -> None:
        self.apply([{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}])

    def find(self, kind: str, name: str, namespace: str = "default") -> Object | None:
        text = self.kubectl("get", kind, name, "--namespace", namespace, "--output=json", "--ignore-not-found").stdout
        return json.loads(text) if text else None

    def get(self, kind: str, name: str, namespace: str = "default") -> Object:
        found = self.find(kind, name, namespace)
        assert found, f"there is no {kind} {namespace}/{name}"
        return found

    def by_name(self, kind: str, namespace: str, *flags: str) -> dict[str, Object]:
        listed = json.loads(self.kubectl("get", kind, "--namespace", namespace, "--output=json", *flags).stdout)
        return {item["metadata"]["name"]: item for item in listed["items"]}

    def set_status(self, kind: str, name: str, namespace: str, status: Object) -> None:
        """Stands in for the controller that would report it."""
        patch = json.dumps({"status": status})
        self.kubectl(
            "patch", kind, name, "--namespace", namespace, "--subresource=status", "--type=merge", "--patch", patch
        )

    def complete_job(self, name: str, namespace: str) -> None:
        time = "2026-01-01T00:00:00Z"
        conditions = [{"type": kind, "status": "True"} for kind in ("SuccessCriteriaMet", "Complete")]
        status = {"startTime": time, "completionTime": time, "succeeded": 1, "conditions": conditions}
        self.set_status("job", name, namespace, status)
