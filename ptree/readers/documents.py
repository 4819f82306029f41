"""Any source as documents: tables whose rows come in batches."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice
from typing import Any, NamedTuple, TypeVar

import polars as pl

from ptree.errors import InputError
from ptree.readers.blocks import block_columns, is_in_blocks, joined, split_blocks
from ptree.readers.fields import Batch, split_piece
from ptree.readers.files import File, check_unpacked, opened
from ptree.readers.frames import as_frame
from ptree.readers.layout import Layout, layout_of
from ptree.readers.plain import split_plain
from ptree.readers.text import PIECE_BYTES, Piece, pieces
from ptree.runtime.progress import Advance, task
from ptree.runtime.threads import parallel, thread_count

PARQUET = b"PAR1"
_PARQUET_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
_ROWS_A_BATCH = 1 << 18
_FIRST_BYTES = 1 << 16
_FIRST_LINES = 200

Result = TypeVar("Result")


# Makes a batch. With `as_text=False` its columns may come as integers or dates, where that loses
# nothing, and the column at `rating` as floats.
Split = Callable[..., Batch]


class Document(NamedTuple):
    name: str
    header: list[str] | None
    first: Batch  # enough to tell what the columns hold
    rest: Iterator[Split]  # to be called on any thread
    separator: str | None = None  # None unless the cells were read from text
    in_blocks: bool = False

    def with_batches(self, batches: Iterator[Batch]) -> "Document":
        """The same document with other rows, of which there is at least one batch."""
        first = next(batches)
        return self._replace(first=first, rest=(partial(_made, batch) for batch in batches))

    def map(self, work: Callable[[Batch], Result], **typing: Any) -> Iterator[Result]:
        """`work` of each batch in order, with a few in memory at a time. See `Split`."""
        yield work(self.first)
        while group := list(islice(self.rest, 4 * thread_count())):
            yield from parallel(lambda split: work(split(**typing)), group)


def _made(batch: Batch, **_: Any) -> Batch:
    return batch


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def in_memory(source: Any) -> Document:
    """A frame, an array, a sparse matrix, or a sequence of rows or of columns."""
    frame, has_names = as_frame(source)
    frames = frame.iter_slices(_ROWS_A_BATCH) if len(frame) else iter([frame])
    return _of_frames("the data", frames, frame.columns if has_names else None)


def in_files(
    files: list[File], expect_header: bool = False, names: Sequence[str] = ()
) -> Iterator[Document]:
    """A document for each file, but one for a run of Netflix files, of which there are thousands.

    Each must be read to its end before the next is asked for. See `layout_of` for the rest.
    """
    with task("reading", sum(file.size for file in files)) as advance:
        contents = (_contents(file, advance) for file in files)
        started = ((next(parts), parts) for parts in contents)
        for in_blocks, run in groupby(started, lambda start: _starts_a_block(start[0])):
            if in_blocks:
                yield _of_blocks(chain.from_iterable(chain([first], rest) for first, rest in run))
                continue
            for first, rest in run:
                if isinstance(first, Piece):
                    first = _of_text(first, rest, layout_of(first, expect_header, names))
                yield first


def _contents(file: File, advance: Advance) -> Iterator[Any]:
    """A text file's pieces, or a Parquet file's one document."""
    with opened(file) as stream:
        start, done = stream.read(_FIRST_BYTES), 0.0
        if start.count(b"\n") < _FIRST_LINES:
            start += stream.read(PIECE_BYTES)
        if not start:
            raise InputError(f"{file.name} is empty")
        if (start.startswith(PARQUET) and b"\x15" in start[4:6]) or file.base.endswith(".parquet"):
            blocks = iter(partial(stream.read, PIECE_BYTES), b"")
            yield _of_parquet(file.name, b"".join([start, *blocks]))
            return
        for piece in pieces(stream, start):
            yield piece
            advance((stream.share_read - done) * file.size)
            done = stream.share_read


def _starts_a_block(first: Piece | Document) -> bool:
    return isinstance(first, Piece) and is_in_blocks(first)


def _of_text(first: Piece, rest: Iterable[Piece], layout: Layout) -> Document:
    separator, skipped, header, width = layout

    def split(piece: Piece, rating: int | None = None, as_text: bool = True) -> Batch:
        plain = None if as_text else split_plain(piece, separator, width, [rating])
        return Batch.of(*plain, piece.place) if plain else split_piece(piece, separator, width)

    later = (partial(split, piece) for piece in rest)
    return Document(first.spans[0].name, header, split(first.after(skipped)), later, separator)


def _of_blocks(small_pieces: Iterator[Piece]) -> Document:
    large_pieces = joined(small_pieces)
    first, _ = next(large_pieces)
    header = block_columns(first)
    width, decimal = len(header), [header.index("rating") - 1] if "rating" in header else []

    def split(piece: Piece, item: str | None, as_text: bool = True, **_: Any) -> Batch:
        plain = None if as_text or not item else split_plain(piece, ",", width - 1, decimal, item)
        return Batch.of(*plain, piece.place) if plain else split_blocks(piece, item, width)

    later = (partial(split, *start) for start in large_pieces)
    return Document(first.spans[0].name, header, split(first, None), later, ",", in_blocks=True)


def _of_parquet(name: str, data: bytes) -> Document:
    try:
        table = pl.scan_parquet(io.BytesIO(data))
        schema, height = table.collect_schema(), table.select(pl.len()).collect().item()
    except _PARQUET_FAILURES as error:
        raise _not_parquet(name, error) from error
    check_unpacked(name, len(data), height * len(schema))

    def frames() -> Iterator[pl.DataFrame]:
        try:
            yield from (
                table.collect_batches(chunk_size=_ROWS_A_BATCH) if height else [table.collect()]
            )
        except _PARQUET_FAILURES as error:
            raise _not_parquet(name, error) from error

    return _of_frames(name, frames(), schema.names())


def _not_parquet(name: str, error: BaseException) -> InputError:
    cause = str(error).partition("\n")[0]
    return InputError(f"cannot read {name} as Parquet: {cause}")


def _of_frames(name: str, frames: Iterator[pl.DataFrame], header: list[str] | None) -> Document:
    def split(frame: pl.DataFrame, done: int, **_: Any) -> Batch:
        if not frame.width:
            raise InputError(f"{name} has no columns")
        cells = frame.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
        cells = cells.with_columns(pl.selectors.string().replace("", None))
        lines = pl.int_range(done, done + len(frame), dtype=pl.UInt32, eager=True)
        return Batch.of(cells, lines, lambda row: f"{name}, row {row + 1}").without_blank_rows()

    def splits() -> Iterator[Split]:
        done = 0
        for frame in frames:
            yield partial(split, frame, done)
            done += len(frame)

    rest = splits()
    return Document(name, header, next(rest)(), rest)
