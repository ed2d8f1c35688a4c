"""Images and slides, as whole processes."""

import pickle
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier

from benchmarks.files import CACHE, HERE, POSTERIORI, THREADS, measure
from benchmarks.image_peer import features

SIDE = 1024


def tissue(seed, side=SIDE):
    """Pink stroma with purple, grainier blobs, and the mask of the blobs."""
    rng = np.random.default_rng(seed)
    mask = ndimage.gaussian_filter(rng.normal(size=(side, side)), 30) > 0
    grain = ndimage.gaussian_filter(rng.normal(size=(side, side, 1)), (1.5, 1.5, 0)) * (
        80 + 70 * mask[..., None]
    )
    colours = (
        np.where(mask[..., None], [175, 120, 175], [205, 140, 180])
        + grain
        + rng.normal(0, 3, (side, side, 3))
    )
    return colours.clip(0, 255).astype(np.uint8), mask.astype(np.uint8) * 255


def cached_slide(side):
    if not (slide := CACHE / f"slide-{side}.tif").exists():
        CACHE.mkdir(exist_ok=True)
        tiles = tissue(9)[0].reshape(4, 256, 4, 256, 3).swapaxes(1, 2)
        every = (tiles[row % 4, column % 4] for row, column in np.ndindex(side // 256, side // 256))
        layout = {"shape": (side, side, 3), "dtype": "uint8", "tile": (256, 256), "bigtiff": True}
        tifffile.imwrite(f"{slide}.part", every, photometric="rgb", compression="jpeg", **layout)
        shutil.move(f"{slide}.part", slide)
    return slide


def train(folder, options):
    for seed in range(4):
        for part, values in zip(["images", "masks"], tissue(seed, 512), strict=True):
            (folder / part).mkdir(exist_ok=True)
            Image.fromarray(values).save(folder / part / f"{seed}.png")
    command = [
        POSTERIORI,
        "train",
        folder / "images",
        "--labels",
        folder / "masks",
        "-o",
        folder / "model.json",
    ]
    subprocess.run([*command, *options.split()], check=True, capture_output=True)
    return folder / "model.json"


@dataclass(frozen=True)
class Folder:
    TITLE = (
        f"A folder of {SIDE} × {SIDE} RGB images on {THREADS} threads. The peer is scikit-image's features at the "
        "same scales, a scikit-learn forest, and smoothing. The light forest has 50 trees of depth 10."
    )
    COLUMNS = ("Images", "Posteriori", "Default forest", "Light forest", "Against them", "Target")

    name: str
    options: str
    target: str
    images: int = 24

    def run(self, quick):
        count = 1 if quick else self.images
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            model, new, out, forest = (
                train(folder, self.options),
                folder / "new",
                folder / "out",
                folder / "forest",
            )
            new.mkdir()
            for seed in range(count):
                Image.fromarray(tissue(10 + seed)[0]).save(new / f"{seed}.png", compress_level=1)
            image, mask = tissue(0, 512)
            product = measure(
                POSTERIORI, "classify", model, new, "-o", out, "--threads", THREADS, "--overwrite", runs=3
            )
            peers = []
            for peer in RandomForestClassifier(), RandomForestClassifier(50, max_depth=10):
                forest.write_bytes(pickle.dumps(peer.fit(features(image)[::13], mask.ravel()[::13])))
                peers.append(
                    measure(sys.executable, HERE / "image_peer.py", forest, new, out, THREADS, runs=1)
                )
        ratios = ", ".join(f"{peer.seconds / product.seconds:.1f}×" for peer in peers)
        return str(count), str(product), *map(str, peers), ratios, self.target


@dataclass(frozen=True)
class Slide:
    TITLE = f"A tiled RGB slide with JPEG compression, on {THREADS} threads."
    COLUMNS = ("Megapixels", "Posteriori", "Megapixels a second", "Target")

    name: str
    options: str
    side: int
    target: str = "500 MB"

    def run(self, quick):
        side = 2048 if quick else self.side
        slide = cached_slide(side)
        with tempfile.TemporaryDirectory() as name:
            model, output = train(Path(name), self.options), Path(name) / "map.tif"
            command = [
                POSTERIORI,
                "classify",
                model,
                slide,
                "-o",
                output,
                "--threads",
                THREADS,
                "--overwrite",
            ]
            cost = measure(*command, runs=1)
        return f"{side**2 / 1e6:,.0f}", str(cost), f"{side**2 / 1e6 / cost.seconds:.0f}", self.target
