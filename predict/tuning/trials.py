"""One trial is one fit, scored on ratings that it has not seen."""

import hashlib
import json
import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import ptree
from ptree.errors import InputError
from ptree.predict.cluster.jobs import as_finished
from ptree.predict.evaluation.errors import rmse
from ptree.predict.models.model import AnyModel
from ptree.predict.models.settings import merged
from ptree.predict.tuning.journal import Journal, Trial
from ptree.predict.tuning.knobs import Changes
from ptree.runtime.progress import Advance, Listener, listening
from ptree.store.pairs import Pairs
from ptree.store.store import Store


class Exam(NamedTuple):
    """What every trial shares."""

    training: Store
    validation: Pairs
    known: Pairs | None
    bases: list[AnyModel]  # fitted once, for the trials that leave them as they are

    def digest(self) -> str:
        store = self.training
        digest = hashlib.sha256(f"{ptree.__version__} {store.digest} {store.rating_range}".encode())
        digest.update(b"" if store.catalog is None else store.catalog.write_json().encode())
        for pairs in (self.validation, self.known):
            for array in (*store.cells(pairs), pairs.ratings) if pairs else ():
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


class Examiner:
    """Runs the trials that the journal lacks, and lists those that a search asked for."""

    def __init__(self, model: AnyModel, exam: Exam, journal: Journal, advance: Advance) -> None:
        self.model, self._exam, self._journal, self._advance = model, exam, journal, advance
        self._setting = f"{exam.digest()} {model.seed}"
        self.asked: dict[str, Trial] = {}
        self.fits = 0

    def loss(self, trial: Trial) -> float:
        """Lower is better."""
        if trial.score is None:
            return math.inf
        return -trial.score if self.model.ranks_only else trial.score

    def candidate(self, changes: Changes) -> AnyModel:
        return self.model.sibling(merged(self.model.recipe, changes))

    def allows(self, changes: Changes) -> bool:
        try:
            self.candidate(changes)
        except InputError:
            return False
        return True

    def run(self, batch: Sequence[Changes]) -> list[Trial]:
        """The trial of each set of changes. Each is in the journal as soon as it ends."""
        models = [self.candidate(changes) for changes in batch]
        keys, trials = [self._key(model) for model in models], self._journal.trials
        orders = {
            key: (model, changes)
            for key, model, changes in zip(keys, models, batch, strict=True)
            if key not in trials
        }
        self._advance(len(batch) - len(orders))
        for _, trial in as_finished(_attempt, self._exam, orders.items()) if orders else ():
            self._journal.add(trial)
            self.fits += 1
            self._advance(1, _status(trial))
        results = [trials[k]._replace(changes=c) for k, c in zip(keys, batch, strict=True)]
        self.asked |= {trial.key: trial for trial in results}
        return results

    def _key(self, model: AnyModel) -> str:
        text = json.dumps([self._setting, model.recipe], sort_keys=True, default=repr)
        return hashlib.sha256(text.encode()).hexdigest()[:20]


def _attempt(exam: Exam, order: tuple[str, tuple[AnyModel, Changes]]) -> Trial:
    (key, (unfitted, changes)), started = order, time.perf_counter()
    model = unfitted.sibling(unfitted.recipe)  # so that the order keeps no fit alive
    model.lent = exam.bases
    try:
        with listening(Listener()):
            score = _score(model.fit(exam.training, known=exam.known), exam.validation)
    except InputError as error:  # such as a rate that diverges, which only rules these settings out
        return Trial(key, changes, None, time.perf_counter() - started, {}, str(error))
    history: Any = getattr(model.learned, "history", None)
    chosen = dict(history.chosen) if history else {}
    return Trial(key, changes, score, time.perf_counter() - started, chosen)


def _score(model: AnyModel, validation: Pairs) -> float:
    if model.ranks_only:
        from ptree.predict.ranking.measures import ranking_measures

        return ranking_measures(model, validation)["ndcg"]
    return rmse(model.answer(validation).predictions, validation.ratings)


def _status(trial: Trial) -> str:
    return "the last failed" if trial.score is None else f"the last scored {trial.score:.4f}"
