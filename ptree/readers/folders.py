"""Which of the files in a folder or an archive hold ratings, and which holds titles."""

import re
from pathlib import Path

from ptree.errors import InputError
from ptree.readers.files import File
from ptree.runtime.progress import note

_TABLE = r"\.(csv|tsv|txt|dat|parquet)"
# The published layouts, whose other files are parts of these or are not ratings at all.
_RATINGS = (
    r"mv_\d+\.txt",
    r"combined_data_\d+\.txt",
    r"u\.data",
    r"all\.dta",
    rf"(bx-book-)?ratings([-_ ]?\d+)*{_TABLE}",
)
_TITLES = (rf"movies{_TABLE}", r"u\.item", rf"movie_titles{_TABLE}", rf"(bx-books|titles){_TABLE}")
_NEVER_RATINGS = (
    r"(readme|licen[cs]e|probe|qualifying|judging|pairs|links|tags|users|bx-users|genome-\w+)(\..*)?"
    r"|u(\d|a|b)\.(base|test)|u\.(genre|info|occupation|user)|_success"
    r"|.*\.(idx|md|html|pdf|png|svg|py|ipynb|sh|pl|toml|config|json|ptree|model|lock|md5)"
)


def rating_files(files: list[File], place: str) -> list[File]:
    if len(files) == 1:
        return files
    others = _named(files, "|".join([_NEVER_RATINGS, *_TITLES]))
    candidates = _less(files, others)
    chosen = next(filter(None, (_named(candidates, name) for name in _RATINGS)), candidates)
    if not chosen:
        raise InputError(f"there is no rating file in {place}")
    if left_out := _less(candidates, chosen):
        note(f"left out {_listed(left_out)} in {place}: name them to read them too")
    return chosen


def titles_file(files: list[File]) -> File | None:
    return next((file for name in _TITLES for file in _named(files, name)), None)


def only_file(files: list[File], place: str) -> File:
    """The one file that is not a README or the like."""
    candidates = files if len(files) == 1 else _less(files, _named(files, r"(readme|licen).*"))
    if len(candidates) != 1:
        raise InputError(f"{place} holds {_listed(candidates) or 'no file'}: name one file")
    return candidates[0]


def _named(files: list[File], pattern: str) -> list[File]:
    return [file for file in files if re.fullmatch(pattern, file.base)]


def _less(files: list[File], others: list[File]) -> list[File]:
    names = {file.name for file in others}
    return [file for file in files if file.name not in names]


def _listed(files: list[File]) -> str:
    more = f" and {len(files) - 3:,} more" if len(files) > 3 else ""
    return ", ".join(Path(file.name).name for file in files[:3]) + more
