"""Points as the rows of a table, with longitude and latitude, or x and y in the scene's CRS."""

import re

import numpy as np
import shapely

from posteriori.atomic import PathName
from posteriori.errors import InputError, listing
from posteriori.io.ogr import Records
from posteriori.io.raster import Grid
from posteriori.io.table.cells import Batch
from posteriori.io.table.readers import Table, open_table
from posteriori.model import canonical

DEGREES = "(decimal|gps)?lo(n|ng|ngitude)|lng", "(decimal|gps)?lat(itude)?"
PROJECTED = (
    "(point|utm|coord)?x(coord|coordinate)?|easting",
    "(point|utm|coord)?y(coord|coordinate)?|northing",
)
UNITS = "(dd|deg|degrees|wgs84|m)?"
USUAL = (
    "longitude",
    "latitude",
    "lon",
    "lat",
    "x",
    "y",
    "easting",
    "northing",
)  # by which the header is found


def read_points(path: PathName, grid: Grid) -> Records:
    """The other columns are the fields. Degrees go first, since their CRS is known."""
    table = open_table(path, USUAL)
    degrees, projected = _pair(table, DEGREES), _pair(table, PROJECTED)
    columns = (degrees or projected) if grid.ground_crs else (projected or degrees)
    if not columns:
        raise InputError(
            f"'{path}' has no columns of coordinates, only {listing(table.names.values())}. Name them "
            "'longitude' and 'latitude', or 'x' and 'y' if they are in the scene's CRS."
        )
    batches, in_degrees = list(table.batches()), columns == degrees
    limits = (360, 90) if in_degrees else (np.inf, np.inf)
    x, y = (
        np.concatenate([_coordinates(batch, column, limit) for batch in batches])
        for column, limit in zip(columns, limits, strict=True)
    )
    if not in_degrees:
        _check_not_degrees(path, x, y, grid)
    fields = {
        name: np.array([cell for batch in batches for cell in batch.text(column)], object)
        for column, name in table.names.items()
        if column not in (*degrees, *projected, *table.unnamed)
    }
    crs = "EPSG:4326" if in_degrees else grid.ground_crs.to_wkt() if grid.ground_crs else None
    return Records(shapely.to_wkb(shapely.points(x, y)), fields, crs)


def _pair(table: Table, patterns: tuple[str, str]) -> list[str]:
    """The two columns whose names fit, or none."""
    plain = {column: re.sub(r"[\W_]", "", canonical(name)) for column, name in table.names.items()}
    found = [[key for key in plain if re.fullmatch(f"({each}){UNITS}", plain[key])] for each in patterns]
    if not all(found):
        return []
    if len(rivals := max(found, key=len)) > 1:
        raise InputError(f"'{table.path}' has {listing(rivals)} for one coordinate. Rename or remove one.")
    return [each[0] for each in found]


def _coordinates(batch: Batch, column: str, limit: float) -> np.ndarray:
    numerals = batch.text(column).str.contains(r"^[-+−]?[\d.,]+([eE][-+]?\d+)?$").fill_null(False)
    if not numerals.all():
        row = (~numerals).arg_true()[0]
        cell = batch.text(column)[row]
        problem = "the coordinate is missing" if cell is None else f"'{cell}' is not a plain number"
        raise batch.error(row, column, f"{problem}. Give it as a signed decimal number, or delete the row.")
    values = batch.numbers(column)
    if (beyond := np.abs(values) > limit).any():
        raise batch.error(
            int(beyond.argmax()),
            column,
            f"{values[beyond][0]:.10g} is beyond {limit} degrees. Check that the columns have not changed "
            "places, or name them 'x' and 'y' if they are in the scene's CRS.",
        )
    return values


def _check_not_degrees(path: PathName, x: np.ndarray, y: np.ndarray, grid: Grid) -> None:
    """A GIS calls the columns X and Y whatever they hold."""
    if not (grid.crs and grid.crs.is_projected and np.abs(x).max() <= 180 and np.abs(y).max() <= 90):
        return
    left, bottom, right, top = grid.bounds()
    if not ((left <= x) & (x <= right) & (bottom <= y) & (y <= top)).any():
        raise InputError(
            f"The coordinates in '{path}' look like degrees, but x and y are read in the scene's CRS. "
            "Name the columns 'longitude' and 'latitude'."
        )
