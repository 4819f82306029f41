"""The nearest neighbours of items or users."""

from typing import Any

import numpy as np
import polars as pl

from ptree.arrays import Floats, Ints
from ptree.engines.kinds import EngineName
from ptree.errors import InputError, unknown_name
from ptree.predict.models.model import AnyModel, Model
from ptree.predict.models.registry import make_model
from ptree.predict.models.shortlists import best_of_each, ranked
from ptree.predict.voting.field import Field, SideState
from ptree.predict.voting.models import Voting
from ptree.predict.voting.panels import Panels
from ptree.predict.voting.settings import SideSettings
from ptree.predict.voting.similarities import similarity_of
from ptree.runtime.threads import chunks, parallel
from ptree.store.ids import as_ids
from ptree.store.rows import Axis, starts_of
from ptree.store.store import Store

_CELLS_A_BLOCK = 1 << 20


def similar(
    source: Store | AnyModel,
    ids: Any = None,
    *,
    axis: str = "item",
    top: int = 10,
    by: Any = None,
    engine: str = "auto",
) -> pl.DataFrame:
    """The `top` neighbours of some IDs, or of all, with a positive similarity. Ties go by ID.

    `by` is a similarity, taken as it is. Without it, a voting model gives its voters' weights,
    a factor model the cosine of its item factors, and a store the shrunk cosine of residuals.
    """
    if axis not in ("item", "user"):
        raise unknown_name("axis", axis, ("item", "user"))
    if top < 1:
        raise InputError(f"top must be at least 1, not {top}")
    store, side = source.store if isinstance(source, Model) else source, Axis[axis.upper()]
    members = np.arange(len(store.ids(side)))
    if ids is not None:
        members = np.unique([store.number(side, id) for id in as_ids(ids)]).astype(np.int64)
    factors = source.item_factors() if isinstance(source, Model) and side == Axis.ITEM else None
    if factors is not None and by is None:
        panels = _in_factor_space(factors * (store.sizes(side) > 0)[:, None], members, top)
    else:
        fields = source.fields if isinstance(source, Voting) and by is None else []
        field = next((f for f in fields if f.axis == side), None) or _field(store, side, by, engine)
        panels = field.nearest(members, top)
        panels = panels._replace(weights=field.weigher.powered(panels.weights))
    return _table(store, side, members, panels)


def _field(store: Store, axis: Axis, by: Any, engine: str) -> Field:
    by = by or ("whole-cosine" if store.clicks else None)
    as_it_is = {"similarity": by, "shrinkage": 0, "bits": 6} if by else {}
    settings = SideSettings.of({"power": 1} | as_it_is)
    if similarity_of(settings.similarity).source != "residuals":
        return Field(store, axis, settings, EngineName(engine), SideState())
    if store.clicks:
        raise InputError(f"{by} needs ratings, and these are clicks: try whole-cosine or jaccard")
    return Field.learned(store, axis, settings, make_model("baseline", engine=engine).fit(store))


def _in_factor_space(factors: Floats, members: Ints, top: int) -> Panels:
    from threadpoolctl import threadpool_limits

    factors = factors.astype(float)
    directions = factors / np.maximum(np.linalg.norm(factors, axis=1, keepdims=True), 1e-300)

    def nearest(run: slice) -> tuple[Ints, Ints, Floats]:
        # Rounded, so that a neighbour's figure does not depend on the block that it was in.
        cosines = (directions[members[run]] @ directions.T).round(9)
        cosines[np.arange(len(cosines)), members[run]] = 0
        starts = np.arange(len(cosines) + 1) * len(directions)
        best = ranked(best_of_each(starts, cosines.ravel(), top, lowest=1e-9))
        return np.diff(best.starts), best.tags, best.keys

    with threadpool_limits(1):
        blocks = parallel(nearest, chunks(len(members), _CELLS_A_BLOCK // len(factors) + 1))
    sizes, voters, weights = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    return Panels(starts_of(sizes), voters, weights)


def _table(store: Store, axis: Axis, members: Ints, panels: Panels) -> pl.DataFrame:
    ids = store.ids(axis)
    columns = {
        axis.noun: ids[np.repeat(members.astype(np.uint32), panels.sizes)],
        "neighbour": ids[panels.voters],
        "similarity": panels.weights,
    }
    if axis == Axis.ITEM and store.catalog is not None:
        columns["title"] = store.titles["title"].gather(panels.voters)
    return pl.DataFrame(columns)
