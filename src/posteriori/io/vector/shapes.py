"""Vector files and GeoDataFrames, placed on a scene's grid."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine
from rasterio import features, warp
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.windows import Window

from posteriori.atomic import PathName
from posteriori.errors import InputError, listing, unknown
from posteriori.io.formats import IMAGES, SHAPES_ONLY, ends_in, is_frame, is_table, is_url, suffix
from posteriori.io.ogr import Records, list_layers, read_layer
from posteriori.io.raster import FULL, Downsample, Grid
from posteriori.io.vector.annotations import FARTHEST, Annotations, Conventions, Role
from posteriori.io.vector.coco import Coco
from posteriori.io.vector.json_files import in_pixels, is_json, load_json
from posteriori.io.vector.kml import FOLDER_FIELD, is_kml, read_folders
from posteriori.io.vector.labelme import read_labelme
from posteriori.io.vector.qupath import read_qupath

TEXT_GRIDS = (b"ncols", b"north:")  # how Esri's and GRASS's rasters start, which may be named .txt


def is_vector(source: Any) -> bool:
    """Whether it is a file of shapes, a table of points or a GeoDataFrame."""
    if not isinstance(source, str | PathLike):
        return is_frame(source)
    if suffix(source) in IMAGES or is_url(source):
        return False
    if is_table(source):
        with Path(source).open("rb") as file:
            return not file.read(6).lower().startswith(TEXT_GRIDS)
    if suffix(source) == ".zip":  # which may hold a raster instead
        return is_json(source) or bool(list_layers(source))
    # The suffix comes first, so that a fault in a file of shapes is not reported as a raster's.
    return ends_in(source, SHAPES_ONLY) or _has_layers(source)


def read_annotations(path: PathName, image: PathName) -> Annotations:
    """The shapes that a JSON file holds for an image."""
    content = load_json(path)
    keys = content.keys() if isinstance(content, dict) and "features" not in content else set()
    if "shapes" in keys:
        return read_labelme(path, content)
    if keys & {"images", "annotations"}:
        return Coco(path, content).of(image)
    return read_qupath(path, content)


def _has_layers(path: PathName) -> bool:
    try:
        return bool(list_layers(path))
    except InputError:
        return False


class Shapes:
    """The geometries of a file in a grid's pixel coordinates, mended, with their fields.

    `image` is the image's path, for a file that annotates several.

    Attributes
    ----------
    mended
        Which geometries were invalid.
    colors
        Those that the file gives its classes.
    notes
        What was done about the coordinates.
    class_field
        The field that holds the classes by the way of the format, if there is one.
    roles, conventions
        What each shape means among labels, and what the format says of them all.
    """

    def __init__(
        self,
        source: Any,
        grid: Grid,
        layer: str | None = None,
        downsample: Downsample = FULL,
        image: PathName = "",
    ) -> None:
        if isinstance(source, str | PathLike) and in_pixels(source, grid):
            source = read_annotations(source, image)
        self.path = "the GeoDataFrame" if not isinstance(source, str | PathLike) else source
        self.notes, self.colors = list[str](), dict[str, str]()
        self.class_field: str | None = None
        if isinstance(source, Annotations):
            geometries = source.on(grid, downsample)
            self.path, self.fields, self.colors = source.path, source.fields, source.colors
            self.roles, self.conventions, self.notes = source.roles, source.conventions, list(source.notes)
        else:
            geometries = shapely.transform(self._from_gis(source, grid, layer), lambda xy: xy / downsample)
            self.roles, self.conventions = np.full(len(geometries), Role.LABEL), Conventions()
        geometries = shapely.transform(geometries, lambda xy: np.clip(xy, -FARTHEST, FARTHEST))
        self.mended = ~shapely.is_valid(geometries) & ~shapely.is_missing(geometries)
        invalid = geometries[self.mended]
        geometries[self.mended] = shapely.make_valid(invalid, method="structure", keep_collapsed=False)
        self.geometries, self._tree = geometries, shapely.STRtree(geometries)

    def _from_gis(self, source: Any, grid: Grid, layer: str | None) -> np.ndarray:
        if not isinstance(source, str | PathLike):
            return self._take(source if is_frame(source) else source.to_frame("geometry"), grid)
        wkb, self.fields, crs = self._read(layer, grid)
        return self._place(shapely.from_wkb(wkb, on_invalid="ignore"), crs, grid)

    def _take(self, frame: Any, grid: Grid) -> np.ndarray:
        if not hasattr(frame, "crs"):
            raise InputError("The data frame holds no shapes. Give a GeoDataFrame, a file or an array.")
        others = frame.drop(columns=frame.geometry.name)
        self.fields = {str(name): others[name].to_numpy(object, na_value=None) for name in others}
        crs = frame.crs.to_string() if frame.crs else None
        return self._place(shapely.force_2d(np.array(frame.geometry)), crs, grid)

    def _read(self, wanted: str | None, grid: Grid) -> Records:
        path = self.path
        if is_table(path) and not _has_layers(path):  # GDAL reads a column of WKT
            from posteriori.io.vector.points import read_points  # which loads Polars

            if wanted is not None:
                raise InputError(f"'{path}' is a table, and has no layers. Leave out --layer.")
            return read_points(path, grid)
        layers = list_layers(path)
        if not layers:
            raise InputError(f"'{path}' holds no shapes. Give polygons, points or a raster.")
        if wanted is not None and wanted not in layers:
            raise unknown("layer", wanted, layers, f"'{path}'")
        if wanted is not None or len(layers) == 1:
            return read_layer(path, layers[wanted or next(iter(layers))])
        if not all(map(is_kml, layers.values())):
            raise InputError(f"'{path}' has several layers ({listing(layers)}). Choose one with --layer.")
        records = read_folders(path, layers.values())
        if len(folders := dict.fromkeys(records.fields[FOLDER_FIELD])) > 1:
            self.class_field = FOLDER_FIELD
            self.notes.append(f"The folders {listing(folders)} are read together; --layer takes one alone.")
        return records

    def _place(self, geometries: np.ndarray, crs: str | None, grid: Grid) -> np.ndarray:
        xy = shapely.get_coordinates(geometries)
        if crs == "EPSG:4326" and (np.abs(xy) > 360).any(axis=1).all():
            crs = None  # GDAL says longitude and latitude for any GeoJSON that names no CRS
        target, control = grid.ground_crs, None if grid.rectified else grid.control
        if control and not crs:
            self.notes.append(
                "The file of shapes has no CRS, so its coordinates are taken as columns and rows."
            )
            return geometries
        if crs and target and (own := CRS.from_user_input(crs)) != target and len(xy):
            xy = _reprojected(xy, shapely.get_num_coordinates(geometries), own, target)
            if np.isinf(xy).all():
                raise InputError(
                    f"The shapes in '{self.path}' cannot be put in the scene's CRS. "
                    "Check that their own CRS is the one that their coordinates are in."
                )
            self.notes.append("The shapes were reprojected to the scene's CRS.")
        elif bool(crs) != bool(target):
            self.notes.append(
                f"{'The scene' if crs else 'The file of shapes'} has no CRS, so the shapes' coordinates "
                "are taken to be the scene's."
            )
        xy = np.clip(xy, -1e30, 1e30)
        if control:
            self.notes.append(f"The shapes were placed by the scene's {control}.")
            return shapely.set_coordinates(geometries, control.to_pixels(xy, grid.width, grid.height))
        return shapely.set_coordinates(geometries, np.transpose(~grid.transform * tuple(xy.T)))

    def field(self, name: str) -> np.ndarray:
        name = str(getattr(name, "name", name))  # a GeoDataFrame's own column may stand for its name
        for key in name, *(key for key in self.fields if key.casefold() == name.casefold()):
            if key in self.fields:
                return self.fields[key]
        raise unknown("field", name, self.fields, f"'{self.path}'")

    def within(self, window: Window) -> np.ndarray:
        """The numbers of the shapes that may reach into a window."""
        (top, bottom), (left, right) = window.toranges()
        return np.sort(self._tree.query(shapely.box(left, top, right, bottom)))

    def near_pairs(self, reaches: np.ndarray) -> np.ndarray:
        """The numbers of the shapes that lie within each other's reach, as two rows."""
        shapes = self.geometries
        pairs = self._tree.query(shapely.buffer(shapely.envelope(shapes), reaches, quad_segs=1))
        pairs = pairs[:, pairs[0] < pairs[1]]
        return pairs[:, shapely.dwithin(*shapes[pairs], reaches[pairs].min(axis=0))]

    def hides(self, window: Window) -> np.ndarray:
        """The pixels that any shape covers."""
        return self.burn(window, self.within(window)) >= 0

    def burn(self, window: Window, numbers: np.ndarray) -> np.ndarray:
        """For each pixel, the last of these shapes that covers its centre, or −1."""
        burnt = np.full((window.height, window.width), -1, np.int32)
        if len(numbers):
            shapes = zip(self.geometries[numbers], numbers.tolist(), strict=True)
            corner = Affine.translation(window.col_off, window.row_off)
            features.rasterize(shapes, out=burnt, transform=corner)
        return burnt


def _reprojected(xy: np.ndarray, counts: np.ndarray, own: CRS, target: CRS) -> np.ndarray:
    """The points of some shapes, of which each has a count. One that the target cannot show goes to infinity."""
    try:
        return np.transpose(warp.transform(own, target, *xy.T)).reshape(-1, 2)
    except CPLE_BaseError:
        if len(counts) == 1:
            return np.full(xy.shape, np.inf)
    halves = np.array_split(counts, 2)
    parts = zip(np.split(xy, [halves[0].sum()]), halves, strict=True)
    return np.vstack([_reprojected(points, some, own, target) for points, some in parts])
