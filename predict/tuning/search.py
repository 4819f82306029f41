"""`tune`: from a model and its ratings to the best settings found."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

import ptree
from ptree.errors import InputError, unknown_name
from ptree.files.atomic import PathLike
from ptree.predict.blending.members import bases_of
from ptree.predict.evaluation.holdout import hold_out, validation_part
from ptree.predict.models.model import AnyModel
from ptree.predict.models.registry import make_model
from ptree.predict.models.settings import merged
from ptree.predict.tuning.apt2 import USUAL_PASSES, apt2
from ptree.predict.tuning.journal import Journal, Trial
from ptree.predict.tuning.knobs import Changes, Knob, knobs_of, usual_knobs
from ptree.predict.tuning.results import Tuning
from ptree.predict.tuning.trials import Exam, Examiner
from ptree.runtime.progress import note, task
from ptree.runtime.threads import use_threads
from ptree.store.pairs import Pairs
from ptree.store.store import Store

_MOST_TRIALS = 100_000


def tune(
    model: AnyModel | str,
    data: Any,
    vary: Sequence[str] | str = (),
    *,
    scan: Mapping[str, Sequence[Any]] | None = None,
    validation: Pairs | float = 0.1,
    known: Pairs | None = None,
    passes: int | None = None,
    tries: int = 5,
    step: float = 0.5,
    journal: PathLike | None = None,
) -> Tuning:
    """Scan a grid, then adjust the settings in `vary` by APT2. With neither, adjust the usual ones.

    `validation` is a share of the ratings, or pairs, which are kept out of training. Trials are
    kept in the file `journal`, and none that is there already is run again.
    """
    model = make_model(model) if isinstance(model, str) else model
    keys = [vary] if isinstance(vary, str) else list(dict.fromkeys(vary))
    grid, kept = _grid(model, scan or {}), Journal(journal)
    if (passes is not None and passes < 1) or tries < 1 or not 0 < step < 1:
        raise InputError("passes and tries must be at least 1, and the step between 0 and 1")
    adjusts = bool(keys) or not scan
    knobs = _knobs(model.sibling(merged(model.recipe, grid[0])), keys) if adjusts else []
    expected = 1 + len(grid) + 2 * (passes or USUAL_PASSES) * tries * len(knobs)
    with use_threads(model.threads):
        store = data if isinstance(data, Store) else ptree.read(data)
        exam = _exam(model, store, validation, known)
        with task(f"tuning {model.name}", expected) as advance:
            examiner = Examiner(model, exam, kept, advance)
            best = min(examiner.run([{}, *grid])[1:], key=examiner.loss)
            if adjusts:
                best = _adjusted(examiner, best, keys, passes, tries, step)
    if best.failure is not None:
        raise InputError(f"every trial failed, the first because {best.failure}")
    if reused := len(examiner.asked) - examiner.fits:
        note(f"took {reused:,} finished trials from {journal}")
    trials = list(examiner.asked.values())
    if examiner.loss(trials[0]) < examiner.loss(best) and not adjusts:
        note("no scanned values did as well as the starting settings")
    return Tuning(model, examiner.candidate(best.changes), best, trials, examiner.fits)


def _grid(model: AnyModel, scan: Mapping[str, Sequence[Any]]) -> list[Changes]:
    """Every combination of the values, each checked before any is run."""
    for key, values in scan.items():
        if isinstance(values, str) or not len(values):
            raise InputError(f"a scan of {key} needs a list of values")
    if (size := math.prod(map(len, scan.values()))) > _MOST_TRIALS:
        raise InputError(f"the scan has {size:,} trials, and the most is {_MOST_TRIALS:,}")
    plain = [[v.item() if isinstance(v, np.generic) else v for v in vs] for vs in scan.values()]
    grid = [dict(zip(scan, values, strict=True)) for values in product(*plain)]
    for changes in grid:
        model.sibling(merged(model.recipe, changes))
    return grid


def _knobs(model: AnyModel, keys: Sequence[str]) -> list[Knob]:
    knobs = {knob.key: knob for knob in knobs_of(model.settings)}
    for key in keys:
        if key not in knobs and key in model.Settings.keys():  # noqa: SIM118
            raise InputError(f"{key} is not a number: try its values with --scan {key}=A,B")
        if key not in knobs:
            raise unknown_name("setting", key, knobs)
    chosen = [knobs[key] for key in keys] or usual_knobs(knobs, model.recipe)
    if not chosen:
        raise InputError(f"{model.name} has no usual settings to tune: give --vary or --scan")
    return chosen


def _adjusted(
    examiner: Examiner,
    start: Trial,
    keys: Sequence[str],
    passes: int | None,
    tries: int,
    step: float,
) -> Trial:
    knobs = _knobs(examiner.candidate(start.changes), keys)
    for knob in knobs if keys and not start.failure else ():
        if knob.value is None and knob.key not in start.chosen:
            raise InputError(f"{knob.key} is not set: give it a start with --set")
    best = apt2(examiner, start.changes, knobs, passes, tries, step)
    if keys:
        return best
    # A local search can end in a poor valley, and nobody tunes in order to lose to the defaults.
    usual = {knob.key: knob for knob in knobs_of(make_model(examiner.model.name).settings)}
    knobs = [usual[knob.key] for knob in knobs]
    defaults = start.changes | {knob.key: knob.value for knob in knobs}
    if not examiner.allows(defaults) or examiner.loss(*examiner.run([defaults])) >= examiner.loss(
        best
    ):
        return best
    return apt2(examiner, defaults, knobs, passes, tries, step)


def _exam(model: AnyModel, store: Store, validation: Pairs | float, known: Pairs | None) -> Exam:
    if isinstance(validation, Pairs):
        training, pairs = hold_out(store, validation), store.completed(validation)
    elif 0 < validation <= 0.5:
        training, pairs = validation_part(store, model.seed, validation)
    else:
        raise InputError(f"the validation share must be above 0 and at most 0.5, not {validation}")
    if not len(pairs):
        raise InputError(f"there is nothing to validate on, with {len(store)} ratings")
    if not store.clicks and (unrated := np.isnan(pairs.ratings)).any():
        first = int(unrated.argmax())
        raise InputError(
            f"the validation pair of user {pairs.users[first]!r} and item {pairs.items[first]!r} "
            "has no rating"
        )
    bases = [model.sibling(recipe).fit(training, known=known) for recipe in bases_of(model)]
    return Exam(training, pairs, known, bases)
