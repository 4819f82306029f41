"""A module for each subject. Its `PARTS` maps a table to the function that yields its rows."""
