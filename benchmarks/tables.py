"""Rows with gaps, and sparse counts, through the estimators."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.naive_bayes import MultinomialNB
from threadpoolctl import threadpool_limits

import posteriori as po
from benchmarks.data import Population
from benchmarks.memory import best_time


def seconds(call, X, y, quick):
    with threadpool_limits(1):
        return best_time(call, X, y, budget=0.02 if quick else 0.5)


@dataclass(frozen=True)
class Gaps:
    TITLE = "With 5% of the values missing at random, as multiples of the time with none. One thread."
    COLUMNS = ("Bands × classes", "Training", "Classifying", "Targets")

    name: str
    method: str
    bands: int = 20
    classes: int = 4
    rows: int = 20_000

    def run(self, quick):
        population, rng = Population(self.bands, self.classes), np.random.default_rng(0)
        fitted, cells = po.BayesClassifier(self.method, n_jobs=1), [f"{self.bands} × {self.classes}"]
        for call, rows in (fitted.fit, self.rows), (lambda X, _: fitted.predict(X), 100_000):
            X, y = population.sample(rows // 10 if quick else rows)
            gapped = np.where(rng.random(X.shape) < 0.05, np.nan, X)
            none, some = (seconds(call, each, y, quick) for each in (X, gapped))
            cells.append(f"{some:.3f} s, {some / none:.1f}×")
        return *cells, "2×, 5×"


@dataclass(frozen=True)
class Counts:
    TITLE = "Multinomial naive Bayes on sparse counts of 30,000 words, against scikit-learn's. One thread."
    COLUMNS = ("Texts × classes", "fit", "predict", "predict_proba", "Target")

    name: str
    rows: int
    classes: int

    def run(self, quick):
        n, rng = self.rows // 20 if quick else self.rows, np.random.default_rng(0)
        y, texts = rng.integers(0, self.classes, n), np.repeat(np.arange(n), 60)
        words = (rng.zipf(1.2, len(texts)) + 7 * y[texts]) % 30_000
        X = sparse.csr_array((np.ones(len(texts), int), (texts, words)), (n, 30_000))
        both, cells = (
            (po.BayesClassifier("multinomial", n_jobs=1), MultinomialNB()),
            [f"{n:,} × {self.classes}"],
        )
        for method in self.COLUMNS[1:4]:
            calls = [getattr(each, method) for each in both]
            calls = calls if method == "fit" else [lambda X, _, call=call: call(X) for call in calls]
            own, peer = (seconds(call, X, y, quick) for call in calls)
            cells.append(f"{own * 1e3:.1f} ms, {peer / own:.1f}×")
        return *cells, "1×"
