"""Any fitted scikit-learn classifier, in the shape of a model."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import numpy as np

from posteriori import kernels
from posteriori.decisions.applying import Decision
from posteriori.densities import Scorer
from posteriori.densities.rows import SparseRows
from posteriori.errors import InputError
from posteriori.model.classes import Classes
from posteriori.model.features import Feature, Features
from posteriori.model.file import load
from posteriori.model.model import Model

LOG_ZERO = -750.0  # below the log of any float; stands in for minus infinity, so that log odds stay finite


@dataclass(frozen=True, eq=False)
class Borrowed(Scorer):
    """The log posteriors of an estimator, taken as they are."""

    estimator: Any
    classes: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.classes, getattr(self.estimator, "n_features_in_", 1)

    @property
    def kind(self) -> str:
        return "posterior" if hasattr(self.estimator, "predict_proba") else "discriminant"

    def chunks(self, X: Any) -> Any:
        return iter([slice(0, len(X))])

    def exact(self, X: Any, *, relative: bool = False, valid: np.ndarray | None = None) -> np.ndarray:
        scores = kernels.tile(self.classes, len(X), np.float64)
        scores[:], rows = 0, np.arange(len(X)) if valid is None else np.flatnonzero(valid)
        if len(rows):
            scores[:, rows] = self._logs(self.accepted(X if valid is None else X[valid])).T
        return scores

    def _logs(self, X: Any) -> np.ndarray:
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

    scorer: Borrowed

    @classmethod
    def of(cls, estimator: Any) -> Self:
        if not (hasattr(estimator, "classes_") and hasattr(estimator, "predict")):
            raise InputError(
                f"This {type(estimator).__name__} is not a fitted classifier. Call its fit first."
            )
        classes = Classes.of(np.asarray(estimator.classes_).tolist())
        scorer, names = Borrowed(estimator, len(classes)), getattr(estimator, "feature_names_in_", None)
        features = Features.unnamed(scorer.shape[1]) if names is None else Features(map(Feature, names))
        return cls(features, classes, scorer, np.full(len(classes), 1 / len(classes)), np.ones(len(classes)))

    @property
    def estimator(self) -> Any:
        return self.scorer.estimator

    def with_priors(self, priors: Any) -> Self:
        raise InputError(
            "The priors inside another library's estimator are unknown, so they cannot be changed."
        )

    def save(self, path: Any, *, overwrite: bool = False) -> None:
        raise InputError("A model file cannot hold another library's estimator. Save that by its own means.")

    def _rows(self, X: Any) -> Any:
        return X

    def decide(
        self, X: Any, codes: np.ndarray, *, valid: np.ndarray | None = None, **options: Any
    ) -> Decision:
        options["threads"] = 1
        if options.get("priors") is not None:
            self.with_priors(options["priors"])
        own = self.rule.plain
        needs_scores = options.get("probabilities") is not None or not own
        blank = Decision(np.zeros(len(X), codes.dtype), None)
        decision = super().decide(X, codes, valid=valid, **options) if needs_scores else blank
        if own and (valid is None or valid.any()):
            rows, known = slice(None) if valid is None else valid, np.asarray(self.estimator.classes_)
            predicted, order = (
                self.estimator.predict(self.scorer.accepted(X if valid is None else X[valid])),
                np.argsort(known),
            )
            decision.labels[rows] = codes[order[np.searchsorted(known[order], np.ravel(predicted))]]
        return decision


def as_model(source: Any) -> Model:
    """The model in a file, in one of our estimators, or around any other fitted classifier."""
    if isinstance(source, str | PathLike):
        return load(source)
    model = getattr(source, "model_", source)
    return model if isinstance(model, Model) else External.of(source)
