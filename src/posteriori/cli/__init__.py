"""The `posteriori` command, as a process: its errors, its warnings and how it stops."""

import gc
import glob
import io
import os
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from posteriori.atomic import abandon
from posteriori.cli import clustering, commands, painting
from posteriori.cli.app import app
from posteriori.cli.streams import show_warning
from posteriori.errors import InputError, printable


@contextmanager
def _stoppable() -> Iterator[None]:
    """On Ctrl-C or a request to end, remove the drafts and leave at once.

    A thread listens for the signal. An exception would wait for a long native call, and then for each worker.
    """
    names = "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"  # the last is Windows's Ctrl-Break
    stops = [getattr(signal, name) for name in names if hasattr(signal, name)]
    stops = [stop for stop in stops if signal.getsignal(stop) != signal.SIG_IGN]  # as under nohup

    def listen() -> None:
        while number := receiver.recv(1):
            if number[0] in stops:
                try:
                    abandon()
                    cursor = "\x1b[?25h\n" * os.isatty(2)  # which a progress bar hides
                    os.write(2, f"{cursor}Stopped by {signal.Signals(number[0]).name}.\n".encode())
                finally:
                    os._exit(128 + number[0])

    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    wakeup = signal.set_wakeup_fd(sender.fileno())
    handlers = {stop: signal.signal(stop, lambda *_: None) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        signal.set_wakeup_fd(wakeup)
        sender.close()
        listener.join()
        receiver.close()


def expanded(words: Iterable[str]) -> Iterator[str]:
    """Expand wildcards and ~, which Windows's shells leave to the program.

    Typer would give the bands in the disk's order, and would take $, % and brackets in any name for patterns.
    """
    for word in map(os.path.expanduser, words):
        matches = glob.glob(word.replace("[", "[[]")) if set(word) & set("*?") else []  # noqa: PTH207
        yield from sorted(matches, key=str.casefold) or [word]


def main() -> None:
    # The work is spread over our own threads. BLAS's would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.showwarning = show_warning
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _stoppable():
            app(list(expanded(sys.argv[1:])) if os.name == "nt" else None, prog_name="posteriori")
    except MemoryError:
        sys.exit("Error: There is not enough memory. Use fewer features, classes or threads.")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {printable(error)}")


def launch() -> None:
    """`main`, for a process of its own. Collecting garbage among the imports, and at the end, is a tenth of a job."""
    gc.set_threshold(100_000)
    try:
        main()
    finally:
        gc.collect()  # a raster left for shutdown to close may print a blank error
        gc.freeze()
