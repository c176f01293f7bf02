"""A Helm repository."""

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


@dataclass
class ChartServer:
    folder: Path
    url: str

    def publish(self, files: Files) -> Object:
        """Returns the keys with which an addon names the chart. Argo CD caches by name and version: reuse neither."""
        with TemporaryDirectory() as source:
            write_files(Path(source), files)
            (chart,) = load_all(Path(source, "Chart.yaml").read_text())
            run("helm", "package", source, "--destination", self.folder)
        run("helm", "repo", "index", self.folder, "--url", self.url)
        return {"repoUrl": self.url, "chart": chart["name"], "version": chart["version"]}


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def serve_charts(folder: Path) -> Iterator[ChartServer]:
    with serve(partial(_QuietFiles, directory=folder)) as url:
        yield ChartServer(folder, url)
