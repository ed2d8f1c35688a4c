"""Families that need the rows themselves, and their statistics."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from posteriori.densities.family import Family
from posteriori.densities.moments import Moments, without_gaps
from posteriori.densities.rows import Rows, Sample


@dataclass(frozen=True, eq=False)
class Sampled:
    sample: Sample

    def __add__(self, other: Self) -> Sampled:
        return Sampled(self.sample + other.sample)

    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self.rows[self.sample.totals[self.rows.y] > 0])

    @cached_property
    def rows(self) -> Rows:
        """Distinct rows without gaps, sorted by class. A class without rows borrows one, as a placeholder."""
        rows = without_gaps(replace(self.sample.rows, groups=None).distinct())
        absent = np.flatnonzero(rows.totals == 0)
        rows += Rows(rows.X[np.zeros_like(absent)], absent, np.ones(len(absent)), rows.n_classes)
        return rows[np.argsort(rows.y, kind="stable")]


class SampledFamily(Family):
    max_rows: int

    @property
    def statistics(self) -> Hashable:
        return "sample", self.max_rows

    def summarize(self, rows: Rows) -> Sampled:
        max_rows = int(self._within("max_rows", 1, 1e8))
        return Sampled(Sample.of(rows, max(max_rows // rows.n_classes, 1)))
