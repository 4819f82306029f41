"""What one side of the voting learns from a store, and the views that it derives."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.engines.kinds import EngineName
from ptree.engines.sums import Term
from ptree.errors import InputError
from ptree.predict.models.biases import row_totals
from ptree.predict.models.model import AnyModel
from ptree.predict.voting import grids, panels
from ptree.predict.voting.candidates import Clusters, Masks, check_genres, find_clusters
from ptree.predict.voting.comparing import Comparer, Survey, Vantage
from ptree.predict.voting.masks import check_window
from ptree.predict.voting.overlap import Overlap
from ptree.predict.voting.panels import Panels
from ptree.predict.voting.settings import SideSettings
from ptree.predict.voting.shortlists import ranked
from ptree.predict.voting.similarities import Similarity, Source
from ptree.predict.voting.weights import Weigher
from ptree.runtime.phases import phase
from ptree.runtime.progress import task
from ptree.store.pairs import Cells
from ptree.store.rows import Axis, Rows
from ptree.store.store import Store

_NOISE = 1e-9  # of the rating range: residuals below it are only rounding error


class SideState(NamedTuple):
    base: AnyModel | None = None  # left out only to find neighbours by their ratings
    spread: float = 1.0  # σ of the base's residuals
    clusters: Clusters | None = None
    found_genres: Clusters | None = None
    neighbours: Panels | None = None


class Field:
    """Targets and voters lie on `axis`. With `only`, no other member's ratings need be read."""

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
        self._rows = {a: store.sheet.rows_with(a, members) for a, members in (only or {}).items()}
        self.weigher = Weigher(settings)
        self.comparer = Comparer(self._grid, store.sheet.shape)
        self.masks = Masks(store, axis, settings.candidates, state.clusters, state.found_genres)

    @classmethod
    def learned(cls, store: Store, axis: Axis, settings: SideSettings, base: AnyModel) -> "Field":
        """The base is fitted already, and lends its engine and seed."""
        _check(store, axis, settings, base)
        field = cls(store, axis, settings, base.engine, SideState(base))
        field.state = field.state._replace(spread=field._spread(field.expected))
        candidates = settings.candidates
        if candidates.clusters:
            clusters = field._clusters(axis, candidates.clusters, base.seed)
            field.state = field.state._replace(clusters=clusters)
        if candidates.genres == "found":
            genres = field._clusters(Axis.ITEM, candidates.genre_count, base.seed)
            field.state = field.state._replace(found_genres=genres)
        field.masks = Masks(store, axis, candidates, field.state.clusters, field.state.found_genres)
        if settings.neighbours:
            neighbours = field.nearest(np.arange(len(store.ids(axis))), settings.neighbours)
            field.state = field.state._replace(neighbours=neighbours)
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

    def rows(self, axis: Axis) -> Rows:
        return self._rows[axis] if axis in self._rows else self.store.rows(axis)

    def expected(self, rated: Cells) -> Floats:
        """The base's scores of cells that the store holds, on the days that they were rated."""
        if self.base.uses_dates and self.store.dates is not None:
            rated = rated._replace(dates=self.store.dates[self.store.find(rated)])
        return self.base.score(rated)

    @cached_property
    def means(self) -> Floats:
        return self._means(self.axis)

    @cached_property
    def deviations(self) -> Floats:
        """The standard deviation of each member's ratings."""
        rows, values = self.rows(self.axis), self.store.values - self.store.values[0]
        sizes = np.maximum(rows.sizes, 1)
        variances = row_totals(rows, values**2) / sizes - (row_totals(rows, values) / sizes) ** 2
        return np.sqrt(np.where(variances > _NOISE * values[-1] ** 2, variances, 0.0))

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
        """Some members, ascending, against all who may vote."""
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

    def _means(self, axis: Axis) -> Floats:
        rows = self.rows(axis)
        return row_totals(rows, self.store.values) / np.maximum(rows.sizes, 1)

    def _spread(self, expected: grids.Expectation) -> float:
        low, high = self.store.rating_range
        return max(grids.spread_around(expected, self.store), _NOISE * ((high - low) or 1))

    def _grid(self, axis: Axis, source: Source) -> grids.Grid:
        if source == "ratings":
            return grids.rating_grid(self.store, self.rows(axis))
        expected: grids.Expectation = self.expected
        spread, bits = self.state.spread, self.settings.bits
        if source == "adjusted":
            means = self._means(axis.other)
            expected = lambda cells: means[cells[axis.other]]  # noqa: E731
            spread = self._spread(expected)
        step = spread * (self.settings.step or grids.best_step(bits))
        return grids.rounded_grid(self.store, axis, self.rows(axis), expected, bits, step)

    def _clusters(self, axis: Axis, count: int, seed: int) -> Clusters:
        grid = self.comparer.grid(axis, "residuals")
        return find_clusters(grid, len(self.store.ids(axis.other)), count, seed)


def _check(store: Store, axis: Axis, settings: SideSettings, base: AnyModel) -> None:
    if base.ranks_only:
        raise InputError(f"base: {base.name} only ranks, so it has no residuals")
    check_genres(store, settings.candidates)
    for key, prune in settings.prunes.items():
        check_window(store, axis if key == "prune_voters" else axis.other, prune, key)
