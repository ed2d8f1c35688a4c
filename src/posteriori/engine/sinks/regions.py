"""Measuring each region of a map: its size, outline and place, and the means of its confidence and bands."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from affine import Affine
from rasterio.windows import Window

from posteriori.data.scenes import Scene
from posteriori.engine.loop import Classified
from posteriori.io.finished import Regions
from posteriori.io.raster.ground import Ground, sides_in_metres
from posteriori.model import Model
from posteriori.spatial import Block
from posteriori.spatial.regions import (
    LAYERS,
    PIXELS,
    Patches,
    RegionFinder,
    Sums,
    X,
    Y,
    crofton_perimeters,
    patches,
)


def measurement_names(model: Model) -> list[str]:
    means = [f"mean_{name}" for name in model.bands.names]
    return ["pixels", "area", "perimeter", "x", "y", "confidence", *means]


@dataclass(frozen=True)
class PatchSums:
    """What a worker sums while it has a block's pixels. With `gaps`, a band may lack some of them."""

    width: int
    ground: Ground
    gaps: bool

    def __call__(
        self, block: Block, window: Window, labels: np.ndarray, confidence: np.ndarray | None
    ) -> Patches:
        layers = self._layers(block, window, confidence)
        labels = labels.reshape(window.height, window.width)
        return patches(labels, layers, window.row_off, window.col_off, self.width)

    def _layers(self, block: Block, window: Window, confidence: np.ndarray | None) -> Iterator[np.ndarray]:
        if self.ground.pixel is None:
            yield self.ground.areas(window)
        if confidence is not None:
            yield confidence
        for band in block.planes[:, *block.around(0)[0]]:
            if self.gaps:
                known = ~np.isnan(band)
                yield from (np.where(known, band, 0), known)
            else:
                yield band


class RegionSink:
    """Takes the patches that its `summing` gives, and the finished map, which may come later."""

    def __init__(self, model: Model, scene: Scene) -> None:
        self._model, self._scene, self._ground = model, scene, Ground(scene.grid, scene.microns)
        self.summing = PatchSums(scene.grid.width, self._ground, scene.marginalize)
        self._finder = RegionFinder(scene.grid.shape)
        self._across: list[np.ndarray] = []  # the windows so far of one row of them
        self._columns = defaultdict[str, list[np.ndarray]](list)

    def write(self, block: Classified) -> None:
        if block.patches is not None:
            self._finder.add_patches(block.patches)
        if "map" not in block.layers:
            return
        window = block.piece
        self._across.append(block.layers["map"].reshape(window.height, window.width))
        if window.col_off + window.width < self._scene.grid.width:
            return
        rows, self._across = np.hstack(self._across), []
        for sums in self._finder.add_rows(rows):
            for name, column in self._measure(
                sums.of(sums.values != self._model.classes.codes.nodata)
            ).items():
                self._columns[name].append(column)

    @cached_property
    def regions(self) -> Regions:
        """Once the whole map has passed. The columns are joined one at a time, to save memory."""
        seeds = np.concatenate(self._columns.pop("seeds"))
        order = np.argsort(seeds, kind="stable")
        columns = {name: np.concatenate(self._columns.pop(name))[order] for name in list(self._columns)}
        return Regions(seeds[order], columns.pop("values"), columns)

    def _measure(self, sums: Sums) -> dict[str, np.ndarray]:
        ground, pixels, layers = self._ground, sums.table[PIXELS], iter(sums.table[LAYERS])
        unknown = np.full(len(pixels), np.nan)
        areas = next(layers).copy() if ground.pixel is None else pixels * ground.pixel
        x, y = sums.table[[X, Y]] / pixels
        columns: list[np.ndarray] = [
            pixels.astype(np.int64),
            unknown if ground.unit == "pixels" else areas,
            crofton_perimeters(sums.table, self._steps(x, y)),
            *np.array(self._transform * (x, y)),
            next(layers) / pixels if self._model.gives_probabilities else unknown,
        ]
        with np.errstate(invalid="ignore"):  # a band may lack a whole region
            columns += [total / (next(layers) if self.summing.gaps else pixels) for total in layers]
        named = dict(zip(measurement_names(self._model), columns, strict=True))
        return {"seeds": sums.seeds, "values": sums.values, **named}

    @property
    def _transform(self) -> Affine:
        """From pixels to µm, or else to the scene's own coordinates."""
        spacing = self._scene.spacing
        return Affine.scale(*spacing) if spacing else self._scene.grid.transform

    def _steps(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The sides of a pixel as vectors in µm, metres or pixels. Where they vary, those at the centroids."""
        ground, grid = self._ground, self._scene.grid
        if ground.unit == "pixels":
            return np.eye(2)
        if ground.pixel is None:
            return sides_in_metres(grid, x, y)
        steps = np.array(self._transform.column_vectors[:2])
        return steps * grid.crs.linear_units_factor[1] if grid.crs and ground.unit == "ha" else steps
