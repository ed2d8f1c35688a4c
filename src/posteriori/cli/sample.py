from pathlib import Path
from typing import Annotated

import posteriori
from posteriori.cli import options as o
from posteriori.report.results import describe_result


def sample(
    model: o.ModelPath,
    n: Annotated[int, o.text("N", "How many rows to draw.", "-n")],
    output: Annotated[Path, o.text("TABLE", "The CSV, TSV or Parquet file to write.", "-o", "--output")],
    seed: Annotated[int | None, o.text("S", "Draw the same rows each time.")] = None,
    overwrite: o.Overwrite = False,
    as_json: o.Json = False,
) -> None:
    """Draw synthetic rows from a generative model.

    \b
    Example:
      posteriori sample model.json -n 1000 -o synthetic.csv --seed 1
    """
    o.show(posteriori.sample(**o.arguments(locals())), describe_result, as_json)
