"""Options that several commands share, and how results are printed."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def text(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file from `posteriori train`.")]
Inputs = Annotated[
    list[str],
    Argument(
        metavar="INPUT...", help="A raster, one for each band, an image, a folder of images, or a table."
    ),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")]
Scheduler = Annotated[str | None, text("ADDRESS", "Run on the Dask cluster with this scheduler.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Priors = Annotated[str | None, text("PRIORS", "'equal', 'sample', or shares: forest=0.6,water=0.4.")]

Bands = Annotated[str | None, text("LIST", "The bands to use, by name or place: B02,B03 or 1-4,7.")]
Mask = Annotated[
    list[str] | None,
    text(
        "PATH|BAND",
        "Leave out pixels where this raster or band is not 0, or in these polygons. SCL=3,8 lists values. "
        "Repeat for more.",
    ),
]
CheckUnits = Annotated[bool, Option(help="Refuse a scene in other units than in training.")]
Threads = Annotated[int | None, text("N", "How many threads to use. [default: every core]")]
Nodata = Annotated[float | None, text("VALUE", "The nodata value of bands that declare none.")]

Labels = Annotated[
    str | None, text("PATH", "Polygons, points, a label raster, QuPath GeoJSON, or a folder of masks.")
]
ClassField = Annotated[str | None, text("NAME", "The field that holds the class.")]
Layer = Annotated[str | None, text("NAME", "The layer, where the labels have several.")]
Group = Annotated[
    str | None,
    text("NAME", "The field or column of the independent unit, or a table of images and patients."),
]
Classes = Annotated[str | None, text("PAIRS", "Names for class ids: 1=water,2=forest.")]
Unlabelled = Annotated[
    str | None,
    text(
        "VALUE",
        "The label value that marks no class, or 'none'. With polygons, 'none' makes the rest "
        "a class, background. [default: 0]",
    ),
]
Target = Annotated[str | None, text("COLUMN", "The column of a table that holds the class.")]
Ignore = Annotated[list[str] | None, text("COLUMN", "A column to leave out. Repeat for more.")]

Positive = Annotated[str | None, text("CLASS", "The class whose error rate is capped.")]
FalseAlarm = Annotated[float | None, text("RATE", "Cap the share of other cases that are called positive.")]
Miss = Annotated[float | None, text("RATE", "Cap the share of positive cases that are missed.")]
Control = Annotated[
    str | None, text("NAME", "How the cap holds: probable (the default), average, empirical or model.")
]
Delta = Annotated[float | None, text("D", "The chance that a probable cap is broken. [default: 0.05]")]
Novelty = Annotated[
    float | None, text("RATE", "Flag what is unlike any class, and this share of known cases.")
]
Reject = Annotated[float | None, text("P", "Give no class where the largest posterior is below P.")]
Smooth = Annotated[float | None, text("SIGMA", "Blur the posteriors by so many pixels. 0 turns it off.")]
Resolution = Annotated[float | None, text("MICRONS", "Read slides at this side of a pixel.")]
Costs = Annotated[Path | None, text("FILE", "A table of costs: true classes as rows, decisions as columns.")]


def show(result: dict[str, Any], as_text: Callable[[dict[str, Any]], str], as_json: bool) -> None:
    print(json.dumps(result, indent=2) if as_json else as_text(result))


def arguments(parameters: dict[str, Any]) -> dict[str, Any]:
    """A command's parameters are its function's, but for how to print."""
    return {name: value for name, value in parameters.items() if name != "as_json"}
