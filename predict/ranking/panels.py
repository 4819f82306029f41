"""A large catalogue as panels: small regressions that between them have every item as a target.

The head panel holds the most rated items. The others each hold a cluster of the rest, with the
outside items that are most rated by the same users as further inputs.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.ranking.products import support_product
from ptree.predict.ranking.spectrum import directions, support_spectrum
from ptree.runtime.threads import chunks
from ptree.runtime.vectors import LANES
from ptree.store.rows import Axis
from ptree.store.store import Store

_MOST_INPUTS, _FEWEST_INPUTS = 1024, 128
_REFINEMENTS = 6
_LINKS = 1 << 25  # of inputs to targets, in all: 270 MB of weights


class Plan(NamedTuple):
    items: Ints  # the inputs, of which the first are also the targets
    targets: int


def suitable_inputs(store: Store) -> int:
    """The inputs of a panel: fewer where the weights of a vast catalogue would not fit."""
    rated = int(np.count_nonzero(store.sizes(Axis.ITEM)))
    return max(
        _FEWEST_INPUTS, min(_LINKS // rated // _FEWEST_INPUTS * _FEWEST_INPUTS, _MOST_INPUTS)
    )


def plan_panels(store: Store, head: int, inputs: int, penalty: float, seed: int) -> list[Plan]:
    """Every item with a rating is the target of one plan."""
    sizes = store.sizes(Axis.ITEM)
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    plans = [Plan(by_size[:head], len(by_size[:head]))]
    if len(by_size) > head:
        tastes = directions(support_spectrum(store, LANES, seed).items)
        clusters = list(_bisected(by_size[head:], tastes, inputs // 2))
        for run in chunks(len(clusters), LANES):
            pulls = _pulls(store, clusters[run], penalty)
            plans += map(_with_inputs, clusters[run], pulls, [inputs] * LANES)
    return plans


def _bisected(items: Ints, tastes: Floats, size: int) -> Iterator[Ints]:
    """Clusters of `size` items, by cuts across the direction in which they differ most."""
    if len(items) <= size:
        yield items
        return
    centred = tastes[items] - tastes[items].mean(axis=0)
    widest = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]
    cut = -(-len(items) // size) // 2 * size
    for _ in range(_REFINEMENTS):  # two-means, with the sizes held
        low, high = np.split(np.argsort(centred @ widest, kind="stable"), [cut])
        widest = centred[high].mean(axis=0) - centred[low].mean(axis=0)
    yield from _bisected(items[low], tastes, size)
    yield from _bisected(items[high], tastes, size)


def _pulls(store: Store, clusters: list[Ints], penalty: float) -> Floats:
    """For each cluster and item: Σ (the cluster's share of a rater's ratings) / √(raters + λ)."""
    members = np.zeros((len(store.items), len(clusters)), np.float32)
    for column, cluster in enumerate(clusters):
        members[cluster, column] = 1
    by_user, by_item = (store.rows(axis) for axis in Axis)
    shares = support_product(by_user, members) / np.maximum(by_user.sizes, 1)[:, None]
    return support_product(by_item, shares).T / np.sqrt(by_item.sizes + penalty)


def _with_inputs(targets: Ints, pulls: Floats, inputs: int) -> Plan:
    pulls[targets] = 0
    related = np.flatnonzero(pulls)
    strongest = related[np.argsort(-pulls[related], kind="stable")[: inputs - len(targets)]]
    return Plan(np.concatenate([targets, strongest]), len(targets))
