"""Hold-outs, measures of error, and tables of models."""
