"""A Helm repository."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .documents import Object, load_all
from .loopback import serve
from .process import run
from .repository import Files, write_files

USER, PASSWORD = "alice", "chart-s3cret"


@dataclass
class ChartServer:
    folder: Path
    url: str

    def publish(self, files: Files) -> Object:
        """Returns the keys with which an addon names the chart. Argo CD caches by name and version: reuse neither."""
        chart = package(files, self.folder)
        self.reindex()
        return {"repoUrl": self.url, **chart}

    def reindex(self) -> None:
        run("helm", "repo", "index", self.folder, "--url", self.url)


def package(files: Files, destination: Path) -> Object:
    """Returns its `chart` and `version`."""
    with TemporaryDirectory() as source:
        write_files(Path(source), files)
        (chart,) = load_all(Path(source, "Chart.yaml").read_text())
        run("helm", "package", source, "--destination", destination)
    return {"chart": chart["name"], "version": chart["version"]}


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


class _PrivateFiles(_QuietFiles):
    def do_GET(self) -> None:
        if self.headers["Authorization"] == f"Basic {b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}":
            super().do_GET()
        else:
            self.send_error(401)


@contextmanager
def serve_charts(folder: Path, is_private: bool = False) -> Iterator[ChartServer]:
    folder.mkdir(exist_ok=True)
    with serve(partial(_PrivateFiles if is_private else _QuietFiles, directory=folder)) as url:
        yield ChartServer(folder, url)
