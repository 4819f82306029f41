"""Work on this machine or on a Dask cluster, through the same code."""
