"""Bit-sliced columns, and tables of them."""
