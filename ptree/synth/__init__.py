"""Generated ratings of Netflix's shape, with planted effects."""
