"""A generative model and some discriminative ones, averaged."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from posteriori.densities.family import Family
from posteriori.densities.gaps import flag_gaps, glance_at_gaps
from posteriori.densities.independent import PartStatistics
from posteriori.densities.rows import Rows
from posteriori.densities.scorer import (
    FAR_IN_FLOAT32,
    OPTIONAL,
    Density,
    Repair,
    Scorer,
    check_reach,
    unusual_rows,
)
from posteriori.densities.sparse import gaps_in
from posteriori.errors import InputError

TELLING = "{}: being missing predicts the class on held-out rows, so a gap there counts as evidence."


@dataclass(frozen=True, eq=False)
class BlendScorer(Scorer):
    """A weighted sum of the `members`' scores: a geometric mean of their posteriors, with which priors still commute.

    The first member is a density. It alone scores rows with gaps, since it can integrate those out.
    A gap in one of the `gap_columns` is then evidence too: `gap_scores` has a column for what each adds, and a last one
    for what every row gets.
    """

    members: tuple[Scorer, ...]
    weights: np.ndarray
    gap_columns: tuple[int, ...] = field(default=(), metadata=OPTIONAL)
    gap_scores: np.ndarray | None = field(default=None, metadata=OPTIONAL)
    tag = "blend"

    def __post_init__(self) -> None:
        first, *others = self.members
        members = Density.from_json(first), *map(Scorer.from_json, others)
        vars(self).update(members=members)
        weights = self._settle("weights", len(members))
        alike = all(each.shape == self.shape and each.kind != "discriminant" for each in members)
        if not (alike and 0 < weights.min() <= weights.max() <= 1e12):
            raise InputError(
                "A blend needs members of the same classes and features, with weights above zero."
            )
        vars(self).update(gap_columns=tuple(self.gap_columns))
        if self.gap_columns or self.gap_scores is not None:
            check_reach(
                "scores of gaps", self._settle("gap_scores", self.shape[0], len(self.gap_columns) + 1)
            )
        if not all(type(j) is int and 0 <= j < self.shape[1] for j in self.gap_columns):
            raise InputError("The columns whose gaps count are not among the features.")

    @property
    def shape(self) -> tuple[int, int]:
        return self.members[0].shape

    @property
    def kind(self) -> str:
        return "posterior"

    @property
    def generative(self) -> Density:
        return Density.from_json(self.members[0])

    @property
    def cost(self) -> float:
        return sum(member.cost for member in self.members)

    @property
    def tile_rows(self) -> int:
        return max(member.tile_rows for member in self.members)

    def exact(self, X: np.ndarray, *, relative: bool = False, valid: np.ndarray | None = None) -> np.ndarray:
        return self._weighted(
            self.members, lambda member, rows: member.exact(X, relative=True, valid=rows), X, valid
        )

    @cached_property
    def _in_one_frame(self) -> list[Scorer] | None:
        """The members, if all can score one tile of float32. Loading it is a third of their work."""
        first, *others = self.members
        try:
            with np.errstate(all="ignore"):
                moved = [each.in_frame(*first.frame) for each in others]
        except InputError:  # the weights would overflow
            return None
        members = [each for each in (first, *moved) if each is not None and each.takes_float32]
        return members if len(members) == len(self.members) and self.gap_scores is None else None

    def approximate(self, X: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
        def one_by_one(X: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
            members = self._in_one_frame or self.members
            return self._weighted(members, lambda member, rows: member.approximate(X, rows), X, valid)

        if self._in_one_frame is None or glance_at_gaps(X, valid).any():
            return one_by_one(X, valid)
        x, norms, own = self.members[0].load(X, np.float32)
        scores = np.zeros_like(own)
        with np.errstate(invalid="ignore", over="ignore"):  # such rows are scored again
            for member, weight in zip(self._in_one_frame, self.weights.tolist(), strict=True):
                member.rank(x, own)
                own *= weight
                scores += own
        if len(rows := unusual_rows(norms[: len(X)], FAR_IN_FLOAT32, valid)):
            scores[:, rows] = one_by_one(X[rows], None)[:, : len(rows)]
        return scores

    def _weighted(
        self,
        members: Sequence[Scorer],
        score: Callable[[Scorer, np.ndarray | None], np.ndarray],
        X: np.ndarray,
        valid: np.ndarray | None,
    ) -> np.ndarray:
        tile, flags = score(members[0], valid), gaps_in(X)
        gaps = np.flatnonzero(flags)
        scores = tile[:, : len(X)]  # without the tile's spare columns
        generative = scores[:, gaps]
        if len(gaps):
            valid = ~flags if valid is None else valid & ~flags
        first, *others = self.weights.tolist()  # plain floats leave float32 tiles as they are
        tile *= first
        for member, weight in zip(members[1:], others, strict=True):
            own = score(member, valid)
            own *= weight
            tile += own
        scores[:, gaps] = generative
        if self.gap_scores is not None:
            scores += self.gap_scores[:, :-1] @ flag_gaps(X, self.gap_columns) + self.gap_scores[:, -1:]
        return tile

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        scores[:] = self.exact(x.T)

    def marginal(self, columns: np.ndarray) -> Scorer:
        return self if len(columns) == self.shape[1] else self.generative.marginal(columns)


@dataclass
class Blend(Family):
    """Families with fixed settings. `shares` sum to one, and `weights` are those with the calibration in them."""

    members: Sequence[Family]
    shares: Sequence[float]
    weights: Sequence[float]
    gap_columns: tuple[int, ...] = ()
    gap_scores: np.ndarray | None = None
    takes_sparse = True

    def __str__(self) -> str:
        parts = [f"{share:.0%} {member}" for member, share in zip(self.members, self.shares, strict=True)]
        return f"a blend of {' + '.join(parts)}" if len(parts) > 1 else str(self.members[0])

    @property
    def statistics(self) -> Hashable:
        return tuple(member.statistics for member in self.members)

    def summarize(self, rows: Rows) -> PartStatistics:
        return PartStatistics(tuple(member.summarize(rows) for member in self.members))

    def estimate(self, statistics: PartStatistics) -> BlendScorer:
        pairs = zip(self.members, statistics.parts, strict=True)
        return self.of([member.estimate(each) for member, each in pairs])

    def of(self, members: Sequence[Scorer]) -> BlendScorer:
        """The blend of members that are already fitted."""
        repairs = members[0].repairs + (
            (Repair(TELLING, columns=self.gap_columns),) if self.gap_columns else ()
        )
        return BlendScorer(
            tuple(members), np.array(self.weights), self.gap_columns, self.gap_scores, repairs=repairs
        )
