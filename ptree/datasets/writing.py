"""Ratings, pairs and titles as files that read back the same."""

import gzip
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ptree.arrays import Floats, Ints
from ptree.errors import InputError, unknown_name
from ptree.files.atomic import PathLike, replacing
from ptree.files.tables import escaped, write_table
from ptree.readers.files import files_at
from ptree.readers.folders import rating_files
from ptree.runtime.progress import Listener, listening, task
from ptree.runtime.threads import weighted_chunks
from ptree.store.dates import NO_DATE, SECONDS_A_DAY, as_moments
from ptree.store.pairs import Pairs
from ptree.store.rows import Axis, Rows
from ptree.store.sheet import Sheet
from ptree.store.store import Mark, Store

FORMATS = ("csv", "tsv", "parquet", "netflix")

_ROWS_A_WRITE = 1 << 20
_TIMES = "%Y-%m-%dT%H:%M:%S"


def export(store: Store, path: PathLike, format: str | None = None) -> None:
    """Write user, item, rating and date, by user. Marks follow, as words in the rating column.

    The format follows the name unless it is given, and a name that ends in `.gz` is packed.
    """
    named = Path(Path(path).name.lower().removesuffix(".gz")).suffix[1:]
    format = format or (named if named in FORMATS else "csv")
    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    if format == "netflix":
        _check_blocks(store)
    with _output(path) as file, task("writing", len(store)) as advance:
        if format == "parquet":
            _write_parquet(store, file)
            return
        for number, table in enumerate(_tables(store, format)):
            if format == "netflix":
                _write_blocks(table, file)
            else:
                separator = "\t" if format == "tsv" else ","
                table.write_csv(
                    file, include_header=number == 0, separator=separator, datetime_format=_TIMES
                )
            advance(len(table))


def write_probe(pairs: Pairs, path: PathLike) -> None:
    """Netflix's probe layout: each item, and then its users."""
    with _output(path) as file:
        _write_blocks(pl.DataFrame({"user": pairs.users, "item": pairs.items}), file)


def write_titles(store: Store, path: PathLike) -> None:
    if store.catalog is None:
        raise InputError("the data has no titles to write")
    write_table(store.catalog.with_columns(pl.col("genres").list.join("|").replace("", None)), path)


def refuse_to_overwrite(path: PathLike, sources: Iterable[PathLike]) -> None:
    """Refuse a path that is one of the sources, or a rating file of a folder among them."""
    if not Path(path).is_file():
        return
    for source in map(Path, sources):
        read = [source]
        if source.is_dir():
            with listening(Listener()):
                read = [Path(file.name) for file in rating_files(files_at(source), str(source))]
        if any(other.is_file() and other.samefile(path) for other in read):
            raise InputError(f"{path} is being read, and would be lost: write to another place")


def make_folder(path: PathLike) -> Path:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {path}: {error.strerror}") from error
    return Path(path)


@contextmanager
def _output(path: PathLike) -> Iterator[Any]:
    with replacing(path) as file:
        if Path(path).suffix.lower() != ".gz":
            yield file
            return
        # No name and no time in the header, so that the same ratings give the same bytes.
        with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
            yield packed


def _tables(store: Store, format: str) -> Iterator[pl.DataFrame]:
    """The ratings and then the marks, a million rows at a time."""
    axis = Axis.ITEM if format == "netflix" else Axis.USER
    ids = [_id_column(store.ids(side).text, format) for side in Axis]
    sheets = [(store.sheet, _rating_column(store, format))]
    if store.marks is not None:
        words = [Mark(int(value)).name.lower().replace("_", "-") for value in store.marks.values]
        sheets.append((store.marks, pl.Series(words, dtype=pl.String)))
    dated = [sheet.dates for sheet, _ in sheets if sheet.dates is not None]
    date_type = pl.Datetime("ms") if any(map(_has_times, dated)) else pl.Date
    for sheet, ratings in sheets:
        rows, dates = _by(axis, sheet)
        for run in weighted_chunks(rows.starts, _ROWS_A_WRITE) or [slice(0, 0)]:
            part = rows.part(run)
            owners = part.owners() + run.start
            users, items = (owners, part.numbers) if axis == Axis.USER else (part.numbers, owners)
            columns = {"user": ids[Axis.USER].gather(users), "item": ids[Axis.ITEM].gather(items)}
            if not store.clicks or store.marks is not None:
                columns["rating"] = ratings.gather(part.codes)
            if dated:
                entries = rows.entries(run)
                seconds = np.full(len(owners), NO_DATE) if dates is None else dates[entries]
                columns["date"] = as_moments(seconds).cast(date_type)
            yield pl.DataFrame(columns)


def _by(axis: Axis, sheet: Sheet) -> tuple[Rows, Ints | None]:
    if axis == Axis.USER or sheet.dates is None:
        return sheet.rows(axis), sheet.dates
    dates = sheet.rows(Axis.USER).transpose(sheet.shape[axis], sheet.dates)[2]
    return sheet.rows(axis), dates


def _id_column(ids: pl.Series, format: str) -> pl.Series:
    if format == "parquet":  # which is gathered whole, so 4 bytes a cell are better than 16
        return ids.cast(pl.Enum(ids))
    return pl.select(escaped(pl.lit(ids))).to_series()


def _rating_column(store: Store, format: str) -> pl.Series:
    if format == "parquet" and store.marks is None:
        return pl.Series(store.values)
    return pl.Series(_spelt(store.values), dtype=pl.String)


def _spelt(values: Floats) -> list[str]:
    return [np.format_float_positional(value, trim="-") for value in values]


def _has_times(dates: Ints) -> bool:
    return bool(np.any(dates % SECONDS_A_DAY, where=dates != NO_DATE))


def _write_parquet(store: Store, file: Any) -> None:
    """Through memory, because polars would report a full disk as a fault in the format."""
    table, packed = pl.concat(_tables(store, "parquet")).lazy(), io.BytesIO()
    table.with_columns(pl.col("user", "item").cast(pl.String)).sink_parquet(packed)
    file.write(packed.getbuffer())


def _check_blocks(store: Store) -> None:
    if store.clicks:
        raise InputError("the Netflix layout holds ratings, and these are clicks: write CSV")
    for axis in Axis:
        ids = store.ids(axis).text
        if len(unfit := ids.filter(~ids.str.contains(r"^[\w.-]*\d[\w.-]*$"))):
            raise InputError(f"the Netflix layout cannot hold the ID {unfit[0]!r}: write CSV")


def _write_blocks(table: pl.DataFrame, file: Any) -> None:
    """An item's heading goes into the first cell of its block, which spares a write a block."""
    firsts = table["item"].ne_missing(table["item"].shift()).arg_true()
    headed = table["item"].gather(firsts) + ":\n" + table["user"].gather(firsts)
    lines = table.drop("item").with_columns(table["user"].clone().scatter(firsts, headed))
    lines.write_csv(file, include_header=False, quote_style="never", datetime_format=_TIMES)
