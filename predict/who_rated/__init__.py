"""Who will rate what: the chance that a user rates an item in the period after a cut-off."""
