"""What a careful user writes with rasterio and scikit-learn: `peer.py SCENE MAP THREADS [MODEL]`.

Without a model it is the floor: it reads every tile and writes a blank map.
"""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import rasterio
from threadpoolctl import threadpool_limits


def classify(scene_path, map_path, threads, model):
    handles = SimpleQueue()  # GDAL handles cannot be shared between threads
    for _ in range(threads):
        handles.put(rasterio.open(scene_path))

    def label(window):
        handle = handles.get()
        block = handle.read(window=window)
        handles.put(handle)
        if model is None:
            return np.zeros(block.shape[1:], "uint8")
        labels = model.predict(block.reshape(len(block), -1).T.astype("float32"))
        return labels.reshape(block.shape[1:]) * (block != nodata).all(axis=0)

    with rasterio.open(scene_path) as scene:
        windows = [window for _, window in scene.block_windows()]
        nodata = int(scene.nodata)
        profile = scene.profile | {"count": 1, "dtype": "uint8", "compress": "deflate", "zlevel": 1}
    with rasterio.open(map_path, "w", **profile) as output, ThreadPoolExecutor(threads) as pool:
        for window, labels in zip(windows, pool.map(label, windows), strict=True):
            output.write(labels, 1, window=window)


if __name__ == "__main__":
    scene_path, map_path, threads, *model_path = sys.argv[1:]
    model = pickle.loads(Path(model_path[0]).read_bytes()) if model_path else None
    # The pool already fills the cores, and a tile read once gains nothing from a large cache.
    with threadpool_limits(1), rasterio.Env(GDAL_CACHEMAX=32 * 2**20):
        classify(scene_path, map_path, int(threads), model)
