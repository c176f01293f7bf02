"""A server's repository, seen on its disk and so without the transport under test."""

from dataclasses import dataclass
from pathlib import Path

from .process import Argument, run


@dataclass
class Bare:
    path: Path
    url: str

    def git(self, *arguments: Argument) -> str:
        return run("git", "--git-dir", self.path, *arguments).stdout.strip()

    def refs(self) -> str:
        return self.git("for-each-ref")

    def tip(self, branch: str = "main") -> str:
        return self.git("rev-parse", branch)

    def output(self, cluster: str, branch: str = "main") -> str:
        return self.git("show", f"{branch}:rendered/{cluster}/stackgen/applicationset.yaml")

    def hook(self, name: str, script: str) -> None:
        # Gitea's own hook runs every file in NAME.d.
        shared = self.path / f"hooks/{name}.d"
        path = shared / "test" if shared.is_dir() else self.path / "hooks" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
