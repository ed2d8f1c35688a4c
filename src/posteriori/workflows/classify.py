"""Applying a model to files."""

from collections.abc import Sequence
from typing import Any

from posteriori.atomic import Outputs, PathName
from posteriori.decisions.priors import Priors
from posteriori.errors import InputError, unknown, warn
from posteriori.io.formats import is_table
from posteriori.io.rasters import gdal
from posteriori.io.scenes import Scene, as_list
from posteriori.model.external import as_model
from posteriori.workflows import units
from posteriori.workflows.classify_scene import Mapping, classify_scene


def classify(
    model: Any,
    inputs: PathName | Sequence[PathName],
    output: PathName,
    *,
    probabilities: PathName | None = None,
    confidence: PathName | None = None,
    priors: Priors | None = None,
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
    if priors is not None:
        model = model.with_priors(priors)
    if probabilities or confidence:
        model.require_probabilities("--probabilities" if probabilities else "--confidence")
    if missing not in ("nodata", "marginalize"):
        raise unknown("choice for --missing", missing, ["nodata", "marginalize"])
    extras = {"probabilities": probabilities, "confidence": confidence}
    paths = {"map": output} | {name: path for name, path in extras.items() if path}

    if any(map(is_table, inputs)):
        from posteriori.workflows.classify_table import classify_table

        if len(inputs) > 1 or any(each is not None for each in (bands, mask, nodata, window_size)):
            raise InputError(
                "A table must be the only input, and takes no options for bands, masks or windows."
            )
        with Outputs(
            dict.fromkeys(map(str, paths.values())), overwrite=overwrite, inputs=[source, *inputs]
        ) as outputs:
            return classify_table(model, inputs[0], output, **extras, threads=threads, outputs=outputs)

    with gdal():
        expected = model.features.names, model.summary.get("source_bands")
        scene = Scene(inputs, bands=bands, mask=mask, nodata=nodata, expected=expected)
        with Outputs(paths.values(), overwrite=overwrite, inputs=[source, *scene.paths]) as outputs:
            for note in scene.notes:
                warn(note)
            if check_units:
                units.check_units(model.features, scene)
            job = Mapping(model, scene, paths, keep_gaps=missing == "marginalize")
            return classify_scene(job, outputs, threads, window_size)
