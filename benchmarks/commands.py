"""The other commands as whole processes, each beside the script that it replaces."""

import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from benchmarks.data import Population
from benchmarks.files import HERE, POSTERIORI, THREADS, cached_scene, measure

ROWS = 2_000_000
PLACES = ["Austin, Texas", "Portland, Maine", "Portland, Oregon", 'Chicago, the "Windy City"', "Boston"]


@dataclass(frozen=True)
class Command:
    TITLE = (
        f"Other commands, on {ROWS:,} rows of 10 features or on the 30-megapixel scene. The peers are scripts "
        "with pandas, rasterio and scikit-learn's QDA."
    )
    COLUMNS = ("Posteriori", "Peer", "Against the peer")

    name: str
    words: str

    def run(self, quick):
        scene, labels = cached_scene(600 if quick else 5490, "none")
        rows = 5000 if quick else ROWS
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            if "{scene}" in self.words or "{map}" in self.words:
                run("train", scene, "--labels", labels, "--method", "maxlik", "-o", folder / "model.json")
                run("classify", folder / "model.json", scene, "-o", folder / "map.tif")
                shutil.copy(folder / "map.tif", folder / "truth.tif")
            else:
                X, y = Population(10, 10).sample(rows)
                table = pl.DataFrame(X.round(1)).with_columns(kind=y)
                table.write_csv(folder / "all.csv")
                if "quoted.csv" in self.words:
                    place = pl.Series(PLACES).sample(rows, with_replacement=True, seed=0)
                    table.with_columns(place=place).write_csv(folder / "quoted.csv")
                table.write_parquet(folder / "all.parquet")
                table.head(5000).write_csv(folder / "few.csv")
                run(
                    "train",
                    folder / "few.csv",
                    "--target",
                    "kind",
                    "--method",
                    "maxlik",
                    "-o",
                    folder / "model.json",
                )
            places = {
                "here": folder,
                "scene": scene,
                "labels": labels,
                "map": folder / "map.tif",
                "rows": rows,
            }
            words = [word.format(**places) for word in self.words.split()]
            threads = ["--threads", THREADS] * (words[0] in ("classify", "assess"))
            product = measure(POSTERIORI, *words, *threads, "--overwrite", runs=2)
            peer = measure(
                sys.executable, HERE / "command_peers.py", self.name, *map(str, places.values()), runs=1
            )
        return str(product), str(peer), f"{peer.seconds / product.seconds:.1f}×"


def run(*words):
    subprocess.run([POSTERIORI, *words], check=True, capture_output=True)
