"""Rasters: their grids, bands and legends."""
