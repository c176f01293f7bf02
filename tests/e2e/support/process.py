"""Running programs, and waiting for what they do."""

import socket
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from os import environ
from pathlib import Path

type Argument = str | Path
type Result = subprocess.CompletedProcess[str]

# Generous, since it only has to end a hang: no test asserts on time.
DEADLINE_SECONDS = 180


def run(*command: Argument, cwd: Path | None = None, stdin: str = "", check: bool = True) -> Result:
    result = subprocess.run(
        command, cwd=cwd, input=stdin, capture_output=True, encoding="utf-8", timeout=DEADLINE_SECONDS
    )
    if check and result.returncode != 0:
        line = " ".join(map(str, command))
        raise AssertionError(
            f"`{line}` exited with {result.returncode}:\n{result.stderr[-4000:]}{result.stdout[-2000:]}"
        )
    return result


def wait_for[T](what: str, probe: Callable[[], T | None], explain: Callable[[], str] = str) -> T:
    """Polls until `probe` gives something true, and returns that."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}\n{explain()}")
        time.sleep(0.5)
    return found


def free_addresses(count: int) -> list[str]:
    """Distinct loopback addresses, as host:port."""
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]


def port(address: str) -> str:
    return address.rpartition(":")[2]


class Daemons(ExitStack):
    """Background programs that log to a folder, and are stopped on exit."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, *command: Argument, env: Mapping[str, str] | None = None) -> None:
        with (self.folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env={**environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._running[name] = process
        self.callback(process.wait)
        # Their state is thrown away, so a graceful stop would only cost time.
        self.callback(process.kill)

    def wait_for[T](self, what: str, probe: Callable[[], T | None], explain: Callable[[], str] = str) -> T:
        """Like `wait_for`, but fails at once when a program has died."""

        def checked() -> T | None:
            for name, process in self._running.items():
                if process.poll() is not None:
                    log = (self.folder / f"{name}.log").read_text(errors="replace")
                    raise AssertionError(f"{name} exited with {process.returncode}:\n{log[-2000:]}")
            return probe()

        return wait_for(what, checked, lambda: f"{explain()}\nlogs: {self.folder}")
