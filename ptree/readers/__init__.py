"""Ratings, pairs, titles and tables, from files and from memory, through one path."""
