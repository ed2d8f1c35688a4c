"""The web server, on the loopback address."""

import logging
import socket
from typing import Any

from waitress import create_server

from posteriori.errors import InputError
from posteriori.web.guard import HOST, Guard
from posteriori.web.routes import MOST_BYTES, application
from posteriori.web.workspace import Workspace

THREADS = 6  # a browser's connections to one host


class Server:
    """It listens from the start, and answers once it is `run`. `ticket` is an address that serves once."""

    def __init__(self, work: Workspace, port: int | None) -> None:
        if port is not None and not 0 <= port <= 65535:
            raise InputError(f"There is no port {port}. Give one from 1024 to 65535, or leave out --port.")
        guard, self._work = Guard(application(work)), work
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # tiles wait their turn by design
        # Large answers stay in memory, since nothing may be written outside the output folder.
        limits = {
            "max_request_body_size": MOST_BYTES,
            "inbuf_overflow": 2 * MOST_BYTES,
            "outbuf_overflow": 2**30,
        }
        try:
            listener = socket.create_server(
                (HOST, port or 0)
            )  # on Windows, Waitress's would share a port in use
        except OSError as error:
            cause = str(error.strerror).partition(" (while")[0]
            raise InputError(
                f"Cannot listen on port {port}: {cause}. Give another, or leave out --port."
            ) from None
        self._server: Any = create_server(guard, sockets=[listener], threads=THREADS, **limits)
        root = f"http://{HOST}:{self._server.effective_port}"
        self.address, self.ticket = f"{root}/{guard.token}/", f"{root}/{guard.ticket}"

    def run(self) -> None:
        """Until the user interrupts it."""
        try:
            self._server.run()
        finally:
            self._server.close()
            self._work.cancel()
