"""Satellite products as their agencies deliver them. Recognising one loads no library."""

import os
import re
from pathlib import Path
from types import ModuleType

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.products import landsat, sentinel2
from posteriori.io.products.product import ARCHIVES, Product, Store

MISSIONS = sentinel2, landsat
NAMED = re.compile(r"S2[A-D]_MSIL|L[COTEM]0\d_L[12]")


def is_product(path: object) -> bool:
    """Whether a path is a product's folder, archive or file of metadata."""
    if not isinstance(path, str | os.PathLike) or not os.path.exists(path):  # noqa: PTH110
        return False
    path = Path(path)
    if path.is_dir():
        names = [each.name for each in path.iterdir()]
        # Several products that were unpacked into one folder are not one.
        found = {mission.product_of(name) for name in names for mission in MISSIONS} - {None}
        return path.suffix.lower() == ".safe" or len(found) == 1
    if path.name.lower().endswith(ARCHIVES):
        return bool(NAMED.match(path.name)) or _mission_of(Store(path)) is not None
    return any(mission.product_of(path.name) for mission in MISSIONS)


def open_product(path: PathName) -> Product:
    path = Path(path)
    is_metadata = path.is_file() and not path.name.lower().endswith(ARCHIVES)
    store = Store(path.parent if is_metadata else path)
    if (found := _mission_of(store, path.name if is_metadata else None)) is None:
        if path.suffix.lower() == ".safe":
            return sentinel2.read(store, None)
        raise InputError(
            f"'{path}' lacks its metadata, MTD_MSIL2A.xml, MTD_MSIL1C.xml or _MTL.txt. Download it again, or list "
            "the band files."
        )
    mission, metadata = found
    return mission.read(store, metadata)


def metadata_beside(path: PathName) -> Path | None:
    """The metadata of the product that a band's file still lies in."""
    if not os.path.isfile(path):  # noqa: PTH113
        return None
    places = Path(os.path.abspath(path)), Path(path).resolve()  # noqa: PTH100 (a link may lie in a product too)
    return next(
        filter(None, (mission.metadata_beside(place) for place in places for mission in MISSIONS)), None
    )


def _mission_of(store: Store, wanted: str | None = None) -> tuple[ModuleType, str] | None:
    """The mission, and the metadata's name within the store."""
    for mission in MISSIONS:
        names = [name for name in store.names if mission.product_of(Path(name).name)]
        if wanted is not None:
            names = [name for name in names if name == wanted]
        if len({(Path(name).parent, mission.product_of(Path(name).name)) for name in names}) > 1:
            raise InputError(f"'{store.path}' holds several products. Unpack it, and list them.")
        if names:
            return mission, max(names, key=lambda name: name.lower().endswith(".txt"))
    return None
