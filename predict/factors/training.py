"""Epochs, early stopping and the choice of a penalty, for every model that trains."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from pydantic import Field

from ptree.arrays import Floats
from ptree.errors import InputError
from ptree.predict.evaluation.errors import rmse
from ptree.predict.evaluation.holdout import validation_part
from ptree.predict.factors.history import History
from ptree.predict.factors.penalties import likeliest_shrinkage
from ptree.predict.models.biases import SHRINKAGE
from ptree.predict.models.model import LearnedT, Model
from ptree.predict.models.settings import Settings
from ptree.runtime.progress import task
from ptree.store.pairs import Cells
from ptree.store.store import Store

_FEWEST_TO_VALIDATE = 200  # ratings; a tenth of fewer says nothing
_PENALTY_STEP = 1.4
_PENALTY_STEPS = 6
_WORTHWHILE = 2e-4  # the share by which an error must fall to count as lower
_ASTRAY = 10.0  # deviations of training error, which only divergence reaches


class PenalisedSettings(Settings):
    regularisation: float | None = Field(
        None, gt=0, le=10_000, description="The penalty on squared factors. Unset: from the data."
    )
    shrinkage: float | None = Field(
        None, gt=0, le=10_000, description="The penalty on squared biases. Unset: from the data."
    )


class TrainingSettings(PenalisedSettings):
    epochs: int | None = Field(
        None, ge=1, le=10_000, description="Passes over the ratings. Unset: stop early."
    )


class DescentSettings(TrainingSettings):
    rate: float = Field(0.03, gt=0, le=100, description="The learning rate of the first epoch.")
    decay: float = Field(0.94, gt=0, le=1, description="What each epoch multiplies the rate by.")

    def rate_at(self, epoch: int) -> float:
        return self.rate * self.decay**epoch


TrainingSettingsT = TypeVar("TrainingSettingsT", bound=PenalisedSettings)


class Lesson(NamedTuple):
    """What one fit learns from."""

    store: Store
    known: Cells | None
    regularisation: float
    seed: int
    shrinkage: float = SHRINKAGE


class Trainer(ABC):
    """One fit under way."""

    @abstractmethod
    def step(self, epoch: int) -> float:
        """Run an epoch, counted from 0. Returns its mean squared error in standard scores."""

    @abstractmethod
    def score(self, cells: Cells) -> Floats: ...

    @abstractmethod
    def learned(self, history: History) -> Any: ...


class _Validation(NamedTuple):
    store: Store  # the rest
    cells: Cells
    ratings: Floats

    @classmethod
    def of(cls, store: Store, seed: int) -> "_Validation | None":
        if len(store) < _FEWEST_TO_VALIDATE:
            return None
        rest, pairs = validation_part(store, seed)
        cells = rest.cells(pairs)
        usable = rest.knows_both(cells)
        return cls(rest, cells.take(usable), pairs.ratings[usable]) if usable.any() else None

    def error(self, trainer: Trainer) -> float:
        return rmse(trainer.score(self.cells).clip(*self.store.rating_range), self.ratings)


class _Trial(NamedTuple):
    regularisation: float
    errors: list[float]  # on the validation part, by epoch
    epochs: int

    @property
    def error(self) -> float:
        return self.errors[self.epochs - 1]


class Trained(Model[TrainingSettingsT, LearnedT], Generic[TrainingSettingsT, LearnedT]):
    """Unset settings are chosen on a tenth of the ratings, and then all of them are learned."""

    most_to_search: ClassVar[int] = 3_000_000  # ratings; above this, the first guess stands
    most_epochs: ClassVar[int] = 60
    patience: ClassVar[int] = 8  # epochs without a lower error that end a trial, after as many

    @abstractmethod
    def trainer(self, lesson: Lesson) -> Trainer: ...

    @abstractmethod
    def first_regularisation(self, store: Store) -> float:
        """A good guess from the shape of the data."""

    def learn(self, store: Store, known: Cells | None) -> LearnedT:
        regularisation = self.settings.regularisation or _rounded(self.first_regularisation(store))
        shrinkage = self.settings.shrinkage or _rounded(likeliest_shrinkage(store))
        lesson = Lesson(store, known, regularisation, self.seed, shrinkage)
        trial = self._chosen(lesson)
        trainer = self.trainer(lesson._replace(regularisation=trial.regularisation))
        errors = []
        with task(f"training {self.name}", trial.epochs) as advance:
            for epoch in range(trial.epochs):
                errors.append(self._step(trainer, epoch) * store.deviation)
                advance(status=f"epoch {epoch + 1}, training RMSE {errors[-1]:.4f}")
        chosen = {
            "epochs": trial.epochs,
            "regularisation": trial.regularisation,
            "shrinkage": shrinkage,
        }
        learned: LearnedT = trainer.learned(History(errors, trial.errors, chosen))
        return learned

    @property
    def _given_epochs(self) -> int | None:
        """A model without the setting is solved in one step."""
        return self.settings.epochs if isinstance(self.settings, TrainingSettings) else 1

    def _chosen(self, lesson: Lesson) -> _Trial:
        store, first, epochs = lesson.store, lesson.regularisation, self._given_epochs
        searches = self.settings.regularisation is None and len(store) <= self.most_to_search
        validation = _Validation.of(store, self.seed) if searches or epochs is None else None
        if validation is None:
            return _Trial(first, [], epochs or self.most_epochs)
        attempt = partial(self._trial, validation, lesson)
        return _searched(attempt, first) if searches else attempt(first)

    def _trial(self, validation: _Validation, lesson: Lesson, penalty: float) -> _Trial:
        trainer = self.trainer(lesson._replace(store=validation.store, regularisation=penalty))
        epochs, errors, best = self._given_epochs, [], 0
        with task(f"trying regularisation {penalty:g}", epochs or self.most_epochs) as advance:
            for epoch in range(epochs or self.most_epochs):
                self._step(trainer, epoch)
                errors.append(validation.error(trainer))
                advance(status=f"epoch {epoch + 1}, validation RMSE {errors[-1]:.4f}")
                if epochs or _is_lower(errors[epoch], errors[best]):
                    best = epoch
                elif epoch - max(best, self.patience) >= self.patience:
                    break
        return _Trial(penalty, errors, best + 1)

    def _step(self, trainer: Trainer, epoch: int) -> float:
        error = math.sqrt(trainer.step(epoch))
        if error < _ASTRAY:
            return error
        remedy = ": set a higher regularisation"
        if isinstance(self.settings, DescentSettings):
            remedy = f" at learning rate {self.settings.rate_at(epoch):g}: set a lower rate"
        raise InputError(f"{self.name} diverged in epoch {epoch + 1}{remedy}")


def _searched(attempt: Callable[[float], _Trial], first: float) -> _Trial:
    """Walk down from the first penalty until the error rises, and up if that found nothing."""
    best = attempt(first)
    for step in (1 / _PENALTY_STEP, _PENALTY_STEP):
        for steps in range(1, _PENALTY_STEPS + 1):
            trial = attempt(_rounded(first * step**steps))
            if _is_lower(trial.error, best.error):
                best = trial
            # A penalty that kills every factor ties with its neighbours, so a tie goes on down.
            elif step > 1 or _is_lower(best.error, trial.error):
                break
        if best.regularisation != first:
            break
    return best


def _is_lower(error: float, best: float) -> bool:
    return error < best * (1 - _WORTHWHILE)


def _rounded(penalty: float) -> float:
    """To a few digits, so that a user can give the chosen value back and get the same model."""
    return float(f"{penalty:.3g}")
