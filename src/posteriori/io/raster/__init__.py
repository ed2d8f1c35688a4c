"""Rasters: their grids, bands and legends."""

from posteriori.io.raster.arrays import as_layer
from posteriori.io.raster.files import files_of, gdal, open_raster
from posteriori.io.raster.grid import FULL, TILE, Downsample, Grid, Spacing
from posteriori.io.raster.layers import FileLayer, Layer, Pixels, either
from posteriori.io.raster.legend import Legend
