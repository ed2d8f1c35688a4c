"""The kinds of option, and those that several commands share."""

from pathlib import Path
from typing import Any, NamedTuple

from typer import Argument, Option


class Parameter(NamedTuple):
    """A type, and what Typer is to know of it."""

    kind: Any
    details: Any


def argument(metavar: str, help: str, kind: Any = list[str], default: object = ...) -> Parameter:
    return Parameter(kind, Argument(default, metavar=metavar, help=help, show_default=False))


def option(metavar: str, help: str, kind: Any = str, *names: str, default: object = None) -> Parameter:
    return Parameter(kind, Option(default, *names, metavar=metavar, help=help, show_default=False))


def flag(names: str, help: str, default: bool | None = False) -> Parameter:
    return Parameter(bool, Option(default, names, help=help, show_default=bool(default)))


def output(metavar: str, help: str) -> Parameter:
    return option(metavar, help, Path, "-o", "--output", default=...)


MODEL = argument("MODEL", "A model file from `posteriori train`.", Path)
INPUTS = argument(
    "INPUT...", "A raster, one for each band, a product, an image, a folder of images, or a table."
)
PRIORS = option("PRIORS", "'equal', 'sample', or shares: forest=0.6,water=0.4.")
SMOOTH = option(
    "SIGMA",
    "Blur the posteriors by so many pixels, in place of the local prior. 0 decides each pixel alone.",
    float,
)
MISSING = option(
    "HOW", "For a pixel that lacks some bands: nodata or marginalize. [default: what the labels need]"
)
MISSING_AS_TRAINED = option(
    "HOW", "For a pixel that lacks bands: nodata or marginalize. [default: as in training]"
)
ENCODER = option("NAME", "The folder of the model's encoder, or its Hugging Face id to download it.")
CHECK_UNITS = flag("--check-units/--no-check-units", "Refuse input that is unlike the training data.", True)
OVERWRITE = flag("--overwrite", "Replace outputs that exist.")
JSON = flag("--json", "Print the result as JSON.")

REPORT = {
    "report": option("PATH", "Also write a report, as one HTML page.", Path),
    "report_names": flag("--report-names", "Let the report name files and folders of images."),
}
LABELS = {
    "labels": option(
        "PATH", "Shapes, a table of points, a label raster, a COCO file, or a folder of labels."
    ),
    "target": option("COLUMN", "The column of a table that holds the class."),
    "ignore": option("COLUMN", "A column to leave out. Repeat for more.", list[str]),
    "class_field": option("NAME", "The field that holds the class."),
    "layer": option("NAME", "The layer, where the labels have several."),
    "group": option(
        "NAME",
        "The field or column of the independent unit, or a table of images and patients. "
        "By default groups are found; 'none' takes each shape or row alone.",
    ),
    "classes": option("PAIRS", "Names for class ids: 1=water,2=forest."),
    "unlabelled": option(
        "VALUE",
        "The label value that marks no class, or 'none', which also makes a class, background, of what is "
        "transparent or outside all polygons. COCO has that class unless 0 is given. [default: 0, but none for "
        "masks that cover their images]",
    ),
}
RULES = {
    "positive": option("CLASS", "The class whose error rate is capped."),
    "false_alarm": option("RATE", "Cap the share of other cases that are called positive.", float),
    "miss": option("RATE", "Cap the share of positive cases that are missed.", float),
    "control": option("NAME", "How the cap holds: probable (the default), average, empirical or model."),
    "delta": option("D", "The chance that a probable cap is broken. [default: 0.05]", float),
    "novelty": option("RATE", "Flag what is unlike any class, and this share of known cases.", float),
    "reject": option("P", "Give no class where the largest posterior is below P.", float),
    "costs": option(
        "FILE",
        "A table of costs: true classes as rows, and as columns the classes and any other decisions.",
        Path,
    ),
}
PIXELS = {
    "bands": option("LIST", "The bands to use, by name or place: B02,B03 or 1-4,7."),
    "mask": option(
        "PATH|BAND",
        "Leave out pixels where this raster or band is not 0, or in these polygons. SCL=3,8 lists values. "
        "A folder has one for each image. Repeat for more.",
        list[str],
    ),
    "nodata": option("VALUE", "The nodata value of bands that declare none.", float),
    "resolution": option("MICRONS", "Read slides at this side of a pixel.", float),
    "keep_clouds": flag(
        "--keep-clouds", "Use what a Sentinel-2 or Landsat product marks as cloud or shadow."
    ),
}
FOR_A_MODEL = {**PIXELS, "missing": MISSING_AS_TRAINED, "check_units": CHECK_UNITS, "encoder": ENCODER}
WORKERS = {
    "threads": option("N", "How many threads to use. [default: every core]", int),
    "scheduler": option("ADDRESS", "Run on the Dask cluster with this scheduler."),
}
