"""Blends of models, and of files of predictions."""
