"""The default beside what most people use: scikit-learn's random forest of 100 trees, on the same cores."""

import pickle
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import posteriori as po
from benchmarks.files import HERE, POSTERIORI, THREADS, cached_scene, labelled_pixels, measure

SIDE = 2745  # a quarter of the usual scene, which the forest would take minutes for
TRAINING_ROWS, NEW_ROWS = {"table": 50_000, "small-table": 1000}, 200_000


def timed(call, *arguments):
    start = perf_counter()
    call(*arguments)
    return perf_counter() - start


@dataclass(frozen=True)
class AgainstForest:
    TITLE = (
        f"The default against a random forest of 100 trees, on {THREADS} threads. The scene has {SIDE**2 / 1e6:.1f} "
        f"megapixels, and is mapped from file to file. The tables have 20 columns, and {NEW_ROWS:,} new rows."
    )
    COLUMNS = ("Training", "The forest's", "Classifying", "The forest's", "Classifying, against the forest")

    name: str
    kind: str

    def run(self, quick):
        times = self._on_a_scene(quick) if self.kind == "scene" else self._on_a_table(quick)
        return *(f"{each:.2f} s" for each in times), f"{times[3] / times[2]:.1f}×"

    def _on_a_scene(self, quick):
        scene, labels = cached_scene(600 if quick else SIDE, "none")
        forest = RandomForestClassifier(n_jobs=int(THREADS), random_state=0)
        with tempfile.TemporaryDirectory() as folder:
            model, pickled, output = (
                Path(folder, name) for name in ("model.json", "forest.pickle", "map.tif")
            )
            training = measure(
                POSTERIORI, "train", scene, "--labels", labels, "-o", model, "--overwrite", runs=2
            )
            fitting = timed(forest.fit, *labelled_pixels(scene, labels))
            pickled.write_bytes(pickle.dumps(forest.set_params(n_jobs=1)))  # the script has its own threads
            ours = measure(
                POSTERIORI,
                "classify",
                model,
                scene,
                "-o",
                output,
                "--threads",
                THREADS,
                "--overwrite",
                runs=3,
            )
            theirs = measure(sys.executable, HERE / "peer.py", scene, output, THREADS, pickled, runs=1)
        return training.seconds, fitting, ours.seconds, theirs.seconds

    def _on_a_table(self, quick):
        # Classes that are not Gaussian, or the default would do without its slower members.
        rows, share = TRAINING_ROWS[self.kind], 50 if quick else 1
        X, y = make_classification(
            rows + NEW_ROWS, n_informative=10, n_classes=4, n_clusters_per_class=4, random_state=0
        )
        X, old = np.sinh(X / 3), slice(max(rows // share, 200))
        both = (
            po.BayesClassifier(n_jobs=int(THREADS)),
            RandomForestClassifier(n_jobs=int(THREADS), random_state=0),
        )
        both[0].fit(X[:200], y[:200])  # which loads the compiled code
        fits = [timed(each.fit, X[old], y[old]) for each in both]
        return *fits, *(min(timed(each.predict, X[-NEW_ROWS // share :]) for _ in range(2)) for each in both)
