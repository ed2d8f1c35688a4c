from pathlib import Path
from typing import Annotated

from typer import Argument

import posteriori
from posteriori.cli import options as o
from posteriori.report.areas import describe_survey


def survey(
    map: Annotated[str, Argument(metavar="MAP", help="A classified map, from any program.")],
    n: Annotated[int, o.text("N", "How many points to draw.", "-n")],
    output: Annotated[Path, o.text("POINTS", "The GeoPackage to write.", "-o", "--output")],
    seed: Annotated[int, o.text("S", "Another seed draws other points. [default: 0]")] = 0,
    overwrite: o.Overwrite = False,
    as_json: o.Json = False,
) -> None:
    """Draw random points to label, for estimating a map's areas.

    \b
    Example:
      posteriori survey map.tif -n 500 -o points.gpkg
      posteriori assess map.tif --labels points.gpkg --areas
    """
    o.show(posteriori.survey(**o.arguments(locals())), describe_survey, as_json)
