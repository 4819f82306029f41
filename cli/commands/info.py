from typing import Annotated

import typer

from ptree.cli.options import DataOrModel, Json, grouped
from ptree.cli.output import show, show_facts, show_json
from ptree.cli.reading import Reading


@grouped
def command(
    data: DataOrModel,
    reading: Reading,
    verify: Annotated[bool, typer.Option("--verify", help="Check every byte of a file.")] = False,
    json: Json = False,
) -> None:
    """Describe ratings, a store or a model file."""
    from ptree.files.container import FORMAT_VERSION, Container, is_container
    from ptree.store.facts import facts_of

    store, recipe = reading.store(data), None
    facts = facts_of(store)
    if is_container(data):
        file = Container(data)
        if verify:
            file.verify()
        facts |= {"file": file.kind, "format_version": FORMAT_VERSION, "bytes": file.size}
        if file.kind == "model":
            recipe = file.facts["model"]["recipe"]
            facts |= {"model": recipe["model"], "seed": file.facts["model"]["seed"]}
    if json:
        show_json(facts | ({"settings": recipe} if recipe else {}), store)
        return
    show_facts(facts)
    if recipe:
        from ptree.predict.configs.printing import as_toml
        from ptree.predict.models.registry import make_model

        show("\n" + as_toml(make_model(recipe)).rstrip())
