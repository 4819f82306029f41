"""Scoring, least squares and calendars against plain NumPy."""

import numpy as np
import pytest

from ptree.predict.factors.calendars import EVERYONE, Calendar
from ptree.predict.factors.implicit import chosen_rows
from ptree.predict.factors.squares import Others, Priors, blank_terms, solve
from ptree.predict.factors.strata import Strata
from ptree.predict.factors.terms import Factors, Side, Units
from ptree.runtime.vectors import blank
from ptree.store.dates import NO_DATE, SECONDS_A_DAY
from ptree.store.pairs import Cells
from ptree.store.rows import ABSENT, Axis, Rows, starts_of
from tests.samples import sample_store


def test_blank_rows_start_on_cache_lines():
    assert all(blank(3, columns).ctypes.data % 64 == 0 for columns in range(1, 40))


@pytest.mark.parametrize("rank", [1, 16, 17, 70])
def test_scores_are_the_formula_whatever_the_batch(rank):
    random = np.random.default_rng(rank)
    users, items = random.normal(size=(70, rank + 1)), random.normal(size=(150, rank + 1))
    factors = Factors(Units(3.0, 0.5), Side.of(users, rank), Side.of(items, rank))
    expected = 3 + 0.5 * (users[:, :-1] @ items[:, :-1].T + users[:, -1:] + items[:, -1])
    table = factors.score_items(np.arange(70))
    np.testing.assert_allclose(table, expected, atol=1e-4)
    cells = Cells.of(random.integers(70, size=99), random.integers(150, size=99))
    assert np.array_equal(factors.score(cells), table[cells.users, cells.items])


@pytest.mark.parametrize("rank", [1, 6, 14, 15, 33])
def test_each_row_is_a_weighted_ridge_regression(rank):
    random, sizes = np.random.default_rng(rank), np.array([0, 1, 5, 64, 65, 200])
    numbers = np.concatenate([random.choice(200, size, replace=False) for size in sizes])
    rows = Rows(starts_of(sizes), numbers.astype(np.uint32), np.zeros(len(numbers), np.uint16))
    fixed, solved = blank_terms(200, rank), blank_terms(6, rank)
    fixed[:, : rank + 1] = random.normal(size=(200, rank + 1))
    roots, targets = random.uniform(0.5, 2, 200), random.normal(size=len(numbers))
    penalties, centres, jitter = random.uniform(0.5, 2, (3, *solved.shape)).astype(np.float32)
    others = Others(fixed, roots.astype(np.float32), rank)
    priors = Priors(penalties, centres, jitter)
    least, expected_least = solve(rows, targets.astype(np.float32), others, priors, solved), 0
    for row in range(6):
        met, terms = numbers[rows.extent(row)], slice(rank + 1)
        prior = np.diag(np.sqrt(penalties[row, terms]))
        design = roots[met, None] * np.column_stack([fixed[met, :rank], np.ones(len(met))])
        wanted = roots[met] * (targets[rows.extent(row)] - fixed[met, rank])
        design, wanted = np.vstack([design, prior]), np.append(wanted, prior @ centres[row, terms])
        best = np.linalg.lstsq(design, wanted)[0]
        noise = np.linalg.solve(np.linalg.cholesky(design.T @ design).T, jitter[row, terms])
        np.testing.assert_allclose(solved[row, terms], best + noise, atol=2e-3)
        expected_least += ((design @ best - wanted) ** 2).sum()
    assert least == pytest.approx(expected_least, rel=1e-3)


@pytest.mark.parametrize("axis", [Axis.USER, Axis.ITEM, EVERYONE])
def test_a_calendar_numbers_the_periods_that_occur(axis):
    store, span = sample_store(), 7 * SECONDS_A_DAY
    cells, calendar = store.entries()[0], Calendar.of(store, axis, span)
    owners = np.zeros(cells.size, int) if axis == EVERYONE else cells[axis]
    keys = list(zip(owners.tolist(), (cells.dates // span).tolist(), strict=True))
    slot_of = {key: slot for slot, key in enumerate(sorted(set(keys)))}
    assert calendar.entry_slots(store).tolist() == [slot_of[key] for key in keys]
    for date in (0, NO_DATE):
        elsewhen = cells._replace(dates=np.full(cells.size, date, np.uint32))
        assert (calendar.slots(elsewhen) == ABSENT).all()


def test_known_cells_join_their_rows_once():
    rows = sample_store().rows(Axis.USER)
    known = Cells.of(*np.random.default_rng(0).integers(40, size=(2, 500)))
    chosen = chosen_rows(rows, known)
    for user in range(rows.height):
        expected = {*rows.numbers[rows.extent(user)], *known.items[known.users == user]}
        assert sorted(chosen.numbers[chosen.extent(user)]) == sorted(expected)


def test_strata_cover_each_rating_once_and_their_blocks_share_nothing(monkeypatch):
    monkeypatch.setattr("ptree.predict.factors.strata._FEWEST_A_BLOCK", 30)
    store = sample_store()
    strata, cells, met = Strata(store), store.entries()[0], []
    assert strata.runs == 4
    for stratum in range(strata.runs):
        blocks = [
            [entry for run in zip(block.starts, block.stops, strict=True) for entry in range(*run)]
            for block in strata.blocks(stratum)
        ]
        for axis in Axis:
            members = [set(cells[axis][entries]) for entries in blocks]
            assert sum(map(len, members)) == len(set.union(*members))
        met += [entry for entries in blocks for entry in entries]
    assert sorted(met) == list(range(len(store)))
