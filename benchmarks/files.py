"""Whole processes, from start to exit."""

import hashlib
import os
import pickle
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from benchmarks.data import write_scene

HERE = Path(__file__).parent
CACHE = Path(tempfile.gettempdir()) / "posteriori-benchmarks"
POSTERIORI = Path(sysconfig.get_path("scripts")) / "posteriori"
THREADS = "2"


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure(*command, runs):
    """The shortest wall time of some runs, with that run's peak memory."""
    # An installed program has its bytecode; without it, imports take two to three times longer.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    launch = [sys.executable, "-I", "-S", HERE / "launch.py", *command]
    return min(Cost(*map(float, subprocess.check_output(launch, env=env).split())) for _ in range(runs))


def cached_scene(side, compress):
    """The paths of a scene and its labels, generated on first use and whenever the generator changes."""
    generator = hashlib.sha256((HERE / "data.py").read_bytes()).hexdigest()[:8]
    folder = CACHE / f"{side}-{compress}-{generator}"
    scene, labels, complete = folder / "scene.tif", folder / "labels.tif", folder / "complete"
    if not complete.exists():
        print(f"Generating {scene}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        write_scene(scene, labels, side, compress)
        complete.touch()
    return scene, labels


def variant(scene, layout):
    """The same pixels in strips, or with nodata in the third of the scene that lies beyond a slanted edge."""
    if not (path := scene.with_stem(layout)).exists():
        with rasterio.open(scene) as source:
            values, profile = source.read(), source.profile
        if layout == "striped":
            profile.update(tiled=False, blockysize=1)
        else:
            rows, columns = np.ogrid[: source.height, : source.width]
            values[:, columns + rows / 3 < source.width / 2] = 0
        with rasterio.open(path, "w", **profile) as target:
            target.write(values)
    return path


def labelled_pixels(scene_path, labels_path):
    X, y = [], []
    with rasterio.open(scene_path) as scene, rasterio.open(labels_path) as labels:
        for _, window in labels.block_windows():
            ids = labels.read(1, window=window)
            if ids.any():
                X.append(scene.read(window=window)[:, ids > 0].T)
                y.append(ids[ids > 0])
    return np.concatenate(X, dtype="float32"), np.concatenate(y)


def train_peer(scene_path, labels_path, output):
    """Pickle a QDA with the equal priors of `maxlik`, so that the peer too is timed without training."""
    X, y = labelled_pixels(scene_path, labels_path)
    classes = len(np.unique(y))
    qda = QuadraticDiscriminantAnalysis(priors=np.full(classes, 1 / classes))
    output.write_bytes(pickle.dumps(qda.fit(X, y)))


@dataclass(frozen=True)
class FileToFile:
    TITLE = (
        f"File to file: wall time and peak memory on {THREADS} threads, 10 uint16 bands × 10 classes. "
        "The peer is rasterio with scikit-learn's QDA. The floor reads every tile and writes a blank map."
    )
    COLUMNS = ("Megapixels", "Posteriori", "Peer", "Floor", "Against the peer", "Time over floor", "Target")

    name: str
    side: int
    target: str
    compress: str = "none"
    layout: str = "tiled"

    def run(self, quick):
        side = min(self.side, 600) if quick else self.side
        scene, labels = cached_scene(side, self.compress)
        scene = scene if self.layout == "tiled" else variant(scene, self.layout)
        with tempfile.TemporaryDirectory() as folder:
            model, qda, output = (Path(folder) / name for name in ("model.json", "qda.pickle", "map.tif"))
            train = [POSTERIORI, "train", scene, "--labels", labels, "--method", "maxlik", "-o", model]
            subprocess.run(train, check=True, stdout=subprocess.DEVNULL)
            train_peer(scene, labels, qda)

            classify = [POSTERIORI, "classify", model, scene, "-o", output, "--threads", THREADS]
            script = [sys.executable, HERE / "peer.py", scene, output, THREADS]
            # The floor goes first and brings the scene into the page cache for all.
            floor = measure(*script, runs=1 if quick else 3)
            product = measure(*classify, "--overwrite", runs=2 if quick else 5)  # the first may compile
            peer = measure(*script, qda, runs=1 if quick else 2)
        ratios = f"{peer.seconds / product.seconds:.1f}×", f"{product.seconds / floor.seconds:.1f}×"
        return f"{side**2 / 1e6:.1f}", str(product), str(peer), str(floor), *ratios, self.target


@dataclass(frozen=True)
class Default:
    TITLE = "The default model, with its neighbourhood, on the same scene."
    COLUMNS = ("Training", "Classifying", "With `maxlik`", "Time over `maxlik`", "Target")

    name: str
    side: int
    target: str
    compress: str = "none"

    def run(self, quick):
        scene, labels = cached_scene(min(self.side, 600) if quick else self.side, self.compress)
        with tempfile.TemporaryDirectory() as folder:
            model, output = Path(folder, "model.json"), Path(folder, "map.tif")

            def costs(method):
                train = [POSTERIORI, "train", scene, "--labels", labels, "--method", method, "-o", model]
                classify = [POSTERIORI, "classify", model, scene, "-o", output, "--threads", THREADS]
                return [measure(*each, "--overwrite", runs=1 if quick else 3) for each in (train, classify)]

            (training, default), (_, maxlik) = costs("auto"), costs("maxlik")
        return (
            str(training),
            str(default),
            str(maxlik),
            f"{default.seconds / maxlik.seconds:.1f}×",
            self.target,
        )


@dataclass(frozen=True)
class Help:
    TITLE = "Start-up: `posteriori --help`."
    COLUMNS = ("Posteriori", "Target")

    name: str
    target: str

    def run(self, quick):
        return str(measure(POSTERIORI, "--help", runs=2 if quick else 5)), self.target
