from typing import Annotated

import typer

from ptree.cli.fitting import Fitting
from ptree.cli.options import Json, Output, grouped
from ptree.cli.output import show, show_facts, show_json


@grouped
def command(
    fitting: Fitting,
    list_presets: Annotated[bool, typer.Option("--presets", help="List the presets.")] = False,
    output: Output = None,
    json: Json = False,
) -> None:
    """Print the resolved settings as commented TOML, which -c reads."""
    from ptree.files.atomic import replacing
    from ptree.predict.configs.printing import as_toml
    from ptree.predict.configs.resolve import presets

    if list_presets:
        summaries = {name: path.read_text().splitlines()[0][2:] for name, path in presets().items()}
        (show_json if json else show_facts)(summaries)
    elif json:
        show_json({}, model=fitting.unfitted())
    elif output:
        text = as_toml(fitting.unfitted())
        with replacing(output) as file:
            file.write(text.encode())
    else:
        show(as_toml(fitting.unfitted()).rstrip())
