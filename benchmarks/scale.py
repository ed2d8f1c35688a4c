"""Past one small file: a scene ten times as large, lazy arrays, a cluster, and the one writer."""

import pickle
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

import posteriori as po
from benchmarks.data import TILE
from benchmarks.files import POSTERIORI, THREADS, cached_scene, measure, train_peer
from posteriori.data.opening import open_data
from posteriori.data.options import ReadOptions
from posteriori.engine.loop import Job
from posteriori.io.raster.files import gdal
from posteriori.io.raster.geotiff import MapWriter, RasterWriter
from posteriori.io.raster.grid import Grid

SIDE = 5490  # 30 megapixels


@contextmanager
def trained(quick):
    """A folder to work in, a scene, its labels, and the path of a model."""
    scene, labels = cached_scene(600 if quick else SIDE, "none")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.json")
        po.train(scene, labels, method="maxlik").save(model)
        yield Path(folder), scene, labels, model


def shortest(work, runs):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(runs))


def write_repeated(source, path, side, tiled):
    """A square scene of any size, made of the first rows of another."""
    with gdal(), rasterio.open(source) as small:
        rows = small.read(window=Window(0, 0, small.width, TILE)).take(range(side), axis=2, mode="wrap")
        layout = {} if tiled else {"tiled": False, "blockxsize": side, "blockysize": 1}
        with rasterio.open(path, "w", **{**small.profile, "width": side, "height": side, **layout}) as large:
            for top in range(0, side, TILE):
                large.write(rows[:, : side - top], window=Window(0, top, side, min(TILE, side - top)))


@dataclass(frozen=True)
class Growth:
    TITLE = f"Ten times the pixels, on {THREADS} threads. The larger scene takes 6 GB of temporary disk."
    COLUMNS = ("Megapixels", "Small", "Large", "Time", "Memory", "Target")

    name: str
    tiled: bool
    target: str = "11× the time, 1.1× the memory"

    def run(self, quick):
        sides, costs = [round((600 if quick else SIDE) * factor**0.5) for factor in (1, 10)], []
        with trained(quick) as (folder, source, _, model):
            scene, output = folder / "scene.tif", folder / "map.tif"
            for side in sides:
                write_repeated(source, scene, side, self.tiled)
                command = POSTERIORI, "classify", model, scene, "-o", output, "--threads", THREADS
                costs.append(measure(*command, "--overwrite", runs=1 if quick else 3))
        ratios = (f"{large / small:.2f}×" for small, large in zip(*costs, strict=True))
        return " and ".join(f"{side**2 / 1e6:.1f}" for side in sides), *map(str, costs), *ratios, self.target


@dataclass(frozen=True)
class Lazy:
    TITLE = (
        f"A chunked DataArray, from file to memory on {THREADS} threads. The peer is `apply_ufunc` with QDA."
    )
    COLUMNS = ("Posteriori", "Peer", "Against the peer", "Target")

    name: str
    target: str

    def run(self, quick):
        import dask
        import rioxarray
        import xarray

        with trained(quick) as (folder, scene, labels, model), dask.config.set(num_workers=int(THREADS)):
            train_peer(scene, labels, folder / "qda.pickle")
            qda = pickle.loads((folder / "qda.pickle").read_bytes())

            def cube():
                return rioxarray.open_rasterio(scene, chunks={"band": -1, "y": 1024, "x": 1024}, lock=False)

            def predict(block):
                rows = block.reshape(-1, block.shape[-1]).astype("float32")
                return qda.predict(rows).reshape(block.shape[:-1])

            options = {"input_core_dims": [["band"]], "dask": "parallelized", "output_dtypes": ["uint8"]}
            product = shortest(lambda: po.classify(model, cube()).compute(), 3)
            peer = shortest(lambda: xarray.apply_ufunc(predict, cube(), **options).compute(), 2)
        return f"{product:.2f} s", f"{peer:.2f} s", f"{peer / product:.1f}×", self.target


@dataclass(frozen=True)
class OnCluster:
    TITLE = f"The whole command on a started cluster of {THREADS} one-thread workers, and on as many threads."
    COLUMNS = ("Cluster", "Threads", "Time over threads", "Target")

    name: str
    target: str

    def run(self, quick):
        from distributed import LocalCluster

        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
        with trained(quick) as (folder, scene, _, model):
            command = POSTERIORI, "classify", model, scene, "-o", folder / "map.tif", "--overwrite"
            threads = measure(*command, "--threads", THREADS, runs=1 if quick else 3)
            with LocalCluster(n_workers=int(THREADS), **local) as started:
                # In the first run, the workers load their libraries.
                cluster = measure(*command, "--scheduler", started.scheduler_address, runs=2 if quick else 4)
        return str(cluster), str(threads), f"{cluster.seconds / threads.seconds:.2f}×", self.target


@dataclass(frozen=True)
class Writer:
    TITLE = "The one writer alone, given finished blocks of 10 classes. No cluster can be faster."
    COLUMNS = ("Megapixels a second",)

    name: str
    extras: tuple[str, ...] = ()

    def run(self, quick):
        with trained(quick) as (folder, scene, _, path), gdal():
            model = po.load(path)
            (part,) = open_data(scene, ReadOptions(), model).parts()
            job, side = Job(model, part.reader(model.context), self.extras), TILE * (2 if quick else 10)
            block = job(Window(0, 0, TILE, TILE)).layers
            grid = Grid(side, side, part.grid.transform, part.grid.crs)

            def write():
                with ExitStack() as stack:
                    writers = {"map": stack.enter_context(MapWriter(folder / "map.tif", grid, model.classes))}
                    for name in self.extras:
                        writer = RasterWriter(
                            folder / f"{name}.tif", grid, "float32", np.nan, model.classes.names
                        )
                        writers[name] = stack.enter_context(writer)
                    for window in grid.windows(TILE, TILE):
                        for name, writer in writers.items():
                            writer.write(block[name], window)

            return (f"{side**2 / 1e6 / shortest(write, 1 if quick else 2):.1f}",)
