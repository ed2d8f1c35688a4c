"""Every benchmark, one a line."""

from functools import partial

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from spectral import GaussianClassifier, MahalanobisDistanceClassifier

import posteriori as po
from benchmarks.files import FileToFile, Help
from benchmarks.memory import InMemory, estimator, onnx, spectral


def gaussian(covariance, n_jobs=1):
    density = partial(po.Gaussian, covariance=covariance, shrinkage=0)
    return estimator(lambda: po.BayesClassifier(density(), n_jobs=n_jobs))


def scikit_learn(make):
    """An estimator as it is, and converted to ONNX."""
    return {"scikit-learn": estimator(make), "ONNX Runtime": onnx(make)}


FULL = gaussian("full")
QDA = scikit_learn(QuadraticDiscriminantAnalysis)
QDA_ALONE = {"scikit-learn": QDA["scikit-learn"]}
QUADRATIC = QDA | {"Spectral": spectral(GaussianClassifier)}
LINEAR = scikit_learn(LinearDiscriminantAnalysis) | {"Spectral": spectral(MahalanobisDistanceClassifier)}

CASES = [
    InMemory("full-6x8", FULL, QUADRATIC, bands=6, classes=8, target=15),
    InMemory("full-10x10", FULL, QUADRATIC, target=15),
    InMemory("full-13x16", FULL, QUADRATIC, bands=13, classes=16, rows=200_000, target=15),
    InMemory("full-200x16", FULL, QUADRATIC, bands=200, classes=16, rows=10_000, target=5),
    InMemory("posteriors", FULL, QDA, method="predict_proba", target=10),
    InMemory("diagonal", gaussian("diagonal"), scikit_learn(GaussianNB), target=15),
    InMemory("pooled", gaussian("pooled"), LINEAR, target=4),
    InMemory("fit", FULL, QDA_ALONE, method="fit", target=5),
    InMemory("one-row", FULL, QDA_ALONE, rows=1, target=3),
    InMemory("two-threads", gaussian("full", n_jobs=2), {"one thread": FULL}, rows=4_000_000),
    FileToFile("file-uncompressed", side=5490, target="10× the peer, 400 MB"),
    FileToFile("file-deflate", side=5490, compress="deflate", target="1.7× the floor, 400 MB"),
    FileToFile("file-small", side=512, target="1.2 s"),
    Help("help", target="0.25 s"),
]
