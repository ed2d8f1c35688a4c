"""Reading and writing files. Nothing here knows any statistics."""
