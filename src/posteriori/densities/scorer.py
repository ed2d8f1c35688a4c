"""What every fitted scorer and density offers, and how rows reach the kernels."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sized
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from posteriori import kernels
from posteriori.densities.float32 import Float32Form
from posteriori.densities.gaps import Gaps
from posteriori.densities.sparse import SparseRows
from posteriori.errors import InputError, unknown

FAR = 1e40  # values further out than this many deviations are drawn in, so that scores stay finite
FAR_IN_FLOAT32 = 1e4
MOST_COVARIANCES = 50_000_000  # over all classes; about as many as a model file can hold
SPARSE_ROWS = 2**16
OPTIONAL = {"optional": True}  # the metadata of a parameter that is saved only where it is used
TILE_VALUES = 400_000  # enough work for a call to hide Python's share, little enough to stay in cache


class InfiniteValue(InputError):
    """Rows hold an infinity. Whoever knows their names says where."""


class Repair(NamedTuple):
    """Something a fit had to mend. `{}` in the text stands for the classes or columns concerned."""

    text: str
    classes: tuple[int, ...] = ()
    columns: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Scorer(ABC):
    """Gives each row a score for each class.

    This is the abstract base of `Density` and `Linear`. A subclass is a frozen dataclass whose fields are its
    parameters, and are what gets saved. A *tile* is an array with a column for each row of data, and some
    spare columns after those.

    Parameters
    ----------
    repairs : tuple, default=()
        Notes on what the fit had to mend. They are not saved with the scorer.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> scorer = po.Gaussian.given([0, 2], [1, 1])
    >>> scorer.kind, scorer.shape
    ('density', (2, 1))
    >>> scorer.scores(np.array([[0.5], [1.5]])).argmax(axis=0).tolist()
    [0, 1]
    """

    repairs: tuple[Repair, ...] = field(default=(), kw_only=True, repr=False)
    tag: ClassVar[str]  # its name in the model file
    rare_pattern: ClassVar[int] = 0  # fewer rows than this with the same gaps go to `score_each`
    fills_gaps: ClassVar[bool] = False  # whether it has `score_filled`
    types: ClassVar[dict[str, type[Scorer]]] = {}

    def __init_subclass__(cls) -> None:
        if "tag" in vars(cls):
            Scorer.types[cls.tag] = cls

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of classes and of features."""

    @property
    @abstractmethod
    def kind(self) -> str:
        """What the scores are: a log "density", a log "posterior" under equal priors, or a "discriminant"."""

    @abstractmethod
    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        """Score a float64 tile that was loaded in this scorer's frame.

        Parameters
        ----------
        x : ndarray of shape (n_features, width)
            The features, as `load` gives them.
        scores : ndarray of shape (n_classes, width)
            Filled with the scores.
        """

    @abstractmethod
    def marginal(self, columns: np.ndarray) -> Scorer:
        """The scorer for rows of which only these columns, in rising order, are known.

        Parameters
        ----------
        columns : ndarray of int
            The positions of the features to keep, in rising order.

        Returns
        -------
        Scorer
            It takes rows of just those features.
        """

    def rank(self, x: np.ndarray, scores: np.ndarray) -> None:
        """Score up to a term that all classes share.

        Parameters
        ----------
        x : ndarray of shape (n_features, width)
            The features, as `load` gives them.
        scores : ndarray of shape (n_classes, width)
            Filled with the scores.
        """
        self.score(x, scores)

    @cached_property
    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre that is taken from each column, and the scale that then multiplies it."""
        return np.zeros(self.shape[1]), np.ones(self.shape[1])

    def in_frame(self, center: np.ndarray, scale: np.ndarray) -> Scorer | None:
        """A scorer that gives whole rows the same scores from another `frame`, if there is one.

        Parameters
        ----------
        center, scale : ndarray of shape (n_features,)
            The other frame.
        """
        return None

    @property
    def generative(self) -> Density | None:
        """The class densities behind the scores, if there are any."""
        return None

    @cached_property
    def float32_form(self) -> Float32Form | None:
        """The scorer for the quick path, if it has one."""
        return None

    @property
    def takes_float32(self) -> bool:
        """Whether `rank` can work on float32 tiles, and then errs by little."""
        return False

    @cached_property
    def linear(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Weights and intercepts in the columns' own units, where `rank` is linear."""
        return None

    @property
    def cost(self) -> float:
        """About how many multiply-adds it takes to rank one row."""
        return self.shape[0] * self.shape[1]

    @property
    def tile_rows(self) -> int:
        """How many numbers it takes to score one row."""
        return sum(self.shape)

    def chunks(self, X: Sized) -> Iterator[slice]:
        """Runs of rows that fit the cache, and that leave an interrupt no long wait.

        Parameters
        ----------
        X : sized
            The rows. Only their number matters.

        Returns
        -------
        iterator of slice
            Consecutive runs that cover the rows.
        """
        if isinstance(X, SparseRows):
            return kernels.slices(len(X), SPARSE_ROWS)
        size = min(TILE_VALUES // self.tile_rows, int(1e9 / (self.cost + 1)))
        return kernels.slices(len(X), size // 128 * 128 + kernels.STRIDE)

    def load(self, X: np.ndarray, dtype: type = np.float64) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Tiles for some rows: their features, their squared lengths, and room for their scores.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_features)
            Integers or floats, in any layout.
        dtype : dtype, default=float64
            That of the tiles.

        Returns
        -------
        x : ndarray of shape (n_features, width)
            The features, centred and scaled by `frame`.
        norms : ndarray of shape (width,)
            Each row's squared length, which is not finite if any of its values is not.
        scores : ndarray of shape (n_classes, width)
            Not yet filled.
        """
        classes, d = self.check_width(X)
        space = kernels.tile(d + 1 + classes, len(X), dtype)
        kernels.load(X, self._frames[np.result_type(X.dtype, dtype).itemsize], space[:d], space[d])
        return space[:d], space[d], space[d + 1 :]

    def check_width(self, X: np.ndarray) -> tuple[int, int]:
        """Refuse rows with the wrong number of features.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_features)
            The rows to be scored.

        Returns
        -------
        tuple of int
            The numbers of classes and of features.
        """
        d = self.shape[1]
        if X.shape[1] != d:
            raise InputError(f"The rows have {X.shape[1]} columns, but the model has {d} features.")
        return self.shape

    @cached_property
    def _frames(self) -> dict[int, np.ndarray]:
        with np.errstate(over="ignore", invalid="ignore"):  # rows then count as unusual
            return {4: kernels.frame(*self.frame, np.float32), 8: kernels.frame(*self.frame)}

    def exact(self, X: np.ndarray, *, relative: bool = False, valid: np.ndarray | None = None) -> np.ndarray:
        """A tile of float64 scores, with gaps marginalised out. Rows that are not `valid` get any score.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_features)
            NaN is a missing value.
        relative : bool, default=False
            Whether the scores may leave out a term that all classes share.
        valid : ndarray of bool of shape (n_rows,) or None, default=None
            The rows that matter. None stands for all.

        Returns
        -------
        ndarray of shape (n_classes, width)
            The scores, then spare columns.
        """
        if isinstance(X, SparseRows):
            scores = kernels.tile(self.check_width(X)[0], len(X), np.float64)
            scores[:, : len(X)], scores[:, len(X) :] = self.score_sparse(X, relative), 0
            return scores
        x, norms, scores = self.load(X)
        rows = unusual_rows(norms[: len(X)], FAR, valid)
        if len(rows) and self.fills_gaps:
            # Many gaps in a row mostly come in a few patterns, as under clouds, and a marginal then serves better.
            gaps = Gaps.taken_from(x, norms, len(X), min(3 + len(x) // 6, len(x) - 1))
            self.score_filled(x, gaps, scores, relative)
            rows = unusual_rows(norms[: len(X)], FAR, valid)
        else:
            (self.rank if relative else self.score)(x, scores)
        if len(rows):
            scores[:, rows] = self._score_outliers_and_gaps(X[rows].astype(np.float64), relative)
        return scores

    def approximate(self, X: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
        """As `exact` with relative scores, but in float32 if the scorer takes that.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_features)
            NaN is a missing value.
        valid : ndarray of bool of shape (n_rows,) or None, default=None
            The rows that matter. None stands for all.
        """
        if not self.takes_float32:
            return self.exact(X, relative=True, valid=valid)
        x, norms, scores = self.load(X, np.float32)
        self.rank(x, scores)
        if len(rows := unusual_rows(norms[: len(X)], FAR_IN_FLOAT32, valid)):
            own = self.exact(X[rows], relative=True)[:, : len(rows)]
            scores[:, rows] = np.maximum(own - own.max(axis=0), -1e20)
        return scores

    def scores(self, X: Any, *, relative: bool = False) -> np.ndarray:
        """Scores of any number of rows, with a row for each class.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_features)
            NaN is a missing value.
        relative : bool, default=False
            Whether the scores may leave out a term that all classes share.

        Returns
        -------
        ndarray of shape (n_classes, n_rows)
            What they mean depends on `kind`.
        """
        scores = np.empty((self.shape[0], len(X)))
        for chunk in self.chunks(X):
            scores[:, chunk] = self.exact(X[chunk], relative=relative)[:, : chunk.stop - chunk.start]
        return scores

    def _score_outliers_and_gaps(self, X: np.ndarray, relative: bool) -> np.ndarray:
        if np.isinf(X).any():
            raise InfiniteValue("The data hold an infinite value. Replace it, or make it NaN for missing.")
        center, scale = self.frame
        reach = FAR / np.where(scale > 0, scale, 1)
        return self.score_gaps(np.clip(X, center - reach, center + reach), relative)

    def score_gaps(self, X: np.ndarray, relative: bool) -> np.ndarray:
        """Score rows with gaps. With nothing known, all classes score alike.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_features)
            Floats, with NaN for missing values.
        relative : bool
            Whether the scores may leave out a term that all classes share.

        Returns
        -------
        ndarray of shape (n_classes, n_rows)
            The scores of each row's known features.
        """
        scores = np.zeros((self.shape[0], len(X)))
        known = ~np.isnan(X)
        order, starts = _group_patterns(known)
        sizes = np.diff(starts, append=len(X))
        rare = (sizes < self.rare_pattern) & known[order[starts]].any(axis=1)
        if rare.any():
            rows = order[np.repeat(rare, sizes)]
            scores[:, rows] = self.score_each(X[rows])
        for start, size in zip(starts[~rare], sizes[~rare], strict=True):
            rows = order[start : start + size]
            columns = np.flatnonzero(known[rows[0]])
            if len(columns):
                marginal = self._cached_marginal(columns)
                scores[:, rows] = marginal.score_plainly(X[np.ix_(rows, columns)], relative)
        return scores

    def score_sparse(self, X: SparseRows, relative: bool) -> np.ndarray:
        """Score sparse rows. Unless a scorer knows better, a few at a time are made dense.

        Parameters
        ----------
        X : SparseRows
            Its `matrix` is SciPy's, with NaN for missing values.
        relative : bool
            Whether the scores may leave out a term that all classes share.

        Returns
        -------
        ndarray of shape (n_classes, n_rows)
            The scores.
        """
        scores = np.empty((self.shape[0], len(X)))
        for chunk in self.chunks(range(len(X))):
            scores[:, chunk] = self.scores(np.asarray(X[chunk]), relative=relative)
        return scores

    def score_each(self, X: np.ndarray) -> np.ndarray:
        """Score rows whose patterns of gaps are too rare to be worth a marginal each. See `rare_pattern`.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_features)
            Floats, with NaN for missing values. Each row has a known one.

        Returns
        -------
        ndarray of shape (n_classes, n_rows)
            The scores of each row's known features.
        """
        x, norms, scores = self.load(X)
        self.score_filled(x, Gaps.taken_from(x, norms, len(X), len(x)), scores, relative=False)
        return scores[:, : len(X)]

    def score_filled(self, x: np.ndarray, gaps: Gaps, scores: np.ndarray, relative: bool) -> None:
        """Score a tile in which zeros stand in for some gaps, with those integrated out. See `fills_gaps`.

        Parameters
        ----------
        x : ndarray of shape (n_features, width)
            The features, as `load` gives them.
        gaps : Gaps
            The `columns` of all the gaps, and where each row's `starts` among those.
        scores : ndarray of shape (n_classes, width)
            Filled with the scores.
        relative : bool
            Whether the scores may leave out a term that all classes share.
        """
        raise TypeError(
            f"{type(self).__name__} sets rare_pattern, so it must define score_each or score_filled."
        )

    def score_plainly(self, X: np.ndarray, relative: bool) -> np.ndarray:
        """Score rows as they are, with no care for gaps or extreme values.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_features)
            Few enough rows for one tile.
        relative : bool
            Whether the scores may leave out a term that all classes share.

        Returns
        -------
        ndarray of shape (n_classes, n_rows)
            The scores.
        """
        x, _, scores = self.load(X)
        score = self.rank if relative else self.score
        score(x, scores)
        return scores[:, : len(X)]

    def _cached_marginal(self, columns: np.ndarray) -> Scorer:
        if len(columns) == self.shape[1]:
            return self
        cache = vars(self).setdefault("_marginals", {})
        marginal = cache.get(columns.tobytes()) or self.marginal(columns)
        if len(cache) * self.cost < 1e6:
            cache[columns.tobytes()] = marginal
        return marginal

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def to_json(self) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            if isinstance(value, tuple):
                return [plain(each) for each in value]
            if isinstance(value, Scorer):
                return value.to_json()
            return value.tolist() if isinstance(value, np.ndarray) else value

        parameters = {}
        for each in fields(self):
            value = getattr(self, each.name)
            if each.name != "repairs" and not (each.metadata and value is each.default):
                parameters[each.name] = plain(value)
        return {"type": self.tag, **parameters}

    @classmethod
    def from_json(cls, record: Any) -> Self:
        """Rebuild a scorer. One that is already built passes through, if it is of this class.

        Parameters
        ----------
        record : dict or Scorer
            What `to_json` gave, or a scorer.

        Returns
        -------
        Scorer
            An instance of the class that this is called on.
        """
        if isinstance(record, dict):
            parameters = dict(record)
            if (tag := parameters.pop("type")) not in cls.types:
                raise unknown("kind of scorer", tag, cls.types)
            record = cls.types[tag](**parameters, repairs=())
        if not isinstance(record, cls):
            raise InputError(f"Expected a {cls.__name__.lower()}, not {type(record).__name__}.")
        return record

    def _settle(self, name: str, *shape: int | None, dtype: type = np.float64) -> np.ndarray:
        """Make a parameter a finite, read-only array of a shape. The kernels rely on this check."""
        array = checked(getattr(self, name), name, *shape, dtype=dtype)
        object.__setattr__(self, name, array)
        return array


class Density(Scorer):
    """The class-conditional densities p(x | class), for all classes at once.

    This is an abstract `Scorer` whose scores are log densities. A family's `estimate` or `given` makes one.

    Parameters
    ----------
    repairs : tuple, default=()
        Notes on what the fit had to mend. They are not saved with the scorer.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> density = po.Gaussian.given([0, 2], [1, 1])
    >>> np.exp(density.log_density([[0]])).round(3).tolist()
    [[0.399, 0.054]]
    """

    @property
    def kind(self) -> str:
        return "density"

    @property
    def generative(self) -> Self:
        return self

    def log_density(self, X: ArrayLike) -> np.ndarray:
        """log p(x | class), with a column for each class.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            NaN is a missing value, and is marginalised out.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            Natural logarithms.
        """
        return self.scores(np.asarray(X, np.float64)).T

    @abstractmethod
    def marginal(self, columns: np.ndarray) -> Density:
        """The density of these columns, in rising order, with the others integrated out.

        Parameters
        ----------
        columns : ndarray of int
            The positions of the features to keep, in rising order.

        Returns
        -------
        Density
            It takes rows of just those features.
        """

    @abstractmethod
    def sample(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw one row from each of the given classes.

        Parameters
        ----------
        y : ndarray of int of shape (n_rows,)
            The class of each row, counted from zero.
        rng : numpy.random.Generator
            The source of randomness.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            The rows that were drawn.
        """


