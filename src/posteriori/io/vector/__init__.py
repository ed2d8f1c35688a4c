"""Polygons, lines and points."""
