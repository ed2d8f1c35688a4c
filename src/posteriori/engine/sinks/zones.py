"""Counting what each class got in each of some polygons."""

import numpy as np

from posteriori.data.dataset import Part
from posteriori.data.options import Source
from posteriori.data.scenes import Scene
from posteriori.engine.loop import Classified
from posteriori.engine.sinks.counts import Measurements
from posteriori.errors import InputError, counted, listing, warn
from posteriori.io.raster.ground import Ground
from posteriori.io.vector.zones import Zones
from posteriori.model import Model


class ZoneCounts:
    def __init__(self, model: Model, scene: Part, source: Source) -> None:
        if not (isinstance(scene, Scene) and scene.case == "pixel"):
            raise InputError("Rows lie in no polygon. Leave out --zones.")
        self._zones, self._ground = (
            Zones(source, scene.grid, scene.downsample),
            Ground(scene.grid, scene.microns),
        )
        if not (scene.among_others or self._zones.reach(scene.grid)):
            raise InputError(
                "None of the --zones lies on the scene. Check the file, and the CRS that it states."
            )
        for note in self._zones.notes:
            warn(note)
        self._codes, self._among_others = model.classes.codes.outcomes, scene.among_others
        shape = len(self._zones.names), len(self._codes)
        self._counts, self._areas = np.zeros(shape, np.int64), np.zeros(shape)

    def write(self, block: Classified) -> None:
        if "map" not in block.layers:
            return
        labels, order = block.layers["map"].ravel(), np.argsort(self._codes)
        areas = self._ground.areas(block.piece).ravel() if self._ground.pixel is None else None
        for burnt in map(np.ravel, self._zones.burn(block.piece)):
            inside = burnt >= 0
            outcomes = order[np.searchsorted(self._codes[order], labels[inside])]
            cells = burnt[inside].astype(np.int64) * len(order) + outcomes
            np.add.at(self._counts.ravel(), cells, 1)
            if areas is not None:
                np.add.at(self._areas.ravel(), cells, areas[inside])

    def measurements(self) -> Measurements:
        """An image among others lists only the zones that lie on it."""
        names, ground, found = np.array(self._zones.names, object), self._ground, self._counts.any(axis=1)
        if not (self._among_others or found.all()):
            empty = f"{counted(int((~found).sum()), 'zone')} ({listing(names[~found], 3)})"
            warn(f"No pixel of the scene has its centre in {empty}.")
        areas = self._areas if ground.pixel is None else self._counts * ground.pixel
        kept = found if self._among_others else slice(None)
        return Measurements(self._counts[kept], None if ground.unit == "pixels" else areas[kept], names[kept])
