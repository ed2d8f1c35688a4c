"""Any fitted scikit-learn classifier, in the shape of a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np

from posteriori import kernels
from posteriori.atomic import PathName
from posteriori.decisions import Prediction, Priors
from posteriori.densities import Scorer
from posteriori.densities.forest import ForestScorer
from posteriori.densities.sparse import SparseRows
from posteriori.errors import InputError
from posteriori.model.classes import Classes
from posteriori.model.features import Feature, Features
from posteriori.model.model import Model, load
from posteriori.model.predictor import Predictor
from posteriori.spatial import Block
from posteriori.threads import Workers

FORESTS, FOREST_ROWS = ("RandomForestClassifier", "ExtraTreesClassifier"), 16_384
ModelLike = Any  # a Model, its file, or a fitted classifier
LOG_ZERO = -750.0  # below the log of any float; stands in for minus infinity, so that log odds stay finite


@dataclass(frozen=True, eq=False)
class EstimatorScorer(Scorer):
    """The log posteriors of an estimator, taken as they are."""

    estimator: Any
    classes: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.classes, getattr(self.estimator, "n_features_in_", 1)

    @property
    def kind(self) -> str:
        return "posterior" if hasattr(self.estimator, "predict_proba") else "discriminant"

    @property
    def forest(self) -> ForestScorer | None:
        """A forest of scikit-learn's own, for our kernel. A subclass may decide otherwise."""
        kind = type(self.estimator)
        if not (kind.__module__.startswith("sklearn.") and kind.__name__ in FORESTS and self.classes > 1):
            return None
        if vars(self).get("_trees") != self.estimator.estimators_:  # its owner may have fitted it again
            forest = ForestScorer.of(self.estimator)
            vars(self).update(_forest=forest, _trees=list(self.estimator.estimators_))
        return vars(self)["_forest"]

    def votes(self, X: Any, *, labels_only: bool = False) -> np.ndarray | None:
        """A forest's probabilities, rows × classes. Gaps, text and other columns are the estimator's to handle."""
        if (forest := self.forest) is None or isinstance(X, SparseRows):
            return None
        named = list(getattr(self.estimator, "feature_names_in_", ()))
        rows = np.asarray(X)
        if rows.dtype.kind not in "biuf" or rows.ndim != 2 or list(getattr(X, "columns", named)) != named:
            return None
        with np.errstate(over="ignore"):
            rows = np.ascontiguousarray(rows, np.float32)
        votes = forest.count_votes(rows, np.ones(forest.shape[0]) if labels_only else None) / forest.trees
        if not (finite := np.isfinite(rows)).all():
            odd = ~finite.all(axis=1)
            votes[odd] = self.estimator.predict_proba(self.accepted(rows[odd]))
        return votes

    def chunks(self, X: Any) -> Iterator[slice]:
        return iter([slice(0, len(X))])

    def exact(self, X: Any, *, relative: bool = False, valid: np.ndarray | None = None) -> np.ndarray:
        scores = kernels.tile(self.classes, len(X), np.float64)
        scores[:] = 0
        rows = np.arange(len(X)) if valid is None else np.flatnonzero(valid)
        if len(rows):
            scores[:, rows] = self._logs(X if valid is None else X[valid]).T
        return scores

    def _logs(self, X: Any) -> np.ndarray:
        if (votes := self.votes(X)) is not None:
            return np.log(votes, out=np.full_like(votes, LOG_ZERO), where=votes > 0)
        X = self.accepted(X)
        if self.kind == "posterior":
            # An estimator's own logs may still tell apart rows whose probabilities round to zero.
            with np.errstate(divide="ignore"):
                own = hasattr(self.estimator, "predict_log_proba")
                logs = self.estimator.predict_log_proba(X) if own else np.log(self.estimator.predict_proba(X))
            zero, beyond = np.isneginf(logs), 0
            if zero.any() and self.classes == 2 and hasattr(self.estimator, "decision_function"):
                beyond = np.abs(self.estimator.decision_function(X)).reshape(-1, 1)  # and so may its margins
            return np.where(zero, LOG_ZERO - beyond, logs)
        if not hasattr(self.estimator, "decision_function"):
            raise InputError(f"A rule needs scores, but {type(self.estimator).__name__} gives only labels.")
        last = self.estimator[-1] if hasattr(self.estimator, "steps") else self.estimator
        if self.classes > 2 and getattr(last, "decision_function_shape", None) == "ovo":
            raise InputError(
                "A rule needs a score for each class, not each pair. Set decision_function_shape='ovr'."
            )
        scores = self.estimator.decision_function(X)
        return np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores

    def accepted(self, X: Any) -> Any:
        """Pixels go to an estimator that was fitted on a frame as one, under its own column names."""
        if isinstance(X, np.ndarray) and hasattr(self.estimator, "feature_names_in_"):
            import pandas as pd

            return pd.DataFrame(X, columns=self.estimator.feature_names_in_)
        return X.matrix if isinstance(X, SparseRows) else X

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        scores[:] = self.exact(x.T)

    def marginal(self, columns: np.ndarray) -> Scorer:
        raise InputError("Only the estimator itself can deal with gaps.")


