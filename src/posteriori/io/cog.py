"""Cloud-optimised GeoTIFFs. GDAL cannot stream to one, so each is a copy of a finished, tiled file."""

from pathlib import Path

import rasterio.shutil
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError

from posteriori.errors import InputError
from posteriori.io.rasters import TILE, open_raster


def write_cog(tiff: Path, path: Path) -> None:
    with open_raster(tiff) as dataset:
        dtype = dataset.dtypes[0]
    floats = dtype.startswith("float")
    # An average of class ids is another class, and GDAL's mode rounds wide ids to floats.
    resampling = "average" if floats else "mode" if dtype in ("uint8", "uint16") else "nearest"
    try:
        rasterio.shutil.copy(
            tiff,
            path,
            driver="COG",
            blocksize=TILE,
            compress="deflate",
            level=1,
            predictor="yes" if floats else "no",
            overview_resampling=resampling,
            bigtiff="if_safer",
        )
    except (CPLE_BaseError, RasterioError) as error:
        raise InputError(f"Cannot write '{path.name}' ({error}). Check that the disk has room.") from None
    if (names := Path(f"{tiff}.aux.xml")).exists():
        names.replace(f"{path}.aux.xml")
