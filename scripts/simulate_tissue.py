"""Write simulated pictures of stained tissue, with tumour masks, for docs/tutorial-tumour.md.

Usage: python scripts/simulate_tissue.py FOLDER

Normal tissue is pink and fibrous, with small nuclei that sometimes crowd together. A tumour has many large
nuclei on a slightly bluer ground. The colours overlap, and each image has its own strength of stain.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

SIDE = 160
# How strongly each stain absorbs red, green and blue light.
HAEMATOXYLIN = np.array([0.65, 0.70, 0.29])
EOSIN = np.array([0.07, 0.99, 0.11])
# The prefix of the files' names, the folder of images, the folder of masks, and how many there are.
SETS = [("train", "images", "masks", 12), ("new", "new", "new_masks", 6), ("more", "more", "more_masks", 60)]


def smooth_noise(rng, sigma):
    """A random field with a deviation of 1, whose blobs are about `sigma` pixels wide."""
    field = ndimage.gaussian_filter(rng.normal(size=(SIDE, SIDE)), sigma, mode="wrap")
    return field / field.std()


def nuclei(rng, density, radius):
    """Soft discs, with on average `density` centres in a pixel."""
    centres = rng.random((SIDE, SIDE)) < density
    distance = ndimage.distance_transform_edt(~centres) + 0.4 * smooth_noise(rng, 1.5)
    return np.clip(radius - distance, 0, 1)


def simulate(rng):
    """One RGB image, and its mask with 0 for normal tissue and 255 for tumour."""
    shape = smooth_noise(rng, 16) + 0.15 * smooth_noise(rng, 4)
    tumour = shape > np.quantile(shape, rng.uniform(0.6, 0.85))
    cells = ndimage.gaussian_filter(tumour.astype(float), 3) * rng.uniform(0.6, 1)
    inflamed = smooth_noise(rng, 10) > 1.3

    small = nuclei(rng, (0.003 + 0.02 * inflamed) * (1 - cells), radius=2)
    large = nuclei(rng, 0.014 * cells, radius=3.5)
    fibres = ndimage.rotate(smooth_noise(rng, (0.8, 5)), rng.uniform(0, 180), reshape=False, mode="reflect")
    blue = 0.12 + 0.15 * cells + 0.05 * smooth_noise(rng, 10) + np.maximum(1.2 * small, 0.9 * large)
    pink = 0.4 + 0.1 * fibres * (1 - cells) + 0.06 * smooth_noise(rng, 8)

    # Light passes through both stains by the Beer-Lambert law.
    absorbed = np.multiply.outer(blue, HAEMATOXYLIN) * rng.uniform(0.8, 1.2)
    absorbed += np.multiply.outer(pink, EOSIN) * rng.uniform(0.8, 1.2)
    image = rng.normal(245 * np.exp(-absorbed), 4)
    return image.clip(0, 255).astype(np.uint8), tumour.astype(np.uint8) * 255


def main(folder):
    rng = np.random.default_rng(0)
    for prefix, images, masks, count in SETS:
        for number in range(1, count + 1):
            for name, pixels in zip([images, masks], simulate(rng), strict=True):
                (folder / name).mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).save(folder / name / f"{prefix}{number:02}.png")
        print(f"Wrote {count} images to {folder / images}, and their masks to {folder / masks}.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
