"""Applying a model to files."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, cast

from posteriori.atomic import Outputs, PathName
from posteriori.decisions.priors import Priors
from posteriori.errors import InputError, unknown, warn
from posteriori.io.formats import is_table
from posteriori.io.prior_rasters import PriorRaster
from posteriori.io.rasters import gdal
from posteriori.io.scenes import Scene, as_list
from posteriori.model.external import as_model
from posteriori.workflows import units
from posteriori.workflows.classify_scene import classify_scene
from posteriori.workflows.mapping import Mapping
from posteriori.workflows.rule_options import cost_table


def classify(
    model: Any,
    inputs: PathName | Sequence[PathName],
    output: PathName,
    *,
    probabilities: PathName | None = None,
    confidence: PathName | None = None,
    risk: PathName | None = None,
    priors: Priors | PathName | None = None,
    costs: Any = None,
    reject: float | None = None,
    smooth: float | None = None,
    rejected_label: Any = None,
    novel_label: Any = None,
    bands: str | Sequence[Any] | None = None,
    mask: PathName | int | None = None,
    nodata: float | None = None,
    missing: str = "nodata",
    check_units: bool = True,
    threads: int | None = None,
    window_size: int | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Classify a scene or a table, and return how many pixels or rows each class got.

    `model` is a `Model`, the path of one, or any fitted scikit-learn classifier. The options are those of
    `posteriori classify`.
    """
    source, model, inputs = model, as_model(model), as_list(inputs)
    prior_raster = priors if _names_a_file(priors) else None
    if prior_raster is not None:
        model.require_probabilities("Changing the priors")
        model.check_unfrozen("Changing the priors")
    elif priors is not None:
        model = model.with_priors(cast(Priors, priors))
    if costs is not None:
        model = model.with_costs(cost_table(costs, model.classes))
    if reject is not None:
        model = model.with_reject(reject)
    if smooth is not None:
        model = model.with_smoothing(smooth)
    if missing not in ("nodata", "marginalize"):
        raise unknown("choice for --missing", missing, ["nodata", "marginalize"])
    extras = {"probabilities": probabilities, "confidence": confidence, "risk": risk}
    paths = {"map": output} | {name: path for name, path in extras.items() if path}
    for name in list(paths)[1:]:
        model.require_probabilities(f"--{name}")
    sources = [source, *inputs, costs, prior_raster, mask]

    if any(map(is_table, inputs)):
        from posteriori.workflows.classify_table import classify_table

        if len(inputs) > 1 or any(
            each is not None for each in (bands, mask, nodata, window_size, prior_raster)
        ):
            raise InputError(
                "A table must be the only input, and takes no options for bands, masks, windows or rasters."
            )
        outcomes = model.outcomes(rejected_label, novel_label)
        with Outputs(
            {Path(path).resolve(): path for path in paths.values()}.values(),
            overwrite=overwrite,
            inputs=sources,
        ) as outputs:
            return classify_table(model, inputs[0], paths, outcomes, outputs, threads)

    with gdal():
        expected = model.bands.names, model.summary.get("source_bands")
        scene = Scene(inputs, bands=bands, mask=mask, nodata=nodata, expected=expected)
        with Outputs(paths.values(), overwrite=overwrite, inputs=[*sources, *scene.paths]) as outputs:
            for note in scene.notes:
                warn(note)
            if check_units:
                units.check_units(model.bands, scene)
            varying = None if prior_raster is None else PriorRaster(prior_raster, scene.grid, model.classes)
            job = Mapping(model, scene, tuple(paths)[1:], missing == "marginalize", varying)
            return classify_scene(job, paths, outputs, threads, window_size)


def _names_a_file(priors: Any) -> bool:
    """Shares end in a number; a raster's name ends in a suffix such as .tif."""
    return isinstance(priors, PathLike) or (isinstance(priors, str) and Path(priors).suffix[1:2].isalpha())
