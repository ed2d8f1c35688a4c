"""KML, in which Google Earth's users sort their shapes into a folder for each class. GDAL makes each a layer."""

import re
from collections.abc import Iterable

import numpy as np

from posteriori.atomic import PathName
from posteriori.io.formats import suffix
from posteriori.io.ogr import Records, VectorLayer, read_layer

FOLDER_FIELD = "folder"


def is_kml(layer: VectorLayer) -> bool:
    return suffix(layer.source) in (".kml", ".kmz")


def read_folders(path: PathName, layers: Iterable[VectorLayer]) -> Records:
    """The shapes of all the folders, with the name of its own folder as a field of each."""
    folders = []
    for layer in layers:
        folders.append(folder := read_layer(path, layer))
        name = re.sub(r" \(#\d+\)$", "", layer.name)  # by which GDAL tells folders of one name apart
        folder.fields.setdefault(FOLDER_FIELD, np.full(len(folder.wkb), name, object))
    fields = {
        name: np.concatenate(
            [each.fields.get(name, np.full(len(each.wkb), None)) for each in folders], dtype=object
        )
        for name in dict.fromkeys(name for each in folders for name in each.fields)
    }
    return Records(np.concatenate([each.wkb for each in folders]), fields, folders[0].crs)
