"""Git over smart HTTP, the one protocol without keys that both Argo CD and Flux take."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler
from os import environ
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from .loopback import request_body, serve
from .process import run


@dataclass
class GitServer:
    folder: Path
    url: str

    def create(self) -> str:
        """Returns the URL of a new, empty repository that anyone may push to."""
        path = Path(mkdtemp(prefix="repo-", suffix=".git", dir=self.folder))
        run("git", "init", "--bare", "--initial-branch", "main", path)
        return f"{self.url}/{path.name}"


class _Backend(BaseHTTPRequestHandler):
    def __init__(self, folder: Path, *arguments: Any) -> None:
        self.folder = folder
        super().__init__(*arguments)

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        request = {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            # With a user, git allows pushes.
            "REMOTE_USER": "test",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        sent = request_body(self)
        reply = subprocess.run(["git", "http-backend"], env=environ | request, input=sent, capture_output=True)
        head, _, body = reply.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.send_response(int(headers.pop("Status", "200").split()[0]))
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def serve_git(folder: Path) -> Iterator[GitServer]:
    with serve(partial(_Backend, folder)) as url:
        yield GitServer(folder, url)
