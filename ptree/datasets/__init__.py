"""Writing, splitting, appending and fetching data sets."""
