"""Normal class densities with known parameters."""

import contextlib
import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posteriori import kernels
from posteriori.densities.float32 import TOLERABLE, Float32Form, rounding
from posteriori.densities.gaps import Gaps, glance_at_gaps
from posteriori.densities.linear import Linear
from posteriori.densities.moments import ratio
from posteriori.densities.scorer import FAR, Density, check_covariances, check_reach
from posteriori.errors import InputError, unknown

COVARIANCES = ("full", "pooled", "diagonal")
MANY_GAPS = 0.12
RULE_VALUES = 1_000_000  # in the table of rules for patterns of gaps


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
    rare_pattern, fills_gaps = 100, True

    def __post_init__(self) -> None:
        classes, d = self._settle("means", None, None).shape
        shapes = {"full": (classes, d, d), "pooled": (d, d), "diagonal": (classes, d)}
        if self.covariance not in shapes:
            raise unknown("covariance", self.covariance, shapes)
        if self.covariance != "diagonal":
            check_covariances(classes, d)
        self._settle("covariances", *shapes[self.covariance])
        _ = self._roots  # raises unless the covariances are positive definite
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
        if self._projected is not None:
            return sum(each.cost for each in self._projected)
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
        scale = self.frame[1]
        constant = ~self.variances.any(axis=0)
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
        classes, d = self.shape
        factors = self._inverse_roots
        if self.covariance == "diagonal":
            shifts = -factors * self._centred
        else:
            factors = np.ascontiguousarray(np.broadcast_to(factors, (classes, d, d)))
            shifts = -np.einsum("kij,kj->ki", factors, self._centred)
        pivots = factors if factors.ndim == 2 else factors.diagonal(0, 1, 2)
        scale = self.frame[1]
        log_normalizers = np.log(pivots).sum(axis=1) + np.log(scale[scale > 0] / np.sqrt(2 * np.pi)).sum()
        return factors, shifts, log_normalizers

    @cached_property
    def _discriminant(self) -> Linear:
        """With one covariance, the quadratic term is the same for all classes."""
        whitened = self._centred @ self._inverse_roots.T
        return Linear(*self.frame, whitened @ self._inverse_roots, -0.5 * (whitened**2).sum(axis=1))

    @cached_property
    def _projected(self) -> tuple[Linear, Normal] | None:
        """Where classes differ only along a few of Fisher's directions: the way to those, and the classes there."""
        classes, d = self.shape
        if self.covariance != "full" or not 1 < classes < d / 2 or d < 16:
            return None
        roots, pooled = self._roots, self._roots[0]
        whitened = np.linalg.solve(pooled, (self._centred[1:] - self._centred[0]).T)
        basis = np.linalg.qr(whitened)[0]
        probes = np.random.default_rng(0).standard_normal((d, 2))
        across = probes - basis @ (basis.T @ probes)
        images = roots @ (roots.swapaxes(1, 2) @ np.linalg.solve(pooled.T, across))
        if np.abs(np.linalg.solve(pooled, np.hstack(list(images))) - np.tile(across, classes)).max() > 1e-7:
            return None
        directions = np.linalg.solve(pooled.T, basis).T
        spreads = directions @ roots
        inner = Normal(self._centred @ directions.T, spreads @ spreads.swapaxes(1, 2))
        center, scale = inner.frame
        return Linear(*self.frame, directions * scale[:, None], -center * scale), inner

    @cached_property
    def linear(self) -> tuple[np.ndarray, np.ndarray] | None:
        return self._discriminant.linear if self.covariance == "pooled" else None

    @cached_property
    def float32_form(self) -> Float32Form | None:
        if self._projected is not None:
            return None
        if self.covariance == "pooled":
            return self._discriminant.float32_form
        # Rounding moves z = Wx + b by at most γ (‖|W|‖ ‖x‖ + ‖b‖), and the score by ‖z‖ times that. A product
        # uv is at most (u²/c + cv²) / 2, which makes the bound a line in ‖x‖² and in ‖z‖², which is twice
        # the log normalizer less the score.
        d = self.shape[1]
        factors, shifts, log_normalizers = self.whitening
        relative = log_normalizers - log_normalizers.max()
        sizes = np.abs(factors if factors.ndim == 3 else factors.max(axis=1)[:, None, None])
        stretch = np.sqrt(sizes.sum(axis=1).max(axis=1) * sizes.sum(axis=2).max(axis=1))
        offset = np.linalg.norm(shifts, axis=1)
        gamma, t = rounding(d), np.sqrt(d)
        c = t / np.sqrt(d + (self._centred**2).sum(axis=1))
        slope = gamma * (stretch / c + offset / t + 1)
        constant = gamma * offset * t / 2 + (gamma * offset) ** 2 - slope * relative
        length = gamma * stretch * c / 2 + (gamma * stretch) ** 2
        return Float32Form(self.frame, factors, shifts, relative, np.max([constant, slope, length], axis=1))

    @cached_property
    def takes_float32(self) -> bool:  # type: ignore[override]
        return self.float32_form is not None and self.float32_form.usual_error < TOLERABLE

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        kernel = kernels.diagonal if self.covariance == "diagonal" else kernels.quadratic
        kernel(x, *kernels.like(x, *self.whitening), scores)

    def rank(self, x: np.ndarray, scores: np.ndarray) -> None:
        if self._projected is not None:
            projection, inner = self._projected
            along = kernels.tile(inner.shape[1], x.shape[1], np.float64)
            projection.score(x, along)
            inner.score(along, scores)
            return
        (self._discriminant if self.covariance == "pooled" else self).score(x, scores)

    def exact(self, X: np.ndarray, *, relative: bool = False, valid: np.ndarray | None = None) -> np.ndarray:
        if relative and self._has_linear_gaps(X, valid):
            return self._discriminants(X, valid)
        return super().exact(X, relative=relative, valid=valid)

    def approximate(self, X: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
        return (
            self._discriminants(X, valid)
            if self._has_linear_gaps(X, valid)
            else super().approximate(X, valid)
        )

    def _has_linear_gaps(self, X: np.ndarray, valid: np.ndarray | None) -> bool:
        """Whether many values are gaps, by a look at a few rows, under a covariance that all classes share."""
        if self.covariance != "pooled":
            return False
        gaps = glance_at_gaps(X, valid)
        return bool(gaps.sum() > MANY_GAPS * gaps.size)

    def _discriminants(self, X: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
        (classes, d), n = self.check_width(X), len(X)
        x, scores = kernels.tile(d + 1, n + kernels.STRIDE, np.float64), kernels.tile(classes, n, np.float64)
        kernels.load(X, self._frames[8], x[:d], x[d])
        if not np.fmax.reduce(np.abs(x[:d]), axis=None, initial=0) < FAR:
            return super().exact(X, relative=True, valid=valid)
        words = -(-d // 64)
        # Each thread has a table of its own.
        tables = vars(self).setdefault("_rules", threading.local())
        if not hasattr(tables, "rules"):
            slots = max(RULE_VALUES // (classes * (d + 1)), 1)
            tables.patterns, tables.rules = (
                np.zeros((slots, words + 1), np.uint64),
                np.empty((slots, d + 1, classes)),
            )
        room = np.empty(d, np.intp), np.empty((d + 1, d)), np.empty((words, n), np.uint64)
        scores[:, n:] = 0
        kernels.discriminants(
            x[:d], n, self._framed, self._centred, tables.patterns, tables.rules, *room, scores
        )
        return scores

    @cached_property
    def _framed(self) -> np.ndarray:
        return self._roots @ self._roots.T

    def score_filled(self, x: np.ndarray, gaps: Gaps, scores: np.ndarray, relative: bool) -> None:
        (self.rank if relative else self.score)(x, scores)
        scores += self.move_gaps(x, gaps, scores)

    def move_gaps(self, x: np.ndarray, gaps: Gaps, scores: np.ndarray) -> np.ndarray:
        """Raise the scores to those of the likeliest values of the gaps. Returns what integrating then adds to each."""
        scale, logs = self.frame[1], np.zeros(scores.shape)
        widths = -np.log(np.where(scale > 0, scale / np.sqrt(2 * np.pi), 1))
        if self.covariance == "diagonal":
            factors, shifts, _ = self.whitening
            kernels.add_by_gap(*gaps, np.ascontiguousarray(shifts.T**2 / 2), scores)
            kernels.add_by_gap(*gaps, np.ascontiguousarray((widths - np.log(factors)).T), logs)
        else:
            block = np.empty((gaps.most + 1, gaps.most + 1, kernels.STRIDE // 2))
            kernels.integrate_gaps(x, gaps.by_count, *gaps, *self._precisions, widths, block, logs, scores)
        return logs

    @cached_property
    def _precisions(self) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of each covariance in the frame, and its product with the mean, with the classes last."""
        factors = self.whitening[0]
        precisions = factors.swapaxes(1, 2) @ factors
        pulls = (precisions @ self._centred[:, :, None])[..., 0]
        return kernels.for_lanes(precisions.T), kernels.for_lanes(pulls.T)

    def marginal(self, columns: np.ndarray) -> Normal:
        kept = self.covariances[..., columns]
        kept = kept if self.covariance == "diagonal" else kept[..., columns, :]
        return Normal(self.means[:, columns], kept, self.covariance)

    def sample(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        noise = rng.standard_normal((len(y), self.shape[1]))
        for k in np.unique(y):
            root = self._roots if self.covariance == "pooled" else self._roots[k]
            noise[y == k] = noise[y == k] * root if root.ndim == 1 else noise[y == k] @ root.T
        return self.means[y] + ratio(noise, self.frame[1])
