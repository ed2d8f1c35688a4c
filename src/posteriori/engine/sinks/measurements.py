"""How much of each image or zone each class covers, for a spreadsheet."""

from pathlib import Path

import numpy as np
import polars as pl

from posteriori.engine.sinks.counts import Measurements
from posteriori.io.table.writer import table_writer
from posteriori.model import Model

COLUMNS = {
    "image": str,
    "plane": int,
    "zone": str,
    "class": str,
    "pixels": int,
    "share": float,
    "area": float,
}


def write_measurements(path: Path, model: Model, images: dict[str, Measurements], keys: list[str]) -> None:
    """`keys` are "image", "zone" or both, and stacks add "plane". A share is of the pixels that are not nodata."""
    if any(each.planes is not None for each in images.values()):
        keys = [keys[0], "plane", *keys[1:]]
    decisions = [*model.classes.names, *model.classes.decisions]
    names = np.array([*decisions, "(rejected)", "(novel)"], object)
    shown = np.flatnonzero([*(True for _ in decisions), bool(model.rule.reject), bool(model.rule.floor)])
    frames = [pl.DataFrame(schema=COLUMNS)]
    for image, (counts, areas, zones, planes) in images.items():
        pixels = counts[:, shown]
        with np.errstate(invalid="ignore"):
            shares = pixels / pixels.sum(axis=1, keepdims=True)
        columns = {
            "image": [image] * pixels.size,
            "plane": [None] * pixels.size if planes is None else np.repeat(planes, len(shown)),
            "zone": [None] * pixels.size if zones is None else np.repeat(zones, len(shown)).tolist(),
            "class": names[shown].tolist() * len(pixels),
            "pixels": pixels.ravel(),
            "share": shares.ravel(),
            "area": np.full(pixels.size, np.nan) if areas is None else areas[:, shown].ravel(),
        }
        frames.append(pl.DataFrame(columns, COLUMNS, nan_to_null=True))
    with table_writer(path) as write:
        write(pl.concat(frames).select(*keys, "class", "pixels", "share", "area").to_dict(), None)
