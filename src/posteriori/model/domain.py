"""A small description of what a model was trained on. It holds no training row."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from posteriori.densities.scorer import checked
from posteriori.errors import InputError

MOST_BANDS, MOST_SEEDS, FREE_SEEDS = 12, 12, 8  # of the clouds
LEAST_PIXELS = 20  # in a cloud
BLUR = 0.25  # deviations that widen each cloud, so that noise and slight changes stay inside


@dataclass(frozen=True, eq=False)
class Domain:
    """For pixels, it describes the whole scenes or images, so unlabelled cover is inside it.

    Attributes
    ----------
    lows, medians, highs
        Of each band or column, leaving out the rarest values. For categories, they are zero.
    missing
        The share of each that had no value.
    bands, centres, whitenings
        For pixels, a few Gaussian clouds over some of the bands. A pixel x is inside one if |W (x − centre)| ≤ 1.
    tints
        For pictures that are normalised, the least and the greatest log of each band's median over their mean.
    """

    lows: np.ndarray
    medians: np.ndarray
    highs: np.ndarray
    missing: np.ndarray
    bands: np.ndarray | None = None
    centres: np.ndarray | None = None
    whitenings: np.ndarray | None = None
    tints: np.ndarray | None = None

    def __post_init__(self) -> None:
        d = len(checked(self.lows, "lows", None))
        shapes: dict[str, tuple[int | None, ...]] = dict.fromkeys(
            ("lows", "medians", "highs", "missing"), (d,)
        )
        if self.tints is not None:
            shapes["tints"] = 2, d
        if any(each is not None for each in (self.bands, self.centres, self.whitenings)):
            clouds, width = checked(self.centres, "centres", None, None).shape
            shapes |= {"bands": (width,), "centres": (clouds, width), "whitenings": (clouds, width, width)}
        for name, shape in shapes.items():
            vars(self)[name] = checked(getattr(self, name), name, *shape)
        if self.bands is not None:
            vars(self)["bands"] = self.bands.astype(int)
            if not 0 <= self.bands.min() <= self.bands.max() < d:
                raise InputError("The domain is for other bands than the model has.")

    @classmethod
    def of(
        cls, X: np.ndarray, numbers: np.ndarray, seeds: np.ndarray | None, tints: np.ndarray | None = None
    ) -> Self:
        """From a sample, of which some columns are `numbers`. For pixels, the `seeds` are the classes' means."""
        gaps = np.isnan(X)
        known = np.where(numbers & ~gaps.all(axis=0), X, 0)
        lows, medians, highs = (np.nanquantile if gaps.any() else np.quantile)(
            known, [0.002, 0.5, 0.998], axis=0
        )
        # Rounded to a thousandth of the range, so that none is some one's own value.
        unit = 10 ** np.floor(np.log10(np.where(highs > lows, highs - lows, 1)) - 2)
        ranges = [_tidy(np.round(each / unit) * unit * (highs > lows), 15) for each in (lows, medians, highs)]
        clouds = () if seeds is None or len(X) < 10 * LEAST_PIXELS else _clouds(X, seeds)
        return cls(*ranges, gaps.mean(axis=0).round(3), *clouds, tints=tints)  # type: ignore[call-arg, misc]

    def outside(self, X: np.ndarray) -> np.ndarray:
        """Which pixels lie in no cloud. One with a gap is not judged."""
        if self.centres is None or self.whitenings is None:
            return np.zeros(len(X), bool)
        return _distances(X[:, self.bands], self.centres, self.whitenings) > 1

    def to_json(self) -> dict[str, Any]:
        given = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: values.tolist() for name, values in given.items() if values is not None}


def _clouds(X: np.ndarray, seeds: np.ndarray) -> tuple[np.ndarray, ...]:
    """A few steps of k-means, then each cluster's covariance, scaled so that all but 1% of the pixels are inside."""
    varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
    if not len(varying):
        return ()
    bands = varying[np.unique(np.linspace(0, len(varying) - 1, MOST_BANDS).round().astype(int))]
    X, rng = X[:, bands], np.random.default_rng(0)
    mean, deviation = X.mean(axis=0), X.std(axis=0)
    Z = (X - mean) / deviation
    centres = np.vstack(
        [(rng.permutation(seeds)[:MOST_SEEDS, bands] - mean) / deviation, rng.choice(Z, FREE_SEEDS)]
    )
    for _ in range(6):
        nearest = ((centres**2).sum(axis=1) - 2 * Z @ centres.T).argmin(axis=1)
        sizes = np.bincount(nearest)
        clusters = [Z[nearest == k] for k in np.flatnonzero(sizes >= min(LEAST_PIXELS, int(sizes.max())))]
        centres = np.array([each.mean(axis=0) for each in clusters])
    covariances = np.array([np.cov(each.T, ddof=0) + BLUR**2 * np.eye(len(bands)) for each in clusters])
    whitenings = np.tril(np.linalg.inv(np.linalg.cholesky(covariances))) / deviation
    centres = mean + centres * deviation
    reach = np.quantile(_distances(X, centres, whitenings), 0.99)
    return bands, centres, _tidy(whitenings / max(reach, 1), 4)


def _distances(X: np.ndarray, centres: np.ndarray, whitenings: np.ndarray) -> np.ndarray:
    whitened = (X - centres[:, None]) @ whitenings.swapaxes(1, 2)
    return np.sqrt(np.einsum("knd,knd->kn", whitened, whitened).min(axis=0))


def _tidy(values: np.ndarray, digits: int) -> np.ndarray:
    """With no more digits than are worth saving."""
    return np.reshape([float(f"{each:.{digits}g}") for each in values.ravel()], values.shape)
