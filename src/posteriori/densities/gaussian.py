"""The Gaussian family: estimating normal densities, with shrinkage, and mending singular covariances."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from posteriori.densities.family import Family, Grid
from posteriori.densities.moments import Moments, ratio
from posteriori.densities.normal import COVARIANCES, Normal
from posteriori.densities.rows import Rows
from posteriori.densities.scorer import Repair
from posteriori.errors import unknown

SHRINKAGES = (0.0, 0.001, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1.0)
POOLINGS = (0.0, 0.03, 0.1, 0.3, 0.5, 0.7, 0.9)
SINGULAR = 1e-11  # a variance below this share of the usual one is rounding error
RIDGE = 1e-6


@dataclass
class Gaussian(Family):
    """One normal density for each class.

    Parameters
    ----------
    covariance : {"full", "pooled", "diagonal"}, default="full"
        A matrix for each class, one matrix for all classes, or each class's variances alone.
    shrinkage : float or "auto", default="auto"
        From 0 to 1, how far covariances move towards a diagonal: the variances within classes, scaled to the
        class's own size. "auto" tunes it by cross-validation, and `pooling` too if that is 0.
    ddof : {0, 1}, default=1
        1 divides by n − 1, and 0 by n.
    pooling : float, default=0.0
        From 0 to 1, how far each class's covariance first moves towards the pooled one.
    subspace : bool, default=False
        Let full covariances differ only along Fisher's directions, those that separate the class means. A
        class then needs more rows than there are classes, rather than features.

    Examples
    --------
    >>> import posteriori as po
    >>> X = [[1, 2], [2, 1], [2, 3], [6, 5], [7, 7], [8, 6]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> classifier = po.BayesClassifier(po.Gaussian("pooled", shrinkage=0)).fit(X, y)
    >>> classifier.predict([[2, 2], [7, 6]]).tolist()
    ['a', 'b']
    """

    covariance: str = "full"
    shrinkage: float | str = "auto"
    ddof: int = 1
    pooling: float = 0.0
    subspace: bool = False

    @staticmethod
    def given(means: ArrayLike, covariances: ArrayLike, covariance: str = "full") -> Normal:
        """The normal densities with known means and covariances.

        Parameters
        ----------
        means : array-like of shape (n_classes, n_features) or (n_classes,)
            Each class's mean. The second shape is for one feature.
        covariances : array-like
            Of shape (n_classes, n_features, n_features) if "full", (n_features, n_features) if "pooled", and
            (n_classes, n_features) if "diagonal". With means of shape (n_classes,), a variance for each class
            or one for all.
        covariance : {"full", "pooled", "diagonal"}, default="full"
            Which of those forms `covariances` has.

        Returns
        -------
        Density
            One Gaussian for each class.

        Examples
        --------
        >>> import posteriori as po
        >>> model = po.Model.given(po.Gaussian.given([0, 2], [1, 1]))
        >>> model.predict_proba([[0], [1]]).round(2).tolist()
        [[0.88, 0.12], [0.5, 0.5]]
        """
        means, covariances = np.asarray(means), np.asarray(covariances)
        if means.ndim == 1:
            variances = np.broadcast_to(covariances.ravel(), means.shape)
            return Normal(means[:, None], variances[:, None], "diagonal")
        return Normal(means, covariances, covariance)

    def __str__(self) -> str:
        name = "Gaussian in Fisher's subspace" if self.subspace else f"{self.covariance} Gaussian"
        settings = {"shrinkage": self.shrinkage, "pooling": self.pooling}
        return ", ".join([name, *(f"{setting} {value}" for setting, value in settings.items() if value)])

    def grid(self) -> Grid:
        if self.shrinkage != "auto":
            return {}
        grid: Grid = {"shrinkage": SHRINKAGES}
        return grid if self.covariance == "pooled" or self.pooling else grid | {"pooling": POOLINGS}

    @property
    def statistics(self) -> Hashable:
        return "variances" if self.covariance == "diagonal" else "moments"

    def summarize(self, rows: Rows) -> Moments:
        if self.covariance not in COVARIANCES:
            raise unknown("covariance", self.covariance, COVARIANCES)
        return Moments.of(rows, diagonal=self.covariance == "diagonal")

    def estimate(self, statistics: Moments) -> Normal:
        moments = statistics.completed
        center, within, between = moments.overall
        constant, separating = within + between == 0, (within == 0) & (between > 0)
        repairs = _repair("{}: the same value in all training data, so it is ignored.", columns=constant)
        text = "{}: constant within each class, so it is given a little spread."
        repairs += _repair(text, columns=separating)

        # Everything below is in units of the deviation within classes, so the data's own units drop out.
        std = moments.std
        means = np.where(moments.weight > 0, moments.mean, center)
        if self.covariance == "diagonal":
            covariances = self._variances(moments, repairs) * (std * ~constant) ** 2
        else:
            covariances = self._matrices(moments, (means - center) / std, repairs)
            covariances *= np.outer(std * ~constant, std * ~constant)
        return Normal(means, covariances, self.covariance, repairs=tuple(repairs))

    def _variances(self, moments: Moments, repairs: list[Repair]) -> np.ndarray:
        freedom = moments.freedom(self._within("ddof", 0, 1))
        scatter = moments.scatter / moments.std**2
        flat = ~moments.scatter.any(axis=0)
        pooled = ratio(scatter.sum(axis=0), freedom.sum(axis=0)) + flat
        own = ratio(scatter, freedom) + flat
        singular = own < SINGULAR
        text = "{}: no spread in some feature, so it borrows a little from the other classes."
        repairs += _repair(text, classes=(singular & (moments.weight > 0)).any(axis=1))
        # Validation cannot see a narrow variance in a column that the class mostly lacks, so that borrows too.
        scarce = 2 * moments.count < moments.count.max(axis=1, keepdims=True)
        borrowed = (singular | scarce) / (freedom + 1)  # as if the pooled variance were one more row
        own = _blend(own, pooled, np.maximum(self._within("pooling", 0, 1), borrowed))
        return _blend(own, own.mean(axis=1, keepdims=True), self._within("shrinkage", 0, 1))

    def _matrices(self, moments: Moments, means: np.ndarray, repairs: list[Repair]) -> np.ndarray:
        std, d = moments.std, means.shape[1]
        freedom = moments.freedom(self._within("ddof", 0, 1))[:, :, None]
        shrinkage = self._within("shrinkage", 0, 1)
        scatter = moments.scatter / np.outer(std, std)
        ridge = np.diag(~moments.diagonal.scatter.any(axis=0)).astype(float)
        pooled = ratio(scatter.sum(axis=0), freedom.sum()) + ridge
        if not shrinkage and _singular(pooled):
            if moments.count.sum() - np.count_nonzero(moments.count) < np.count_nonzero(scatter.any((0, 1))):
                shrinkage = 0.5
                repairs.append(Repair("There are fewer rows than features, so correlations are halved."))
            else:
                ridge += RIDGE * np.eye(d)
                pooled += RIDGE * np.eye(d)
                repairs.append(Repair("Some features repeat or combine others, so all get a little spread."))
        if self.covariance == "pooled":
            return _shrink(pooled, shrinkage)

        own = _blend(ratio(scatter, freedom) + ridge, pooled, self._within("pooling", 0, 1))
        own, pooled = _shrink(own, shrinkage), _shrink(pooled, shrinkage)
        if self.subspace:
            own = _within_fisher(own, pooled, means)
        singular = np.array([_singular(each) for each in own]) | (freedom.ravel() == 0)
        text = "{}: too few rows or too little spread for its own covariance, so it borrows from the others."
        repairs += _repair(text, classes=singular & (moments.weight.ravel() > 0))
        borrowed = np.maximum(d / (freedom + d), 0.01)  # as if the pooled covariance were d more rows
        return _blend(own, pooled, singular[:, None, None] * borrowed)


def oracle_shrinkage(moments: Moments) -> float:
    """The pooled correlations' shrinkage by formula (Chen, Wiesel, Eldar and Hero's OAS), with no tuning."""
    scatter = moments.scatter.sum(axis=0)
    deviations = np.sqrt(scatter.diagonal())
    d = np.count_nonzero(deviations)
    squares = (ratio(scatter, np.outer(deviations, deviations)) ** 2).sum()
    return float(min((squares + d**2) / ((moments.count.sum() + 1) * max(squares - d, 1e-9)), 1))


def _blend(own: np.ndarray, target: np.ndarray, share: float | np.ndarray) -> np.ndarray:
    return own + share * (target - own)


def _shrink(covariances: np.ndarray, shrinkage: float) -> np.ndarray:
    size = covariances.diagonal(0, -1, -2).mean(axis=-1)
    return _blend(covariances, np.multiply.outer(size, np.eye(covariances.shape[-1])), shrinkage)


def _within_fisher(own: np.ndarray, pooled: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Each class's own covariance along Fisher's directions, and the pooled one across them."""
    root = np.linalg.cholesky(pooled)
    directions, lengths, _ = np.linalg.svd(np.linalg.solve(root, means.T), full_matrices=False)
    directions = directions[:, lengths > 1e-6 * lengths[0]]
    projection = root @ directions @ np.linalg.solve(root.T, directions).T
    return pooled + projection @ (own - pooled) @ projection.T


def _singular(covariance: np.ndarray) -> bool:
    try:
        return bool(np.linalg.cholesky(covariance).diagonal().min() ** 2 < SINGULAR)
    except np.linalg.LinAlgError:
        return True


def _repair(text: str, **flags: np.ndarray) -> list[Repair]:
    """The repair of the `classes` or `columns` that are flagged, if any are."""
    flagged = {name: tuple(np.flatnonzero(each).tolist()) for name, each in flags.items()}
    return [Repair(text, **flagged)] if any(flagged.values()) else []
