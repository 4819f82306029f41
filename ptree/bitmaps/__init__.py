"""P-trees: bitmaps with AND, OR, COMP and a root count, on pyroaring or on bitarray."""
