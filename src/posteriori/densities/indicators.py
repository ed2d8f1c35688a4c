"""Columns of categories, for a scorer that takes only numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from posteriori.densities.scorer import Scorer
from posteriori.errors import InputError


def with_indicators(X: np.ndarray, levels: Sequence[int] | np.ndarray) -> np.ndarray:
    """Each column that has a count of `levels` gives way to an indicator for each. A gap stays one."""
    columns = [
        np.where(np.isnan(column), np.nan, column == np.arange(count)) if count else column
        for column, count in zip(X.T[:, :, None].astype(float), levels, strict=True)
    ]
    return np.hstack([np.empty((len(X), 0)), *columns])


@dataclass(frozen=True, eq=False)
class Indicators(Scorer):
    """The `inner` scorer, of the features with indicators."""

    levels: np.ndarray
    inner: Scorer
    tag = "indicators"

    def __post_init__(self) -> None:
        vars(self).update(inner=Scorer.from_json(self.inner))
        levels = self._settle("levels", None, dtype=int)
        if not 0 <= levels.min() <= levels.max() <= self.inner.shape[1] == np.maximum(levels, 1).sum():
            raise InputError("The categories do not match the features of their scorer.")

    @property
    def shape(self) -> tuple[int, int]:
        return self.inner.shape[0], len(self.levels)

    @property
    def kind(self) -> str:
        return self.inner.kind

    @property
    def cost(self) -> float:
        return self.inner.cost

    @property
    def tile_rows(self) -> int:
        return self.inner.tile_rows

    def exact(self, X: np.ndarray, *, relative: bool = False, valid: np.ndarray | None = None) -> np.ndarray:
        if not isinstance(X, np.ndarray):
            return super().exact(X, relative=relative, valid=valid)
        self.check_width(X)
        return self.inner.exact(with_indicators(X, self.levels), relative=relative, valid=valid)

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        scores[:] = self.exact(x.T)

    def marginal(self, columns: np.ndarray) -> Self:
        sources = np.repeat(np.arange(len(self.levels)), np.maximum(self.levels, 1))
        inner = np.concatenate([np.flatnonzero(sources == column) for column in columns])
        return type(self)(self.levels[columns], self.inner.marginal(inner))
