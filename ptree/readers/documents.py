"""Any source as documents: tables whose rows come in batches."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, groupby
from typing import Any, NamedTuple

import polars as pl

from ptree.errors import InputError
from ptree.readers.blocks import block_columns, is_in_blocks, joined, split_blocks
from ptree.readers.fields import Batch, split_piece, stripped
from ptree.readers.files import File, opened
from ptree.readers.frames import as_frame
from ptree.readers.layout import layout_of
from ptree.readers.text import PIECE_BYTES, Piece, pieces
from ptree.runtime.progress import Advance, task
from ptree.runtime.threads import chunks

_PARQUET = b"PAR1"
_ROWS_A_BATCH = 1 << 20


class Document(NamedTuple):
    name: str
    header: list[str] | None
    first: Batch
    rest: Iterator[Callable[[], Batch]]  # to be called on any thread
    separator: str | None = None  # None unless the cells were read from text
    in_blocks: bool = False

    def batches(self) -> Iterator[Batch]:
        return chain([self.first], (split() for split in self.rest))


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def in_memory(source: Any) -> Document:
    """A frame, an array, a sparse matrix, or a sequence of rows or of columns."""
    frame, has_names = as_frame(source)
    return _of_frame("the data", frame.lazy(), len(frame), has_names)


def in_files(files: list[File], expect_header: bool = False) -> Iterator[Document]:
    """A document for each file, but one for a run of Netflix files, of which there are thousands.

    Each must be read to its end before the next is asked for.
    """
    with task("reading", sum(file.size for file in files)) as advance:
        contents = (_contents(file, advance) for file in files)
        started = ((next(parts), parts) for parts in contents)
        for in_blocks, run in groupby(started, lambda start: _starts_a_block(start[0])):
            if in_blocks:
                yield _of_blocks(chain.from_iterable(chain([first], rest) for first, rest in run))
                continue
            for first, rest in run:
                yield first if isinstance(first, Document) else _of_text(first, rest, expect_header)


def _contents(file: File, advance: Advance) -> Iterator[Any]:
    """A text file's pieces, or a Parquet file's one document."""
    with opened(file) as stream:
        start, done = stream.read(min(PIECE_BYTES, max(file.size + 1, 1 << 16))), 0.0
        if not start:
            raise InputError(f"{file.name} is empty")
        if (start.startswith(_PARQUET) and b"\x15" in start[4:6]) or file.base.endswith(".parquet"):
            blocks = iter(partial(stream.read, PIECE_BYTES), b"")
            yield _of_parquet(file.name, b"".join([start, *blocks]))
            return
        for piece in pieces(stream, start):
            yield piece
            advance((stream.share_read - done) * file.size)
            done = stream.share_read


def _starts_a_block(first: Piece | Document) -> bool:
    return isinstance(first, Piece) and is_in_blocks(first)


def _of_text(first: Piece, rest: Iterable[Piece], expect_header: bool) -> Document:
    separator, skipped, header, width = layout_of(first, expect_header)
    split = partial(split_piece, separator=separator, width=width)
    later = (partial(split, piece) for piece in rest)
    return Document(first.spans[0].name, header, split(first.after(skipped)), later, separator)


def _of_blocks(small_pieces: Iterator[Piece]) -> Document:
    large_pieces = joined(small_pieces)
    first, item = next(large_pieces)
    header = block_columns(first)
    later = (partial(split_blocks, piece, item, header) for piece, item in large_pieces)
    name = first.spans[0].name
    return Document(name, header, split_blocks(first, item, header), later, ",", in_blocks=True)


def _of_parquet(name: str, data: bytes) -> Document:
    try:
        frame = pl.read_parquet(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = re.sub(r"(?s)\n.*", "", str(error))
        raise InputError(f"cannot read {name} as Parquet: {cause}") from error
    return _of_frame(name, frame.lazy(), len(frame), has_names=True)


def _of_frame(name: str, frame: pl.LazyFrame, height: int, has_names: bool) -> Document:
    header = frame.collect_schema().names()
    if not header:
        raise InputError(f"{name} has no columns")

    def batch(rows: slice) -> Batch:
        cells = frame.slice(rows.start, rows.stop - rows.start).collect()
        cells.columns = [str(place) for place in range(len(header))]
        cells = stripped(cells.with_columns(pl.selectors.categorical().cast(pl.String)))
        lines = pl.int_range(rows.start, rows.stop, dtype=pl.UInt32, eager=True)
        return Batch(cells, lines, lambda row: f"{name}, row {row + 1}").without_blank_rows()

    first, *rest = chunks(height, _ROWS_A_BATCH) or [slice(0, 0)]
    later = (partial(batch, rows) for rows in rest)
    return Document(name, header if has_names else None, batch(first), later)
