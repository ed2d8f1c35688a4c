"""scikit-learn estimators: thin shells around `Model`."""

from posteriori.estimators.bayes import BayesClassifier
from posteriori.estimators.decision import DecisionClassifier
from posteriori.estimators.linear import DiscriminantClassifier, PosteriorClassifier
