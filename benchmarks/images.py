"""Images and slides, as whole processes."""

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

from benchmarks.files import CACHE, HERE, POSTERIORI, THREADS, measure

SIDE = 1024


def tissue(seed, side=SIDE):
    """Pink stroma with purple, grainier blobs, which colour alone does not tell apart, and their mask."""
    rng = np.random.default_rng(seed)
    mask = ndimage.gaussian_filter(rng.normal(size=(side, side)), 30) > 0
    grain = ndimage.gaussian_filter(rng.normal(size=(side, side, 1)), (1.5, 1.5, 0)) * (
        80 + 70 * mask[..., None]
    )
    colours = (
        np.where(mask[..., None], [190, 130, 178], [205, 140, 180])
        + grain
        + rng.normal(0, 6, (side, side, 3))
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


def write_tissue(folder, count, side):
    for part in "images", "masks":
        (folder / part).mkdir()
    for seed in range(count):
        for part, values in zip(["images", "masks"], tissue(seed, side), strict=True):
            Image.fromarray(values).save(folder / part / f"{seed}.png", compress_level=1)
    return folder / "images", folder / "masks"


def train(folder, options):
    (images, masks), model = write_tissue(folder, 4, 512), folder / "model.json"
    command = [POSTERIORI, "train", images, "--labels", masks, "-o", model, *options.split()]
    subprocess.run(command, check=True, capture_output=True)
    return model


@dataclass(frozen=True)
class Folder:
    TITLE = (
        "The default on a folder of RGB images, on every core. The peer is scikit-image's filter bank with a "
        "forest of 50 trees, which trains on 1,500 pixels of each image and validates nothing."
    )
    COLUMNS = ("Images", "Training", "Peer", "Against it", "Classifying", "Peer", "Against it", "Target")

    name: str
    side: int
    images: int = 24

    def run(self, quick):
        count, side = (2, 128) if quick else (self.images, self.side)
        with tempfile.TemporaryDirectory() as name:
            images, masks = write_tissue(Path(name), count, side)
            model, forest, out = (Path(name, each) for each in ("model.json", "forest", "out"))
            peer, cells = [sys.executable, HERE / "image_peer.py"], [f"{count} of {side}²"]
            for ours, theirs in (
                (["train", images, "--labels", masks, "-o", model], ["train", forest, images, masks]),
                (["classify", model, images, "-o", out], ["classify", forest, images, out]),
            ):
                own, other = (
                    measure(POSTERIORI, *ours, "--overwrite", runs=2),
                    measure(*peer, *theirs, runs=1),
                )
                cells += [str(own), str(other), f"{other.seconds / own.seconds:.1f}×"]
        return *cells, "2×, 10×"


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
        cost = classify_slide(side, self.options)
        return f"{side**2 / 1e6:,.0f}", str(cost), f"{side**2 / 1e6 / cost.seconds:.0f}", self.target


def classify_slide(side, options):
    if not (slide := CACHE / f"tissue-{side}.tif").exists():
        CACHE.mkdir(exist_ok=True)
        rng = np.random.default_rng(0)
        tiles = tissue(9)[0].reshape(4, 256, 4, 256, 3).swapaxes(1, 2).reshape(16, 256, 256, 3)
        # In random order, or the encoder would skip the parts that it has seen.
        every = (np.rot90(tiles[k // 4], k) for k in rng.integers(0, 64, (side // 256) ** 2))
        layout = {"shape": (side, side, 3), "dtype": "uint8", "tile": (256, 256), "bigtiff": True}
        tifffile.imwrite(f"{slide}.part", every, photometric="rgb", compression="jpeg", **layout)
        shutil.move(f"{slide}.part", slide)
    with tempfile.TemporaryDirectory() as name:
        model, output = train(Path(name), options), Path(name) / "map.tif"
        return measure(POSTERIORI, "classify", model, slide, "-o", output, "--threads", THREADS, runs=1)


@dataclass(frozen=True)
class Encoded:
    TITLE = "That slide with --encoder dinov2. The peer is the bare forward pass over as many pixels, with no overlap."
    COLUMNS = ("Megapixels", "Posteriori", "Peer", "Times its time", "Target")

    name: str
    side: int

    def run(self, quick):
        side = 1024 if quick else self.side
        own = classify_slide(side, "--encoder dinov2")
        bare = measure(sys.executable, HERE / "encoder_peer.py", str(side**2), runs=1)
        return f"{side**2 / 1e6:,.0f}", str(own), str(bare), f"{own.seconds / bare.seconds:.2f}", "1.3, 2 GB"
