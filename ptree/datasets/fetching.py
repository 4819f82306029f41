"""The MovieLens sets, from their publisher into the user's cache."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from ptree.datasets.writing import make_folder
from ptree.errors import InputError, unknown_name
from ptree.runtime.folders import cache_folder
from ptree.runtime.progress import Advance, note, task

PUBLISHER = "https://files.grouplens.org/datasets/movielens"

_TIMEOUT_SECONDS = 20
_BYTES_A_READ = 1 << 16


class DataSet(NamedTuple):
    contents: str
    md5: str  # the publisher's
    may_be_shared: bool = False

    @property
    def terms(self) -> str:
        sharing = "only under the same terms" if self.may_be_shared else "only with permission"
        return (
            "MovieLens is by GroupLens Research, University of Minnesota, and is for research. "
            "Cite Harper and Konstan (2015), doi:10.1145/2827872. Imply no endorsement, make no "
            f"commercial use without permission, and pass it on {sharing}. "
            "The README in the archive has the full terms."
        )


DATA_SETS = {
    "ml-100k": DataSet("100,000 ratings, whole stars", "0e33842e24a9c977be4e0107933c0723"),
    "ml-1m": DataSet("1 million ratings, whole stars", "c4d9eecfca2ab87c1945afe126590906"),
    "ml-10m": DataSet("10 million ratings, half stars", "ce571fd55effeba0271552578f2648bd"),
    "ml-20m": DataSet("20 million ratings, half stars", "cd245b17a1ae2cc31bb14903e1204af3"),
    "ml-25m": DataSet("25 million ratings, half stars", "6b51fb2759a8657d3bfcbfc42b592ada"),
    "ml-32m": DataSet("32 million ratings, half stars", "d472be332d4daa821edc399621853b57"),
    "ml-latest-small": DataSet(
        "100,000 ratings, half stars", "31a303aabbc519bd33d025e44d6c2570", may_be_shared=True
    ),
}


def archive_path(name: str) -> Path:
    return cache_folder() / "data" / f"{name}.zip"


def fetch(name: str, *, mirror: str | None = None, md5: str | None = None) -> Path:
    """The path of a set's verified archive, which `ptree.read` takes as it is.

    `mirror` is another address for the publisher's folder, and `md5` the sum of a newer archive.
    """
    import pooch

    if name not in DATA_SETS:
        raise unknown_name("data set", name, DATA_SETS)
    note(DATA_SETS[name].terms)
    path, url = archive_path(name), f"{(mirror or PUBLISHER).rstrip('/')}/{name}.zip"
    if not url.startswith(("https://", "http://")):
        raise InputError(f"the mirror must be an http or https address, and is {mirror!r}")
    expected, folder = f"md5:{md5 or DATA_SETS[name].md5}", make_folder(path.parent)
    pooch.get_logger().setLevel(logging.ERROR)
    with _explained(url, path), ExitStack() as stack:
        downloader = pooch.HTTPDownloader(
            _Progress(stack), chunk_size=_BYTES_A_READ, timeout=_TIMEOUT_SECONDS
        )
        pooch.retrieve(url, expected, path.name, folder, downloader=downloader)
    return path


@contextmanager
def _explained(url: str, path: Path) -> Iterator[None]:
    by_hand = f"Download it another way, and put it at {path}"
    if path.exists():
        by_hand += ", in place of the file there, which fails its checksum"
    try:
        yield
    except OSError as error:  # as all of requests' errors are
        if (response := getattr(error, "response", None)) is not None:
            cause = f"the server answered {response.status_code} {response.reason}"
        else:
            cause = error.strerror or "you seem to be offline, or the server is down"
        raise InputError(f"cannot fetch {url}: {cause}. {by_hand}") from error
    except ValueError as error:
        raise InputError(
            f"{url} fails its checksum, and was not kept. If the publisher has revised the set, "
            "give the new sum with --md5"
        ) from error


class _Progress:
    """The part of a tqdm bar that pooch uses."""

    total = 0

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._advance: Advance | None = None

    def update(self, size: int) -> None:
        self._advance = self._advance or self._stack.enter_context(task("fetching", self.total))
        self._advance(size)

    def reset(self) -> None:
        pass

    def close(self) -> None:
        pass
