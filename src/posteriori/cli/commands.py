"""Each command calls the function of its name, and prints. Those load on first use, so `--help` is quick."""

from functools import partial
from pathlib import Path
from typing import Any

import posteriori
from posteriori.cli import options as o
from posteriori.cli.app import command, show, summary_of, summary_to_show, tell_written
from posteriori.cli.options import argument, flag, option, output
from posteriori.cli.streams import warnings_last
from posteriori.errors import IncompleteError
from posteriori.report.areas import describe_survey
from posteriori.report.explanations import describe_fully
from posteriori.report.results import describe_result
from posteriori.report.rules import describe_calibration
from posteriori.report.text import describe

METHODS = (
    "auto (the default) blends a few by cross-validation. Generative: maxlik, gaussian, pooled, student, naive, "
    "bernoulli, multinomial, mixture, kernel, histogram. Discriminative: logistic, network, forest. "
    "Labels only: fisher, perceptron. Baseline: prior."
)
COLOURS = option("PAIRS", "Colours for the legend: water=#0072b2,forest=darkgreen.")
FINISHED = "A map, a folder of maps, or a table with a column 'predicted'. With --model, what to classify."


@command(folder=argument("[FOLDER]", "Where to work.", Path, "posteriori-demo"), overwrite=o.OVERWRITE)
def demo(**options: Any) -> None:
    """Run the whole job on a small real scene, offline.

    \b
    Example:
      posteriori demo my-first-map
    """
    posteriori.demo(**options)


@command(
    inputs=o.INPUTS,
    output=output("PATH", "The model file to write."),
    **o.LABELS,
    colours=COLOURS,
    **o.REPORT,
    method=option("NAME", METHODS, default="auto"),
    priors=o.PRIORS,
    **o.RULES,
    features=flag(
        "--features/--no-features",
        "Add blurs, deviations, edges and Hessians. [default: tried for images]",
        None,
    ),
    scales=option("SIGMAS", "The sigmas of those features, in pixels. [default: 2,8; 1 to 16 for images]"),
    encoder=option(
        "NAME", "Add a pretrained transformer's features: dinov2, a Hugging Face id, or a folder."
    ),
    normalize=flag(
        "--normalize/--no-normalize", "Divide by each image's median. [default: tried for a folder]", None
    ),
    smooth=o.SMOOTH,
    **o.PIXELS,
    missing=o.MISSING,
    overwrite=o.OVERWRITE,
    as_json=o.JSON,
)
def train(as_json: bool, **options: Any) -> None:
    """Train a model, and say how well it does on held-out labels.

    \b
    Example:
      posteriori train B*.tif --labels fields.gpkg --class-field crop -o model.json
      posteriori train images/ --labels masks/ --classes 0=normal,255=tumour -o model.json
      posteriori train biopsies.csv --target Class --ignore Id -o model.json --report report.html
    """
    with warnings_last():
        record = summary_to_show(posteriori.train(**options), as_json)
        images = _image_names(options["inputs"][0], options["labels"]) if "dice" in record else []
        show(record, partial(describe, images=images), as_json)
        tell_written(options, "output report", as_json, "\nWrote")


def _image_names(folder: str, masks: str) -> list[str]:
    """A model knows its images only by number."""
    from posteriori.data.labels.folders import pair_labels  # which loads NumPy

    return [image.name for image in pair_labels(folder, masks).images]


@command(
    model=o.MODEL,
    inputs=o.INPUTS,
    output=output("PATH", "A map (.tif, .png, .nii.gz), regions (.geojson, .gpkg), a table or a folder."),
    probabilities=option("PATH", "Also write each class's posterior.", Path),
    confidence=option("PATH", "Also write the largest posterior.", Path),
    risk=option("PATH", "Also write each decision's expected cost.", Path),
    overlay=option("PATH", "Also draw the map over the image, as PNG or JPEG.", Path),
    measure=option("TABLE", "Also write each class's pixels, share and area in each image.", Path),
    zones=option("PATH", "Polygons, each of which gets its own rows in --measure."),
    objects=option("TABLE", "Also write each region's class, size, perimeter, centroid and means.", Path),
    format=option("FORM", "For a folder: png, tif or geojson. [default: png; tif for slides and scenes]"),
    priors=option(
        "PRIORS",
        "'equal', 'sample', forest=0.6,water=0.4, a raster with a band for each class, "
        "or 'estimate' from a table's rows.",
    ),
    costs=o.RULES["costs"],
    reject=o.RULES["reject"],
    smooth=o.SMOOTH,
    merge=option(
        "NAME=A+B", "Add these classes' posteriors before the decision. Repeat for more.", list[str]
    ),
    min_size=option("SIZE", "Absorb smaller regions into their neighbours: 20 (pixels), 0.5ha or 50um2."),
    colours=COLOURS,
    rejected_label=option("LABEL", "For rejected rows of a table. [default: rejected or -1]"),
    novel_label=option("LABEL", "For novel rows of a table. [default: novel or -2]"),
    **o.FOR_A_MODEL,
    **o.WORKERS,
    window_size=option("PIXELS", "The side of the windows that are read.", int),
    cog=flag("--cog", "Write cloud-optimised GeoTIFFs, with overviews."),
    skip_existing=flag("--skip-existing", "For a folder: leave out images whose outputs exist."),
    overwrite=o.OVERWRITE,
    as_json=o.JSON,
)
def classify(as_json: bool, **options: Any) -> None:
    """Apply a model to a scene, an image, a folder of images or a table.

    \b
    Example:
      posteriori classify model.json B*.tif -o map.tif --confidence confidence.tif
      posteriori classify model.json images/ -o maps/ --overlay overlays/ --objects objects.csv
      posteriori classify model.json B*.tif -o map.gpkg --merge open=grass+hay --min-size 0.5ha
    """
    try:
        show(posteriori.classify(**options), describe_result, as_json)
    except IncompleteError as error:
        show(error.result, describe_result, as_json)
        raise
    others = {name: None if path == options["output"] else path for name, path in options.items()}
    tell_written(others, "probabilities confidence risk overlay measure objects", as_json, "Also wrote")


