"""The rating store: IDs, the scale, roaring slices, and the rows derived from them."""
