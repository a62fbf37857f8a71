"""Dask collections. This is imported only when one is given."""
