"""The Netflix layout: a line `item:`, and then a line for each of its users."""

import re
from collections.abc import Iterator

import polars as pl

from ptree.readers.fields import Batch, split_piece
from ptree.readers.text import PIECE_BYTES, Piece

_HEADING = re.compile(rb"[ \t]*([^\s,;:]+):[ \t,]*\n")
_ANY_HEADING = re.compile(rb'[ \t"]*([^\n,]+):[ \t",]*\n')  # all that `split_blocks` takes as one
_START = re.compile(rb"\s*(?:%b\s*)+([^\n]*)" % _HEADING.pattern)


def is_in_blocks(piece: Piece) -> bool:
    """Whether a file starts with an item's heading, and not with a title such as `Ratings:`."""
    start = _START.match(piece.data)
    return start is not None and re.search(rb"\d", start[1]) is not None


def block_columns(piece: Piece) -> list[str]:
    """What the lines hold: training data, a probe, qualifying pairs or predictions."""
    start = _START.match(piece.data)
    assert start is not None
    cells = start[2].strip().split(b",")
    if len(cells) > 2 or not cells[0]:
        return ["item", "user", "rating", "date"]
    if len(cells) == 2:
        return ["item", "user", "date" if re.search(rb"\d[-/]|\d{8}", cells[1]) else "rating"]
    return ["item", "prediction" if re.fullmatch(rb"-?\d+\.\d+", cells[0]) else "user"]


def joined(pieces: Iterator[Piece]) -> Iterator[tuple[Piece, str | None]]:
    """Small pieces end to end, each with the item whose block is open at its start."""
    item, waiting, size = None, [], 0
    for piece in pieces:
        waiting.append(piece)
        size += len(piece.data)
        if 2 * size >= PIECE_BYTES:
            yield (whole := _end_to_end(waiting)), item
            item, waiting, size = _last_item(whole.data) or item, [], 0
    if waiting:
        yield _end_to_end(waiting), item


def split_blocks(piece: Piece, open_item: str | None, width: int) -> Batch:
    """A row for each line under a heading, with the heading's item as its first cell."""
    batch = split_piece(piece, ",", width - 1)
    first = batch.cells.to_series()
    is_heading = first.str.ends_with(":").fill_null(False)
    headings = first.filter(is_heading).str.strip_suffix(":")
    items = pl.concat([pl.Series([open_item], dtype=pl.String), headings])
    columns = [items.gather(is_heading.cum_sum()), *batch.cells]
    return Batch.of(columns, batch.lines, batch.locate).filter(~is_heading)


def _end_to_end(pieces: list[Piece]) -> Piece:
    spans = tuple(span for piece in pieces for span in piece.spans)
    return Piece(b"".join(piece.data for piece in pieces), spans)


def _last_item(data: bytes) -> str | None:
    end = len(data)
    while (colon := data.rfind(b":", 0, end)) >= 0:
        end = data.rfind(b"\n", 0, colon) + 1
        if heading := _ANY_HEADING.match(data, end):
            return heading[1].decode()
    return None
