"""One voting pipeline, for both axes, every engine and every prune."""
