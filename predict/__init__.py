"""What predicts: voting, factor models, blends, rankings and their evaluation."""

from typing import TYPE_CHECKING

from ptree.predict.models.registry import MODELS
from ptree.runtime.lazy import exports

if TYPE_CHECKING:
    from ptree.predict.configs.resolve import read_config as read_config
    from ptree.predict.evaluation.contest import Rules as Rules
    from ptree.predict.evaluation.contest import evaluate as evaluate
    from ptree.predict.evaluation.holdout import hold_out as hold_out
    from ptree.predict.evaluation.predictions import Advice as Advice
    from ptree.predict.evaluation.predictions import predictions as predictions
    from ptree.predict.factors.als import ALS as ALS
    from ptree.predict.factors.bayes import Bayes as Bayes
    from ptree.predict.factors.content import Content as Content
    from ptree.predict.factors.rbm import RBM as RBM
    from ptree.predict.factors.svd import SVD as SVD
    from ptree.predict.factors.svdpp import SVDpp as SVDpp
    from ptree.predict.factors.timesvdpp import TimeSVDpp as TimeSVDpp
    from ptree.predict.models.baseline import Baseline as Baseline
    from ptree.predict.models.baseline import Mean as Mean
    from ptree.predict.models.model import Model as Model
    from ptree.predict.models.registry import make_model as make_model
    from ptree.predict.models.saving import load as load
    from ptree.predict.ranking.picks import Picks as Picks
    from ptree.predict.voting.explaining import explain as explain
    from ptree.predict.voting.models import ItemVote as ItemVote
    from ptree.predict.voting.models import UserVote as UserVote
    from ptree.predict.voting.models import Vote as Vote
    from ptree.predict.voting.overlap import Overlap as Overlap
    from ptree.predict.voting.similar import similar as similar
    from ptree.predict.voting.similarities import Similarity as Similarity

__getattr__, __all__ = exports(
    {class_name: module for module, class_name in MODELS.values()}
    | {
        "Advice": "ptree.predict.evaluation.predictions",
        "Model": "ptree.predict.models.model",
        "Overlap": "ptree.predict.voting.overlap",
        "Rules": "ptree.predict.evaluation.contest",
        "Similarity": "ptree.predict.voting.similarities",
        "evaluate": "ptree.predict.evaluation.contest",
        "explain": "ptree.predict.voting.explaining",
        "hold_out": "ptree.predict.evaluation.holdout",
        "load": "ptree.predict.models.saving",
        "make_model": "ptree.predict.models.registry",
        "predictions": "ptree.predict.evaluation.predictions",
        "read_config": "ptree.predict.configs.resolve",
        "similar": "ptree.predict.voting.similar",
    }
)
