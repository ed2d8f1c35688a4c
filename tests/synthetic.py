"""Small rasters and shapes whose right map is known."""

import warnings

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.errors import NotGeoreferencedWarning

from posteriori.data.opening import open_data
from posteriori.data.options import ReadOptions

UTM = "EPSG:32633"
LEFT, TOP = 500_000, 5_000_000
MEANS = np.array([[400, 900, 1500, 2600], [1400, 500, 2500, 900], [2400, 1900, 600, 1700]])


def grid(size=10, left=LEFT, top=TOP):
    """The transform of square pixels of this many metres."""
    return Affine(size, 0, left, 0, -size, top)


GRID = grid()


def write_raster(path, values, *, crs=UTM, transform=GRID, names=None, scaling=None, **profile):
    """Write rows × columns, or bands × rows × columns. `scaling` is a scale and an offset."""
    values = values.reshape(-1, *values.shape[-2:])
    count, height, width = values.shape
    profile = {"driver": "GTiff", "dtype": values.dtype, "crs": crs, "transform": transform} | profile
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        rasterio.open(path, "w", count=count, height=height, width=width, **profile) as dataset,
    ):
        dataset.write(values)
        if names:
            dataset.descriptions = tuple(names)
        if scaling:
            dataset.scales, dataset.offsets = ([each] * count for each in scaling)
    return path


def read_raster(path):
    """Rows × columns if there is one band, or else bands × rows × columns."""
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        rasterio.open(path) as dataset,
    ):
        return dataset.read(1) if dataset.count == 1 else dataset.read()


def open_scene(inputs, **options):
    return open_data(inputs, ReadOptions(**options)).only_part("A test")


def write_shapes(path, geometries, classes, *, crs=UTM, transform=GRID, **fields):
    """Write geometries given as (column, row), which `transform` places. Classes go in the field "class"."""
    placed = shapely.transform(geometries, lambda xy: np.transpose(transform * tuple(xy.T)))
    columns = {name: np.asarray(values) for name, values in ({"class": classes} | fields).items()}
    data = [each.astype(object) if each.dtype.kind == "U" else each for each in columns.values()]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.raw.write(path, shapely.to_wkb(placed), data, list(columns), crs=crs, geometry_type="Unknown")
    return path


def separable_scene(height=60, width=60, *, noise=20, seed=0):
    """Four uint16 bands, and the true map: classes 1, 2 and 3 side by side, in equal thirds."""
    truth = np.tile(1 + np.arange(width) * 3 // width, (height, 1)).astype(np.uint8)
    values = np.random.default_rng(seed).normal(MEANS[truth - 1], noise).clip(1).astype(np.uint16)
    return values.transpose(2, 0, 1).copy(), truth


def training_boxes(classes=(1, 2, 3)):
    """Three boxes of 10 × 10 pixels in each third of the 60 × 60 scene, and their classes."""
    boxes = [shapely.box(x, y, x + 10, y + 10) for x in (4, 24, 44) for y in (4, 24, 44)]
    return boxes, [label for label in classes for _ in range(3)]


def write_transformer(folder, seed):
    """DINOv2's architecture with random weights, patches of 8 pixels and tiles of 96."""
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(seed)
    sizes = dict(hidden_size=16, num_hidden_layers=4, num_attention_heads=2, patch_size=8, image_size=96)
    Dinov2Model(Dinov2Config(**sizes, initializer_range=0.1)).save_pretrained(folder)
    return folder


def slow(*cases):
    """Cases of a test that run only with `-m slow`."""
    return [pytest.param(case, marks=pytest.mark.slow) for case in cases]
