"""Ground control points and RPCs, which georeference a raster that has no transform."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from rasterio import DatasetReader
from rasterio._err import CPLE_BaseError
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.io import DatasetWriter
from rasterio.rpc import RPC
from rasterio.transform import GCPTransformer, RPCTransformer, from_gcps

from posteriori.errors import InputError


@dataclass(frozen=True, eq=False)
class Control:
    """`crs` is that of the points or, without any, the longitude and latitude of the RPCs."""

    points: list[GroundControlPoint]
    rpcs: RPC | None
    crs: CRS | None

    @classmethod
    def of(cls, dataset: DatasetReader) -> Self | None:
        (points, crs), rpcs = dataset.gcps, dataset.rpcs
        if points:
            return cls(points, rpcs, crs or None)
        return cls([], rpcs, CRS.from_epsg(4326)) if rpcs else None

    def write(self, dataset: DatasetWriter) -> None:
        if self.points and dataset.transform.is_identity:  # a GeoTIFF holds only one of the two
            dataset.gcps = self.points, self.crs or CRS()
        if self.rpcs:
            dataset.rpcs = self.rpcs

    def __str__(self) -> str:
        if self.points or self.rpcs is None:
            return "control points"
        return f"RPCs, at their mean height of {self.rpcs.height_off:g} m"

    def to_pixels(self, xy: np.ndarray, width: int, height: int) -> np.ndarray:
        """The column and row of each point on the ground."""
        z = self.rpcs.height_off if self.rpcs else 0
        try:
            transformer = GCPTransformer(self.points) if self.points else RPCTransformer(self.rpcs)
        except ValueError, CPLE_BaseError:
            raise InputError(
                "The scene's control points are too few, or in a line, so shapes cannot be placed by them. "
                "Add some, or give a label raster of the scene's size."
            ) from None
        with transformer:
            # Far from the scene a polynomial may turn back onto it, so an affine fit serves there.
            corners = [(row, column) for row in (0, height) for column in (0, width)]
            ties = [GroundControlPoint(*each, *transformer.xy(*each, z, offset="ul")) for each in corners]
            pixels = np.transpose(~from_gcps(ties) * tuple(xy.T))
            near = (np.abs(pixels / (width, height) - 0.5) < 1).all(axis=1)
            if near.any():
                rows, columns = transformer.rowcol(*xy[near].T, np.full(near.sum(), z), op=np.positive)
                pixels[near] = np.column_stack([columns, rows])
        return pixels
