"""A benchmark of bitmaps and column indexes, on generated data or the user's own."""
