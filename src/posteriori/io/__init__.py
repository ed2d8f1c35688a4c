"""File formats, and arrays and frames in memory. Nothing here knows any statistics."""
