"""Bounds on what is read. Each lies well above real use, and keeps a refusal quick."""

LONGEST_LINE = 4 << 20  # bytes
LONGEST_ID = 1_000  # characters
MOST_COLUMNS = 50_000
MOST_CELLS_A_BYTE = 16  # short lines under a wide header would be padded past any memory
LARGEST_WHOLE_TEXT = 512 << 20  # bytes of a file that is decoded in one piece

# Rating files pack to between a third and a tenth, and a mostly blank grid to a hundredth.
MOST_UNPACKED_A_BYTE = 200
FREELY_UNPACKED = 32 << 20
