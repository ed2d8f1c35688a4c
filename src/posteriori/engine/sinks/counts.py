"""Counting what each class got."""

from collections import Counter
from typing import Any, NamedTuple, Self

import numpy as np

from posteriori.atomic import PathName
from posteriori.data.dataset import Part
from posteriori.data.scenes import Scene
from posteriori.engine.loop import Classified
from posteriori.errors import counted, warn
from posteriori.io.raster.ground import Ground
from posteriori.model import Model
from posteriori.model.layers import count_record


class Measurements(NamedTuple):
    """A row for each of the `zones`, or one for the whole image, and a column for each outcome."""

    counts: np.ndarray
    areas: np.ndarray | None
    zones: np.ndarray | None = None
    planes: np.ndarray | None = None

    @classmethod
    def of_planes(cls, planes: list[Self]) -> Self:
        """The rows of all, each with the number of its plane."""
        counts, areas, zones, _ = (
            None if any(each is None for each in own) else np.concatenate(own)
            for own in zip(*planes, strict=True)
        )
        assert counts is not None
        return cls(
            counts, areas, zones, np.repeat(np.arange(len(planes)), [len(each.counts) for each in planes])
        )


class Counts:
    """The cases of each outcome and, where the size of a pixel is known, their area."""

    def __init__(self, model: Model, part: Part) -> None:
        self._model, self._part, self._codes = model, part, model.classes.codes.outcomes
        self._counts, self._areas = np.zeros(len(self._codes), np.int64), np.zeros(len(self._codes))
        self._ground = Ground(part.grid, part.microns) if isinstance(part, Scene) else None
        self._unseen = Counter[str]()

    def write(self, block: Classified) -> None:
        if (labels := block.layers.get("map")) is None:
            return
        counts = np.array([np.count_nonzero(labels == code) for code in self._codes])
        self._counts += counts
        self._unseen.update(block.unseen)
        if self._ground is not None:
            self._areas += self._ground.areas_of(self._codes, counts, labels, block.piece)

    def add(self, other: Counts) -> None:
        """Those of another plane, whose pixels may have another size."""
        self._counts += other._counts
        self._areas += other._areas
        if self._ground and other._ground and self._ground.pixel != other._ground.pixel:
            self._ground.pixel = None

    def warn(self) -> None:
        """Say what the user should know of the input, now that it has been read."""
        for note in self._part.notes():
            warn(note)
        for name, count in (+self._unseen).items():
            rows = counted(count, "row")
            warn(f"'{name}' has a category not seen in training in {rows}, taken as missing.")
        if not self._counts[:-1].any():
            warn(
                "Every pixel is nodata or masked. A mask leaves out the pixels where it is not zero. If only some "
                "bands or dates are empty, give --missing marginalize."
            )

    def measurements(self) -> Measurements:
        ground = self._ground
        if ground is None or ground.unit == "pixels":
            return Measurements(self._counts[None], None)
        areas = self._areas if ground.pixel is None else self._counts * ground.pixel
        return Measurements(self._counts[None], areas[None])

    def result(self, output: PathName) -> dict[str, Any]:
        result, ground = count_record(self._model, output, self._part.case, self._counts), self._ground
        if ground is None or (every := self.measurements().areas) is None:
            return result
        *areas, rejected, novel, _ = every[0].tolist()
        for entry, area in zip(result["classes"] + result.get("decisions", []), areas, strict=True):
            entry["area"] = area
        apart = {"rejected": rejected, "novel": novel}
        result |= {f"{name}_area": area for name, area in apart.items() if name in result}
        return result | ({"pixel_area": ground.pixel} if ground.pixel else {}) | {"area_unit": ground.unit}
