"""Finished trials, kept in a file so that a search that was killed repeats none."""

import json
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from ptree.errors import InputError
from ptree.files.atomic import PathLike, replacing
from ptree.predict.tuning.knobs import Changes


class Trial(NamedTuple):
    key: str  # a hash of the data, the seed and every setting
    changes: Changes
    score: float | None  # the RMSE, or the nDCG of a model that only ranks
    seconds: float
    chosen: dict[str, int | float]  # what the model picked for its unset settings
    failure: str | None = None


class Journal:
    """A line of JSON for each trial. Those of other searches are kept, and never match a key."""

    def __init__(self, path: PathLike | None) -> None:
        self.path = None if path is None else Path(path)
        self.trials = {trial.key: trial for trial in self._read()}

    def add(self, trial: Trial) -> None:
        self.trials[trial.key] = trial
        if self.path is not None:
            lines = [*self._lines(), json.dumps(trial._asdict(), default=repr).encode()]
            with replacing(self.path) as file:
                file.write(b"\n".join(lines) + b"\n")

    def _lines(self) -> list[bytes]:
        if self.path is None or not self.path.is_file():
            return []
        try:
            return self.path.read_bytes().splitlines()
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from error

    def _read(self) -> list[Trial]:
        trials, reader = [], TypeAdapter(Trial)
        for number, line in enumerate(self._lines(), 1):
            try:
                trials += [reader.validate_json(line)] if line.strip() else []
            except ValidationError:
                raise InputError(
                    f"{self.path}, line {number}: not a trial. Keep the trials in another file"
                ) from None
        return trials
