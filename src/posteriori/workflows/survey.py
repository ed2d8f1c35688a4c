"""Drawing a stratified random sample of points from a map, for someone to label."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from posteriori.assessment.areas import allocate
from posteriori.atomic import Outputs, PathName
from posteriori.errors import InputError, counted
from posteriori.io.rasters import Grid, gdal
from posteriori.io.strata import Strata


def survey(
    map: PathName, n: int, output: PathName, *, seed: int = 0, overwrite: bool = False
) -> dict[str, Any]:
    """Write `n` random points to a GeoPackage, with the map's classes as strata.

    Each has an empty `class` to fill in for `assess --areas`. Neither the fields nor the order of the points
    reveal what the map says, so that it cannot sway the labels.
    """
    if Path(output).suffix.lower() != ".gpkg":
        raise InputError(f"The points are written as a GeoPackage, so '{output}' must end in .gpkg.")
    if seed < 0:
        raise InputError(f"The seed cannot be {seed}. Give 0 or more.")
    with Outputs([output], overwrite=overwrite, inputs=[map]) as drafts, gdal():
        raster, random = Strata(map), np.random.default_rng(seed)
        if not (strata := raster.measure()):
            raise InputError(f"Every pixel of '{map}' is nodata. Check the map.")
        values, _, pixels, areas = (np.array(each) for each in zip(*strata, strict=True))
        if not (least := np.minimum(pixels, 2).sum()) <= n <= pixels.sum():
            raise InputError(
                f"Cannot draw {counted(n, 'point')}: each of the map's classes needs two, and a pixel takes "
                f"only one. Give -n from {least:,} to {pixels.sum():,}; a few hundred are usual."
            )
        sizes = allocate(n, areas, pixels)
        _write(drafts[output], random.permutation(_draw(raster, values, sizes, random)), raster.grid)
    return {
        "output": str(output),
        "points": n,
        "unit": raster.ground.unit,
        "strata": [
            {"id": each.value, "name": each.name, "area": each.area, "points": size}
            for each, size in zip(strata, sizes.tolist(), strict=True)
        ],
    }


def _draw(raster: Strata, values: np.ndarray, sizes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The numbers of some pixels, row by row. Each gets a random key, and a stratum keeps its lowest.

    Keys are divided by the pixel's area, so that a hectare has the same chance anywhere in its stratum.
    """
    keys, strata, pixels = np.empty(0), np.empty(0, int), np.empty(0, int)
    limits = np.full(len(values), np.inf)
    for window in raster.windows():
        mapped, valid = raster.read(window)
        own = np.searchsorted(values, mapped).clip(max=len(values) - 1)
        drawn = random.standard_exponential(mapped.shape) / raster.ground.areas(window)
        rows, columns = np.nonzero(valid & (drawn < limits[own]))
        keys, strata = np.append(keys, drawn[rows, columns]), np.append(strata, own[rows, columns])
        pixels = np.append(pixels, (rows + window.row_off) * raster.grid.width + columns + window.col_off)
        order = np.lexsort((keys, strata))
        ranked = strata[order]
        room = sizes[ranked] - (np.arange(len(order)) - np.searchsorted(ranked, ranked))
        limits[ranked[room == 1]] = keys[order[room == 1]]
        keys, strata, pixels = (each[order[room > 0]] for each in (keys, strata, pixels))
    return pixels


def _write(path: Path, pixels: np.ndarray, grid: Grid) -> None:
    import pyogrio.raw

    rows, columns = np.divmod(pixels, grid.width)
    points = shapely.points(*(grid.transform * tuple(np.add([columns, rows], 0.5))))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.raw.write(
            path,
            shapely.to_wkb(points),
            [np.full(len(points), None)],
            ["class"],
            driver="GPKG",
            geometry_type="Point",
            crs=grid.crs.to_wkt() if grid.crs else None,
            dataset_options={"VERSION": "1.2"},  # older releases of QGIS warn of later ones
        )
