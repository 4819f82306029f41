"""Top-N lists: the `picks` model, filters, newcomers, causes and the measures of a ranking."""
