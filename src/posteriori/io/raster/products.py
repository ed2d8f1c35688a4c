"""A satellite product as one layer, and the layers of any list of files."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from posteriori.atomic import PathName
from posteriori.errors import listing
from posteriori.io.formats import file_name, suffix
from posteriori.io.products import is_product, metadata_beside, open_product
from posteriori.io.products.product import BandFile, Product
from posteriori.io.raster import quality
from posteriori.io.raster.bands import FILE_BAND
from posteriori.io.raster.grid import Grid
from posteriori.io.raster.layers import FileLayer, Layer, Pixels

LOOKS, LOOK_SIDE = 100, 256  # the windows in which clouds are counted


class ProductLayer(Layer):
    """Some files of a product, on the finest of their grids. It does not cover what is fill or, unless kept, cloud."""

    def __init__(self, product: Product, files: Sequence[BandFile], keep_clouds: bool) -> None:
        finest = {each.name: each for each in reversed(files)}
        files = [finest[name] for name in dict.fromkeys(each.name for each in files)]
        files += [product.quality] if product.quality else []
        self._product, self._keep_clouds = product, keep_clouds
        self.layers = [FileLayer(each.path) for each in files]
        usual = [
            layer for layer, each in zip(self.layers, files, strict=True) if not each.spare
        ] or self.layers
        first = max(usual, key=lambda layer: layer.grid.width)
        dtypes = [layer.dtypes[0] for layer in self.layers]
        super().__init__(product.name, first.grid, dtypes, [each.name for each in files])
        self.sensor, self.date, self.block = product.sensor, product.date, first.block
        self.costly = any(layer.costly for layer in self.layers)
        self.nodata = [None if each is product.quality else 0 for each in files]
        self.scaling = [(each.scale, each.offset) for each in files]
        self.spare = {index for index, each in enumerate(files, 1) if each.spare}
        self._clouds = self._cloud_share() if product.quality else 0.0
        self.align(self.grid)

    def notes(self, *, routine: bool) -> list[str]:
        product, lead = self._product, f"{self.sensor} of {self.date or 'unknown date'}, read as reflectance."
        if product.quality is None:
            clouds = "It has no SCL or QA_PIXEL band, so no clouds are masked."
        elif self._keep_clouds:
            clouds = f"{self._clouds:.0%} of it is cloud or shadow, and is kept."
        else:
            clouds = f"{self._clouds:.0%} of it is masked as cloud or shadow; --keep-clouds keeps that."
        masked = self._clouds > 0 and not self._keep_clouds
        return [f"{lead} {clouds}", *product.notes] if routine or masked else [*product.notes]

    def align(self, grid: Grid) -> bool:
        for layer in self.layers:
            layer.align(grid)
        return not grid.matches(self.grid)

    def read(self, indexes: list[int], window: Window) -> Pixels:
        reads = [self.layers[index - 1].read([1], window) for index in indexes]
        flags = [covered for _, covered in reads if covered is not None]
        if band := self._product.quality:
            (marks,), _ = self.layers[-1].read([1], window)
            flags.append(~quality.unusable(band.name, marks))
            flags += [] if self._keep_clouds else [~quality.cloudy(band.name, marks)]
        covered = np.logical_and.reduce(flags)
        return np.concatenate([values for values, _ in reads]), None if covered.all() else covered

    def _cloud_share(self) -> float:
        layer, kind = self.layers[-1], self.descriptions[-1] or ""
        windows = list(layer.grid.windows(LOOK_SIDE, LOOK_SIDE))
        places = np.unique(np.linspace(0, len(windows) - 1, LOOKS).astype(int))
        marks = np.concatenate([layer.read([1], windows[place])[0].ravel() for place in places])
        usable = marks[~quality.unusable(kind, marks)]
        return float(quality.cloudy(kind, usable).sum() / max(len(usable), 1))


def open_layers(
    paths: Sequence[PathName], open_file: Callable[[PathName], Layer], *, keep_clouds: bool, raw: bool
) -> tuple[list[Layer], list[str]]:
    """A layer for each product and each other file, and any notes.

    Band files that still lie in their product are read as part of it, unless they are wanted `raw`.
    """
    whole = {path: open_product(path) for path in paths if is_product(path)}
    owners = {path: found for path in paths if path not in whole and (found := metadata_beside(path))}
    products = {metadata: open_product(metadata) for metadata in dict.fromkeys(owners.values())}
    files = {Path(each.path).resolve(): each for product in products.values() for each in product.files}
    bands = {path: files[Path(path).resolve()] for path in owners if Path(path).resolve() in files}
    if raw:
        shifted = [products[owners[path]] for path, band in bands.items() if band.offset]
        names = list(dict.fromkeys(each.name for each in shifted if each.sensor == "Sentinel-2"))
        notes, bands = [_about_offset(names)] if names else [], {}
    else:  # a wildcard also catches a product's pictures, and its bands of quality
        others = [path for path in owners if bands and path not in bands]
        notes = (
            [f"{listing(map(file_name, others))}: left out, as no bands of the product."] if others else []
        )
        paths = [path for path in paths if path not in others]
    layers, opened = list[Layer](), list[list[BandFile]]()
    for path in paths:
        if path not in whole and path not in bands:
            layers.append(open_file(path))
        elif (product := whole.get(path) or products[owners[path]]).files not in opened:
            opened.append(product.files)
            listed = [band._replace(spare=False) for band in bands.values() if band in product.files]
            layers.append(
                ProductLayer(product, product.files if product in whole.values() else listed, keep_clouds)
            )
    return layers, notes


def band_files(folder: PathName) -> Sequence[PathName]:
    """The rasters of a folder, if each is another band of one georeferenced scene."""
    if not Path(folder).is_dir() or is_product(folder):
        return []
    files = sorted(path for path in Path(folder).iterdir() if suffix(path) in (".tif", ".tiff", ".jp2"))
    bands = [path for path in files if FILE_BAND.search(path.stem)]
    one_scene = len({FILE_BAND.sub("", path.stem) for path in bands}) == 1 and len(bands) > max(
        len(files) / 2, 1
    )
    return bands if one_scene and (first := FileLayer(bands[0])).grid.crs and len(first.indexes) == 1 else []


def _about_offset(names: list[str]) -> str:
    return (
        f"The values of {listing(names)} have an offset of 1,000, which products before 2022 lack. The model was "
        "trained on raw values, so they are read raw. If it was trained on older products, train it again."
    )
