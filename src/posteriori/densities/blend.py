"""A generative model and some discriminative ones, averaged."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from posteriori.densities.family import Family
from posteriori.densities.independent import PartStatistics
from posteriori.densities.rows import Rows
from posteriori.densities.scorer import Density, Scorer
from posteriori.errors import InputError


@dataclass(frozen=True, eq=False)
class BlendScorer(Scorer):
    """A weighted sum of the `members`' scores: a geometric mean of their posteriors, with which priors still commute.

    The first member is a density. It alone scores rows with gaps, since it can integrate those out.
    """

    members: tuple[Scorer, ...]
    weights: np.ndarray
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
        return self._weighted(lambda member, rows: member.exact(X, relative=True, valid=rows), X, valid)

    def approximate(self, X: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
        return self._weighted(lambda member, rows: member.approximate(X, rows), X, valid)

    def _weighted(
        self,
        score: Callable[[Scorer, np.ndarray | None], np.ndarray],
        X: np.ndarray,
        valid: np.ndarray | None,
    ) -> np.ndarray:
        scores = score(self.members[0], valid)
        gaps = np.isnan(X).any(axis=1) if X.dtype.kind == "f" and np.isnan(X.min(initial=0)) else None
        if gaps is not None:
            alone = scores[:, : len(X)][:, gaps]
            valid = ~gaps if valid is None else valid & ~gaps
        first, *others = self.weights.tolist()  # plain floats leave float32 tiles as they are
        scores *= first
        for member, weight in zip(self.members[1:], others, strict=True):
            own = score(member, valid)
            own *= weight
            scores += own
        if gaps is not None:
            scores[:, : len(X)][:, gaps] = alone
        return scores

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

    def __str__(self) -> str:
        parts = [f"{share:.0%} {member}" for member, share in zip(self.members, self.shares, strict=True)]
        return f"a blend of {' + '.join(parts)}"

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
        return BlendScorer(tuple(members), np.array(self.weights), repairs=members[0].repairs)
