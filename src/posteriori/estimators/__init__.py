"""scikit-learn estimators: thin shells around `Model`."""

from posteriori.estimators.bayes import BayesClassifier as BayesClassifier
from posteriori.estimators.decision import DecisionClassifier as DecisionClassifier
from posteriori.estimators.linear import DiscriminantClassifier as DiscriminantClassifier
from posteriori.estimators.linear import PosteriorClassifier as PosteriorClassifier
