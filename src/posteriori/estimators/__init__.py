"""scikit-learn estimators: thin shells around `Model`."""

from posteriori.estimators.bayes import BayesClassifier

__all__ = ["BayesClassifier"]
