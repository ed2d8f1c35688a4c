"""What a scikit-image user would write: python image_peer.py FOREST IMAGES OUTPUT THREADS"""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.filters import gaussian


def features(image):
    values = image.astype(np.float32)
    planes = [values]
    for sigma in 2, 8:
        mean, square = (gaussian(each, sigma, channel_axis=-1, truncate=3) for each in (values, values**2))
        planes += [mean, np.sqrt(np.maximum(square - mean**2, 0))]
    return np.dstack(planes).reshape(-1, 15)


def main(forest, images, output, threads):
    forest = pickle.loads(Path(forest).read_bytes())

    def classify(path):
        image = np.asarray(Image.open(path))
        positive = forest.predict_proba(features(image))[:, 1].reshape(image.shape[:2])
        Image.fromarray(gaussian(positive, 4, truncate=3) > 0.5).save(Path(output) / path.name)

    with ThreadPoolExecutor(int(threads)) as pool:
        list(pool.map(classify, Path(images).iterdir()))


if __name__ == "__main__":
    main(*sys.argv[1:])
