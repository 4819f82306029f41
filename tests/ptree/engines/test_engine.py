"""Every route to the sums, against Python integers."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptree.engines import engine as engine_module
from ptree.engines import planner, sweep
from ptree.engines.engine import Engine
from ptree.engines.kinds import EngineName
from ptree.engines.spans import Program
from ptree.engines.sums import CO_MOMENTS, Lists, Sums
from ptree.engines.trimming import Trim
from ptree.store.rows import Rows, starts_of

PURE = [EngineName.HPVD, EngineName.VPHD]


def random_rows(random, height, width, density, codes):
    present = random.random((height, width)) < density * random.uniform(0, 2, (height, 1))
    numbers = np.nonzero(present)[1].astype(np.uint32)
    return Rows(
        starts_of(present.sum(1)), numbers, random.integers(0, codes, len(numbers), np.uint16)
    )


def as_dicts(rows):
    extents = map(rows.extent, range(rows.height))
    return [
        dict(zip(rows.numbers[e].tolist(), rows.codes[e].tolist(), strict=True)) for e in extents
    ]


def reference(target, voter, sums):
    shared = [(sums.values[target[d]], sums.values[voter[d]]) for d in target if d in voter]
    if sums.joint:
        return [shared.count(term) for term in sums.terms]
    return [sum(x**p * y**q for x, y in shared) for p, q in sums.terms]


def expected(targets, rows, sums):
    voters = as_dicts(rows)
    table = [[reference(t, v, sums) for v in voters] for t in as_dicts(targets)]
    return np.array(table).transpose(2, 0, 1)


def swept(plan, targets, members, sums):
    result = np.zeros((len(sums.terms), targets.height, members), np.int64)

    def keep(block):
        voters = block.span.voters
        result[:, block.targets, voters] += block.sums[:, :, : len(voters)]

    plan.run(targets, keep)
    return result


def every_pair(targets, members):
    voters = np.tile(np.arange(members, dtype=np.uint32), targets.height)
    return Lists(np.arange(targets.height + 1) * members, voters, np.arange(targets.height))


@st.composite
def problems(draw):
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    codes = draw(st.sampled_from([1, 2, 5, 11, 300]))
    if draw(st.booleans()):
        low, high = draw(st.sampled_from([(0, 5), (-3, 3), (-9, 0), (1, 10), (-32768, 65535)]))
        terms = draw(st.lists(st.sampled_from(CO_MOMENTS), min_size=1, unique=True))
        sums = Sums.moments(random.integers(low, high + 1, codes), tuple(terms))
    else:
        bins = random.integers(0, 4, codes)
        diagonal = tuple((b, b) for b in range(bins.max() + 1))
        sums = Sums.joint_counts(bins, draw(st.sampled_from([None, diagonal])))
    members, width = draw(st.sampled_from([(1, 1), (9, 700), (513, 30), (70, 130)]))
    rows = random_rows(random, members, width, draw(st.sampled_from([0.05, 0.5])), codes)
    targets = random_rows(random, 3, width, draw(st.sampled_from([0.01, 0.6])), codes)
    return rows, targets, width, sums


@pytest.mark.parametrize("name", PURE)
@given(problems())
def test_sweep_equals_reference(name, problem):
    rows, targets, width, sums = problem
    plan = Engine(rows, width, name).sweep(targets, sums)
    assert np.array_equal(swept(plan, targets, rows.height, sums), expected(targets, rows, sums))


@pytest.mark.parametrize("name", PURE)
@pytest.mark.parametrize("by_sweep", [False, True])
@given(problems())
def test_listed_pairs_equal_reference(name, by_sweep, problem):
    rows, targets, width, sums = problem
    engine = Engine(rows, width, name)
    engine._sweep_is_cheaper = lambda *_: by_sweep
    result = engine.listed(targets, every_pair(targets, rows.height), sums)
    assert np.array_equal(result, expected(targets, rows, sums).reshape(result.shape))


@pytest.mark.parametrize("name", PURE)
@pytest.mark.parametrize("values", [(0, 65535), (-3, 3)])
def test_no_counter_overflows_on_the_largest_support(name, values):
    size = 233_000
    codes = np.concatenate([np.ones(size), np.zeros(size), np.arange(size) % 2]).astype(np.uint16)
    rows = Rows(np.arange(4) * size, np.tile(np.arange(size, dtype=np.uint32), 3), codes)
    sums, engine = Sums.moments(values), Engine(rows, size, name)
    truth = expected(rows, rows, sums)
    assert np.array_equal(swept(engine.sweep(rows, sums), rows, 3, sums), truth)
    engine._sweep_is_cheaper = lambda *_: False
    assert np.array_equal(engine.listed(rows, every_pair(rows, 3), sums), truth.reshape(6, 9))


def test_a_split_plan_in_stages_gives_the_same_sums(monkeypatch):
    monkeypatch.setattr(sweep, "VIEW_BYTES", 1)
    monkeypatch.setattr(planner, "_NARROWEST_SPAN", 512)
    monkeypatch.setattr(planner, "_WIDEST_SPAN", 512)
    rows = random_rows(np.random.default_rng(0), 1700, 25, 0.4, 5)
    targets, sums = rows.part(slice(0, 4)), Sums.moments(range(5))
    engine = Engine(rows, 25, EngineName.AUTO)
    plan = sweep.Sweep(rows, engine.voters, engine._job(targets), Program.of(sums), tiles=2)
    assert not plan.keeps_views
    assert np.array_equal(swept(plan, targets, 1700, sums), expected(targets, rows, sums))


def test_auto_gives_dense_voters_to_trees_and_sparse_ones_to_loops(monkeypatch):
    monkeypatch.setattr(engine_module, "measured_costs", lambda: planner.TYPICAL)
    random, sums = np.random.default_rng(0), Sums.moments(range(-3, 4), CO_MOMENTS[3:])
    dense, sparse = (
        random_rows(random, 1024, 3000, 0.4, 7),
        random_rows(random, 4096, 3000, 0.001, 7),
    )
    sizes = np.concatenate([sparse.sizes, dense.sizes])
    rows = Rows(starts_of(sizes), *(np.concatenate([sparse[k], dense[k]]) for k in (1, 2)))
    assert Engine(rows, 3000, EngineName.AUTO).sweep(dense, sums).tiles == 2


@pytest.mark.parametrize("name", PURE)
@given(problems(), st.integers(0, 3), st.sampled_from([0.0, 0.4]), st.sampled_from([1, 3, 999]))
def test_trim_equals_reference(name, problem, skip, share, count):
    rows, targets, width, _ = problem
    random = np.random.default_rng(0)
    rankings = [random.permutation(size)[: size * 3 // 4] for size in targets.sizes]
    starts = starts_of(np.array([len(ranking) for ranking in rankings]))
    trim = Trim(float(skip), share, count, starts, np.concatenate(rankings))
    truth = []
    for target, ranking in zip(as_dicts(targets), rankings, strict=True):
        ranked = np.array(list(target), int)[ranking].tolist()
        for voter in as_dicts(rows):
            shared = sorted(target.keys() & voter.keys())
            left = shared[int(skip + share * len(shared)) :]
            truth.append({d: target[d] for d in sorted([d for d in ranked if d in left][:count])})
    kept = as_dicts(Engine(rows, width, name).trim(targets, every_pair(targets, rows.height), trim))
    assert [list(row.items()) for row in kept] == [list(row.items()) for row in truth]


def test_kernels_compiled_for_a_generic_cpu_are_exact():
    tests = f"{__file__}::test_no_counter_overflows_on_the_largest_support[values1-hpvd]"
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    done = subprocess.run([sys.executable, "-m", "pytest", tests], env=generic, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()
