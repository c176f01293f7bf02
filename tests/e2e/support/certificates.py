"""A private certificate authority."""

from dataclasses import dataclass
from pathlib import Path

from .process import Argument, run


@dataclass
class Certificates:
    ca: Path
    certificate: Path
    key: Path


def issue(folder: Path) -> Certificates:
    """A new CA, and its certificate for 127.0.0.1."""

    def request(name: str, *flags: Argument) -> None:
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", f"{name}.key")
        run("openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *flags, cwd=folder)

    request("ca", "-addext", "keyUsage=critical,keyCertSign")
    leaf = ("-addext", "subjectAltName=IP:127.0.0.1,DNS:git.invalid", "-addext", "basicConstraints=CA:FALSE")
    request("server", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
    return Certificates(folder / "ca.pem", folder / "server.pem", folder / "server.key")
