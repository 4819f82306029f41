"""The options of every command that fits a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from ptree.cli.options import Engine, Seed, Threads
from ptree.cli.reading import Reading
from ptree.engines.kinds import EngineName
from ptree.errors import InputError
from ptree.predict.models.registry import DEFAULT_MODEL, MODELS

if TYPE_CHECKING:
    from ptree.predict.models.model import AnyModel
    from ptree.store.pairs import Pairs
    from ptree.store.store import Store


@dataclass(frozen=True)
class Fitting:
    model: Annotated[
        list[str] | None,
        typer.Option(
            "-m",
            "--model",
            help=f"One of {', '.join(MODELS)}.",
            autocompletion=lambda: list(MODELS),
        ),
    ] = None
    config: Annotated[
        list[str] | None,
        typer.Option("-c", "--config", help="A .toml file, an mpp config, or a preset's name."),
    ] = None
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")
    ] = None
    threads: Threads = None
    engine: Engine = EngineName.AUTO
    seed: Seed = 0
    holdout: Annotated[
        str, typer.Option(metavar="asked|none|FILE", help="Pairs to keep out of training.")
    ] = "asked"
    known: Annotated[
        str | None, typer.Option(metavar="FILE", help="Pairs known to be rated, as qualifying is.")
    ] = None

    def unfitted(self, default: str = DEFAULT_MODEL) -> "AnyModel":
        """The one model that the options describe."""
        models, configs = self.model or [], self.config or []
        if len(models) > 1 or len(configs) > 1:
            raise InputError("this command takes one -m and one -c; evaluate takes several")
        return self.made(next(iter(models), None), next(iter(configs), None), default)

    def made(
        self, name: str | None, config: str | None, default: str = DEFAULT_MODEL
    ) -> "AnyModel":
        from ptree.predict.configs.resolve import resolve
        from ptree.predict.models.registry import make_model

        recipe = resolve(name, config, self.assignments or (), default)
        return make_model(recipe, engine=self.engine, threads=self.threads, seed=self.seed)

    def each(self, data: str, default: str) -> "dict[str, AnyModel]":
        """A labelled model for each -m and each -c, or else like the one in a model file."""
        from ptree.predict.configs.resolve import resolve_each
        from ptree.predict.models.registry import make_model

        if not (self.model or self.config or self.assignments) and (saved := self.saved(data)):
            return {saved.name: saved}
        recipes = resolve_each(self.model or [], self.config or [], self.assignments or [], default)
        run = {"engine": self.engine, "threads": self.threads, "seed": self.seed}
        return {label: make_model(recipe, **run) for label, recipe in recipes.items()}

    def training(self, store: "Store", reading: Reading, asked: "Pairs | None" = None) -> "Store":
        """The store less what `--holdout` keeps out."""
        from ptree.predict.evaluation.holdout import hold_out

        choices = {"asked": asked, "none": None}
        held = choices[self.holdout] if self.holdout in choices else reading.pairs(self.holdout)
        return store if held is None else hold_out(store, held)

    def known_pairs(self, reading: Reading) -> "Pairs | None":
        return reading.pairs(self.known) if self.known else None

    def saved(self, data: str, reading: Reading | None = None) -> "AnyModel | None":
        """The model in `data`, if that is a model file."""
        from ptree.files.container import Container, is_container

        if not is_container(data) or Container(data).kind != "model":
            return None
        if self.model or self.config or self.assignments or self.known or self.holdout != "asked":
            raise InputError(
                f"{data} is already fitted, so -m, -c, --set, --holdout and --known do not apply"
            )
        from ptree.predict.models.saving import load

        titles = reading.titles if reading else None
        return load(data, titles, engine=self.engine, threads=self.threads)

    def fitted(self, data: str, reading: Reading, default: str = DEFAULT_MODEL) -> "AnyModel":
        """The model in a model file, or one fitted now to other data."""
        if model := self.saved(data, reading):
            return model
        model = self.unfitted(default)
        store = self.training(reading.store(data), reading)
        return model.fit(store, known=self.known_pairs(reading))

    def fitted_for(
        self, data: str, reading: Reading, read_asked: "Callable[[], Pairs]"
    ) -> "tuple[AnyModel, Pairs]":
        """The same, with the asked pairs held out, and those with the data's dates and ratings."""
        if model := self.saved(data, reading):
            return model, model.store.completed(read_asked())
        model, asked = self.unfitted(), read_asked()
        store = reading.store(data)
        asked = store.completed(asked)
        store = self.training(store, reading, asked)  # which frees the whole one
        return model.fit(store, known=self.known_pairs(reading)), asked
