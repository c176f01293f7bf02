"""Where a credential goes: a server that records it, and a git host that redirects there."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any, Literal
from urllib.request import Request, urlopen

from .loopback import request_body, serve

# The first request to be redirected: any, one with a credential, or only the transfer itself.
type Moment = Literal["at once", "after the challenge", "on fetch", "on push"]


@dataclass
class Recorder:
    url: str = ""
    paths: list[str] = field(default_factory=list)
    paths_with_credential: list[str] = field(default_factory=list)


@dataclass
class Redirection:
    url: str = ""
    has_redirected: bool = False


class _Handler(BaseHTTPRequestHandler):
    def reply(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body)), "Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def challenge(self) -> None:
        self.reply(401, {"WWW-Authenticate": 'Basic realm="git"'})

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def recording() -> Iterator[Recorder]:
    """Answers every request by asking for a credential."""
    seen = Recorder()

    class Handler(_Handler):
        def do_GET(self) -> None:
            request_body(self)
            seen.paths.append(self.path)
            if "Authorization" in self.headers:
                seen.paths_with_credential.append(self.path)
            self.challenge()

        do_POST = do_GET

    with serve(Handler) as seen.url:
        yield seen


@contextmanager
def redirecting(upstream: str, moment: Moment, elsewhere: str) -> Iterator[Redirection]:
    """Until `moment`, it asks for a credential and then answers as the git server `upstream` does."""
    seen = Redirection()
    transfer = {"on fetch": "/git-upload-pack", "on push": "/git-receive-pack"}.get(moment, "")

    class Host(_Handler):
        def do_GET(self) -> None:
            body = request_body(self)
            if moment != "at once" and "Authorization" not in self.headers:
                self.challenge()
            elif self.path.endswith(transfer):
                seen.has_redirected = True
                self.reply(307, {"Location": elsewhere + self.path})
            else:
                kind = {"Content-Type": self.headers.get("Content-Type", "")}
                with urlopen(Request(upstream + self.path, body or None, kind)) as answer:
                    self.reply(answer.status, {"Content-Type": answer.headers["Content-Type"]}, answer.read())

        do_POST = do_GET

    with serve(Host) as seen.url:
        yield seen
