"""The model file: the training store, the settings and what was learned, without pickle."""

import json
import types
import typing
from typing import Any, NoReturn

import numpy as np

import ptree
from ptree.arrays import Array
from ptree.errors import InputError
from ptree.files.atomic import PathLike
from ptree.files.container import Container, write_container
from ptree.predict.models.biases import Biases
from ptree.predict.models.confidence import Calibration
from ptree.predict.models.model import AnyModel, Model
from ptree.predict.models.registry import make_model
from ptree.store.store import Store


def save(model: AnyModel, path: PathLike) -> None:
    facts, sections = model.store.contents()
    facts["model"] = _packed(model, "model", sections)
    facts["biases"] = _packed(model.biases, "biases", sections)
    facts["calibration"] = _packed(vars(model).get("calibration"), "calibration", sections)
    write_container(path, "model", facts, sections)


def load(path: PathLike, titles: Any = None, **run: Any) -> AnyModel:
    """A saved model, with any further titles. `run` may give the engine and the threads."""
    file = Container(path, "model")
    store = Store.open(file)
    reader = _Reader(file, store if titles is None else ptree.read(store, titles=titles), run)
    model: AnyModel = reader.unpacked(file.facts["model"], Model)
    model.biases = reader.unpacked(file.facts["biases"], Biases)
    if file.facts.get("calibration"):
        model.calibration = reader.unpacked(file.facts["calibration"], Calibration)
    return model


def _packed(value: Any, name: str, sections: dict[str, Array]) -> Any:
    """A value as JSON, with its arrays moved into `sections`."""
    if isinstance(value, np.ndarray):
        # A blend's member may also be the base of another.
        name = next((earlier for earlier, array in sections.items() if array is value), name)
        sections[name] = value
        return {"array": name}
    if isinstance(value, Model):
        learned = _packed(value.learned, name, sections)
        return {
            "recipe": json.loads(json.dumps(value.recipe, default=_refuse)),
            "seed": value.seed,
            "learned": learned,
        }
    if hasattr(value, "_asdict"):
        parts = value._asdict().items()
        return {"fields": {key: _packed(part, f"{name}/{key}", sections) for key, part in parts}}
    if isinstance(value, list):
        return [_packed(part, f"{name}/{place}", sections) for place, part in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _refuse(setting: Any) -> NoReturn:
    raise InputError(f"a model file holds no code, so it cannot keep the setting {setting!r}")


class _Reader(typing.NamedTuple):
    file: Container
    store: Store
    run: dict[str, Any]

    def unpacked(self, packed: Any, hint: Any) -> Any:
        """The reverse of `_packed`. Classes come from annotations, so a file names none."""
        if typing.get_origin(hint) in (typing.Union, types.UnionType):
            hint = typing.get_args(hint)[0]
        match packed:
            case {"array": name}:
                return self.file.array(name)
            case {"recipe": recipe, "seed": seed, "learned": learned}:
                model = make_model(recipe, **self.run | {"seed": seed})
                return model.restore(self.store, self.unpacked(learned, model.Learned))
            case {"fields": fields}:
                hints = typing.get_type_hints(hint)
                return hint(**{key: self.unpacked(fields[key], hints[key]) for key in fields})
            case list():
                return [self.unpacked(part, typing.get_args(hint)[0]) for part in packed]
        return packed
