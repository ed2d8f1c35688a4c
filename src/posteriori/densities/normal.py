"""Normal class densities with known parameters."""

import contextlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posteriori import kernels
from posteriori.densities.linear import Linear
from posteriori.densities.scorer import Density, Narrow, check_covariances, check_reach, rounding
from posteriori.errors import InputError, unknown

COVARIANCES = ("full", "pooled", "diagonal")


@dataclass(frozen=True, eq=False)
class Normal(Density):
    """One Gaussian for each class.

    `covariances` is a matrix for each class ("full"), one for all ("pooled"), or each class's variances
    ("diagonal"). A column without variance in any class is a constant, and takes no part in the scores.
    """

    means: np.ndarray
    covariances: np.ndarray
    covariance: str = "full"
    tag = "normal"
    rare_pattern = 100

    def __post_init__(self) -> None:
        classes, d = self._settle("means", None, None).shape
        shapes = dict(zip(COVARIANCES, [(classes, d, d), (d, d), (classes, d)], strict=True))
        if self.covariance not in shapes:
            raise unknown("covariance", self.covariance, shapes)
        if self.covariance != "diagonal":
            check_covariances(classes, d)
        self._settle("covariances", *shapes[self.covariance])
        _ = self._roots
        check_reach("means", self._centred)

    @property
    def shape(self) -> tuple[int, int]:
        return self.means.shape

    @property
    def variances(self) -> np.ndarray:
        own = self.covariances if self.covariance == "diagonal" else self.covariances.diagonal(0, -1, -2)
        return np.broadcast_to(own, self.shape)

    @property
    def cost(self) -> float:
        classes, d = self.shape
        return classes * d * {"full": (d + 3) / 2, "pooled": 1, "diagonal": 2}[self.covariance]

    @cached_property
    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        variance = self.variances.mean(axis=0)
        return self.means.mean(axis=0), np.where(variance > 0, variance, np.inf) ** -0.5

    @cached_property
    def _centred(self) -> np.ndarray:
        return (self.means - self.frame[0]) * self.frame[1]

    @cached_property
    def _roots(self) -> np.ndarray:
        """The Cholesky factors of the covariances in the frame, or the deviations if they are diagonal."""
        scale, constant = self.frame[1], ~self.variances.any(axis=0)
        if self.covariance == "diagonal":
            variances = self.covariances * scale**2 + constant
            if (variances > 0).all():
                return np.sqrt(variances)
        else:
            framed = self.covariances * scale * scale[:, None] + np.diag(constant)
            if np.abs(framed - framed.swapaxes(-1, -2)).max() < 1e-6:
                with contextlib.suppress(np.linalg.LinAlgError):
                    return np.linalg.cholesky(framed)
        raise InputError("The covariances must be symmetric and positive definite.")

    @cached_property
    def _inverse_roots(self) -> np.ndarray:
        return 1 / self._roots if self.covariance == "diagonal" else np.tril(np.linalg.inv(self._roots))

    @cached_property
    def whitening(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each class, W and b that make Wx + b standard normal, and the log density at the mean."""
        (classes, d), scale, factors = self.shape, self.frame[1], self._inverse_roots
        if self.covariance == "diagonal":
            shifts, pivots = -factors * self._centred, factors
        else:
            factors = np.ascontiguousarray(np.broadcast_to(factors, (classes, d, d)))
            shifts, pivots = -np.einsum("kij,kj->ki", factors, self._centred), factors.diagonal(0, 1, 2)
        peaks = np.log(pivots).sum(axis=1) + np.log(scale[scale > 0] / np.sqrt(2 * np.pi)).sum()
        return factors, shifts, peaks

    @cached_property
    def _discriminant(self) -> Linear:
        """With one covariance, the quadratic term is the same for all classes."""
        whitened = self._centred @ self._inverse_roots.T
        return Linear(*self.frame, whitened @ self._inverse_roots, -0.5 * (whitened**2).sum(axis=1))

    @cached_property
    def linear(self) -> tuple[np.ndarray, np.ndarray] | None:
        return self._discriminant.linear if self.covariance == "pooled" else None

    @cached_property
    def narrow(self) -> Narrow:
        if self.covariance == "pooled":
            return self._discriminant.narrow
        # Rounding moves z = Wx + b by at most γ (‖|W|‖ ‖x‖ + ‖b‖), and the score by ‖z‖ times that. A product
        # uv is at most (u²/c + cv²) / 2, which makes the bound a line in ‖x‖² and in ‖z‖² = 2 (peak − score).
        (_, d), (factors, shifts, peaks) = self.shape, self.whitening
        sizes = np.abs(factors if factors.ndim == 3 else factors.max(axis=1)[:, None, None])
        stretch = np.sqrt(sizes.sum(axis=1).max(axis=1) * sizes.sum(axis=2).max(axis=1))
        offset, gamma, t = np.linalg.norm(shifts, axis=1), rounding(d), np.sqrt(d)
        c = t / np.sqrt(d + (self._centred**2).sum(axis=1))
        slope = gamma * (stretch / c + offset / t + 1)
        constant = gamma * offset * t / 2 + (gamma * offset) ** 2 + slope * (peaks.max() - peaks)
        length = gamma * stretch * c / 2 + (gamma * stretch) ** 2
        return Narrow(
            self.frame, factors, shifts, peaks - peaks.max(), np.max([constant, slope, length], axis=1)
        )

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        (kernels.diagonal if self.covariance == "diagonal" else kernels.quadratic)(x, *self.whitening, scores)

    def rank(self, x: np.ndarray, scores: np.ndarray) -> None:
        (self._discriminant if self.covariance == "pooled" else self).score(x, scores)

    def score_each(self, X: np.ndarray) -> np.ndarray:
        (center, scale), (factors, shifts, peaks) = self.frame, self.whitening
        x, gaps, d = np.ascontiguousarray((X - center) * scale), np.isnan(X), len(scale)
        scores = peaks[:, None] - gaps @ np.log(np.where(scale > 0, scale / np.sqrt(2 * np.pi), 1))
        if self.covariance == "diagonal":
            squares = [np.nansum((w * x + b) ** 2, axis=1) for w, b in zip(factors, shifts, strict=True)]
            return scores - np.log(factors) @ gaps.T - 0.5 * np.array(squares)
        kernels.gapped(x, factors.swapaxes(1, 2).copy(), self._centred, np.empty((d, d)), np.empty(d), scores)
        return scores

    def marginal(self, columns: np.ndarray) -> "Normal":
        kept = self.covariances[..., columns]
        kept = kept if self.covariance == "diagonal" else kept[..., columns, :]
        return Normal(self.means[:, columns], kept, self.covariance)

    def sample(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        noise, scale = rng.standard_normal((len(y), self.shape[1])), self.frame[1]
        for k in np.unique(y):
            root = self._roots if self.covariance == "pooled" else self._roots[k]
            noise[y == k] = noise[y == k] * root if root.ndim == 1 else noise[y == k] @ root.T
        return self.means[y] + noise / np.where(scale > 0, scale, np.inf)
