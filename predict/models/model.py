"""The protocol of every model, and all that is written once around it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

import ptree
from ptree.arrays import Floats, Ints
from ptree.engines.kinds import EngineName
from ptree.errors import InputError, unknown_name
from ptree.files.atomic import PathLike
from ptree.predict.models import settings as base
from ptree.predict.models.answers import Answers, Estimates
from ptree.predict.models.biases import Biases, fit_biases
from ptree.predict.models.confidence import Calibration, calibrate
from ptree.predict.models.registry import make_model
from ptree.runtime.threads import use_threads
from ptree.store.ids import UNKNOWN
from ptree.store.pairs import Cells, Pairs
from ptree.store.rows import Axis
from ptree.store.store import Store

if TYPE_CHECKING:
    import polars as pl

SettingsT = TypeVar("SettingsT", bound=base.Settings)
LearnedT = TypeVar("LearnedT")


class Newcomer(NamedTuple):
    """The ratings of a user whom the model has not seen."""

    items: Ints  # ascending numbers of items that have ratings in the store
    ratings: Floats


class Model(ABC, Generic[SettingsT, LearnedT]):
    """A subclass gives `learn`, `score` and `score_newcomer`, which see numbers and never IDs.

    `Learned` is an annotated named tuple of arrays, numbers, text, models, lists and other such
    tuples. It is all that a model file keeps besides the settings and the store.
    """

    name: ClassVar[str]
    Settings: ClassVar[type[base.Settings]]
    Learned: ClassVar[type[Any]]
    ranks_only: ClassVar[bool] = False
    uses_dates = False  # whether `score` reads the cells' dates
    shares_work = False  # whether `score_items` is much cheaper for each user when it has many

    store: Store
    learned: LearnedT
    lent: Sequence["AnyModel"] = ()  # fitted models that need not be fitted again as its parts

    def __init__(
        self,
        settings: SettingsT | None = None,
        /,
        *,
        engine: str = EngineName.AUTO,
        threads: int | None = None,
        seed: int = 0,
        **changes: Any,
    ) -> None:
        if engine not in list(EngineName):
            raise unknown_name("engine", engine, EngineName)
        if seed < 0:
            raise InputError(f"the seed must not be negative, but is {seed}")
        if settings is None or changes:
            given = settings.model_dump() if settings else {}
            settings = self.Settings.of(base.merged(given, changes))  # type: ignore[assignment]
        assert settings is not None
        self.settings: SettingsT = settings
        self.engine, self.threads, self.seed = EngineName(engine), threads, seed

    def __repr__(self) -> str:
        usual = self.Settings().model_dump()
        changed = {k: v for k, v in self.settings.model_dump().items() if v != usual[k]}
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in changed.items())})"

    def __getattr__(self, name: str) -> Any:
        if name in ("store", "learned"):
            raise InputError(f"the {self.name} model is not fitted yet: call fit first")
        raise AttributeError(name)

    @abstractmethod
    def learn(self, store: Store, known: Cells | None) -> LearnedT:
        """Fit to a store. `known` are more cells that were rated, with their ratings hidden."""

    @abstractmethod
    def score(self, cells: Cells) -> Floats:
        """Unclipped float64 scores of cells whose user and item both have ratings."""

    @abstractmethod
    def score_newcomer(self, newcomer: Newcomer, items: Ints) -> Floats:
        """Scores for a folded-in user: the items' side of the model stays as it is."""

    def estimate(self, cells: Cells) -> Estimates:
        """`score`, with whatever else the model knows of each answer."""
        return Estimates(self.score(cells))

    def score_items(self, users: Ints) -> Floats:
        """A new array with a row for each user, of a score for every item.

        Those of items that the user has rated, or that nobody has, mean nothing.
        """
        store, rated = self.store, self.store.sheet.rows_of(Axis.USER, users)
        # By item, so that an item's terms are fetched once for all the users.
        is_wanted = (store.sizes(Axis.ITEM) > 0)[:, None].repeat(len(users), axis=1)
        is_wanted[rated.numbers, rated.owners()] = False
        askers = np.broadcast_to(users.astype(np.int32), is_wanted.shape)[is_wanted]
        items = np.arange(len(store.items), dtype=np.int32).repeat(is_wanted.sum(axis=1))
        scores = np.zeros(is_wanted.shape)
        if len(items):
            scores[is_wanted] = self.score(Cells.of(askers, items))
        return np.ascontiguousarray(scores.T)

    def score_newcomers(self, newcomers: Sequence[Newcomer], asked: Sequence[Ints]) -> list[Floats]:
        """`score_newcomer` of each, for a model that can share the work of folding them in."""
        return list(map(self.score_newcomer, newcomers, asked))

    def item_factors(self) -> Floats | None:
        """A vector for each item, if the model has a space in which related items lie close."""
        return None

    def fallback_biases(self) -> Biases:
        return fit_biases(self.store)

    def fall_back(self, cells: Cells) -> Floats:
        """Scores where the user or the item is `UNKNOWN` or has no ratings."""
        return self.biases.score(cells)

    @cached_property
    def biases(self) -> Biases:
        return self.fallback_biases()

    @cached_property
    def calibration(self) -> Calibration:
        """Made on first use, which fits the model a second time. A model file keeps it."""
        with use_threads(self.threads):
            return calibrate(self)

    @property
    def recipe(self) -> dict[str, Any]:
        """The name and every setting, from which `make_model` builds this model again."""
        return {"model": self.name, **self.settings.model_dump()}

    def sibling(self, recipe: str | dict[str, Any]) -> "AnyModel":
        """Another model, unfitted, with this one's engine, threads and seed."""
        return make_model(recipe, engine=self.engine, threads=self.threads, seed=self.seed)

    def fitted_sibling(
        self, recipe: dict[str, Any], store: Store, known: Cells | None
    ) -> "AnyModel":
        """The same, fitted, unless it is among those that were lent."""
        found = (model for model in self.lent if model.store is store and model.recipe == recipe)
        return next(found, None) or self.sibling(recipe).fit(store, known=known)

    def fit(self, data: Any, *, known: Pairs | Cells | None = None) -> Self:
        """Learn from a store, or from anything that `ptree.read` reads."""
        with use_threads(self.threads):
            store = data if isinstance(data, Store) else ptree.read(data)
            if not len(store):
                raise InputError("there are no ratings to learn from")
            if store.clicks and not self.ranks_only:
                raise InputError(f"{self.name} needs ratings, and these are clicks: use picks")
            _ = store.scale  # refuses ratings that lie on no grid
            cells = store.cells(known) if isinstance(known, Pairs) else known
            if cells is not None:
                cells = cells.take((cells.users != UNKNOWN) & (cells.items != UNKNOWN))
            return self.restore(store, self.learn(store, cells))

    def restore(self, store: Store, learned: LearnedT) -> Self:
        """Take on a fitted state, and forget whatever was derived from an earlier one."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(self)[name]
        self.store, self.learned = store, learned
        return self

    def predict(self, users: Any, items: Any, dates: Any = None) -> Floats:
        """The predicted rating of each pair of IDs."""
        return self.answer(Pairs.of(users, items, dates)).predictions

    def answer(self, pairs: Pairs | Cells) -> Answers:
        """Predictions with their flags."""
        if self.ranks_only:
            raise InputError(f"{self.name} only ranks: use recommend, or another model")
        cells = self.store.cells(pairs) if isinstance(pairs, Pairs) else pairs
        has_user, has_item = (self.store.has_ratings(axis, cells[axis]) for axis in Axis)
        usable, scores = has_user & has_item, np.empty(cells.size)
        with use_threads(self.threads):
            estimates = self.estimate(cells.take(usable)) if usable.any() else Estimates(scores[:0])
            scores[usable] = estimates.scores
            if not usable.all():
                scores[~usable] = self.fall_back(cells.take(~usable))
        if not np.isfinite(scores).all():
            raise InputError(f"{self.name} gave a score that is not a number: check its settings")
        return Answers(np.clip(scores, *self.store.rating_range), has_user, has_item, estimates)

    def expected_errors(self, users: Any, items: Any, dates: Any = None) -> Floats:
        """The confidence of each prediction, as the error to expect in rating units."""
        cells = self.store.cells(Pairs.of(users, items, dates))
        return self.calibration.expected_errors(self, cells, self.answer(cells))

    def recommend(self, user: Any, top: int = 10, **filters: Any) -> "pl.DataFrame":
        """The best items that a user has not seen."""
        from ptree.predict.ranking.lists import recommend

        with use_threads(self.threads):
            return recommend(self, user, top=top, **filters)

    def save(self, path: PathLike) -> None:
        from ptree.predict.models.saving import save

        with use_threads(self.threads):
            save(self, path)


AnyModel = Model[Any, Any]
