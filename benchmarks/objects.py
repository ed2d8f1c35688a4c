"""`--objects` beside scikit-image."""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from benchmarks.files import HERE, POSTERIORI, THREADS, measure
from benchmarks.images import cached_slide, train


@dataclass(frozen=True)
class Objects:
    TITLE = (
        f"Measuring each region of a slide, on {THREADS} threads. The first two times are the whole `classify` "
        "command. The peer is given the finished map, and runs scikit-image's `label` and `regionprops_table`."
    )
    COLUMNS = ("Megapixels", "Regions", "With --objects", "Without", "scikit-image", "Against the peer")

    name: str
    side: int
    with_peer: bool = True  # which holds the whole slide in memory

    def run(self, quick):
        side = 1024 if quick else self.side
        slide = cached_slide(side)
        with tempfile.TemporaryDirectory() as folder:
            model = train(Path(folder), "--method naive")  # which takes the grain for thousands of regions
            map_path, table = Path(folder, "map.tif"), Path(folder, "objects.csv")
            command = (
                POSTERIORI,
                "classify",
                model,
                slide,
                "-o",
                map_path,
                "--threads",
                THREADS,
                "--overwrite",
            )
            runs = 2 if self.with_peer else 1
            measured, plain = measure(*command, "--objects", table, runs=runs), measure(*command, runs=runs)
            regions = pl.scan_csv(table).select(pl.len()).collect().item()
            cells = f"{side**2 / 1e6:,.0f}", f"{regions:,}", str(measured), str(plain)
            if not self.with_peer:
                return *cells, "", ""
            peer = measure(sys.executable, HERE / "objects_peer.py", slide, map_path, table, runs=1)
        return *cells, str(peer), f"{peer.seconds / measured.seconds:.1f}×"
