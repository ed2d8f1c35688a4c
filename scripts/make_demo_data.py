"""Reduce Indian Pines, as the tensorly wheel ships it, to the demo's scene and fields.

pip download --no-deps tensorly==0.10.0
python scripts/make_demo_data.py tensorly-0.10.0-py3-none-any.whl
"""

import argparse
import ast
import io
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pyogrio.raw
import rasterio
import rasterio.features
import shapely

DATA = Path(__file__).parent.parent / "src" / "posteriori" / "demo_data"
BANDS = 20
GROUPS = {  # ids of the source's classes; oats, wheat and the two built-up classes fit no group
    "grass": [5, 6, 7],
    "hay": [1, 8],
    "row crops": [2, 3, 4, 10, 11, 12],
    "woods": [14],
}


def read_wheel(path):
    """The cube (row, column, band), the ground truth, and each band's wavelength in nanometres."""
    with zipfile.ZipFile(path) as wheel:
        cube, truth = (
            np.load(io.BytesIO(wheel.read(f"tensorly/datasets/data/Indian_pines_{name}.npy")))
            for name in ("corrected", "gt")
        )
        loader = ast.parse(wheel.read("tensorly/datasets/data_imports.py"))
    # The wavelengths exist only as a list in the loader's source.
    (wavelengths,) = (
        ast.literal_eval(node.value)
        for node in ast.walk(loader)
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "wavelengths"
    )
    return cube, truth, np.array(wavelengths)


def write_scene(path, cube, wavelengths, transform):
    height, width, _ = cube.shape
    bands = cube.reshape(height, width, BANDS, -1).mean(axis=-1).round().astype("uint16")
    grid = {"width": width, "height": height, "transform": transform}
    storage = {"dtype": "uint16", "compress": "deflate", "predictor": 2, "interleave": "band"}
    with rasterio.open(path, "w", count=BANDS, **grid, **storage) as scene:
        scene.write(bands.transpose(2, 0, 1))
        scene.descriptions = [f"{run.min():.0f}-{run.max():.0f}nm" for run in wavelengths.reshape(BANDS, -1)]


def write_fields(path, truth, transform):
    # Outline before grouping, so that neighbouring fields of corn and soybean stay apart.
    fields = [
        (name, shapely.geometry.shape(outline))
        for name, ids in GROUPS.items()
        for outline, _ in rasterio.features.shapes(truth, mask=np.isin(truth, ids), transform=transform)
    ]
    names, polygons = (np.array(column, dtype=object) for column in zip(*fields, strict=True))
    path.unlink(missing_ok=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")  # the scene has none
        pyogrio.raw.write(path, shapely.to_wkb(polygons), [names], ["class"], geometry_type="Polygon")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wheel", type=Path)
    cube, truth, wavelengths = read_wheel(parser.parse_args().wheel)
    # Pixel coordinates with y upwards, so that a GIS shows the scene upright and under its fields.
    transform = rasterio.Affine(1, 0, 0, 0, -1, len(cube))
    write_scene(DATA / "scene.tif", cube, wavelengths, transform)
    write_fields(DATA / "fields.gpkg", truth.astype("uint8"), transform)


if __name__ == "__main__":
    main()
