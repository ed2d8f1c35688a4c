"""`--min-size` beside GDAL's sieve."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from timeit import repeat

import rasterio
from rasterio.features import sieve

import posteriori as po
from benchmarks.files import POSTERIORI, THREADS, cached_scene, measure
from posteriori.spatial.sieve import sieved


@dataclass(frozen=True)
class MinSize:
    TITLE = (
        "Absorbing small regions in the speckled map of the 30-megapixel scene. The first two columns are that step "
        "alone, in memory and on one thread. The last two are the whole `classify` command."
    )
    COLUMNS = ("Posteriori", "GDAL's sieve", "Against the peer", "With --min-size", "Without", "Target")

    name: str
    pixels: int
    target: str = "1×, 500 MB"

    def run(self, quick):
        scene, labels = cached_scene(600 if quick else 5490, "none")
        with tempfile.TemporaryDirectory() as folder:
            model_path, map_path = Path(folder, "model.json"), Path(folder, "map.tif")
            codes = po.train(scene, labels, method="maxlik", output=model_path).classes.codes.outcomes
            command = POSTERIORI, "classify", model_path, scene, "-o", map_path, "--threads", THREADS
            finished = measure(*command, "--overwrite", "--min-size", str(self.pixels), runs=2)
            plain = measure(*command, "--overwrite", runs=2)
            with rasterio.open(map_path) as dataset:
                speckled = dataset.read(1)
        own = min(repeat(lambda: sieved(speckled, self.pixels, codes), number=1, repeat=2))
        peer = min(repeat(lambda: sieve(speckled, self.pixels), number=1, repeat=2))
        return f"{own:.2f} s", f"{peer:.2f} s", f"{peer / own:.1f}×", str(finished), str(plain), self.target
