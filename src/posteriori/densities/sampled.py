"""The statistics of families that need the rows themselves."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from posteriori.densities.moments import Moments, without_gaps
from posteriori.densities.rows import Rows, Sample


@dataclass(frozen=True, eq=False)
class Sampled:
    sample: Sample

    @classmethod
    def of(cls, rows: Rows, most: int) -> Self:
        return cls(Sample.of(rows, max(most // rows.n_classes, 1)))

    def __add__(self, other: Self) -> "Sampled":
        return Sampled(self.sample + other.sample)

    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self.rows[self.sample.totals[self.rows.y] > 0])

    @cached_property
    def rows(self) -> Rows:
        """Distinct rows without gaps, sorted by class. A class without rows borrows one, as a placeholder."""
        rows = self.sample.rows
        rows = without_gaps(Rows(rows.X, rows.y, rows.weights, rows.n_classes).distinct())
        absent = np.flatnonzero(rows.totals == 0)
        rows += Rows(rows.X[np.zeros_like(absent)], absent, np.ones(len(absent)), rows.n_classes)
        return rows[np.argsort(rows.y, kind="stable")]
