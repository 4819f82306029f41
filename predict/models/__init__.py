"""What every model shares: the protocol, settings, the baseline fallback and the file."""
