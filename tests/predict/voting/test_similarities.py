import numpy as np
import pytest
from scipy import stats
from scipy.spatial import distance
from sklearn.metrics import mean_squared_error, mutual_info_score

from ptree import InputError
from ptree.predict import ItemVote, Similarity, load, make_model, similar
from ptree.store.build import store_of
from tests.samples import sample_columns, sample_store

ON_THE_CO_SUPPORT = {
    "pearson": lambda x, y: stats.pearsonr(x, y).statistic,
    "spearman": lambda x, y: stats.spearmanr(x, y).statistic,
    "cosine": lambda x, y: 1 - distance.cosine(x, y),
    "exact-matches": lambda x, y: 1 - distance.hamming(x, y),
    "mean-squared-difference": lambda x, y: 1 / (1 + mean_squared_error(x, y)),
    "mutual-information": lambda x, y: mutual_info_score(x.astype(str), y.astype(str)),
    "distance": lambda x, y: np.exp(-distance.sqeuclidean(x, y)),
}
ON_WHOLE_VECTORS = {
    "whole-cosine": lambda x, y: 1 - distance.cosine(np.nan_to_num(x), np.nan_to_num(y)),
    "jaccard": lambda x, y: 1 - distance.jaccard(~np.isnan(x), ~np.isnan(y)),
}


@pytest.mark.parametrize("shift", [0, 0.3])
@pytest.mark.parametrize("name", ON_THE_CO_SUPPORT | ON_WHOLE_VECTORS)
def test_every_neighbour_is_scipys_or_scikit_learns(name, shift):
    users, items, ratings, _ = sample_columns(150, 8, 0.6, "halves")
    matrix = np.full((items.max() + 1, users.max() + 1), np.nan)
    matrix[items, users] = ratings + shift
    expected = {}
    for a, b in np.ndindex(items.max() + 1, items.max() + 1):
        x, y, shared = matrix[a], matrix[b], ~np.isnan(matrix[a] + matrix[b])
        if a != b and shared.any():
            formula = ON_THE_CO_SUPPORT.get(name)
            value = formula(x[shared], y[shared]) if formula else ON_WHOLE_VECTORS[name](x, y)
            expected |= {(str(a), str(b)): value} if value > 1e-300 else {}
    found = similar(store_of(users, items, ratings + shift), by=name)
    assert {(a, b): value for a, b, value in found.iter_rows()} == pytest.approx(
        expected, rel=1e-9, abs=0
    )


def test_pearson_is_exact_on_fine_levels_with_a_large_support():
    size, random = 60_000, np.random.default_rng(0)
    x = 65_534 + random.integers(0, 2, size)
    y = np.where(random.random(size) < 0.8, x, 65_534)
    users, items = np.r_[0:size, 0:size, 0], np.r_[[1] * size, [2] * size, 3]
    found = similar(store_of(users, items, np.r_[x, y, 0]), 1, by="pearson")
    assert found["similarity"].to_list() == pytest.approx([np.corrcoef(x, y)[0, 1]], rel=1e-12)


def test_a_constant_rater_and_a_stranger_have_no_neighbours():
    users = [1, 1, 1, 2, 2, 2, 3, 3, 3, 4]
    store = store_of(users, [*"abcabcabc", "z"], [3.3, 3.3, 3.3, 1, 2, 5, 2, 3, 5, 4])
    assert similar(store, axis="user", by="pearson")["user"].to_list() == ["2", "3"]


def test_one_or_two_shared_items_weigh_almost_nothing():
    store = store_of([1, 1, 2, 2, 3, 3], [*"ababab"], [5, 1, 5, 1, 1, 5])
    assert 0 < similar(make_model("user-vote").fit(store), 1, axis="user")["similarity"][0] < 0.001


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("cosine", lambda o: o.xy / np.sqrt(o.xx * o.yy)),
        ("residual-cosine", Similarity(lambda o: o.xy / np.sqrt(o.xx * o.yy), "residuals")),
        ("jaccard", lambda o: o.n / (o.x_size + o.y_size - o.n)),
        ("exact-matches", lambda o: np.trace(o.joint) / o.n),
    ],
)
def test_a_users_function_is_a_similarity(name, function):
    store = sample_store(scale="halves")
    users, items = np.repeat(store.users.text, 3), np.tile([10, 12, 14], len(store.users))
    ours, theirs = (
        ItemVote(similarity=s, voters=0).fit(store).predict(users, items) for s in (name, function)
    )
    assert theirs == pytest.approx(ours)


def test_a_function_cannot_be_saved(tmp_path):
    with pytest.raises(InputError, match="holds no code"):
        ItemVote(similarity=lambda o: o.n).fit(sample_store()).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_neighbours_in_factor_space_are_by_cosine():
    model = make_model({"model": "als", "factors": 3}).fit(sample_store())
    factors = model.item_factors()
    cosines = [1 - distance.cosine(factors[0], other) for other in factors[1:]]
    found = similar(model, 10, top=3)
    assert found["similarity"].to_list() == pytest.approx(sorted(cosines)[:-4:-1], abs=1e-6)
    assert found["neighbour"][0] == model.store.items.text[1 + int(np.argmax(cosines))]


@pytest.mark.parametrize("neighbours", [0, 39])
def test_a_saved_model_reads_only_the_rows_of_a_few_pairs(neighbours, tmp_path, monkeypatch):
    monkeypatch.setattr("ptree.store.sheet.BLOCK_BYTES", 1)
    store = sample_store().without(np.array([0]))
    ItemVote(neighbours=neighbours).fit(store).save(tmp_path / "model")
    loaded, pair = load(tmp_path / "model"), sample_store().pairs(np.array([0]))
    assert loaded.answer(pair).predictions == ItemVote().fit(store).answer(pair).predictions
    assert not loaded.store.sheet._rows
