"""What predicts: voting, factor models, blends, rankings and their evaluation."""

from typing import TYPE_CHECKING

from ptree.predict.models.registry import MODELS
from ptree.runtime.lazy import exports

if TYPE_CHECKING:
    from ptree.predict.models.baseline import Baseline as Baseline
    from ptree.predict.models.baseline import Mean as Mean
    from ptree.predict.models.model import Model as Model
    from ptree.predict.models.registry import make_model as make_model
    from ptree.predict.models.saving import load as load

__getattr__, __all__ = exports(
    {class_name: module for module, class_name in MODELS.values()}
    | {
        "Model": "ptree.predict.models.model",
        "load": "ptree.predict.models.saving",
        "make_model": "ptree.predict.models.registry",
    }
)
