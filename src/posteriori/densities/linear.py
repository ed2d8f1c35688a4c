"""Scores that are linear in the features."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from posteriori import kernels
from posteriori.densities.float32 import Float32Form, rounding
from posteriori.densities.scorer import Scorer, check_reach, checked
from posteriori.densities.sparse import SparseRows
from posteriori.errors import unknown


@dataclass(frozen=True, eq=False)
class Linear(Scorer):
    """Scores that are linear in the features: weights · ((x − center) × scale) + intercepts.

    A missing value counts as the centre.

    Parameters
    ----------
    center : array-like of shape (n_features,)
        Subtracted from each row.
    scale : array-like of shape (n_features,)
        Multiplies the centred row.
    weights : array-like of shape (n_classes, n_features)
        Each class's weights on the centred and scaled features.
    intercepts : array-like of shape (n_classes,)
        Added to each class's score.
    gives : {"posterior", "discriminant"}, default="posterior"
        Whether the scores are log posteriors under equal priors, up to a shared term, or only rank the
        classes.
    repairs : tuple, default=()
        Notes on what the fit had to mend. They are not saved with the scorer.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> linear = po.Linear(center=[1], scale=[2], weights=[[-1], [1]], intercepts=[0, 0.5])
    >>> linear.scores(np.array([[2.0]])).tolist()
    [[-2.0], [2.5]]
    """

    center: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    gives: str = "posterior"
    tag = "linear"

    def __post_init__(self) -> None:
        classes, d = self._settle("weights", None, len(self.center)).shape
        for name, length in {"center": d, "scale": d, "intercepts": classes}.items():
            self._settle(name, length)
        if self.gives not in ("posterior", "discriminant"):
            raise unknown("kind of linear score", self.gives, ["posterior", "discriminant"])
        check_reach("weights", self.weights, self.center * self.scale)
        checked(self.linear[0], "weights in the features' own units", classes, d)

    @property
    def shape(self) -> tuple[int, int]:
        return self.weights.shape

    @property
    def kind(self) -> str:
        return self.gives

    @cached_property
    def cost(self) -> float:  # type: ignore[override]
        return self.weights.size if self.weights.any() else 0

    @cached_property
    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        return self.center, self.scale

    @cached_property
    def linear(self) -> tuple[np.ndarray, np.ndarray]:
        weights = self.weights * self.scale
        return weights, self.intercepts - weights @ self.center

    @cached_property
    def float32_form(self) -> Float32Form:
        # |w|·|x| ≤ ‖w‖ (t + ‖x‖²/t) / 2 for any t, and is tightest near the usual length of x.
        d = self.shape[1]
        length = np.linalg.norm(self.weights, axis=1).max()
        usual = np.sqrt(max(d, 1))
        constant = np.abs(self.intercepts).max() + length * usual / 2
        tolerance = rounding(d) * np.array([constant, 0, length / usual / 2])
        return Float32Form(self.frame, self.weights, np.empty(0), self.intercepts, tolerance)

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        kernels.linear(x, *kernels.like(x, self.weights, self.intercepts), scores)

    def score_gaps(self, X: np.ndarray, relative: bool) -> np.ndarray:
        return self.score_plainly(np.where(np.isnan(X), self.center, X), relative)

    def score_sparse(self, X: SparseRows, relative: bool) -> np.ndarray:
        weights, intercepts = self.linear
        if X.has_gaps:
            X = SparseRows(X.where(np.where(np.isnan(X.values), self.center[X.indices], X.values)))
        return X.times(weights) + intercepts[:, None]

    def marginal(self, columns: np.ndarray) -> Linear:
        center, scale = self.center[columns], self.scale[columns]
        return replace(self, center=center, scale=scale, weights=self.weights[:, columns])
