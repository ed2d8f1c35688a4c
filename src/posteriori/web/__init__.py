"""The studio: a local page on which to paint labels and watch the map."""
