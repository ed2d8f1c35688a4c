from typing import Annotated

from typer import Argument

import posteriori
from posteriori.cli import options as o
from posteriori.report.explanations import describe_fully


def inspect(
    model: o.ModelPath,
    inputs: Annotated[
        list[str] | None, Argument(metavar="[INPUT]...", help="A table or scene with a case to explain.")
    ] = None,
    row: Annotated[int | None, o.text("N", "The row of the table to explain, from 1.")] = None,
    pixel: Annotated[str | None, o.text("COLUMN,ROW", "The pixel of the scene to explain, from 0.")] = None,
    as_json: o.Json = False,
) -> None:
    """Show what a model holds, or why it gives one case its class.

    \b
    Example:
      posteriori inspect model.json
      posteriori inspect model.json B*.tif --pixel 120,45
    """
    o.show(posteriori.inspect(**o.arguments(locals())), describe_fully, as_json)
