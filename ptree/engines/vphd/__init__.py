"""VPHD: sums by loops over records."""
