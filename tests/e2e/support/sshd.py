"""A real OpenSSH server. It runs as the tests' user, and lets only that user in, with keys made here."""

import shutil
import socket
from getpass import getuser
from os import environ
from pathlib import Path
from tempfile import mkdtemp

from .bare import Bare
from .process import Daemons, free_addresses, port, run

ALGORITHMS = ("ecdsa", "rsa", "ed25519")
CONFIG = """\
ListenAddress {address}
{host_keys}
PidFile none
AuthorizedKeysFile {folder}/authorized_keys
AuthenticationMethods publickey
DisableForwarding yes
PermitUserRC no
# The temporary folder is open to all.
StrictModes no
# Tests fail to log in on purpose, and log in many at a time.
PerSourcePenalties no
MaxStartups 100
SetEnv "PATH={path}" GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
"""


def new_key(folder: Path, algorithm: str = "ed25519", passphrase: str = "", *flags: str) -> Path:
    path = Path(mkdtemp(prefix="key-", dir=folder), algorithm)
    size = ("-b", "2048") if algorithm == "rsa" else ()
    run("ssh-keygen", "-q", "-t", algorithm, *size, "-a", "1", "-N", passphrase, "-C", "", "-f", path, *flags)
    return path


def public(key: Path) -> str:
    return key.with_suffix(".pub").read_text().strip()


def known_name(address: str) -> str:
    """As known_hosts writes it."""
    return f"[127.0.0.1]:{port(address)}"


class Sshd:
    def __init__(self, daemons: Daemons) -> None:
        self.folder = daemons.folder
        self.user = getuser()
        (self.address,) = free_addresses(1)
        keys = {algorithm: new_key(self.folder, algorithm) for algorithm in ALGORITHMS}
        self.host_keys = {algorithm: public(key) for algorithm, key in keys.items()}
        host_keys = "\n".join(f"HostKey {key}" for key in keys.values())
        config = self.folder / "sshd_config"
        config.write_text(
            CONFIG.format(address=self.address, host_keys=host_keys, folder=self.folder, path=environ["PATH"])
        )
        # sshd insists on being started by its full path.
        daemons.start("sshd", str(shutil.which("sshd")), "-D", "-e", "-f", config)
        daemons.wait_for("sshd", self._is_up)

    def _is_up(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(port(self.address)))) == 0

    def authorized_key(self, algorithm: str = "ed25519", passphrase: str = "", *flags: str) -> Path:
        key = new_key(self.folder, algorithm, passphrase, *flags)
        with (self.folder / "authorized_keys").open("a") as authorized:
            authorized.write(f"{public(key)}\n")
        return key

    def known_hosts(self, address: str | None = None) -> str:
        """All of the host's keys. `address` is that of a relay to it."""
        return "".join(f"{known_name(address or self.address)} {key}\n" for key in self.host_keys.values())

    def create(self) -> Bare:
        path = Path(mkdtemp(prefix="repo-", suffix=".git", dir=self.folder))
        run("git", "init", "--bare", "--initial-branch", "main", path)
        return Bare(path, f"ssh://{self.user}@{self.address}{path}")