def checked(value: Any, name: str, *shape: int | None, dtype: type = np.float64) -> np.ndarray:
    """A finite, read-only copy of an array. None in the shape stands for any length but zero."""
    array: np.ndarray = np.array(value, dtype, order="C")
    fits = array.ndim == len(shape) and all(n in (m, None) for m, n in zip(array.shape, shape, strict=True))
    if not fits or not (array.size or 0 in shape):
        wanted = " × ".join("n" if n is None else str(n) for n in shape) or "a single number"
        raise InputError(f"The {name} have the shape {array.shape}, but must be {wanted}.")
    if not np.isfinite(array).all():
        raise InputError(f"The {name} must be finite numbers.")
    array.flags.writeable = False
    return array


def check_reach(name: str, *arrays: np.ndarray) -> None:
    """Refuse parameters, in a scorer's frame, whose squares and sums would overflow."""
    if not all((np.abs(array) < 1e140).all() for array in arrays):
        raise InputError(f"The {name} are too large to compute with. Check for a stray value, or rescale.")


def check_covariances(classes: int, features: int) -> None:
    """Refuse matrices before they are allocated. A pooled one too is held once for each class."""
    if classes * features**2 > MOST_COVARIANCES:
        raise InputError(
            f"Covariance matrices for {classes:,} classes and {features:,} features are over the limit of "
            f"{MOST_COVARIANCES:,} numbers. Use fewer features, or --method naive."
        )


def unusual_rows(norms: np.ndarray, far: float, valid: np.ndarray | None) -> np.ndarray:
    """The places of the valid rows that have gaps or lie far out."""
    if norms.max(initial=0) < far**2:
        return np.empty(0, int)
    unusual = ~(norms < far**2)
    return np.flatnonzero(unusual if valid is None else unusual & valid)


def _group_patterns(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order of the rows that brings those with the same flags together, and where each run starts."""
    packed = np.packbits(flags, axis=1)
    order = np.lexsort(packed.T)
    changes = (packed[order[1:]] != packed[order[:-1]]).any(axis=1)
    return order, np.flatnonzero(np.r_[True, changes][: len(order)])
