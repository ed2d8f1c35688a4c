"""Joining the finished maps of a stack's planes into one file with the stack's geometry."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import tifffile
from PIL import Image
from rasterio.windows import Window

from posteriori.io.finished import FinishedMap
from posteriori.io.formats import NIFTI, suffix
from posteriori.io.image.descriptions import GDAL_METADATA, GDAL_NODATA
from posteriori.io.image.stacks import Stack
from posteriori.io.raster import FileLayer, Grid, Legend

LARGE, TILE = 2**24, 1024  # the pixels from which a plane is written in tiles, which ImageJ cannot read
CLASSIC_BYTES = 2**32 - 2**28  # what a TIFF holds without being a BigTIFF
DEFLATE: dict[str, Any] = {"compression": "zlib", "compressionargs": {"level": 1}}


def write_stack(path: Path, like: Stack, planes: Sequence[FinishedMap]) -> None:
    """Planes that were classified at another resolution return to the stack's own, by nearest neighbour."""
    first, grid = FileLayer(planes[0].path), like[0].grid
    if suffix(path) not in NIFTI:
        _write_tiff(path, like, planes, first, grid)
        return
    from posteriori.io.image.nifti import write_nifti  # which loads nibabel

    whole = Window(0, 0, grid.width, grid.height)
    pages = (page for band in first.indexes for plane in planes for page in _read(plane, [band], [whole]))
    write_nifti(path, like, pages, first)


def _read(plane: FinishedMap, bands: list[int], windows: list[Window]) -> Iterator[np.ndarray]:
    """Windows of the full resolution, band after band."""
    layer, (across, down) = FileLayer(plane.path), plane.downsample
    for band, window in itertools.product(bands, windows):
        rows, columns = (
            ((np.arange(*span) + 0.5) / step).astype(int).clip(max=size - 1)
            for span, step, size in zip(window.toranges(), (down, across), layer.grid.shape, strict=True)
        )
        own = Window.from_slices((int(rows[0]), int(rows[-1]) + 1), (int(columns[0]), int(columns[-1]) + 1))
        yield layer.read([band], own)[0][0].take(rows - rows[0], 0).take(columns - columns[0], 1)


def _write_tiff(path: Path, like: Stack, planes: Sequence[FinishedMap], first: FileLayer, grid: Grid) -> None:
    dtype, bands, tiled = np.dtype(first.dtypes[0]), first.indexes, grid.width * grid.height > LARGE
    big = len(planes) * len(bands) * grid.width * grid.height * dtype.itemsize > CLASSIC_BYTES
    form = _form(path, like, suits_imagej=dtype in ("uint8", "uint16", "float32") and not (big or tiled))
    sizes = [*zip(like.axes, like.shape, strict=True), *([("C", len(bands))] if len(bands) > 1 else [])]
    series = sizes.pop(0)[1] if like.axes.startswith("R") else 1
    axes, shape = zip(*sizes, ("Y", grid.height), ("X", grid.width), strict=True)
    windows = list(grid.windows(TILE, TILE) if tiled else grid.windows(grid.width, grid.height))
    options = DEFLATE | _geometry(like, form, "".join(axes), first.descriptions) | _legend(first)
    options |= {"shape": shape, "dtype": dtype, "tile": (TILE, TILE) if tiled else None}
    count = len(planes) // series
    with tifffile.TiffWriter(path, bigtiff=big, imagej=form == "imagej", ome=form == "ome") as file:
        for start in range(0, len(planes), count):
            pages = (page for plane in planes[start : start + count] for page in _read(plane, bands, windows))
            file.write(pages, **options)


def _form(path: Path, like: Stack, suits_imagej: bool) -> str:
    """The stack's own where that can hold the result. DICOM and NIfTI become ImageJ's, which most programs read."""
    if like.form == "tiff" or not set(like.axes) <= set("RTZ"):
        return "tiff"
    is_ome = like.form == "ome" or path.name.lower().endswith((".ome.tif", ".ome.tiff"))
    return "imagej" if suits_imagej and not is_ome else "ome"


def _geometry(like: Stack, form: str, axes: str, names: Sequence[str | None]) -> dict[str, Any]:
    """The axes, the spacing and the channels' names, as options of `tifffile.TiffWriter.write`."""
    width, height = like.spacing or (0, 0)
    depth, interval = (like.steps.get(axis) if axis in axes else None for axis in "ZT")
    options: dict[str, Any] = {}
    metadata: dict[str, Any] = {"axes": axes}
    if form == "ome":
        metadata |= {"PhysicalSizeX": width, "PhysicalSizeY": height, "PhysicalSizeZ": depth}
        metadata |= {"TimeIncrement": interval, "Channel": {"Name": list(names)}}
    elif form == "imagej":
        metadata |= {"spacing": depth, "finterval": interval, "Labels": list(names) * len(like)}
        if width:
            metadata["unit"], options["resolution"] = "um", (1 / width, 1 / height)
    if width and form != "imagej":
        options |= {"resolution": (1e4 / width, 1e4 / height), "resolutionunit": "CENTIMETER"}
    return options | {"metadata": {key: value for key, value in metadata.items() if value}}


def _legend(layer: FileLayer) -> dict[str, Any]:
    """The classes' names and colours and the nodata, in the tags in which a GeoTIFF has them."""
    if not layer.legend.names:
        return {"photometric": "minisblack"}
    items = Element("GDALMetadata")
    for name, text in layer.legend.tags().items():
        SubElement(items, "Item", name=name).text = text
    texts = {GDAL_METADATA: tostring(items), GDAL_NODATA: f"{layer.nodata[0]:.0f}"}
    options: dict[str, Any] = {"extratags": [(tag, "s", 0, text, True) for tag, text in texts.items()]}
    if layer.dtypes[0] != "uint8":
        return options | {"photometric": "minisblack"}
    return options | {"photometric": "palette", "colormap": _colormap(layer.legend)}


def _colormap(legend: Legend) -> np.ndarray:
    table = np.zeros((3, 256), np.uint16)
    for value, color in legend.with_special().colors.items():
        table[:, value] = list(bytes.fromhex(color[1:]))
    return table * 257


def write_pictures(path: Path, pictures: Sequence[Path]) -> None:
    """RGB pictures as the pages of a TIFF. Smaller ones are padded with white."""
    sizes = []
    for picture in pictures:
        with Image.open(picture) as image:
            sizes.append(image.size)
    width, height = np.max(sizes, axis=0).tolist()

    def padded(picture: Path) -> np.ndarray:
        page = Image.new("RGB", (width, height), "white")
        with Image.open(picture) as image:
            page.paste(image)
        return np.asarray(page)

    shape, big = (len(pictures), height, width, 3), len(pictures) * height * width * 3 > CLASSIC_BYTES
    tifffile.imwrite(
        path, map(padded, pictures), shape=shape, dtype="uint8", bigtiff=big, photometric="rgb", **DEFLATE
    )
