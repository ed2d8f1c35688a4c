"""Arrays in memory.

A contender is a function of the training rows and a method's name. It returns the call to time, which takes
the rows to work on and their labels.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

import numpy as np
import onnxruntime
from sklearn import linear_model
from spectral import create_training_classes, settings
from threadpoolctl import threadpool_limits

import posteriori as po
from benchmarks.data import Population


def estimator(make):
    def prepare(X, y, method):
        if method == "fit":
            return lambda X, y: make().fit(X, y)
        call = getattr(make().fit(X, y), method)
        return lambda X, _: call(X)

    return prepare


def onnx(make):
    def prepare(X, y, method):
        # skl2onnx 1.20 imports two estimators that scikit-learn no longer has.
        for name in "PassiveAggressiveClassifier", "PassiveAggressiveRegressor":
            vars(linear_model).setdefault(name, type(name, (), {}))
        import skl2onnx

        graph = skl2onnx.to_onnx(make().fit(X, y), X[:1].astype(np.float32), options={"zipmap": False})
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # threadpoolctl cannot see these
        options.log_severity_level = 3  # errors only
        runtime = onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])
        output = {"predict": "label", "predict_proba": "probabilities"}[method]
        return lambda X, _: runtime.run([output], {"X": X.astype(np.float32, copy=False)})[0]

    return prepare


def array(density):
    def prepare(X, y, method):
        fitted = po.BayesClassifier(density).fit(X, y)
        return lambda X, _: po.classify(fitted, X, threads=1)

    return prepare


def default_of_a_scene(X, y, method):
    """`train` and `classify` on a cube, neighbours and all. The labels are fields of 10 × 10 pixels."""
    fields = np.array([np.flatnonzero(y == k)[:800] for k in np.unique(y)]).reshape(-1, 10, 10)
    places = np.hstack(np.random.default_rng(0).permutation(fields))
    model = po.train(X[places], y[places] + 1, group="none")
    return lambda X, _: po.classify(model, X.reshape(-1, 250, X.shape[1]), threads=1)


def classified(make):
    def prepare(X, y, method):
        fitted = make().fit(X, y)
        return lambda X, _: po.classify(fitted, X, threads=1)

    return prepare


def ruled(density, *rules):
    """Labels and probabilities together, as the command line asks for them."""

    def prepare(X, y, method):
        model = po.DecisionClassifier(po.BayesClassifier(density), rules).fit(X, y).model_
        return lambda X, _: model.decide(X, model.classes.codes.outcomes, probabilities=np.float32)

    return prepare


def each_class(make):
    """A Bayes classifier from one of scikit-learn's density estimators for each class."""

    def prepare(X, y, method):
        densities = [make().fit(X[y == k]) for k in np.unique(y)]
        return lambda X, _: np.argmax([density.score_samples(X) for density in densities], axis=0)

    return prepare


def numpy_histogram(bins):
    def prepare(X, y, method):
        edges = np.linspace(X.min(axis=0), X.max(axis=0) + 1, bins + 1).T
        best = np.argmax([np.histogramdd(X[y == k], edges)[0] for k in np.unique(y)], axis=0)
        low, width = edges[:, 0].astype(X.dtype), np.diff(edges)[:, 0].astype(X.dtype)
        return lambda X, _: best[tuple(((X - low) / width).clip(0, bins - 1).astype(int).T)]

    return prepare


def spectral(make):
    def prepare(X, y, method):
        settings.show_progress = False
        logging.getLogger("spectral").setLevel(logging.WARNING)
        # It takes images, so the rows become one column of pixels; and its class 0 means unlabelled.
        classifier = make(create_training_classes(X[:, None], y[:, None] + 1, calc_stats=True))
        return lambda X, _: classifier.classify_image(X[:, None])

    return prepare


def best_time(call, X, y, budget):
    """The fastest of at least three runs, since noise only adds time and the first may compile."""
    times = []
    spent = 0
    while len(times) < 3 or spent < budget:
        start = perf_counter()
        call(X, y)
        times.append(perf_counter() - start)
        spent += times[-1] if len(times) > 1 else 0
    return min(times)


@dataclass(frozen=True)
class InMemory:
    TITLE = (
        "In memory: million float32 rows a second, or the time for one row. "
        "One thread and 10 bands × 10 classes, unless the name says otherwise."
    )
    COLUMNS = ("Posteriori", "Peers", "Against the fastest", "Target")

    name: str
    product: Callable
    peers: dict[str, Callable]
    method: str = "predict"
    bands: int = 10
    classes: int = 10
    rows: int = 400_000
    target: float | None = None
    labels: type = np.int64
    coding: Callable = np.asarray  # turns reflectances into the kind of feature that the method takes

    def run(self, quick):
        population = Population(self.bands, self.classes)
        X, y = population.sample(self.classes * max(500, 5 * self.bands))
        training = self.coding(X), y.astype(self.labels)
        X, y = population.sample(max(self.rows // 50, 1) if quick else self.rows)
        X = self.coding(X)

        def seconds(contender):
            with threadpool_limits(1):
                return best_time(contender(*training, self.method), X, y, budget=0.02 if quick else 0.5)

        def rate(time):
            return f"{time * 1e6:.0f} µs" if len(X) == 1 else f"{len(X) / time / 1e6:.3g}"

        product = seconds(self.product)
        peers = {name: seconds(peer) for name, peer in self.peers.items()}
        return (
            rate(product),
            ", ".join(f"{name} {rate(time)}" for name, time in peers.items()),
            f"{min(peers.values()) / product:.3g}×",
            f"{self.target}×" if self.target else "",
        )
