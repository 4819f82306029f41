from typing import Annotated, Any

import typer

import ptree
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
    """Describe ratings, a store, a model file or a saved table."""
    from ptree.files.container import FORMAT_VERSION, Container, is_container
    from ptree.store.facts import facts_of

    file, store, recipe = Container(data) if is_container(data) else None, None, None
    if file and file.kind == "table":
        table = ptree.Table.open(data)
        facts: dict[str, Any] = {"rows": len(table), "columns": table.columns}
    else:
        facts = facts_of(store := reading.store(data))
    if file:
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
