"""A bad network between stackgen and a server."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Event, Thread

from .process import port


@contextmanager
def relay(upstream: str, limit: int, stall: bool) -> Iterator[tuple[str, Event]]:
    """Once a client has sent more than `limit` bytes, cuts its connection or, with `stall`, goes silent.

    Yields the relay's address, and an event that is set when that has happened.
    """
    has_struck, is_over = Event(), Event()

    def answer(server: socket.socket, client: socket.socket, is_broken: Event) -> None:
        with suppress(OSError):
            while (data := server.recv(4096)) and not is_broken.is_set():
                client.sendall(data)
            if not is_broken.is_set():
                client.shutdown(socket.SHUT_WR)

    class Handler(BaseRequestHandler):
        def handle(self) -> None:
            sent, is_broken = 0, Event()
            with socket.create_connection(("127.0.0.1", int(port(upstream)))) as server, suppress(OSError):
                Thread(target=answer, args=(server, self.request, is_broken), daemon=True).start()
                while data := self.request.recv(4096):
                    sent += len(data)
                    if sent > limit:
                        is_broken.set()
                        has_struck.set()
                        if stall:
                            is_over.wait()
                        break
                    server.sendall(data)
                server.shutdown(socket.SHUT_RDWR)

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as listener:
        listener.daemon_threads = True
        Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{listener.server_address[1]}", has_struck
        finally:
            is_over.set()
            listener.shutdown()
