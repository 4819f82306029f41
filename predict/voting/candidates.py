"""Limits on who may vote that hold for a whole run or a whole target, as roaring masks."""

import warnings
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from pyroaring import FrozenBitMap

from ptree.arrays import Floats, Ints
from ptree.bitmaps.portable import roaring_of_numbers
from ptree.errors import InputError
from ptree.predict.voting.grids import Grid
from ptree.predict.voting.settings import Candidates
from ptree.store.rows import Axis
from ptree.store.store import Store

_TASTE_DIMENSIONS = 16


class Clusters(NamedTuple):
    labels: Ints
    distances: Floats  # from the member's own centre


def find_clusters(grid: Grid, width: int, count: int, seed: int) -> Clusters:
    """k-means on the directions of the members' residuals, in their leading components."""
    from scipy.sparse import csr_array
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd
    from threadpoolctl import threadpool_limits

    rows = grid.rows
    if count > rows.height:
        raise InputError(f"candidates: {count:,} clusters need more than {rows.height:,} members")
    levels = grid.levels.astype(np.float32)[rows.codes]
    matrix = csr_array((levels, rows.numbers.view(np.int32), rows.starts), (rows.height, width))
    # One thread gives the same bytes every time. Members that are all alike are no fault.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        left, sizes, _ = randomized_svd(matrix, _TASTE_DIMENSIONS, random_state=seed % 2**32)
        tastes = normalize(left * sizes)
        means = KMeans(count, n_init=3, random_state=seed % 2**32).fit(tastes)
    distances = np.linalg.norm(tastes - means.cluster_centers_[means.labels_], axis=1)
    return Clusters(means.labels_, distances)


class Masks:
    def __init__(
        self,
        store: Store,
        axis: Axis,
        settings: Candidates,
        clusters: Clusters | None,
        found_genres: Clusters | None,
    ) -> None:
        self._store, self._axis, self._settings = store, axis, settings
        self._clusters, self._found_genres = clusters, found_genres

    @cached_property
    def heaviest(self) -> Ints | None:
        """The voters of the whole run, if they are limited."""
        order = np.argsort(-self._store.sizes(self._axis), kind="stable")
        return np.sort(order[: self._settings.heaviest]) if self._settings.heaviest else None

    def voters(self, targets: Ints) -> list[FrozenBitMap] | None:
        if self._clusters is not None:
            return [self._cluster_trees[label] for label in self._clusters.labels[targets].tolist()]
        return None if self.heaviest is None else [self._heaviest_tree] * len(targets)

    def items(self, asked: Ints) -> list[FrozenBitMap] | None:
        """The items that share a genre with each asked item, or all if it has none."""
        if self._settings.genres == "off":
            return None
        of_genres = cache(self._genre_tree)
        return [of_genres(self._genres[item]) for item in asked.tolist()]

    @cached_property
    def _heaviest_tree(self) -> FrozenBitMap:
        return roaring_of_numbers(
            np.arange(len(self._store.ids(self._axis))) if self.heaviest is None else self.heaviest
        )

    @cached_property
    def _cluster_trees(self) -> list[FrozenBitMap]:
        return [self._cluster_tree(label) for label in range(self._settings.clusters)]

    def _cluster_tree(self, label: int) -> FrozenBitMap:
        assert self._clusters is not None
        members = np.flatnonzero(self._clusters.labels == label)
        by_distance = members[np.argsort(self._clusters.distances[members], kind="stable")]
        return (
            roaring_of_numbers(by_distance[: self._settings.central or None]) & self._heaviest_tree
        )

    @cached_property
    def _genres(self) -> list[tuple[object, ...]]:
        if self._found_genres is not None:
            return [(label,) for label in self._found_genres.labels.tolist()]
        return [tuple(genres or ()) for genres in self._store.titles["genres"].to_list()]

    @cached_property
    def _genre_trees(self) -> dict[object, FrozenBitMap]:
        members: dict[object, list[int]] = {}
        for item, genres in enumerate(self._genres):
            for genre in genres:
                members.setdefault(genre, []).append(item)
        return {genre: FrozenBitMap(items) for genre, items in members.items()}

    def _genre_tree(self, genres: tuple[object, ...]) -> FrozenBitMap:
        if not genres:
            return FrozenBitMap(range(len(self._store.items)))
        return FrozenBitMap().union(*(self._genre_trees[genre] for genre in genres))


def check_genres(store: Store, settings: Candidates) -> None:
    if settings.genres == "given" and not store.titles["genres"].list.len().sum():
        raise InputError(
            "candidates.genres = 'given' needs genres: pass --titles FILE, or set it to 'found'"
        )
