"""What predicts: voting, factor models, blends, rankings and their evaluation."""

from typing import TYPE_CHECKING

from ptree.predict.models.registry import MODELS
from ptree.runtime.lazy import exports

if TYPE_CHECKING:
    from ptree.predict.blending.blend import Blend as Blend
    from ptree.predict.blending.quiz import Quiz as Quiz
    from ptree.predict.blending.weighing import probe_blend as probe_blend
    from ptree.predict.blending.weighing import quiz_blend as quiz_blend
    from ptree.predict.cluster.jobs import using_cluster as using_cluster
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
    from ptree.predict.onboarding.interview import Interview as Interview
    from ptree.predict.onboarding.interview import fixed_list as fixed_list
    from ptree.predict.onboarding.simulation import simulate_onboarding as simulate_onboarding
    from ptree.predict.ranking.lists import recommend_all as recommend_all
    from ptree.predict.ranking.measures import popularity_measures as popularity_measures
    from ptree.predict.ranking.measures import ranking_measures as ranking_measures
    from ptree.predict.ranking.picks import Picks as Picks
    from ptree.predict.tuning.search import tune as tune
    from ptree.predict.voting.explaining import explain as explain
    from ptree.predict.voting.models import ItemVote as ItemVote
    from ptree.predict.voting.models import UserVote as UserVote
    from ptree.predict.voting.models import Vote as Vote
    from ptree.predict.voting.overlap import Overlap as Overlap
    from ptree.predict.voting.similar import similar as similar
    from ptree.predict.voting.similarities import Similarity as Similarity
    from ptree.predict.who_rated.forecast import WhoRated as WhoRated
    from ptree.predict.who_rated.report import who_rated_report as who_rated_report

__getattr__, __all__ = exports(
    {class_name: module for module, class_name in MODELS.values()}
    | {
        "Advice": "ptree.predict.evaluation.predictions",
        "Interview": "ptree.predict.onboarding.interview",
        "Model": "ptree.predict.models.model",
        "Overlap": "ptree.predict.voting.overlap",
        "Quiz": "ptree.predict.blending.quiz",
        "Rules": "ptree.predict.evaluation.contest",
        "Similarity": "ptree.predict.voting.similarities",
        "WhoRated": "ptree.predict.who_rated.forecast",
        "evaluate": "ptree.predict.evaluation.contest",
        "explain": "ptree.predict.voting.explaining",
        "fixed_list": "ptree.predict.onboarding.interview",
        "hold_out": "ptree.predict.evaluation.holdout",
        "load": "ptree.predict.models.saving",
        "make_model": "ptree.predict.models.registry",
        "popularity_measures": "ptree.predict.ranking.measures",
        "predictions": "ptree.predict.evaluation.predictions",
        "probe_blend": "ptree.predict.blending.weighing",
        "quiz_blend": "ptree.predict.blending.weighing",
        "ranking_measures": "ptree.predict.ranking.measures",
        "read_config": "ptree.predict.configs.resolve",
        "recommend_all": "ptree.predict.ranking.lists",
        "similar": "ptree.predict.voting.similar",
        "simulate_onboarding": "ptree.predict.onboarding.simulation",
        "tune": "ptree.predict.tuning.search",
        "using_cluster": "ptree.predict.cluster.jobs",
        "who_rated_report": "ptree.predict.who_rated.report",
    }
)
