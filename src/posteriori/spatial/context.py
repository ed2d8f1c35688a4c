"""A model's spatial context: the steps before the scorer, and the smoothing after it."""

import math
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

from posteriori.errors import InputError
from posteriori.spatial.block import Block
from posteriori.spatial.blur import reach
from posteriori.spatial.filter_bank import FilterBank
from posteriori.spatial.neighbourhood import HALO, Neighbourhood
from posteriori.spatial.normalize import Normalize
from posteriori.spatial.step import Step

MOST_SIGMA, MOST_SCALES = 64, 8

Smoothing = float | Neighbourhood  # a number is the sigma of a blur, and 0 is none


@dataclass(frozen=True, kw_only=True)
class Context:
    """A field that names a step turns it on. The steps run in the order of the fields.

    Attributes
    ----------
    normalize
        Bands are first divided by their medians over the image.
    scales
        For each of these sigmas, in pixels, every band's blur and local deviation are features.
    smooth
        The sigma with which the posteriors are blurred.
    neighbourhood
        In place of a blur, the neighbours as a local prior.
    resolution
        The side of a pixel in training, in micrometres, where it was known.
    sensor
        That of the products in training, if there were any. Band files are then read as reflectance too.
    marginalize
        Pixels that lack some bands took part in training, and are classified too.
    """

    normalize: bool = field(default=False, metadata={"step": Normalize})
    scales: tuple[float, ...] = field(default=(), metadata={"step": FilterBank})
    smooth: float = 0.0
    neighbourhood: Neighbourhood | None = None
    resolution: float | None = None
    sensor: str | None = None
    marginalize: bool = False

    def __post_init__(self) -> None:
        vars(self).update(scales=tuple(map(float, self.scales)), smooth=float(self.smooth))
        sigmas = [*self.scales, self.smooth or 1]
        if len(self.scales) > MOST_SCALES or not all(0.1 <= sigma <= MOST_SIGMA for sigma in sigmas):
            raise InputError(
                f"A sigma must be from 0.1 to {MOST_SIGMA} pixels, with up to {MOST_SCALES} scales."
            )
        if isinstance(self.neighbourhood, dict):
            vars(self).update(neighbourhood=Neighbourhood(**self.neighbourhood))
        if self.neighbourhood and (self.smooth or not isinstance(self.neighbourhood, Neighbourhood)):
            raise InputError("A context has a blur or a neighbourhood with a strength, and never both.")
        if not isinstance(self.sensor, str | None):
            raise InputError("The sensor must be a name.")
        check_resolution(self.resolution)

    @cached_property
    def steps(self) -> list[Step]:
        kinds = {each.name: each.metadata["step"] for each in fields(self) if each.metadata}
        return [kind(getattr(self, name)) for name, kind in kinds.items() if getattr(self, name)]

    @property
    def smoothing(self) -> Smoothing:
        return self.neighbourhood or self.smooth

    def with_smoothing(self, smoothing: Smoothing) -> Self:
        if isinstance(smoothing, Neighbourhood):
            return replace(self, smooth=0, neighbourhood=smoothing)
        return replace(self, smooth=smoothing, neighbourhood=None)

    @property
    def spatial(self) -> bool:
        return bool(self.steps or self.smoothing)

    @property
    def halo(self) -> int:
        """How far beyond a window its result reaches."""
        return sum(step.halo for step in self.steps) + halo_of(self.smoothing)

    def to_json(self) -> dict[str, Any]:
        settings = asdict(self) | {"scales": list(self.scales)}
        return {name: value for name, value in settings.items() if value}

    def added(self, bands: list[str]) -> list[str]:
        """The names of the features that follow the bands."""
        names = list(bands)
        for step in self.steps:
            names += step.added(names)
        return names[len(bands) :]

    def add_features(self, block: Block) -> Block:
        """A block of bands as one of features, with the halo that smoothing needs."""
        for place, step in enumerate(self.steps, 1):
            block = step.apply(
                block, sum(later.halo for later in self.steps[place:]) + halo_of(self.smoothing)
            )
        return block


def halo_of(smoothing: Smoothing) -> int:
    return HALO if isinstance(smoothing, Neighbourhood) else reach(smoothing)


def check_resolution(microns: float | None) -> None:
    if microns is not None and not 0 < microns < math.inf:
        raise InputError(f"The resolution must be above zero, in micrometres, not {microns}.")
