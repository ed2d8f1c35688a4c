"""A finished map as a palette PNG."""

from pathlib import Path

import numpy as np
import rasterio.shutil

from posteriori.atomic import check_room
from posteriori.errors import InputError
from posteriori.io.finished import FinishedMap
from posteriori.io.raster import Grid
from posteriori.io.raster.geotiff import writing
from posteriori.model import Classes


def check(grid: Grid, classes: Classes) -> None:
    if classes.codes.classes.dtype != np.uint8:
        raise InputError("A PNG holds at most 253 classes, with ids from 0 to 255. Write a .tif instead.")


def write(finished: FinishedMap, path: Path) -> None:
    """Copy an 8-bit map, a row at a time. The legend goes in the file, and a scene's place beside it."""
    with writing(path):
        rasterio.shutil.copy(finished.path, path, driver="PNG", ZLEVEL=3, WRITE_METADATA_AS_TEXT="YES")
    check_room(path)
    if not finished.grid.georeferenced:
        Path(f"{path}.aux.xml").unlink(missing_ok=True)
