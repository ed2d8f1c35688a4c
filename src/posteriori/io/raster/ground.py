"""The area that a grid's pixels cover on the ground."""

import numpy as np
from numpy.typing import ArrayLike
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.windows import Window

from posteriori.io.raster.grid import Grid

EQUAL_AREA = ("aea", "cea", "eck4", "eck6", "eqearth", "hammer", "igh", "laea", "moll", "sinu")
FAITHFUL = 0.01  # a projection that is this close, as UTM is, keeps the areas that a GIS would show
SPACING = 10_000  # metres between the pixels that are measured; those between them are interpolated


class Ground:
    """A grid on the ground.

    Attributes
    ----------
    unit
        "ha"; "µm²", given the side of a square with a pixel's area; or "pixels" for a grid that has no place on
        the Earth.
    pixel
        The area of every pixel, or None if it must be measured on the ellipsoid.
    """

    def __init__(self, grid: Grid, microns: float | None = None) -> None:
        self._grid, crs = grid, grid.crs
        self.unit = "pixels"
        self.pixel: float | None = 1.0
        if microns:
            self.unit, self.pixel = "µm²", microns**2
        if microns or not (crs and (crs.is_projected or crs.is_geographic)):
            return
        if crs.is_projected:
            self.unit = "ha"
            self.pixel = abs(grid.transform.determinant) * crs.linear_units_factor[1] ** 2 / 1e4
            if crs.to_dict().get("proj") in EQUAL_AREA:
                return
        seen = self._measure(np.linspace(0, grid.width - 1, 7), np.linspace(0, grid.height - 1, 7))
        seen = seen[seen > 0]
        if len(seen) and (crs.is_geographic or np.abs(seen / self.pixel - 1).max() > FAITHFUL):
            self.unit, self.pixel, self._typical = "ha", None, float(np.median(seen))

    def areas(self, window: Window) -> np.ndarray:
        """The area of each pixel, as rows × columns."""
        if self.pixel is not None:
            return np.broadcast_to(self.pixel, (window.height, window.width))
        step = max(int(SPACING / np.sqrt(self._typical * 1e4)), 1)
        rows, columns = (np.arange(*span) for span in window.toranges())
        down, across = (np.union1d(each[::step], each[-1:]) for each in (rows, columns))
        measured = np.nan_to_num(self._measure(across, down), nan=self._typical)
        return _between(_between(measured.T, across, columns).T, down, rows)

    def areas_of(
        self,
        wanted: np.ndarray,
        counts: np.ndarray,
        values: np.ndarray,
        window: Window,
        valid: ArrayLike = True,
    ) -> np.ndarray:
        """The area that each of some values covers in a window, given how many pixels have it."""
        if self.pixel is not None:
            return counts * self.pixel
        areas, values = (self.areas(window) * valid).ravel(), values.ravel()
        pairs = zip(wanted, counts, strict=True)
        return np.array([areas @ (values == value) if count else 0 for value, count in pairs])

    def _measure(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Hectares, from two short chords through each pixel's centre. In space, poles are nothing special."""
        x, y = np.meshgrid(columns + 0.5, rows + 0.5)
        ends = np.reshape([[x + 0.05, x - 0.05, x, x], [y, y, y + 0.05, y - 0.05]], (2, -1))
        points = _geocentric(self._grid.crs, np.array(self._grid.transform * tuple(ends)))
        right, left, below, above = np.where(np.isfinite(points), points, np.nan).T.reshape(4, *x.shape, 3)
        return np.linalg.norm(np.cross((right - left) / 0.1, (below - above) / 0.1), axis=-1) / 1e4


def pixel_metres(grid: Grid) -> float | None:
    """The width on the ground of the middle pixel, if the grid has a place on the Earth."""
    if not (grid.crs and (grid.crs.is_projected or grid.crs.is_geographic)):
        return None
    ends = [grid.transform * (grid.width / 2 + step, grid.height / 2) for step in (-0.5, 0.5)]
    left, right = _geocentric(grid.crs, np.transpose(ends)).T
    width = float(np.linalg.norm(right - left))
    return width if 0 < width < np.inf else None


def sides_in_metres(grid: Grid, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each of some places in a grid, the two sides of a pixel there, as vectors in space."""
    ends = np.reshape([[x + 0.05, x, x - 0.05, x], [y, y + 0.05, y, y - 0.05]], (2, -1))
    ahead, behind = (
        _geocentric(grid.crs, np.array(grid.transform * tuple(ends))).reshape(3, 2, 2, -1).swapaxes(0, 1)
    )
    return (ahead - behind).T / 0.1


def _geocentric(crs: CRS, xy: np.ndarray) -> np.ndarray:
    try:
        return np.array(warp.transform(crs, "EPSG:4978", *xy, np.zeros(xy.shape[1])))
    except CPLE_BaseError:  # one point beyond the edge of the world fails them all
        if xy.shape[1] == 1:
            return np.full((3, 1), np.nan)
        return np.hstack([_geocentric(crs, half) for half in np.array_split(xy, 2, axis=1)])


def _between(values: np.ndarray, known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Interpolate along the first axis."""
    before, part = np.divmod(np.interp(wanted, known, np.arange(len(known))), 1)
    low, high = values[before.astype(int)], values[np.minimum(before.astype(int) + 1, len(known) - 1)]
    return low + (high - low) * part[:, None]
