import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

from ptree.errors import InputError
from ptree.predict.blending.files import read_sheaf
from ptree.predict.blending.quiz import Quiz
from ptree.predict.blending.weighing import probe_blend, quiz_blend
from ptree.predict.evaluation.errors import rmse


def contest(pairs=2000, members=5, seed=0):
    random = np.random.default_rng(seed)
    liking = random.normal(3.5, 0.7, pairs)
    ratings = np.rint(liking + random.normal(0, 0.8, pairs)).clip(1, 5)
    return [liking + random.normal(0.05, 0.2 + 0.03 * j, pairs) for j in range(members)], ratings


def on_quiz(members, ratings, **options):
    errors = [rmse(member, ratings) for member in members]
    return quiz_blend(members, errors, Quiz(ratings.mean(), ratings.var()), **options)


@pytest.mark.parametrize("ridge", [0, 0.0014, 0.3])
def test_quiz_weights_are_those_of_ridge_regression_on_the_hidden_ratings(ridge):
    members, ratings = contest()
    blend, mean = on_quiz(members, ratings, ridge=ridge), ratings.mean()
    solver = Ridge(ridge * len(ratings), fit_intercept=False)
    solver.fit(np.transpose(members) - mean, ratings - mean)
    assert blend.weights == pytest.approx(solver.coef_, abs=1e-12)
    assert blend.rmse == pytest.approx(rmse(blend.apply()["prediction"].to_numpy(), ratings))


def test_probe_weights_and_costs_are_those_of_ridge_regression_on_clipped_members():
    members, ratings = contest()
    blend, clipped = probe_blend(members, ratings, ridge=0.01), np.transpose(members).clip(1, 5)
    solver = Ridge(20).fit(clipped, ratings)
    assert [*blend.weights, blend.constant] == pytest.approx([*solver.coef_, solver.intercept_])
    assert blend.apply()["prediction"].to_numpy() == pytest.approx(
        solver.predict(clipped).clip(1, 5)
    )
    without = rmse(Ridge(20).fit(clipped[:, 1:], ratings).predict(clipped[:, 1:]), ratings)
    assert blend.report["cost"][0] == pytest.approx(
        without - rmse(solver.predict(clipped), ratings)
    )


def test_the_stated_optimism_is_the_gap_to_unseen_pairs():
    gaps, stated = [], []
    for seed in range(60):
        members, ratings = map(np.array, contest(1000, 20, seed))
        blend = on_quiz(list(members[:, :500]), ratings[:500], ridge=0)
        unseen = blend.apply(list(members[:, 500:]))["prediction"].to_numpy()
        gaps.append(rmse(unseen, ratings[500:]) ** 2 - blend.rmse**2)
        stated.append(blend.optimism)
    assert np.mean(gaps) == pytest.approx(np.mean(stated), rel=0.4)


def test_two_constants_reveal_the_mean_and_the_variance():
    ratings = contest()[1]
    quiz = Quiz.of_constants({constant: rmse(constant, ratings) for constant in (1, 4.5)})
    assert quiz[:2] == pytest.approx((ratings.mean(), ratings.var()))
    with pytest.raises(InputError, match="no ratings give"):
        Quiz.of_constants({1: 0.5, 5: 0.5})


def test_a_repeated_member_shares_its_weight():
    members, ratings = contest()
    weights = probe_blend([members[0], *members], ratings, ridge=0).weights
    assert weights[0] == pytest.approx(weights[1])


def test_impossible_errors_are_refused():
    members, ratings = contest()
    with pytest.raises(InputError, match="no ratings give these"):
        quiz_blend(members[:2], [0.2, 1.5], Quiz(ratings.mean(), ratings.var()))


LAYOUTS = {
    "ours": "user,item,prediction,flag,rating\n007,1,3.5,,4\nb,1,4,no-voters,5\n007,2,2.25,,1\n",
    "surprise": "uid,iid,r_ui,est\n007,1,4,3.5\nb,1,5,4\n007,2,1,2.25\n",
    "submission": "userId,movieId,rating\n007,1,3.5\nb,1,4\n007,2,2.25\n",
    "spreadsheet": "\ufeffItem;User;Predicted\r\n1;007;3,5\r\n1;b;4\r\n2;007;2,25\r\n",
    "named": "user,item,my model\n007,1,3.5\nb,1,4\n007,2,2.25\n",
    "headless": "007\t1\t3.5\nb\t1\t4\n007\t2\t2.25\n",
    "netflix": "1:\n3.5\n4\n2:\n2.25\n",
    "numbered": "Id,Prediction\n1,3.5\n2,4\n3,2.25\n",
    "bare": "3.5\n4\n2.25e0",
}


def written(folder, **texts):
    for name, text in texts.items():
        (folder / name).write_text(text, newline="")
    return [folder / name for name in texts]


def test_every_layout_reads_alike(tmp_path):
    frame = pl.DataFrame({"user": ["007", "b", "007"], "prediction": [3.5, 4, 2.25]})
    sheaf = read_sheaf([*written(tmp_path, **LAYOUTS)[::-1], frame, [3.5, 4, 2.25]])
    assert sheaf.predictions.tolist() == [[3.5, 4, 2.25]] * (len(LAYOUTS) + 2)
    assert sheaf.column("user").to_list() == ["007", "b", "007"]
    assert sheaf.column("rating").to_list() == [4, 5, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("007,1,3\nc,1,4\n7,2,2\n", r"pair 2: .*ours has user 'b', item '1', and .* user 'c'"),
        ("1:\n3.5\n2:\n4\n2.25\n", r"pair 2: .*other has item '2'"),
        ("3.5\n4\n", r"pair 3: .*other ends after 2"),
        ("3.5\n4\n2\n1\n", r"pair 4: .* ends after 3"),
        ("3.5\nnan\n4\n", r"other, line 2: the prediction is 'nan'"),
        ("user,item,prediction\n007,1,3\nb,1,\n007,2,1\n", r"line 3: the prediction is missing"),
        ("user,item\n007,1\n", "which column"),
        ("007,1,3,4\n", "which column"),
        ("prediction\n", "no predictions|not a number"),
    ],
)
def test_a_file_that_does_not_fit_is_named_with_its_first_fault(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_sheaf(written(tmp_path, ours=LAYOUTS["ours"], other=text))
