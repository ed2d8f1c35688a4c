"""The `posteriori` command. Each subcommand parses, calls a workflow and prints.

Workflows are imported inside the commands, so that `--help` is quick.
"""

import os
import sys
import warnings
from typing import Annotated, Any

import typer

from posteriori import __version__
from posteriori.cli import assess, calibrate, classify, demo, inspect, sample, survey, train
from posteriori.errors import InputError
from posteriori.report.layout import printable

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
    app.command()(command)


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


def main() -> None:
    # The work is spread over our own threads. BLAS's would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.showwarning = _show_warning
    try:
        app(prog_name="posteriori")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {printable(error)}")
