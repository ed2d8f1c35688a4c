"""Every benchmark, one a line."""

from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB
from sklearn.neighbors import KernelDensity
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from spectral import GaussianClassifier, MahalanobisDistanceClassifier

import posteriori as po
from benchmarks.commands import Command
from benchmarks.files import Default, FileToFile, Help
from benchmarks.finishing import MinSize
from benchmarks.forests import AgainstForest
from benchmarks.gis import Gis, grass, orfeo, saga
from benchmarks.images import Encoded, Folder, Slide
from benchmarks.memory import (
    InMemory,
    array,
    classified,
    default_of_a_scene,
    each_class,
    estimator,
    numpy_histogram,
    onnx,
    ruled,
    spectral,
)
from benchmarks.objects import Objects
from benchmarks.scale import Growth, Lazy, OnCluster, Writer
from benchmarks.series import Series
from benchmarks.shapes import Shape
from benchmarks.studio import Studio
from benchmarks.tables import Counts, Gaps
from benchmarks.tenfold import STEPS, Tenfold


def gaussian(covariance, n_jobs=1):
    density = partial(po.Gaussian, covariance=covariance, shrinkage=0)
    return estimator(lambda: po.BayesClassifier(density(), n_jobs=n_jobs))


def bayes(density):
    return estimator(lambda: po.BayesClassifier(density, n_jobs=1))


def discriminant(method):
    return estimator(lambda: po.DiscriminantClassifier(method, n_jobs=1))


def posterior(method):
    return estimator(lambda: po.PosteriorClassifier(method=method, n_jobs=1))


def binary(X):
    return (X > 3000).astype(X.dtype)


def colours(X):
    return ((X - 1976) / 8).clip(0, 255).astype(np.uint8)


def gaps(X):
    return np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)


