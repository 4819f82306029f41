"""Features of a pair: how well an item fits the others that a user has rated."""

import warnings

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from ptree.arrays import Floats, Ints
from ptree.engines.engine import Engine
from ptree.engines.kinds import EngineName
from ptree.engines.sums import Lists, N, Sums
from ptree.predict.ranking.products import support_product
from ptree.predict.ranking.spectrum import Spectrum, directions, support_spectrum
from ptree.runtime.threads import chunks, weighted_chunks
from ptree.store.pairs import Cells
from ptree.store.rows import Axis, starts_of
from ptree.store.store import Store

_RANK = 32
_CLUSTERS = 16
_CLUSTERING_SAMPLE = 20_000
_CO_SUPPORTS_A_RUN = 1 << 23
_PAIRS_A_RUN = 1 << 16


def pair_features(store: Store, cells: Cells, seed: int, engine: EngineName) -> pl.DataFrame:
    spectrum = support_spectrum(store, _RANK, seed)
    sizes = [store.sizes(axis)[cells[axis]] for axis in Axis]
    by_chance = sizes[Axis.USER] * sizes[Axis.ITEM] / len(store)
    mean, highest = _similarities(store, cells, engine)
    low_rank = _products(spectrum, cells)
    columns = {
        "mean_similarity": np.sqrt(mean),
        "highest_similarity": highest,
        "low_rank": low_rank,
        "low_rank_lift": np.arcsinh(low_rank / by_chance),
        "taste": _products(Spectrum(*map(directions, spectrum)), cells),
    }
    for axis in Axis:
        clusters = _clusters(directions(spectrum[axis]), seed)
        columns[f"{axis.noun}_cluster_lift"] = _lifts(store, axis, clusters, cells)
    return pl.DataFrame(columns)


def _similarities(store: Store, cells: Cells, name: EngineName) -> Floats:
    """The mean and the highest co-support cosine of the item with each of the user's items."""
    by_user, by_item = (store.rows(axis) for axis in Axis)
    engine = Engine(by_item, len(store.users), name)
    sums = Sums.moments(np.zeros(len(store.values)), (N,))
    scales = (1 / np.sqrt(by_item.sizes)).astype(np.float32)
    order, found = np.argsort(cells.items, kind="stable"), np.zeros((2, cells.size))
    for run in weighted_chunks(starts_of(by_user.sizes[cells.users[order]]), _CO_SUPPORTS_A_RUN):
        pairs = cells.take(order[run])
        theirs, (items, targets) = by_user.take(pairs.users), np.unique_inverse(pairs.items)
        lists = Lists(theirs.starts, theirs.numbers, targets.astype(np.int64))
        cosines = engine.listed(by_item.take(items), lists, sums)[0] * scales[theirs.numbers]
        found[0, order[run]] = np.add.reduceat(cosines, theirs.starts[:-1]) / theirs.sizes
        found[1, order[run]] = np.maximum.reduceat(cosines, theirs.starts[:-1])
    return found * scales[cells.items]


def _products(spectrum: Spectrum, cells: Cells) -> Floats:
    products = np.empty(cells.size)
    for run in chunks(cells.size, _PAIRS_A_RUN):
        products[run] = (spectrum.users[cells.users[run]] * spectrum.items[cells.items[run]]).sum(1)
    return products


def _clusters(tastes: Floats, seed: int) -> Ints:
    sample = tastes[:: len(tastes) // _CLUSTERING_SAMPLE + 1]
    if not sample.size:
        return np.zeros(len(tastes), int)
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct members than clusters
        means = KMeans(min(_CLUSTERS, len(sample)), n_init=1, random_state=seed % 2**32).fit(sample)
        return np.asarray(means.predict(tastes))


def _lifts(store: Store, axis: Axis, clusters: Ints, cells: Cells) -> Floats:
    """log(found / expected) ratings between the cluster on `axis` and the pair's other member."""
    rows, own = store.rows(axis.other), clusters[cells[axis]]
    counts = support_product(rows, np.eye(_CLUSTERS, dtype=np.float32)[clusters])
    shares = counts.sum(axis=0, dtype=float) / len(store)
    expected = rows.sizes[cells[axis.other]] * shares[own]
    return np.log((counts[cells[axis.other], own] + 1) / (expected + 1))
