"""A git work tree."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

from .documents import Object, dump
from .process import Argument, run

type Files = Mapping[str, str | Object]


def write_files(root: Path, files: Files) -> None:
    """Text is written as it is, and data as YAML."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else dump(content), encoding="utf-8", newline="")


class Repository:
    def __init__(self, root: Path, url: str) -> None:
        self.root = root
        self.url = url
        root.mkdir(parents=True, exist_ok=True)
        self.git("init", "--initial-branch", "main")
        self.git("remote", "add", "origin", url)

    def write(self, files: Files) -> Self:
        write_files(self.root, files)
        return self

    def read(self, name: str) -> str:
        return (self.root / name).read_text(encoding="utf-8", newline="")

    def git(self, *arguments: Argument) -> str:
        return run("git", *arguments, cwd=self.root).stdout.strip()

    def commit(self, message: str = "Change") -> str:
        """Commits everything, and returns the commit's id."""
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def push(self) -> None:
        self.git("push", "--tags", "origin", "main")
