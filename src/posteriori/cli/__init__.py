"""The `posteriori` command. Each subcommand parses, calls the function of its name, and prints.

Those functions are imported on first use, so that `--help` is quick.
"""

import gc
import io
import os
import signal
import socket
import sys
import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from posteriori import __version__
from posteriori.atomic import abandon
from posteriori.cli import assess, calibrate, classify, demo, inspect, sample, survey, train
from posteriori.errors import InputError, printable


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a repeated option, of which the parser would silently keep the last."""
        given = self.make_parser(ctx).parse_args(args=list(args))[2]
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise InputError(
                    f"{option.opts[-1]} is given {count} times, and takes one value. Give it once."
                )
        return super().parse_args(ctx, args)


app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
for command in (
    demo.demo,
    train.train,
    classify.classify,
    calibrate.calibrate,
    assess.assess,
    survey.survey,
    inspect.inspect,
    sample.sample,
):
    app.command(cls=_Command)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"posteriori {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Classify pixels and table rows by Bayes decision theory.

    \b
    Example:
      posteriori train B*.tif --labels fields.gpkg -o model.json
      posteriori classify model.json B*.tif -o map.tif
    """


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"Warning: {printable(message)}", file=sys.stderr)


@contextmanager
def _stoppable() -> Iterator[None]:
    """On Ctrl-C or a request to end, remove the drafts and leave at once.

    A thread listens for the signal. An exception would wait for a long native call, and then for each worker.
    """
    stops = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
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


def main() -> None:
    # The work is spread over our own threads. BLAS's would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.showwarning = _show_warning
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _stoppable():
            app(prog_name="posteriori")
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
        if sys.version_info >= (3, 12):  # where a raster left for shutdown to close may print a blank error
            gc.collect()
        gc.freeze()
