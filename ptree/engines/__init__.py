"""The engines: exact integer sums over co-supports, by P-trees or by loops."""
