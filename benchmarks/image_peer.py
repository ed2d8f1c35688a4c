"""What a scikit-image user would write: its filter bank and a forest of 50 trees, on every core.

python image_peer.py train FOREST IMAGES MASKS
python image_peer.py classify FOREST IMAGES OUTPUT
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

PIXELS = 1500  # of each image, to train on


def features(path):
    bank = multiscale_basic_features(np.asarray(Image.open(path)), channel_axis=-1, sigma_min=1, sigma_max=16)
    return bank.reshape(-1, bank.shape[2]), bank.shape[:2]


def train(forest, images, masks):
    rng, X, y = np.random.default_rng(0), [], []
    for path in sorted(images.iterdir()):
        mask = np.asarray(Image.open(masks / path.name)).ravel() > 0
        some = rng.integers(0, len(mask), PIXELS)
        X.append(features(path)[0][some])
        y.append(mask[some])
    fitted = RandomForestClassifier(50, n_jobs=-1, random_state=0).fit(np.vstack(X), np.concatenate(y))
    forest.write_bytes(pickle.dumps(fitted))


def classify(forest, images, output):
    fitted = pickle.loads(forest.read_bytes())
    for path in images.iterdir():
        X, shape = features(path)
        Image.fromarray(fitted.predict(X).reshape(shape)).save(output / path.name)


if __name__ == "__main__":
    {"train": train, "classify": classify}[sys.argv[1]](*map(Path, sys.argv[2:]))
