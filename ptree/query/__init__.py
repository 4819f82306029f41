"""P-tree algebra as text: parsed by `ast`, and interpreted here."""
