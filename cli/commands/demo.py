from typing import Annotated

import typer

from ptree.cli.options import Json, Seed, Threads, grouped
from ptree.cli.output import show, show_json, show_table
from ptree.runtime.progress import note


@grouped
def command(
    ratings: Annotated[int, typer.Option(min=1000, help="How many to generate.")] = 500_000,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Run the main job on generated data: hold a probe out, and predict it by voting."""
    from ptree.predict.evaluation.contest import evaluate
    from ptree.predict.evaluation.holdout import hold_out
    from ptree.predict.evaluation.predictions import predictions
    from ptree.predict.voting.models import ItemVote
    from ptree.synth.generator import synthesize

    note("the first run compiles its kernels, and later ones load them")
    store, probe, _ = synthesize(ratings, seed=seed)
    training = hold_out(store, probe)
    first = predictions(ItemVote().fit(training), probe).table().drop("flag").head(5)
    scores = evaluate(training, ["mean", "baseline", "item-vote", "user-vote"], test=probe).table
    if json:
        show_json({"models": scores, "predictions": first, "seed": seed}, store)
        return
    show(
        f"{len(store):,} generated ratings, {len(store.users):,} users, {len(store.items):,} items"
    )
    show_table(first, f"\nThe first of {len(probe):,} probe pairs, by item voting:")
    show_table(scores.drop("asymmetric"), "\nEach model on the whole probe:")
    show("\nWith your own files:  ptree predict ratings.csv -i pairs.csv -o predictions.csv")