def codes(X):
    return ((X - 2600) // 160).clip(0, 4)


def scikit_learn(make):
    """An estimator as it is, and converted to ONNX."""
    return {"scikit-learn": estimator(make), "ONNX Runtime": onnx(make)}


FULL = gaussian("full")
QDA = scikit_learn(QuadraticDiscriminantAnalysis)
QDA_ALONE = {"scikit-learn": QDA["scikit-learn"]}
QUADRATIC = QDA | {"Spectral": spectral(GaussianClassifier)}
LINEAR = scikit_learn(LinearDiscriminantAnalysis) | {"Spectral": spectral(MahalanobisDistanceClassifier)}
MIXTURES = {"scikit-learn": each_class(partial(GaussianMixture, 4, random_state=0))}
KERNELS = {"scikit-learn": each_class(partial(KernelDensity, bandwidth=200))}
LOGISTIC = partial(LogisticRegression, max_iter=5000)
NETWORK = partial(make_pipeline, StandardScaler(), MLPClassifier((64,), random_state=0))
FOREST = partial(RandomForestClassifier, random_state=0)
TEXTBOOK = po.Gaussian(shrinkage=0)
NO_RULE = {"probabilities alone": ruled(TEXTBOOK)}
RULES = {
    "costs": po.MinimumRisk(abs(np.subtract.outer(range(10), range(10)))),
    "cap": po.NeymanPearson(0, miss=0.05),
    "reject": po.Reject(0.8),
    "novelty": po.Novelty(0.01),
}
SHAPES = (3, 2), (4, 5), (6, 8), (7, 8), (10, 10), (10, 40), (13, 16), (30, 10), (200, 16)
IMPUTING = partial(make_pipeline, SimpleImputer(), QuadraticDiscriminantAnalysis())

CASES = [
    InMemory("full-6x8", FULL, QUADRATIC, bands=6, classes=8, target=15),
    InMemory("full-10x10", FULL, QUADRATIC, target=15),
    InMemory("full-13x16", FULL, QUADRATIC, bands=13, classes=16, rows=200_000, target=15),
    InMemory("full-200x16", FULL, QUADRATIC, bands=200, classes=16, rows=10_000, target=5),
    InMemory("default-200x16", default_of_a_scene, QDA_ALONE, bands=200, classes=16, rows=100_000, target=20),
    InMemory("posteriors", FULL, QDA, method="predict_proba", target=10),
    InMemory("diagonal", gaussian("diagonal"), scikit_learn(GaussianNB), target=15),
    InMemory("pooled", gaussian("pooled"), LINEAR, target=4),
    InMemory(
        "bernoulli-180x3",
        bayes("bernoulli"),
        scikit_learn(BernoulliNB),
        bands=180,
        classes=3,
        rows=100_000,
        coding=binary,
        target=8,
    ),
    InMemory(
        "bernoulli-uint8",
        bayes("bernoulli"),
        scikit_learn(BernoulliNB),
        bands=180,
        classes=3,
        rows=100_000,
        coding=lambda X: binary(X).astype(np.uint8),
        target=8,
    ),
    InMemory(
        "rows-with-gaps", FULL, {"scikit-learn, imputing": estimator(IMPUTING)}, rows=100_000, coding=gaps
    ),
    InMemory("classify-array", array(TEXTBOOK), QUADRATIC),
    InMemory("full-1000-rows", FULL, QUADRATIC, rows=1000),
    InMemory(
        "categorical", bayes(po.Categorical()), {"scikit-learn": estimator(CategoricalNB)}, coding=codes
    ),
    InMemory("naive", bayes("naive"), scikit_learn(GaussianNB)),
    InMemory("histogram-3x2", bayes(po.Histogram(32)), {"NumPy": numpy_histogram(32)}, bands=3, classes=2),
    InMemory(
        "rgb-8-bit",
        bayes(po.Mixture(4, 0.01)),
        QUADRATIC,
        bands=3,
        classes=2,
        rows=8_000_000,
        coding=colours,
        target=30,
    ),
    InMemory(
        "rgb-8-bit-mask",
        bayes(po.Mixture(4, 0.01)),
        QUADRATIC,
        bands=3,
        classes=2,
        rows=8_000_000,
        labels=np.uint8,
        coding=colours,
        target=30,
    ),
    InMemory("mixture-of-4", bayes(po.Mixture(4, 0.01)), MIXTURES, rows=100_000, target=10),
    InMemory("kernel-5000-rows", bayes(po.KernelDensity(200, "euclidean")), KERNELS, rows=2000, target=20),
    InMemory("student", bayes(po.StudentT(5, shrinkage=0)), QUADRATIC),
    InMemory("logistic", posterior("logistic"), scikit_learn(LOGISTIC), target=4),
    InMemory("network", posterior("network"), scikit_learn(NETWORK), target=4),
    InMemory("forest", posterior("forest"), scikit_learn(FOREST), rows=100_000, target=4),
    InMemory("forest-of-your-own", classified(FOREST), scikit_learn(FOREST), rows=100_000, target=4),
    InMemory("fisher", discriminant("fisher"), LINEAR, target=4),
    InMemory("perceptron", discriminant("perceptron"), scikit_learn(Perceptron), target=4),
    InMemory("prior", bayes("prior"), {"scikit-learn": estimator(DummyClassifier)}),
    *(InMemory(f"rule-{name}", ruled(TEXTBOOK, rule), NO_RULE, target=0.77) for name, rule in RULES.items()),
    InMemory("fit", FULL, QDA_ALONE, method="fit", target=5),
    InMemory("one-row", FULL, QDA_ALONE, rows=1, target=3),
    InMemory("two-threads", gaussian("full", n_jobs=2), {"one thread": FULL}, rows=12_000_000, target=1.8),
    *(Shape(*shape) for shape in SHAPES),
    FileToFile("file-uncompressed", side=5490, target="10× the peer, 400 MB"),
    FileToFile("file-deflate", side=5490, compress="deflate", target="1.7× the floor, 400 MB"),
    FileToFile("file-striped", side=5490, layout="striped", target=""),
    FileToFile("file-third-nodata", side=5490, layout="third-nodata", target=""),
    FileToFile("file-small", side=512, target="1.2 s"),
    Default("file-default", side=5490, target="4×, 400 MB"),
    Default("file-default-deflate", side=5490, compress="deflate", target="4×, 400 MB"),
    Series("series-with-clouds", side=1000, target="5×"),
    Gaps("gaps-default", "auto", rows=5000),
    Gaps("gaps-gaussian", "gaussian"),
    Gaps("gaps-maxlik", "maxlik", bands=10, classes=10),
    Gaps("gaps-naive", "naive"),
    Counts("counts-small", rows=5000, classes=2),
    Counts("counts-large", rows=200_000, classes=2),
    Counts("counts-many-classes", rows=50_000, classes=20),
    Folder("images-small", side=320),
    Folder("images-large", side=1024),
    Slide("slide-colour", "--method mixture", side=45_056),
    Slide("slide-default", "", side=8192),
    Encoded("slide-encoder", side=4096),
    Growth("scale-tiled", tiled=True),
    Growth("scale-striped", tiled=False),
    Lazy("scale-xarray", target="5×"),
    OnCluster("scale-cluster", target="1.5×"),
    Writer("scale-writer-map"),
    Writer("scale-writer-probabilities", ("probabilities",)),
    Command("classify-csv", "classify {here}/model.json {here}/all.csv -o {here}/out.csv"),
    Command("classify-parquet", "classify {here}/model.json {here}/all.parquet -o {here}/out.parquet"),
    Command("train-csv", "train {here}/all.csv --target kind --method maxlik -o {here}/out.json"),
    Command("train-quoted-csv", "train {here}/quoted.csv --target kind --method maxlik -o {here}/out.json"),
    Command("train-scene", "train {scene} --labels {labels} --method maxlik -o {here}/out.json"),
    Command("assess-map", "assess {map} --labels {here}/truth.tif"),
    Command("sample-csv", "sample {here}/model.json -n {rows} -o {here}/out.csv"),
    MinSize("min-size-20", 20),
    MinSize("min-size-2000", 2000),
    Objects("objects", 4096),
    Objects("objects-gigapixel", 32768, with_peer=False),
    Gis("gis-grass", "grass", grass),
    Gis("gis-orfeo", "otbcli_ImageClassifier", orfeo),
    Gis("gis-saga", "saga_cmd", saga),
    Studio("studio-scene", "none"),
    Studio("studio-deflate", "deflate"),
    *(AgainstForest(f"forest-{kind}", kind) for kind in ("scene", "table", "small-table")),
    *(Tenfold(f"tenfold-{kind}-{name}", kind, step) for kind in STEPS for name, step in STEPS[kind].items()),
    Help("help", target="0.25 s"),
]
