"""Eight sets of medical images, each with a mask of one class. The forest is that of `image_peer.py`."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from sklearn.metrics import f1_score

import posteriori as po
from benchmarks import image_peer


class Images(NamedTuple):
    """Its folders `train` and `test` each hold `images` and `masks`."""

    name: str


FOLDER = "segmentation"
COLUMNS = {"Posteriori": ".3f", "Forest": ".3f"}
SETS = {
    "OCDC": Images("ocdc"),
    "BCSS": Images("bcss"),
    "LGG": Images("lgg"),
    "BUS-BRA": Images("busbra"),
    "ISIC 2017": Images("isic"),
    "GlaS": Images("glas"),
    "MoNuSeg": Images("monuseg"),
    "DRIVE": Images("drive"),
}


def mean_dice(masks, maps):
    def outlined(path):
        return np.asarray(Image.open(path)).ravel() > 0

    # Dice is the F1 score of the pixels.
    return np.mean(
        [f1_score(outlined(mask), outlined(maps / mask.name), zero_division=1) for mask in masks.iterdir()]
    )


def measure(folder, case, scratch, encoder):
    training, new, masks = (
        (folder / "train/images", folder / "train/masks"),
        folder / "test/images",
        folder / "test/masks",
    )
    po.classify(po.train(*training, encoder=encoder), new, scratch / "ours")
    if encoder:
        return mean_dice(masks, scratch / "ours"), np.nan
    image_peer.train(scratch / "forest", *training)
    image_peer.classify(scratch / "forest", new, scratch)
    return mean_dice(masks, scratch / "ours"), mean_dice(masks, scratch)
