"""HPVD: sums by AND, OR and COMP of P-trees, hundreds of positions to an instruction."""
