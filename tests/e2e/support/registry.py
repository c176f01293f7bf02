"""A real OCI registry."""

import socket
from pathlib import Path
from tempfile import TemporaryDirectory

from .certificates import issue
from .chart_server import PASSWORD, USER, package
from .documents import Object, dump
from .process import Argument, Daemons, free_addresses, port, run
from .repository import Files

# Of PASSWORD. The registry takes only bcrypt, which Python lacks.
PASSWORD_HASH = "$2y$04$abcdefghijklmnopqrstuuEY5.NkitB5CYpLDOYSz93lvx7aX3/vS"


class Registry:
    def __init__(self, daemons: Daemons, has_tls: bool = False, has_login: bool = False) -> None:
        (self.host,) = free_addresses(1)
        self.ca: Path | None = None
        self.has_login = has_login
        config: Object = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(daemons.folder / "storage")}},
            "http": {"addr": self.host},
        }
        if has_tls:
            certificates = issue(daemons.folder)
            self.ca = certificates.ca
            config["http"]["tls"] = {"certificate": str(certificates.certificate), "key": str(certificates.key)}
        if has_login:
            (daemons.folder / "htpasswd").write_text(f"{USER}:{PASSWORD_HASH}\n")
            config["auth"] = {"htpasswd": {"realm": "lab", "path": str(daemons.folder / "htpasswd")}}
        (daemons.folder / "config.yaml").write_text(dump(config))
        daemons.start("registry", "docker-registry", "serve", "config.yaml")
        daemons.wait_for("the registry", self._listens)

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(port(self.host)))) == 0

    @property
    def helm_flags(self) -> list[Argument]:
        return ["--ca-file", self.ca] if self.ca else ["--plain-http"]

    def log_in(self) -> None:
        if self.has_login:
            flags = ("--username", USER, "--password-stdin", *self.helm_flags)
            run("helm", "registry", "login", self.host, *flags, stdin=PASSWORD)

    def publish(self, files: Files, path: str) -> Object:
        """With `helm push`. Returns the keys with which an addon names the chart."""
        url = f"oci://{self.host}/{path}"
        with TemporaryDirectory() as folder:
            chart = package(files, Path(folder))
            run("helm", "push", *Path(folder).iterdir(), url, *self.helm_flags)
        return {"repoUrl": url, **chart}

    def pull(self, reference: str, version: str) -> bytes:
        with TemporaryDirectory() as folder:
            run("helm", "pull", reference, "--version", version, "--destination", folder, *self.helm_flags)
            (archive,) = Path(folder).iterdir()
            return archive.read_bytes()
