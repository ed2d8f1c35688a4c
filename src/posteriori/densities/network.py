"""A neural network with one hidden layer."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from posteriori import kernels
from posteriori.densities.float32 import TOLERABLE, Float32Form, rounding
from posteriori.densities.linear import Linear
from posteriori.densities.scorer import Scorer, check_reach


@dataclass(frozen=True, eq=False)
class NetworkScorer(Scorer):
    """weights · max(hidden, 0) + intercepts. A missing value counts as the centre."""

    hidden: Linear
    weights: np.ndarray
    intercepts: np.ndarray
    tag = "network"

    def __post_init__(self) -> None:
        vars(self).update(hidden=Linear.from_json(self.hidden))
        weights = self._settle("weights", None, self.hidden.shape[0])
        check_reach("weights", weights**2, self.hidden.weights**2, self._settle("intercepts", len(weights)))
        check_reach("weights", self.hidden.intercepts)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.weights), self.hidden.shape[1]

    @property
    def kind(self) -> str:
        return "posterior"

    @property
    def cost(self) -> float:
        return self.hidden.weights.size + self.weights.size

    @cached_property
    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        return self.hidden.frame

    @cached_property
    def float32_form(self) -> Float32Form:
        # A unit is at most ‖w‖ ‖x‖ + |b|, and both layers err by a share of that. The rest is as for `Linear`.
        hidden, sizes = self.hidden, np.abs(self.weights)
        units, d = hidden.shape
        length, usual = (sizes @ np.linalg.norm(hidden.weights, axis=1)).max(), np.sqrt(d)
        constant = (sizes @ np.abs(hidden.intercepts) + np.abs(self.intercepts)).max() + length * usual / 2
        tolerance = (rounding(d) + rounding(units)) * np.array([constant, 0, length / usual / 2])
        return Float32Form(
            self.frame,
            hidden.weights,
            hidden.intercepts,
            self.intercepts,
            tolerance,
            outer=self.weights,
        )

    @property
    def takes_float32(self) -> bool:
        return self.float32_form.usual_error < TOLERABLE

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        layers = self.hidden.weights, self.hidden.intercepts, self.weights, self.intercepts
        kernels.network(x, *kernels.like(x, *layers), kernels.tile(self.hidden.shape[0], 1, x.dtype), scores)

    def score_gaps(self, X: np.ndarray, relative: bool) -> np.ndarray:
        scores = self.score_plainly(np.where(np.isnan(X), self.hidden.center, X), relative)
        return scores * ~np.isnan(X).all(axis=1)

    def in_frame(self, center: np.ndarray, scale: np.ndarray) -> Self | None:
        weights = self.hidden.linear[0]
        if weights[:, scale == 0].any():
            return None
        biases = self.hidden.intercepts + weights @ (center - self.hidden.center)
        return replace(self, hidden=Linear(center, scale, weights / np.where(scale == 0, 1, scale), biases))

    def marginal(self, columns: np.ndarray) -> Self:
        return replace(self, hidden=self.hidden.marginal(columns))