@command(
    model=o.MODEL,
    inputs=o.INPUTS,
    output=output("PATH", "The model file to write."),
    **o.LABELS,
    **o.RULES,
    priors=o.PRIORS,
    smooth=o.SMOOTH,
    **o.FOR_A_MODEL,
    overwrite=o.OVERWRITE,
    as_json=o.JSON,
)
def calibrate(as_json: bool, **options: Any) -> None:
    """Set a cap or a novelty floor on labels that the model has not seen.

    \b
    Example:
      posteriori calibrate model.json new.csv --positive tumour --miss 0.05 -o capped.json
    """
    show(summary_of(posteriori.calibrate(**options)), describe_calibration, as_json)
    tell_written(options, "output", as_json, "\nWrote")


@command(
    inputs=argument("INPUT...", FINISHED),
    **o.LABELS,
    model=option("PATH", "Classify INPUT with this model first.", Path),
    probabilities=option("PATH", "The map's probabilities, with a band for each class."),
    areas=flag("--areas", "Estimate the classes' areas from a stratified sample of points."),
    **o.REPORT,
    positive=option("CLASS", "The class to give misses and false alarms for."),
    costs=o.RULES["costs"],
    **o.FOR_A_MODEL,
    **o.WORKERS,
    overwrite=o.OVERWRITE,
    as_json=o.JSON,
)
def assess(as_json: bool, **options: Any) -> None:
    """Measure a map, a classified table or a model against reference labels.

    \b
    Examples:
      posteriori assess map.tif --labels points.gpkg --areas --report report.html
      posteriori assess new.csv --target diagnosis --model model.json
    """
    from posteriori.report.assessment import describe_assessment

    show(posteriori.assess(**options), describe_assessment, as_json)


@command(
    map=argument("MAP", "A classified map, from any program.", str),
    n=option("N", "How many points to draw.", int, "-n", default=...),
    output=output("POINTS", "The GeoPackage to write."),
    seed=option("S", "Another seed draws other points. [default: 0]", int, default=0),
    nodata=option("VALUE", "The nodata value of a map that declares none.", float),
    overwrite=o.OVERWRITE,
    as_json=o.JSON,
)
def survey(as_json: bool, **options: Any) -> None:
    """Draw random points to label, for estimating a map's areas.

    \b
    Example:
      posteriori survey map.tif -n 500 -o points.gpkg
      posteriori assess map.tif --labels points.gpkg --areas
    """
    show(posteriori.survey(**options), describe_survey, as_json)


@command(
    model=o.MODEL,
    inputs=argument("[INPUT]...", "A table or scene with a case to explain.", default=None),
    row=option("N", "The row of the table to explain, from 1.", int),
    pixel=option("COLUMN,ROW", "The pixel of the scene to explain, from 0. In a stack, add its plane."),
    priors=o.PRIORS,
    costs=o.RULES["costs"],
    reject=o.RULES["reject"],
    **o.FOR_A_MODEL,
    as_json=o.JSON,
)
def inspect(as_json: bool, **options: Any) -> None:
    """Show what a model holds, or why it gives one case its class.

    \b
    Example:
      posteriori inspect model.json
      posteriori inspect model.json B*.tif --pixel 120,45
    """
    show(posteriori.inspect(**options), describe_fully, as_json)


@command(
    model=o.MODEL,
    n=option("N", "How many rows to draw.", int, "-n", default=...),
    output=output("TABLE", "The CSV, TSV or Parquet file to write."),
    seed=option("S", "Draw the same rows each time.", int),
    overwrite=o.OVERWRITE,
    as_json=o.JSON,
)
def sample(as_json: bool, **options: Any) -> None:
    """Draw synthetic rows from a generative model.

    \b
    Example:
      posteriori sample model.json -n 1000 -o synthetic.csv --seed 1
    """
    show(posteriori.sample(**options), describe_result, as_json)
