"""Generated ratings as a folder in the Netflix layout."""

from pathlib import Path

from ptree.datasets.writing import export, make_folder, write_probe, write_titles
from ptree.errors import InputError
from ptree.files.atomic import PathLike, replacing
from ptree.synth.generator import Synthetic

_RATINGS = "combined_data_1.txt"
_PROBE = "probe.txt"
_TITLES = "movie_titles.txt"
_GENRES = "movies.csv"  # the titles again, since Netflix's file has no place for genres
_OTHERS_DATA = ("combined_data_[2-9].txt", "mv_*.txt", "training_set", "u.data", "ratings.*")


def check_folder(folder: PathLike) -> None:
    """Refuse a folder of real data, whose files have the names of ours."""
    place = Path(folder)
    found = [path for pattern in _OTHERS_DATA for path in place.glob(pattern)]
    if not ((place / _TITLES).exists() and (place / _GENRES).exists()):  # no published set has both
        ours = [place / name for name in (_RATINGS, _PROBE, _TITLES, _GENRES)]
        found += [path for path in ours if path.exists()]
    if found:
        raise InputError(f"{found[0]} is not generated data: give -o a folder of its own")


def write_generated(data: Synthetic, folder: PathLike) -> None:
    """The training file, which holds the probe's ratings too, the probe and the titles."""
    check_folder(folder)
    place = make_folder(folder)
    export(data.store, place / _RATINGS, "netflix")
    write_probe(data.probe, place / _PROBE)
    write_titles(data.store, place / _GENRES)
    with replacing(place / _TITLES) as file:
        data.store.titles.select("item", "year", "title").write_csv(file, include_header=False)
