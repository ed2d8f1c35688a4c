"""Drawing a stratified random sample of points from a map, for someone to label."""

from typing import Any

import numpy as np
from numpy.random import Generator

from posteriori.assessment.stratified import allocate
from posteriori.atomic import Drafts, PathName
from posteriori.data.opening import open_data
from posteriori.data.options import ReadOptions, Source
from posteriori.data.scenes import only_scene
from posteriori.data.strata import Strata
from posteriori.errors import InputError, check_seed, counted
from posteriori.io.formats import suffix
from posteriori.io.raster import files_of, gdal
from posteriori.io.vector.geopackage import write_points


def survey(
    map: Source,
    n: int,
    output: PathName,
    *,
    seed: int = 0,
    nodata: float | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write `n` random points to a GeoPackage, with the map's classes as strata.

    Each has an empty `class` to fill in for `assess --areas`. Neither the fields nor the order of the points
    reveal what the map says, so that it cannot sway the labels.

    Parameters
    ----------
    map : path-like or array
        A classified map, from any program.
    n : int
        How many points to draw.
    output : path-like
        The GeoPackage to write.
    seed : int, default=0
        Another seed draws other points.
    nodata : float, optional
        The nodata value of a map that declares none.
    overwrite : bool, default=False
        Whether to replace an output that exists.

    Returns
    -------
    dict
        The area of each stratum, and how many points it got.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> classified = np.repeat([1, 2], [7500, 2500]).reshape(100, 100)
    >>> [each["points"] for each in po.survey(classified, 200, "points.gpkg")["strata"]]
    [150, 50]
    """
    if suffix(output) != ".gpkg":
        raise InputError(f"The points are written as a GeoPackage, so '{output}' must end in .gpkg.")
    check_seed(seed)
    with Drafts([output], overwrite=overwrite, inputs=files_of([map])) as drafts, gdal():
        scene = only_scene(open_data(map, ReadOptions(nodata=nodata)), "A survey")
        raster, rng = Strata(scene), np.random.default_rng(seed)
        if not (strata := raster.measure()):
            raise InputError(f"Every pixel of '{scene.name}' is nodata. Check the map.")
        values, _, pixels, areas = (np.array(each) for each in zip(*strata, strict=True))
        if not (least := np.minimum(pixels, 2).sum()) <= n <= pixels.sum():
            raise InputError(
                f"Cannot draw {counted(n, 'point')}: each of the map's classes needs two, and a pixel takes "
                f"only one. Give -n from {least:,} to {pixels.sum():,}; a few hundred are usual."
            )
        sizes = allocate(n, areas, pixels)
        rows, columns = np.divmod(rng.permutation(_draw(raster, values, sizes, rng)), raster.grid.width)
        write_points(drafts[output], rows, columns, raster.grid, raster.downsample)
    listed = zip(strata, sizes.tolist(), strict=True)
    design = [dict(id=each.value, name=each.name, area=each.area, points=size) for each, size in listed]
    return {"output": str(output), "points": n, "unit": raster.ground.unit, "strata": design}


def _draw(raster: Strata, values: np.ndarray, sizes: np.ndarray, rng: Generator) -> np.ndarray:
    """The numbers of some pixels, row by row. Each gets a random key, and a stratum keeps its lowest.

    Keys are divided by the pixel's area, so that a hectare has the same chance anywhere in its stratum.
    """
    keys, strata, pixels = np.empty(0), np.empty(0, int), np.empty(0, int)
    limits = np.full(len(values), np.inf)
    for window in raster.windows():
        mapped, valid = raster.read(window)
        own = np.searchsorted(values, mapped).clip(max=len(values) - 1)
        drawn = rng.standard_exponential(mapped.shape) / raster.ground.areas(window)
        rows, columns = np.nonzero(valid & (drawn < limits[own]))
        keys, strata = np.append(keys, drawn[rows, columns]), np.append(strata, own[rows, columns])
        pixels = np.append(pixels, (rows + window.row_off) * raster.grid.width + columns + window.col_off)
        order = np.lexsort((keys, strata))
        ranked = strata[order]
        room = sizes[ranked] - (np.arange(len(order)) - np.searchsorted(ranked, ranked))
        limits[ranked[room == 1]] = keys[order[room == 1]]
        keys, strata, pixels = (each[order[room > 0]] for each in (keys, strata, pixels))
    return pixels
