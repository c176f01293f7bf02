"""A fleet that publishes with credentials of its own. Every run is checked for leaking them."""

import json
import re
import subprocess
from os import environ
from pathlib import Path
from typing import Any, Self

from .bare import Bare
from .documents import Object
from .fleet import Fleet
from .gitea import Hosted
from .process import DEADLINE_SECONDS, Argument, Result
from .sshd import Sshd

# Never fetched.
CHART = {"repoUrl": "https://charts.example.com", "chart": "probe", "version": "1.0.0"}


class Publisher(Fleet):
    def __init__(self, root: Path) -> None:
        super().__init__(root, "")
        self.git("remote", "remove", "origin")
        self.env: dict[str, Argument] = {}
        self.settings: Object = {"name": "fleet"}

    def add_cluster(self, name: str, **values: Any) -> Self:
        return self.cluster(name, addons={"probe": {**CHART, "values": values}})

    def change(self, marker: str, cluster: str = "one") -> Self:
        """Commits a value that shows in the cluster's output."""
        self.add_cluster(cluster, marker=marker).commit()
        return self

    def target(self, **gitops: Any) -> Self:
        self.configure(**self.settings, gitops=gitops).commit()
        return self

    def over_ssh(self, sshd: Sshd, remote: Bare, **git: Any) -> Self:
        self.env["STACKGEN_GIT_PRIVATE_KEY"] = sshd.authorized_key()
        return self.trust(sshd.known_hosts()).target(git={"repositoryUrl": remote.url, **git})

    def over_https(self, remote: Hosted, **gitops: Any) -> Self:
        self.env |= {"STACKGEN_GIT_TOKEN": remote.gitea.token, "STACKGEN_GIT_CA_FILE": remote.gitea.ca}
        return self.target(gitea=remote.provider, **gitops)

    def trust(self, known_hosts: str) -> Self:
        self.env["STACKGEN_GIT_KNOWN_HOSTS"] = path = self.root.parent / "known_hosts"
        path.write_text(known_hosts)
        return self

    def sync_sources(self, remote: Hosted, *command: str) -> None:
        """Runs `git push` or `git pull` as the user would, for a fleet that lives in `remote`."""
        login = f"http.extraHeader=Authorization: token {remote.gitea.token}"
        self.git("-c", login, "-c", f"http.sslCAInfo={remote.gitea.ca}", *command, remote.url, "main")

    def _secrets(self) -> list[str]:
        given = {name: str(value) for name, value in self.env.items() if value}
        found = [value for name, value in given.items() if re.search("TOKEN|PASSWORD|PASSPHRASE", name)]
        for key in (value for name, value in given.items() if name.endswith("PRIVATE_KEY")):
            text = key if "\n" in key else Path(key).read_text()
            found += [line for line in text.splitlines() if len(line) >= 64]
        return found

    def run(self, *arguments: Argument, check: bool = True) -> Result:
        result = subprocess.run(
            ["stackgen", *arguments],
            cwd=self.root,
            env={**environ, **self.env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=DEADLINE_SECONDS,
            # Without a terminal, as in CI, so that nothing can prompt.
            start_new_session=True,
        )
        said = result.stdout + result.stderr
        assert not any(secret in said for secret in self._secrets()), f"a secret is shown:\n{said}"
        assert not check or result.returncode == 0, f"{arguments} exited with {result.returncode}:\n{said}"
        return result

    def publish(self, *flags: str) -> Object:
        return json.loads(self.run("publish", "--format=json", *flags).stdout)

    def assert_lands(self, remote: Bare, *flags: str) -> None:
        assert self.publish(*flags)["commit"] == remote.tip()
        assert f"Source-Commit: {self.git('rev-parse', 'HEAD')}" in remote.git("log", "-1", "main")
        history = remote.git("log", "--patch", "main")
        assert not any(secret in history for secret in self._secrets())

    def assert_refused(self, remote: Bare, *words: str, flags: tuple[str, ...] = ()) -> None:
        """`words` are patterns for the message."""
        before = remote.refs()
        result = self.run("publish", *flags, check=False)
        assert remote.refs() == before
        assert result.returncode == 1, result.stderr
        assert all(re.search(each, result.stderr) for each in (*words, "help")), result.stderr
