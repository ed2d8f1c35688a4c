"""How much of each image each class covers, for a spreadsheet."""

from pathlib import Path
from typing import Any

import polars as pl

from posteriori.io.table.writer import table_writer

COLUMNS = {"image": str, "class": str, "pixels": int, "share": float, "area": float}


def write_measurements(path: Path, results: dict[str, dict[str, Any]]) -> None:
    """`results` are those of `Counts`, by the image's name. A share is of the pixels that are not nodata."""
    rows = []
    for image, result in results.items():
        outcomes = [(each["name"], each["count"], each.get("area")) for each in result["classes"]]
        apart = [key for key in ("rejected", "novel") if key in result]
        outcomes += [(f"({key})", result[key], result.get(f"{key}_area")) for key in apart]
        total = sum(count for _, count, _ in outcomes)
        rows += [(image, name, n, n / total if total else None, area) for name, n, area in outcomes]
    with table_writer(path) as write:
        write(pl.DataFrame(rows, COLUMNS, orient="row").to_dict(), None)
