"""The one table from a model's name to its class."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ptree.errors import InputError, unknown_name

if TYPE_CHECKING:
    from ptree.predict.models.model import AnyModel

DEFAULT_MODEL = "item-vote"

# Named rather than imported, so that a command loads only the model that it uses.
MODELS = {
    "mean": ("ptree.predict.models.baseline", "Mean"),
    "baseline": ("ptree.predict.models.baseline", "Baseline"),
    "item-vote": ("ptree.predict.voting.models", "ItemVote"),
    "user-vote": ("ptree.predict.voting.models", "UserVote"),
    "vote": ("ptree.predict.voting.models", "Vote"),
    "content": ("ptree.predict.factors.content", "Content"),
    "svd": ("ptree.predict.factors.svd", "SVD"),
    "svd++": ("ptree.predict.factors.svdpp", "SVDpp"),
    "timesvd++": ("ptree.predict.factors.timesvdpp", "TimeSVDpp"),
    "als": ("ptree.predict.factors.als", "ALS"),
    "bayes": ("ptree.predict.factors.bayes", "Bayes"),
    "rbm": ("ptree.predict.factors.rbm", "RBM"),
    "blend": ("ptree.predict.blending.blend", "Blend"),
    "picks": ("ptree.predict.ranking.picks", "Picks"),
}


def model_class(name: str) -> "type[AnyModel]":
    if not isinstance(name, str) or name not in MODELS:
        raise unknown_name("model", str(name), MODELS)
    module, class_name = MODELS[name]
    found: type[AnyModel] = getattr(import_module(module), class_name)
    return found


def make_model(recipe: str | Mapping[str, Any], **run: Any) -> "AnyModel":
    """A model from its name, or from its settings with its name under the key `model`.

    `run` may give the engine, threads and seed.
    """
    settings = {"model": recipe} if isinstance(recipe, str) else dict(recipe)
    if "model" not in settings:
        raise InputError(f"the settings {', '.join(settings)} name no model: add the key 'model'")
    kind = model_class(settings.pop("model"))
    return kind(kind.Settings.of(settings), **run)
