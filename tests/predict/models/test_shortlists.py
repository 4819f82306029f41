import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ptree.predict.models.shortlists import best_of_each, by_tag, ranked
from ptree.store.rows import starts_of


@given(st.integers(0, 999), st.sampled_from([1, 2, 30, 65, 300]), st.sampled_from([2, 20, 10**6]))
def test_the_best_are_those_of_a_stable_sort(seed, count, distinct):
    random = np.random.default_rng(seed)
    runs = [random.integers(-1, distinct, size) * 1.0 for size in (0, 1, 47, 700, 2000)]
    runs += [np.sort(runs[3]), -np.sort(-runs[3])]
    starts = starts_of(np.array([len(run) for run in runs]))
    for finish, order in (ranked, list), (by_tag, sorted):
        chosen = finish(best_of_each(starts, np.concatenate(runs), count, lowest=0.0))
        for run, start, stop in zip(runs, chosen.starts, chosen.starts[1:], strict=False):
            best = order([i for i in np.argsort(-run, kind="stable") if run[i] >= 0][:count])
            assert chosen.tags[start:stop].tolist() == best
            assert chosen.keys[start:stop].tolist() == run[best].tolist()
