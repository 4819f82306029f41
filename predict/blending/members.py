"""Fitting a blend's members: without the probe, and then on everything."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ptree.arrays import Floats
from ptree.predict.cluster.jobs import as_finished
from ptree.predict.models.model import AnyModel
from ptree.runtime.progress import task
from ptree.store.pairs import Cells
from ptree.store.store import Store

_QUICK_BASES = ("mean", "baseline")  # not worth holding their voters on one worker


class Split(NamedTuple):
    store: Store
    rest: Store  # less the probe
    probe: Cells
    known: Cells | None


class Member(NamedTuple):
    model: AnyModel  # fitted on everything
    predictions: Floats  # of the probe, by a fit that had not seen it


def fitted_members(models: Sequence[AnyModel], split: Split) -> list[Member]:
    families = _families(models)
    members: dict[int, Member] = {}
    pieces = [[models[place] for place in family] for family in families]
    with task("fitting members", len(models)) as advance:
        for position, fitted in as_finished(_fit_family, split, pieces):
            members |= dict(zip(families[position], fitted, strict=True))
            advance(len(fitted))
    return [members[place] for place in range(len(models))]


def bases_of(model: AnyModel) -> list[dict[str, Any]]:
    """The distinct recipes of the models on whose residuals this one votes."""
    recipes = [side.settings.base for side in getattr(model, "sides", ())]
    return [recipe for place, recipe in enumerate(recipes) if recipe not in recipes[:place]]


def _families(models: Sequence[AnyModel]) -> list[list[int]]:
    """The members' places, grouped so that no two groups need the same fit."""
    families: list[tuple[set[str], list[int]]] = []
    for place, model in enumerate(models):
        needs, places = set(_fits_behind(model)), [place]
        for family in [family for family in families if family[0] & needs]:
            families.remove(family)
            needs, places = needs | family[0], family[1] + places
        families.append((needs, places))
    return [places for _, places in families]


def _fits_behind(model: AnyModel) -> Iterator[str]:
    yield repr(model.recipe)
    for base in bases_of(model):
        if base["model"] not in _QUICK_BASES:
            yield from _fits_behind(model.sibling(base))


def _fit_family(split: Split, family: list[AnyModel]) -> list[Member]:
    known = split.known
    # Where the pairs to come are known to be rated, so are the probe's that stand for them.
    hinted = known and Cells(*map(np.concatenate, zip(known, split.probe, strict=True)))
    trials = _fitted(family, split.rest, hinted)
    predictions = [trial.answer(split.probe).predictions for trial in trials]
    if len(family) == 1:
        family = [_settled(trials[0])]
    trials.clear()
    return list(map(Member, _fitted(family, split.store, known), predictions))


def _fitted(family: list[AnyModel], store: Store, known: Cells | None) -> list[AnyModel]:
    fits: dict[str, AnyModel] = {}

    def fit(recipe: dict[str, Any]) -> AnyModel:
        if repr(recipe) not in fits:
            model = family[0].sibling(recipe)
            model.lent = [fit(base) for base in bases_of(model)]
            fits[repr(recipe)] = model.fit(store, known=known)
        return fits[repr(recipe)]

    return [fit(model.recipe) for model in family]


def _settled(trial: AnyModel) -> AnyModel:
    """The model with the settings that it chose, so that its refit need not search again."""
    history = getattr(trial.learned, "history", None)
    chosen = history.chosen if history else {}
    unset = {key: value for key, value in chosen.items() if trial.recipe.get(key, 0) is None}
    return trial.sibling(trial.recipe | unset)
