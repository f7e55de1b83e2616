"""Many videos and data sets at once, on this machine's cores or on a Dask cluster."""
