"""Cloud-optimised GeoTIFFs. GDAL cannot stream to one, so each is a copy of a finished, tiled file."""

from pathlib import Path

import rasterio.shutil

from posteriori.io.raster.files import open_raster
from posteriori.io.raster.geotiff import writing
from posteriori.io.raster.grid import TILE


def write_cog(tiff: Path, path: Path) -> None:
    with open_raster(tiff) as dataset:
        dtype = dataset.dtypes[0]
    floats = dtype.startswith("float")
    # An average of class ids is another class, and GDAL's mode rounds wide ids to floats.
    resampling = "average" if floats else "mode" if dtype in ("uint8", "uint16") else "nearest"
    with writing(path):
        options = {"blocksize": TILE, "compress": "deflate", "level": 1, "bigtiff": "if_safer"}
        options |= {"predictor": "yes" if floats else "no", "overview_resampling": resampling}
        rasterio.shutil.copy(tiff, path, driver="COG", **options)
    if (names := Path(f"{tiff}.aux.xml")).exists():
        names.replace(f"{path}.aux.xml")
