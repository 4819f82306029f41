"""Titles, years and genres."""

import io
from contextlib import nullcontext
from typing import Any

import polars as pl

from ptree.errors import InputError
from ptree.readers.documents import PARQUET, is_path
from ptree.readers.files import File, files_at, opened
from ptree.readers.folders import only_file, titles_file
from ptree.readers.names import TITLE_COLUMNS, best_named
from ptree.readers.tables import read_table, table_in
from ptree.readers.text import text_of, whole
from ptree.readers.values import tidy_ids, tidy_text
from ptree.store.catalog import SCHEMA, last_of_each

_NETFLIX_LINE = r"^\s*(?P<item>\d+), ?(?P<year>\d{4}|NULL|), ?(?P<title>.*)$"
_YEAR_IN_TITLE = r"\((\d{4})(?:[-–]\d{0,4})?\)\s*$"
_NO_GENRE = ["", "(no genres listed)", "unknown", "\\N"]
# What the flags of MovieLens 100K's u.item stand for, from its sixth column on.
_FLAGGED_GENRES = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime"),
    *("Documentary", "Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance"),
    *("Sci-Fi", "Thriller", "War", "Western"),
)


def read_titles(source: Any) -> pl.DataFrame:
    """A catalogue of item, title, year and genres, from a file, a folder or a frame."""
    if not is_path(source):
        return _catalog(read_table(source), "the titles", from_text=False)
    files = files_at(source)
    return titles_in(titles_file(files) or only_file(files, str(source)))


def titles_in(file: File) -> pl.DataFrame:
    with opened(file) as stream:
        data = whole(stream)
    file = File(file.name, len(data), lambda: nullcontext(io.BytesIO(data)))  # a pipe reads once
    if not data.startswith(PARQUET) and (table := _netflix_titles(file)) is not None:
        return _catalog(table, file.name, from_text=True)
    table, separator = table_in(file, expect_header=False)
    return _catalog(table, file.name, from_text=separator is not None)


def _netflix_titles(file: File) -> pl.DataFrame | None:
    """`id,year,title` with no header, where the title's commas need no quotes."""
    lines = pl.DataFrame({"line": text_of(file).split("\n")}).with_row_index("number", 1)
    lines = lines.filter(pl.col("line").str.strip_chars(" ,") != "")
    table = lines["line"].str.extract_groups(_NETFLIX_LINE).struct.unnest()
    fits = table["item"].is_not_null()
    if not fits.head(1).any() or 2 * fits.sum() <= len(fits):
        return None
    if not fits.all():
        raise InputError(f"{file.name}, line {lines['number'].filter(~fits)[0]}: not id,year,title")
    title = pl.col("title").str.strip_chars_end(", ")
    quoted = title.str.extract(r'^"((?:[^"]|"")*)"$').str.replace_all('""', '"', literal=True)
    return table.with_columns(pl.coalesce(quoted, title).alias("title"))


def _catalog(table: pl.DataFrame, name: str, from_text: bool) -> pl.DataFrame:
    columns = _named_columns(table) or _placed_columns(table)
    if "item" not in columns or len(columns) < 2:
        raise InputError(f"{name} needs a column of items and one of titles, such as item,title")
    table = table.select(**columns)
    table = table.filter(
        pl.col("item").is_not_null(), pl.any_horizontal(pl.exclude("item").is_not_null())
    )
    blank = pl.repeat(None, len(table), dtype=pl.String, eager=True)
    title, year, genres = (table.get_column(role, default=blank) for role in list(SCHEMA)[1:])
    title = title.cast(pl.String)
    year = (
        year.cast(pl.String)
        .str.extract(r"\b(\d{4})\b")
        .fill_null(title.str.extract(_YEAR_IN_TITLE))
    )
    catalog = {
        "item": tidy_ids(table["item"], name, from_text),
        "title": tidy_text(title) if from_text else title,
        "year": year.cast(pl.Int32, strict=False),
        "genres": _genre_lists(genres),
    }
    return last_of_each(pl.DataFrame(catalog, schema=SCHEMA))


def _named_columns(table: pl.DataFrame) -> dict[str, pl.Expr]:
    places = {role: best_named(table.columns, ranks) for role, ranks in TITLE_COLUMNS.items()}
    found = {role: named[0] for role, named in places.items() if named}
    if found and 0 not in found.values():
        found.setdefault("item", 0)
    if found and table.width > 1 and 1 not in found.values() and table.dtypes[1] == pl.String:
        found.setdefault("title", 1)
    return {role: pl.nth(place) for role, place in found.items()}


def _placed_columns(table: pl.DataFrame) -> dict[str, pl.Expr]:
    """The item first. Then the title and the genres, with a year before, between or after them."""
    columns = {"item": pl.nth(0)}
    if table.width == 5 + len(_FLAGGED_GENRES):
        flags = [
            pl.when(pl.nth(5 + k) == "1").then(pl.lit(g)) for k, g in enumerate(_FLAGGED_GENRES)
        ]
        genres = pl.concat_str(flags, separator="|", ignore_nulls=True)
        return columns | {"title": pl.nth(1), "genres": genres}
    texts = ["title", "genres"]
    for place, column in enumerate(table[:, 1:4], 1):
        is_year = column.cast(pl.String).str.contains(r"^(\d{4}|NULL)$").all()
        if is_year and table.width > 2 and "year" not in columns:
            columns["year"] = pl.nth(place)
        elif texts:
            columns[texts.pop(0)] = pl.nth(place)
    return columns


def _genre_lists(genres: pl.Series) -> pl.Series:
    if genres.dtype != pl.List:
        text = tidy_text(genres.cast(pl.String))
        separator = next((s for s in "|;" if text.str.contains(s, literal=True).any()), ",")
        genres = text.fill_null("").str.split(separator)
    genre = pl.element().cast(pl.String).str.strip_chars()
    return genres.list.eval(genre.filter(~genre.is_in(_NO_GENRE)))
