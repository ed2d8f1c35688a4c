"""Finding the cases that are not independent, and so must be held out together."""