class External(Model):
    """Left as it is, it gives the estimator's own labels, which need not be those of its probabilities."""

    scorer: EstimatorScorer

    @classmethod
    def of(cls, estimator: Any) -> Self:
        if not (hasattr(estimator, "classes_") and hasattr(estimator, "predict")):
            raise InputError(f"This {type(estimator).__name__} is not a fitted classifier. Call fit first.")
        if getattr(estimator, "n_outputs_", 1) > 1 and isinstance(estimator.classes_, list):
            raise InputError(f"This {type(estimator).__name__} has several outputs. Fit one for each.")
        classes = Classes.of(np.asarray(estimator.classes_).tolist())
        scorer = EstimatorScorer(estimator, len(classes))
        names = getattr(estimator, "feature_names_in_", None)
        features = Features.unnamed(scorer.shape[1]) if names is None else Features(map(Feature, names))
        return cls(features, classes, scorer, np.full(len(classes), 1 / len(classes)), np.ones(len(classes)))

    @property
    def takes_frames(self) -> bool:
        return hasattr(self.scorer.estimator, "feature_names_in_")

    def with_priors(self, priors: Priors) -> Self:
        raise InputError("The priors in another library's estimator are unknown, so they cannot be changed.")

    def save(self, path: PathName, *, overwrite: bool = False) -> None:
        raise InputError("A model file cannot hold another library's estimator. Save that by its own means.")

    @cached_property
    def predictor(self) -> Predictor:
        return _EstimatorPredictor(self.scorer, self.rule, self.temperature, self.log_priors, self.totals > 0)


class _EstimatorPredictor(Predictor):
    scorer: EstimatorScorer

    def _decide(self, cases: Block, codes: np.ndarray, out: Prediction, threads: int | None) -> None:
        if out.probabilities is not None or not self.rule.plain:
            self._decide_exactly(cases, codes, out)
        if self.rule.plain:
            valid = cases.valid
            rows = cases.rows if valid is None else cases.rows[valid]
            out.labels[slice(None) if valid is None else valid] = codes[self._places(rows, threads)]

    def _places(self, rows: Any, threads: int | None) -> np.ndarray:
        """The position of the class that the estimator gives each row."""
        if self.scorer.forest is None or not isinstance(rows, np.ndarray) or len(rows) <= FOREST_ROWS:
            return self._predict(rows)
        parts = (rows[each] for each in kernels.slices(len(rows), FOREST_ROWS))
        return np.concatenate(list(Workers(threads).map(self._predict, parts)))

    def _predict(self, rows: Any) -> np.ndarray:
        if (votes := self.scorer.votes(rows, labels_only=True)) is not None:
            return votes.argmax(axis=1)
        known = np.asarray(self.scorer.estimator.classes_)
        order, predicted = np.argsort(known), self.scorer.estimator.predict(self.scorer.accepted(rows))
        return order[np.searchsorted(known[order], np.ravel(predicted))]


def as_model(source: ModelLike) -> Model:
    """The model in a file, in one of our estimators, or around any other fitted classifier."""
    if isinstance(source, str | PathLike):
        return load(source)
    model = getattr(source, "model_", source)
    return model if isinstance(model, Model) else External.of(source)
