"""What a model holds, and why it gives one row or pixel its class."""

import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from posteriori.assessment.explanation import explain, separability
from posteriori.atomic import PathName
from posteriori.errors import InputError, counted
from posteriori.io.formats import is_table
from posteriori.model import Model
from posteriori.model.external import as_model


def inspect(
    model: Model | PathName,
    inputs: PathName | Sequence[PathName] | None = None,
    *,
    row: int | None = None,
    pixel: str | tuple[int, int] | None = None,
) -> dict[str, Any]:
    """A model's classes, features, rule and training summary, as `posteriori inspect --json` prints them.

    With a table and a `row` from 1, or a scene and a `pixel` as column and row from 0, it also explains that case.
    """
    model = as_model(model)
    summary, classes = dict(model.summary), model.classes
    columns: dict[str, Any] = {"id": classes.ids, "name": classes.names, "color": classes.colors}
    columns["prior"] = model.priors.tolist()
    columns |= {key: summary.pop(key) for key in ("rows", "units") if key in summary}
    if held_out := model.summary.get("held_out"):
        columns["recall"] = held_out["recalls"]
        summary["held_out"] = {key: value for key, value in held_out.items() if key != "recalls"}
    if (linear := model.linear) is not None and linear[0].any():
        intercepts = [value if math.isfinite(value) else None for value in linear[1].tolist()]
        summary |= {"weights": linear[0].tolist(), "intercepts": intercepts}
    if inputs or row is not None or pixel is not None:
        paths = [inputs] if isinstance(inputs, str | PathLike) else list(inputs or ())
        tabular = any(map(is_table, paths))
        if not paths or (row is not None, pixel is not None) != (tabular, not tabular):
            raise InputError(
                "To explain a case, give a table with --row N, or a scene with --pixel COLUMN,ROW."
            )
        if any(Path(path).is_dir() for path in paths) or (tabular and len(paths) > 1):
            raise InputError("A case lies in one table, scene or image. Give just that one.")
        summary["case"] = (
            _explain_pixel(model, paths, pixel) if row is None else _explain_row(model, paths[0], row)
        )
    summary.pop("fingerprints", None)
    return {
        "classes": [dict(zip(columns, each, strict=True)) for each in zip(*columns.values(), strict=True)],
        "features": model.features.names,
        "bands": len(model.bands),
        "temperature": model.temperature,
        "context": model.context.to_json(),
        "rule": model.rule.to_json(),
        **summary,
        **separability(model),
    }


def _explain_row(model: Model, path: PathName, row: int) -> dict[str, Any]:
    from posteriori.io.tables import open_table
    from posteriori.workflows.table_columns import encode, match

    if model.context.spatial:
        raise InputError(
            "The model uses spatial context, which a table does not have. Give an image or a scene."
        )
    table, done = open_table(path, model.features.names), 0
    for batch in table.batches():
        if 0 <= row - 1 - done < len(batch):
            X = encode(batch, match(table, model.features), model.features)[[row - 1 - done]]
            return explain(model, X[0], model.decide(X, np.arange(len(model.classes) + 2)))
        done += len(batch)
    raise InputError(
        f"There is no row {row}: the table has {counted(done, 'row')} under its header, counted from 1."
    )


def _explain_pixel(model: Model, inputs: Any, pixel: Any) -> dict[str, Any]:
    from rasterio.windows import Window

    from posteriori.io.scenes import Scene
    from posteriori.model.smoothing import decide_view
    from posteriori.workflows.views import Viewer

    expected = model.expected_bands
    scene = Scene(inputs, expected=expected, resolution=model.context.resolution)
    try:
        x, y = (
            int(int(each) // scene.downsample)
            for each in (pixel.split(",") if isinstance(pixel, str) else pixel)
        )
    except ValueError:
        raise InputError(
            f"Cannot read the pixel '{pixel}'. Give its column and row, such as 120,45."
        ) from None
    if not (0 <= x < scene.grid.width and 0 <= y < scene.grid.height):
        width, height = (round(side * scene.downsample) for side in (scene.grid.width, scene.grid.height))
        raise InputError(
            f"The pixel {pixel} is outside the scene, which is {width} × {height}. "
            "Give its column and row, counted from 0 at the top left."
        )
    view = Viewer(scene, model.context)(Window(x, y, 1, 1))
    if view.inner_valid is not None and not view.inner_valid[0]:
        raise InputError(f"The pixel {pixel} is nodata, so it gets no class. Choose another.")
    shares = np.float64 if model.context.smooth else None
    decision = decide_view(model, view, np.arange(len(model.classes) + 2), probabilities=shares)
    return explain(model, view.values[:, *view.inner].ravel(), decision)
