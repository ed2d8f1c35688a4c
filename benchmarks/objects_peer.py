"""Measure the regions of a map with scikit-image: objects_peer.py SLIDE MAP TABLE."""

import sys

import polars as pl
import tifffile
from skimage.measure import label, regionprops_table

PROPERTIES = "area", "perimeter_crofton", "centroid", "intensity_mean"

if __name__ == "__main__":
    slide, map_path, table = sys.argv[1:]
    regions = label(tifffile.imread(map_path), background=-1, connectivity=1)
    pl.DataFrame(regionprops_table(regions, tifffile.imread(slide), PROPERTIES)).write_csv(table)
