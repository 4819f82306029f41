"""What one side of the voting learns from a store, and the views that it derives."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.engines.kinds import EngineName
from ptree.engines.sums import Term
from ptree.errors import InputError
from ptree.predict.models.model import AnyModel
from ptree.predict.models.shortlists import ranked
from ptree.predict.voting import panels
from ptree.predict.voting.candidates import Clusters, Masks, check_genres, find_clusters
from ptree.predict.voting.comparing import Comparer, Survey, Vantage
from ptree.predict.voting.masks import Masker, check_window
from ptree.predict.voting.overlap import Overlap
from ptree.predict.voting.panels import Panels
from ptree.predict.voting.settings import SideSettings
from ptree.predict.voting.similarities import Similarity
from ptree.predict.voting.sources import Sources
from ptree.predict.voting.weights import Weigher
from ptree.runtime.phases import phase
from ptree.runtime.progress import task
from ptree.store.pairs import Cells
from ptree.store.rows import Axis, Rows
from ptree.store.store import Store

_PRIOR_RATINGS = 10


class SideState(NamedTuple):
    base: AnyModel | None = None  # left out only to find neighbours by their ratings
    spread: float = 1.0  # σ of the base's residuals
    clusters: Clusters | None = None
    found_genres: Clusters | None = None
    neighbours: Panels | None = None


class Field:
    """Targets and voters lie on `axis`. With `only`, no other member's ratings need be read."""

    lists_askers = True  # whether the voters' rows hold the askers, which is how a sweep finds them

    def __init__(
        self,
        store: Store,
        axis: Axis,
        settings: SideSettings,
        engine: EngineName,
        state: SideState,
        only: dict[Axis, Ints] | None = None,
    ) -> None:
        self.store, self.axis, self.settings = store, axis, settings
        self.engine, self.state = engine, state
        rows = {a: store.sheet.rows_with(a, members) for a, members in (only or {}).items()}
        self.sources = Sources(store, settings, state.base, state.spread, rows)
        self.weigher = Weigher(settings)
        self.comparer = Comparer(self.sources.grid, store.sheet.shape)

    @classmethod
    def learned(cls, store: Store, axis: Axis, settings: SideSettings, base: AnyModel) -> "Field":
        """The base is fitted already, and lends its engine and seed."""
        _check(store, axis, settings, base)
        sources, candidates = Sources(store, settings, base), settings.candidates
        state = SideState(base, sources.spread_around(sources.expected))
        field = cls(store, axis, settings, base.engine, state)
        if candidates.clusters:
            state = state._replace(clusters=field._clusters(axis, candidates.clusters))
        if candidates.genres == "found":
            state = state._replace(found_genres=field._clusters(Axis.ITEM, candidates.genre_count))
        if settings.neighbours:
            everyone = np.arange(len(store.ids(axis)))
            state = state._replace(neighbours=field.nearest(everyone, settings.neighbours))
        field.state = state
        return field

    def narrowed(self, cells: Cells) -> "Field":
        """For a few pairs on a store that is still in its file: a field that reads only theirs."""
        sheet, axis, settings = self.store.sheet, self.axis, self.settings
        askers = np.unique(cells[axis.other])
        reads_all = settings.depends_on_pair or self.weigher.similarity.source == "adjusted"
        if reads_all or not sheet.spares_reading(axis.other, len(askers)):
            return self
        only = {axis.other: askers}
        if not (settings.neighbours and settings.vote == "residual"):
            only[axis] = np.union1d(cells[axis], sheet.rows_with(axis.other, askers).numbers)
            if not sheet.spares_reading(axis, len(only[axis])):
                return self
        return Field(self.store, axis, settings, self.engine, self.state, only)

    @property
    def base(self) -> AnyModel:
        assert self.state.base is not None
        return self.state.base

    @property
    def pruning_engine(self) -> EngineName:
        return EngineName.HPVD if self.engine == EngineName.CLASSIC else self.engine

    @property
    def masker(self) -> Masker:
        return Masker(self.store, by_trees=self.engine != EngineName.VPHD)

    @cached_property
    def masks(self) -> Masks:
        clusters = self.state.clusters, self.state.found_genres
        return Masks(self.store, self.axis, self.settings.candidates, *clusters)

    @cached_property
    def means(self) -> Floats:
        return self.sources.means(self.axis)

    @cached_property
    def deviations(self) -> Floats:
        return self.sources.deviations(self.axis)

    @cached_property
    def residual_scales(self) -> Floats:
        """The root mean square of each member's rounded residuals, drawn towards everyone's."""
        grid, prior = self.comparer.grid(self.axis, "residuals"), _PRIOR_RATINGS
        return np.sqrt((grid.whole(2) + prior * self.state.spread**2) / (grid.whole(0) + prior))

    @cached_property
    def heavy_voters(self) -> Ints:
        """How much of each asker's support is among the heaviest."""
        assert self.masks.heaviest is not None
        heavy = self.store.rows(self.axis).take(self.masks.heaviest)
        return np.bincount(heavy.numbers, minlength=len(self.store.ids(self.axis.other)))

    def listed(
        self, vantage: Vantage, voters: Rows, similarity: Similarity, extra: tuple[Term, ...] = ()
    ) -> Overlap:
        return self.comparer.listed(vantage, voters, similarity, self.engine, extra)

    def survey(self, members: Ints) -> Survey:
        """Some members against all who may vote."""
        similarity = self.weigher.similarity
        grid = self.comparer.grid(self.axis, similarity.source)
        engine = self.comparer.engine(
            self.axis, similarity.source, self.engine, self.masks.heaviest
        )
        return Survey(grid, engine, members, similarity, self.weigher.extra_terms)

    def nearest(self, members: Ints, count: int) -> Panels:
        """The heaviest voters of some members, from the heaviest down, before any power."""
        count = min(count, len(self.store.ids(self.axis)))
        with task(f"comparing {self.axis.noun}s", 1) as advance:
            survey, negative = self.survey(members), self.settings.negative
            lists = panels.nearest(survey, self.weigher, members, count, negative, advance)
        with phase("vote"):
            return Panels.of(ranked(lists))

    def _clusters(self, axis: Axis, count: int) -> Clusters:
        grid = self.comparer.grid(axis, "residuals")
        return find_clusters(grid, len(self.store.ids(axis.other)), count, self.base.seed)


def _check(store: Store, axis: Axis, settings: SideSettings, base: AnyModel) -> None:
    if base.ranks_only:
        raise InputError(f"base: {base.name} only ranks, so it has no residuals")
    check_genres(store, settings.candidates)
    for key, prune in settings.prunes.items():
        check_window(store, axis if key == "prune_voters" else axis.other, prune, key)
