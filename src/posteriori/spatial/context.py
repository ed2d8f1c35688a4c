"""A model's spatial context: the steps before the scorer, and the smoothing after it."""

import math
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from posteriori import kernels
from posteriori.errors import InputError
from posteriori.spatial.block import Block, as_rows
from posteriori.spatial.blur import reach
from posteriori.spatial.encoder import Encoder
from posteriori.spatial.filter_bank import FilterBank
from posteriori.spatial.neighbourhood import HALO, Neighbourhood
from posteriori.spatial.normalize import Centre, normalized

MOST_SIGMA, MOST_SCALES = 64, 8

Smoothing = float | Neighbourhood  # a number is the sigma of a blur, and 0 is none


@dataclass(frozen=True, kw_only=True)
class Context:
    """A pixel's features are its bands, then those of the filter bank, and then those of the encoder.

    Attributes
    ----------
    normalize
        Bands are first divided by their medians over the image.
    centre
        In place of that, they are measured from those medians.
    scales
        For each of these sigmas, in pixels, every band's blur and local deviation are features.
    derivatives
        So are its edges and the eigenvalues of its Hessian.
    encoder
        A pretrained network that adds features. It sees the bands as they are read.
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

    normalize: bool = False
    centre: Centre | None = None
    scales: tuple[float, ...] = ()
    derivatives: bool = False
    encoder: Encoder | None = None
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
        for name, kind in {"centre": Centre, "encoder": Encoder, "neighbourhood": Neighbourhood}.items():
            if not isinstance(given := getattr(self, name), kind | None):
                vars(self)[name] = kind(**given)
        if self.neighbourhood and self.smooth:
            raise InputError("A context has a blur or a neighbourhood with a strength, and never both.")
        if not isinstance(self.sensor, str | None):
            raise InputError("The sensor must be a name.")
        check_resolution(self.resolution)

    @cached_property
    def bank(self) -> FilterBank:
        return FilterBank(self.scales, self.derivatives)

    @property
    def needs_medians(self) -> bool:
        return bool(self.normalize or self.centre)

    @property
    def makes_features(self) -> bool:
        """Whether the scorer sees more than the bands as they are read."""
        return bool(self.needs_medians or self.scales or self.encoder)

    @property
    def smoothing(self) -> Smoothing:
        return self.neighbourhood or self.smooth

    def with_smoothing(self, smoothing: Smoothing) -> Self:
        if isinstance(smoothing, Neighbourhood):
            return replace(self, smooth=0, neighbourhood=smoothing)
        return replace(self, smooth=smoothing, neighbourhood=None)

    @property
    def spatial(self) -> bool:
        return self.makes_features or bool(self.smoothing)

    @property
    def halo(self) -> int:
        """How far beyond a window its result reaches."""
        return max(self.bank.halo, self.encoder.halo if self.encoder else 0) + halo_of(self.smoothing)

    def to_json(self) -> dict[str, Any]:
        settings = {each.name: getattr(self, each.name) for each in fields(self)}
        settings["scales"] = list(self.scales)
        settings["centre"] = self.centre and asdict(self.centre)
        settings["encoder"] = self.encoder and self.encoder.to_json()
        settings["neighbourhood"] = self.neighbourhood and asdict(self.neighbourhood)
        return {name: value for name, value in settings.items() if value}

    def added(self, bands: list[str]) -> list[str]:
        """The names of the features that follow the bands."""
        return self.bank.added(bands) + (self.encoder.names if self.encoder else [])

    def add_features(self, block: Block) -> Block:
        """A block of bands as one of features, with the halo that smoothing needs."""
        if not self.makes_features:
            return block
        halo = halo_of(self.smoothing)
        bands = block.cropped(self.bank.halo + halo)
        bands = normalized(bands) if self.normalize else self.centre.apply(bands) if self.centre else bands
        kept = bands.cropped(halo)
        count, *shape = kept.planes.shape
        encoded = len(self.encoder.names) if self.encoder else 0
        filtered = count * len(self.scales) * len(self.bank.kinds)
        room = kernels.tile(
            count + filtered + encoded, len(kept.rows), np.result_type(block.rows, np.float32)
        )
        features = room[:, : len(kept.rows)].reshape(-1, *shape)
        features[:count] = kept.planes
        # A local variance of 8-bit values loses little in float32. Gaps would make some windows floats, and not others.
        narrow = self.derivatives and block.rows.itemsize == 1 and not self.marginalize
        own = features[count : count + filtered]
        self.bank.fill(bands, bands.around(halo)[0], own, np.float32 if narrow else np.float64)
        if self.encoder:
            self.encoder.fill(block, block.around(halo)[0], features[count + filtered :])
        return kept._replace(rows=as_rows(features))


def halo_of(smoothing: Smoothing) -> int:
    return HALO if isinstance(smoothing, Neighbourhood) else reach(smoothing)


def check_resolution(microns: float | None) -> None:
    if microns is not None and not 0 < microns < math.inf:
        raise InputError(f"The resolution must be above zero, in micrometres, not {microns}.")
