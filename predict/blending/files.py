"""Files of predictions, ours or another program's, side by side."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ptree.arrays import Floats
from ptree.errors import InputError
from ptree.files.container import is_container
from ptree.readers.documents import Document, in_files, in_memory, is_path
from ptree.readers.fields import Batch
from ptree.readers.files import files_at
from ptree.readers.folders import only_file
from ptree.readers.names import RATING_COLUMNS, best_named
from ptree.readers.values import ids_in, numbers_among, tidy_ids
from ptree.runtime.progress import task

_NAMES = {
    "user": RATING_COLUMNS["user"],
    "item": RATING_COLUMNS["item"],
    "id": ["id|rowid"],
    "prediction": ["predictions?|predicted(rating|score)?|preds?|ypred|yhat|est(imate)?", "score"],
    "rating": RATING_COLUMNS["rating"],
}
_BY_WIDTH = {1: ["prediction"], 2: ["id", "prediction"], 3: ["user", "item", "prediction"]}


class Listing(NamedTuple):
    """What a file says of its rows besides predictions: any of user, item, id and rating."""

    name: str
    rows: int
    columns: dict[str, pl.Series]
    in_blocks: bool = False


class Sheaf(NamedTuple):
    """Several members' predictions of the same pairs."""

    names: list[str]
    predictions: Floats  # a row for each member
    listings: list[Listing]  # enough of them to hold every column that any has

    def column(self, role: str) -> pl.Series | None:
        return next((each.columns[role] for each in self.listings if role in each.columns), None)

    def with_listing(self, listing: Listing) -> "Sheaf":
        """The same, if the listing has the same pairs in the same order."""
        for earlier in self.listings:
            _check_alike(earlier, listing)
        adds = not self.listings or any(self.column(role) is None for role in listing.columns)
        return self._replace(listings=[*self.listings, listing]) if adds else self


def read_sheaf(sources: Sequence[Any] | Mapping[str, Any]) -> Sheaf:
    """From files, frames or arrays. A mapping gives the members their names."""
    if is_path(sources) or not len(sources):
        raise InputError("a blend needs a list of files of predictions")
    is_named = isinstance(sources, Mapping)
    given = list(sources.values()) if isinstance(sources, Mapping) else list(sources)
    names = [str(s) if is_named or is_path(s) else f"member {n}" for n, s in enumerate(sources, 1)]
    sheaf = Sheaf(names, np.empty((0, 0)), [])
    with task("reading predictions", len(given)) as advance:
        for place, (name, source) in enumerate(zip(names, given, strict=True)):
            listing, predictions = _read(source, name)
            sheaf = sheaf.with_listing(listing)
            if not place:
                sheaf = sheaf._replace(predictions=np.empty((len(given), listing.rows)))
            sheaf.predictions[place] = predictions
            advance()
    return sheaf


def read_numbers(source: Any, name: str) -> Floats | None:
    """A number for each row, if that is all that a source holds."""
    if not is_path(source):
        return _read(source, name)[1] if np.ndim(source) == 1 else None
    if not Path(source).is_file() or is_container(source):  # a pipe cannot be read twice
        return None
    with closing(in_files([only_file(files_at(source), str(source))])) as documents:  # type: ignore[type-var]
        is_bare = next(documents).first.cells.width == 1
    return _read(source, name)[1] if is_bare else None


def _read(source: Any, name: str) -> tuple[Listing, Floats]:
    if not is_path(source):
        frame = pl.DataFrame({"prediction": np.asarray(source)}) if np.ndim(source) == 1 else source
        return _parsed(in_memory(frame), name)
    file = only_file(files_at(source), str(source))
    (found,) = [_parsed(document, name) for document in in_files([file])]
    return found


def _parsed(document: Document, name: str) -> tuple[Listing, Floats]:
    places = _places(document, name)

    def split(batch: Batch) -> pl.DataFrame:
        return pl.DataFrame({role: _column(batch, role, place) for role, place in places.items()})

    table = pl.concat(document.map(split))
    if table.is_empty():
        raise InputError(f"{name} holds no predictions")
    from_text = document.separator is not None
    columns = {
        c.name: c if c.name == "rating" else tidy_ids(c, name, from_text).alias(c.name)
        for c in table.drop("prediction")
    }
    return Listing(name, len(table), columns, document.in_blocks), table["prediction"].to_numpy()


def _column(batch: Batch, role: str, place: int) -> pl.Series:
    if role not in ("prediction", "rating"):
        return ids_in(batch, place, role)
    cells = batch.cells.to_series(place)
    numbers = numbers_among(cells)
    if role == "prediction" and len(bad := (~numbers.is_finite()).fill_null(True).arg_true()):
        found = "missing" if cells[bad[0]] is None else f"{cells[bad[0]]!r}, which is not a number"
        raise batch.error(bad[0], f"the prediction is {found}")
    return numbers


def _places(document: Document, name: str) -> dict[str, int]:
    """The position of each column that matters."""
    header, width = document.header, document.first.cells.width
    if document.in_blocks:
        return (
            {"item": 0, "prediction": 1} if width == 2 else {"user": 1, "item": 0, "prediction": 2}
        )
    places = _named(header) if header else {}
    if "prediction" in places:
        return places
    if width not in _BY_WIDTH or (places and max(places.values()) == width - 1):
        raise InputError(
            f"{name} does not say which column holds the predictions: head it 'prediction'"
        )
    if places:
        return places | {"prediction": width - 1}
    return {role: place for place, role in enumerate(_BY_WIDTH[width])}


def _named(header: list[str]) -> dict[str, int]:
    places: dict[str, int] = {}
    for role, ranks in _NAMES.items():
        free = ["" if place in places.values() else text for place, text in enumerate(header)]
        if found := best_named(free, ranks):
            places[role] = found[0]
    if "prediction" not in places and "rating" in places:  # as in a contest's submission
        places["prediction"] = places.pop("rating")
    if "user" in places:
        places.pop("id", None)  # then only a row's number
    return places


def _check_alike(first: Listing, second: Listing) -> None:
    roles = [r for r in ("user", "item", "id") if r in first.columns and r in second.columns]
    rows = min(first.rows, second.rows)
    unequal = [first.columns[role][:rows] != second.columns[role][:rows] for role in roles]
    row = min((int(differs.arg_true()[0]) for differs in unequal if differs.any()), default=rows)
    if row < max(first.rows, second.rows):
        raise InputError(
            f"the files' pairs differ, first at pair {row + 1:,}: "
            f"{_row_text(first, row)}, and {_row_text(second, row)}"
        )


def _row_text(listing: Listing, row: int) -> str:
    if row >= listing.rows:
        return f"{listing.name} ends after {listing.rows:,}"
    cells = [f"{role} {c[row]!r}" for role, c in listing.columns.items() if role != "rating"]
    return f"{listing.name} has {', '.join(cells) or f'{listing.rows:,} rows'}"
