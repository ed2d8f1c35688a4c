"""How much of each image each class covers, for a spreadsheet."""

from pathlib import Path
from typing import Any

import polars as pl

from posteriori.io.table.writer import table_writer

COLUMNS = {
    "image": pl.String,
    "class": pl.String,
    "pixels": pl.Int64,
    "share": pl.Float64,
    "area": pl.Float64,
}


def write_measurements(path: Path, results: dict[str, dict[str, Any]]) -> None:
    """`results` are those of `Counts`, by the image's name. A share is of the pixels that are not nodata."""
    rows = []
    for image, result in results.items():
        outcomes = [(each["name"], each["count"], each.get("area")) for each in result["classes"]]
        outcomes += [
            (f"({key})", result[key], result.get(f"{key}_area"))
            for key in ("rejected", "novel")
            if key in result
        ]
        total = sum(count for _, count, _ in outcomes)
        rows += [
            (image, name, count, count / total if total else None, area) for name, count, area in outcomes
        ]
    with table_writer(path) as write:
        write(pl.DataFrame(rows, COLUMNS, orient="row").to_dict(), None)
