import pytest

from ptree import InputError
from ptree.predict import make_model, read_config
from ptree.predict.configs.mpp import parse_mpp
from ptree.predict.configs.resolve import presets, resolve, resolve_each
from tests.samples import sample_store

CO_SUPPORT = "[movie_voting Prune_Users_in_CoSupMN]\n"


def prune_of(lines, section=CO_SUPPORT, key="prune_co_support"):
    return getattr(make_model(parse_mpp(section + lines, "test")).settings, key)


def test_every_mpp_key_fills_its_setting():
    prune = prune_of(
        "method = UserPrune\nleftside = -5\nwidth = 80\nmstrt = 1\nmstrt_mult = .2\nustrt = 3\n"
        "ustrt_mult = .4\nTSa = -100\nTSb = 0\nTdvp = .1\nTdvs = .2\nTvdp = .3\nTvds = .4\n"
        "TD = .5\nTP = .6\nPPm = .7\nTV = .8\nTSD = -1\nCh = 8\nCt = 2\n"
    )
    assert (prune.window_start, prune.window_width, prune.count) == (-5, 80, 2)
    assert (prune.skip, prune.skip_share) == (3, 0.4)
    assert (prune.skip_compared, prune.skip_compared_share) == (1, 0.2)
    assert (prune.order_by, prune.perpendicular_rate) == ("perpendicular", 0.7)
    assert prune.active_thresholds == {
        "pearson": 0,
        "deviation-gap": 0.1,
        "sample-deviation-gap": 0.2,
        "difference-spread": 0.3,
        "sample-difference-spread": 0.4,
        "distance": 0.5,
        "perpendicular": 0.6,
        "variation": 0.8,
    }


def test_methods_and_members():
    assert prune_of("method = UserCommonCoSupportPrune\nCh = 3").order_by == "co-support"
    assert prune_of("method = UserFastPrune\nTSa = 0\nTD = .5").thresholds == {
        "unpruned-pearson": 0
    }
    movies = prune_of("mstrt = 4", "[user_voting Prune_Movies_in_SupU]\n", "prune_dimensions")
    assert (movies.skip, movies.skip_compared) == (4, 0)
    assert not prune_of("width = 0\nCt = 0\nTSa = -100\nTD = -1").is_active


def test_the_sections_choose_the_model(tmp_path):
    assert parse_mpp(CO_SUPPORT + "[user_voting]", "test")["model"] == "vote"
    (config := tmp_path / "a.config").write_text(
        "\ufeff  " + CO_SUPPORT + "  ct = 2 # two\r\n", "utf-8"
    )
    recipe = resolve(None, str(config), ["prune_co_support.count=5"])
    assert (recipe["model"], recipe["prune_co_support"]["count"]) == ("item-vote", 5)
    with pytest.raises(InputError, match="-m user-vote conflicts"):
        resolve("user-vote", str(config))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CO_SUPPORT + "widht = 3", "'widht'; the nearest is 'width'"),
        (CO_SUPPORT + "Ct = -1", "Ct = -1"),
        (CO_SUPPORT + "Ct = two", "Ct = 'two'"),
        (CO_SUPPORT + "Ch = 11", "Ch = 11"),
        (CO_SUPPORT + "method = MoviePrune", "nearest is 'UserPrune'"),
        ("[movie_voting Prune_Users_in_CoSup]", "nearest is 'movie_voting Prune_Users_in_CoSupMN'"),
        ("voters = 3", "named .toml"),
        ("", "no section"),
    ],
)
def test_a_bad_mpp_file_names_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_mpp(text, "test")


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("votrs=3", "'votrs'; the nearest is 'voters'"),
        ("prune_voters.cont=3", "nearest is 'prune_voters.count'"),
        ("voters=-1", "voters = -1"),
        (f"prune_voters.count={10**30}", "prune_voters.count"),
        ("damping=nan", "damping"),
        ("vote=shiftd", "vote: .*nearest is 'shifted'"),
        ("similarity=peerson", "similarity: .*nearest is 'pearson'"),
        ("prune_voters.thresholds.peerson=0", "thresholds.*nearest is 'pearson'"),
        ("base=svdd", "base: .*nearest is 'svd'"),
        ("base.sweep=2", "nearest is 'sweeps'"),
        ("voters", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_names_the_key_and_the_nearest(assignment, message):
    with pytest.raises(InputError, match=message):
        make_model(resolve(None, None, [assignment]))


def test_a_group_keeps_its_own_defaults():
    settings = make_model(resolve("vote", None, ["user.power=3", "item.base=als"])).settings
    assert (settings.user.power, settings.user.voters) == (
        3,
        make_model("user-vote").settings.voters,
    )
    assert settings.item.base["model"] == "als"


def test_an_assignment_goes_to_the_models_that_have_its_key():
    recipes = resolve_each(["baseline", "item-vote"], ["herlocker"], ["voters=7"], "item-vote")
    assert [recipe.get("voters") for recipe in recipes.values()] == [None, 7, 7]


@pytest.mark.parametrize("name", presets())
def test_every_preset_votes(name):
    store = sample_store(users=120, density=0.6)
    assert make_model(read_config(name)).fit(store).answer(store.pairs()).answered.mean() > 0.5
