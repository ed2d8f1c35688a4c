"""The one loop: blocks go through the model into sinks, on threads or on Dask."""
