"""Small files for the readers' tests, and stores and pairs as plain rows."""

from contextlib import contextmanager

import numpy as np

from ptree.runtime.progress import Listener, listening
from ptree.store.dates import NO_DATE


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def rows_of(data):
    """(user, item, rating, date) for each pair or rating, less a date that is not known."""
    pairs = data.pairs() if hasattr(data, "pairs") else data
    ratings = [None if np.isnan(rating) else rating for rating in pairs.ratings.tolist()]
    dates = [
        () if date == NO_DATE else (str(np.datetime64(date, "s")).removesuffix("T00:00:00"),)
        for date in pairs.dates.tolist()
    ]
    rows = zip(pairs.users, pairs.items, ratings, dates, strict=True)
    return [(user, item, rating, *date) for user, item, rating, date in rows]


@contextmanager
def notes():
    """A list of the notes given in the block."""
    heard, listener = [], Listener()
    listener.note = heard.append
    with listening(listener):
        yield heard
