"""Sentinel-2 L1C and L2A. Reflectance is (value + offset) / quantification; the offset came with baseline 04.00."""

import re
from pathlib import Path
from xml.etree import ElementTree

from posteriori.errors import InputError
from posteriori.io.products.product import BandFile, Product, Store, factor, parsing

METADATA = ("MTD_MSIL2A.xml", "MTD_MSIL1C.xml")
# In the order of the metadata's band_id.
BANDS = ("B01", "B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B09", "B10", "B11", "B12")
ATMOSPHERIC = ("B01", "B09", "B10")  # of 60 m, and made to see haze, vapour and cirrus
FILE = re.compile(r"IMG_DATA/.*?(\d{4})(\d\d)(\d\d)T\d{6}_(B\d\d|B8A|SCL)(?:_(\d0)m)?\.(?:jp2|tiff?)$")
USUAL_QUANTIFICATION, USUAL_OFFSET = 10_000.0, -1000.0


def product_of(name: str) -> str | None:
    """For a file of metadata, what tells its product from others in the folder."""
    return name if name in METADATA else None


def metadata_beside(band: Path) -> Path | None:
    roots = band.parents[3:5] if "IMG_DATA" in band.parts[-3:-1] else ()
    return next((root / name for root in roots for name in METADATA if (root / name).is_file()), None)


def read(store: Store, metadata: str | None) -> Product:
    found = sorted(filter(None, map(FILE.search, store.names)), key=lambda each: (each[4], each[5] or ""))
    if not any(each[4] in BANDS for each in found):
        raise InputError(
            f"'{store.path}' has no bands in GRANULE/*/IMG_DATA, such as T33UUU_20240601T101031_B04_10m.jp2. "
            "Download the whole product."
        )
    notes: tuple[str, ...] = ()
    if metadata is None:
        quantification, offsets = _by_name(store.path)
        notes = ("The product lacks its metadata, so its offset is taken from the baseline in its name.",)
    else:
        with parsing(store, metadata):
            quantification, offsets = _radiometry(ElementTree.fromstring(store.read(metadata)))
    scale = 1 / quantification
    files = [
        BandFile(band, store.for_gdal(each.string), scale, offsets.get(band, 0) * scale, band in ATMOSPHERIC)
        for band in BANDS
        for each in found
        if each[4] == band
    ]
    classes = [BandFile("SCL", store.for_gdal(each.string), spare=True) for each in found if each[4] == "SCL"]
    date = "-".join(found[0].group(1, 2, 3))
    return Product(store.path.absolute().name, "Sentinel-2", date, files, next(iter(classes), None), notes)


def _radiometry(root: ElementTree.Element) -> tuple[float, dict[str, float]]:
    """The quantification value, and each band's offset."""
    quantification, offsets = 0.0, {}
    for element in root.iter():
        if element.tag in (
            "BOA_QUANTIFICATION_VALUE",
            "L2A_BOA_QUANTIFICATION_VALUE",
            "QUANTIFICATION_VALUE",
        ):
            quantification = float(element.text or "")
        elif element.tag in ("BOA_ADD_OFFSET", "RADIO_ADD_OFFSET"):
            if not 0 <= (band := int(element.attrib["band_id"])) < len(BANDS):
                raise ValueError(f"there is no band_id {band}")
            offsets[BANDS[band]] = factor(float(element.text or ""))
    if not factor(quantification) >= 1:
        raise ValueError("there is no quantification value")
    return quantification, offsets


def _by_name(folder: Path) -> tuple[float, dict[str, float]]:
    if (baseline := re.search(r"_N(\d{4})_", folder.absolute().name)) is None:
        raise InputError(
            f"'{folder}' lacks MTD_MSIL2A.xml or MTD_MSIL1C.xml. Restore it, or list the band files."
        )
    return USUAL_QUANTIFICATION, dict.fromkeys(BANDS, USUAL_OFFSET if int(baseline[1]) >= 400 else 0)
