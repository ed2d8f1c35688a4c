"""Photographs, micrographs and slides."""
