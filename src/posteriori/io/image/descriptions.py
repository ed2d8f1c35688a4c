"""What is taken from a TIFF's metadata: the channels' names and the sizes of pixels, and nothing of the patient."""

import re
from typing import Any, NamedTuple
from xml.etree import ElementTree

from posteriori.io.image.pictures import known_spacing, spacing_from_dpi
from posteriori.io.raster import Spacing

MICRONS = {"nm": 1e-3, "mm": 1e3, "cm": 1e4} | dict.fromkeys(("µm", "μm", "um", "micron", "microns"), 1.0)
SECONDS = {"µs": 1e-6, "ms": 1e-3, "msec": 1e-3, "s": 1.0, "sec": 1.0, "min": 60.0, "h": 3600.0, "hr": 3600.0}
GDAL_METADATA, GDAL_NODATA = 42112, 42113


class Description(NamedTuple):
    """`steps` are as those of a `Stack`, or 0 where unknown."""

    names: list[str | None]
    spacing: Spacing | None
    steps: dict[str, float]


def describe(file: Any) -> list[Description]:
    """One for each series of a `tifffile.TiffFile`."""
    if file.is_ome:
        images = [_ome(each) for each in ElementTree.fromstring(file.ome_metadata).iterfind(".//{*}Pixels")]
        return images if len(images) == len(file.series) else images[:1] * len(file.series)
    pages = [series.keyframe for series in file.series]
    return [_imagej(file.imagej_metadata, page) if file.is_imagej else _plain(page) for page in pages]


def _ome(pixels: ElementTree.Element) -> Description:
    def measure(key: str, units: dict[str, float], usual: str) -> float:
        return float(pixels.get(key, 0)) * units.get(pixels.get(f"{key}Unit", usual), 0)

    width, height, depth = (measure(f"PhysicalSize{axis}", MICRONS, "µm") for axis in "XYZ")
    names = [channel.get("Name") for channel in pixels.iterfind("{*}Channel")]
    return Description(
        names, known_spacing(width, height), {"Z": depth, "T": measure("TimeIncrement", SECONDS, "s")}
    )


def _imagej(metadata: dict[str, Any], page: Any) -> Description:
    units = (str(metadata.get(f"{axis}unit", metadata.get("unit"))) for axis in "xyz")
    x, y, z = (MICRONS.get(unit.replace("\\u00B5", "µ"), 0) for unit in units)
    across, down = page.resolution
    interval = float(metadata.get("finterval", 0)) * SECONDS.get(metadata.get("tunit", "sec"), 0)
    labels = metadata.get("Labels")
    # The labels of a plain stack are often the names of files.
    named = isinstance(labels, list) and metadata.get("channels") == len(labels)
    return Description(
        metadata["Labels"] if named else [],
        known_spacing(x / across, y / down) if across and down else None,
        {"Z": z * float(metadata.get("spacing", 1)), "T": interval},
    )


def _plain(page: Any) -> Description:
    if found := re.search(r"\|\s*MPP = (\d*[.,]?\d+)", page.description):
        side = float(found[1].replace(",", "."))  # Aperio writes numbers as the scanner's locale does
        return Description([], known_spacing(side, side), {})
    per_inch = {2: 1, 3: 2.54}.get(page.resolutionunit, 0)
    return Description([], spacing_from_dpi(*(density * per_inch for density in page.resolution)), {})


def map_tags(page: Any) -> tuple[dict[str, str], float | None]:
    """GDAL's metadata, in which a map has its legend, and its nodata."""
    items = ElementTree.fromstring(page.tags.valueof(GDAL_METADATA, "<none/>"))
    nodata = page.tags.valueof(GDAL_NODATA)
    return {item.get("name", ""): item.text or "" for item in items}, float(nodata) if nodata else None
