"""One target against a span of voters, by a loop over the raters of each of its dimensions.

Several sums share one 64-bit accumulator, so that a co-rating costs a single addition. The
fields are emptied before any can spill into its neighbour.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Ints
from ptree.engines.sums import Lookup, Sums
from ptree.runtime.jit import inline, kernel
from ptree.runtime.words import prefetch
from ptree.store.rows import Rows, row

_SHORTEST_RUN = 255  # dimensions between emptyings; any fewer, and a second pass is cheaper
_LOOK_AHEAD = 4
_FETCHED_RATERS = 192  # the CPU follows a longer row by itself
_TABLE_CODES = 256


class Packing(NamedTuple):
    """The fields of one accumulator."""

    terms: Ints
    shifts: Ints
    masks: Ints
    biases: Ints  # keep a signed field from borrowing
    blank: int  # the accumulator with only its biases
    run: int
    coefficients: Ints  # a co-rating adds c[0] + c[1]·y + c[2]·y², where c = coefficients[x's code]
    table: Ints  # the same by both codes, unless they are too many


def packings_of(sums: Sums) -> list[Packing]:
    """As few accumulators, and so passes, as will hold the sums."""
    groups: list[list[int]] = [[]]
    for term in range(0 if sums.joint else len(sums.terms)):
        if sum(_width(sums, t, _SHORTEST_RUN) for t in [*groups[-1], term]) > 63:
            groups.append([])
        groups[-1].append(term)
    return [_packing(sums, group) for group in groups if group]


def _is_signed(sums: Sums, term: int) -> bool:
    return min(sums.values) < 0 and 1 in sums.terms[term]


def _width(sums: Sums, term: int, run: int) -> int:
    return (run * sums.largest[term]).bit_length() + _is_signed(sums, term)


def _packing(sums: Sums, terms: list[int]) -> Packing:
    run = _SHORTEST_RUN
    while run < 2**31 and sum(_width(sums, term, 2 * run + 1) for term in terms) <= 63:
        run = 2 * run + 1
    widths = np.array([_width(sums, term, run) for term in terms])
    shifts = np.cumsum(widths) - widths
    biases = np.array([_is_signed(sums, term) for term in terms]) * (1 << widths >> 1)
    coefficients = np.zeros((len(sums.values), 3), np.int64)
    for term, shift in zip(terms, shifts, strict=True):
        x_power, y_power = sums.terms[term]
        coefficients[:, y_power] += sums.features[x_power] << shift
    blank = int((biases << shifts).sum())
    table = (
        coefficients if len(coefficients) <= _TABLE_CODES else coefficients[:0]
    ) @ sums.features
    masks = (1 << widths) - 1
    return Packing(np.array(terms), shifts, masks, biases, blank, run, coefficients, table)


@kernel
def add_moments(
    targets: Rows, raters: Rows, values: Ints, packing: Packing, totals: Ints, sums: Ints
) -> None:
    """Set this packing's `sums[sum, target, voter]`. `raters` has a row for each dimension."""
    totals[:] = packing.blank
    for target in range(len(targets.starts) - 1):
        dimensions, codes = row(targets, target)
        for start in range(0, max(len(dimensions), 1), packing.run):
            for i in range(start, min(start + packing.run, len(dimensions))):
                _look_ahead(raters, dimensions, i)
                _add_raters(row(raters, dimensions[i]), codes[i], values, packing, totals)
            _empty(totals, packing, start == 0, sums, target)


@kernel
def add_joint_counts(targets: Rows, raters: Rows, lookup: Lookup, sums: Ints) -> None:
    for target in range(len(targets.starts) - 1):
        dimensions, codes = row(targets, target)
        for term in range(len(sums)):
            sums[term, target, :] = 0
        for i in range(len(dimensions)):
            _look_ahead(raters, dimensions, i)
            voters, voter_codes = row(raters, dimensions[i])
            places = lookup.places[lookup.values[codes[i]]]
            for j in range(len(voters)):
                term = places[np.uint64(lookup.values[voter_codes[j]])]
                sums[np.uint64(max(term, 0)), target, voters[j]] += term >= 0


@inline
def _add_raters(
    raters: tuple[Ints, Ints], code: int, values: Ints, packing: Packing, totals: Ints
) -> None:
    voters, codes = raters
    if len(packing.table):
        addends = packing.table[code]
        for j in range(len(voters)):
            totals[voters[j]] += addends[codes[j]]
    else:
        c0, c1, c2 = packing.coefficients[code]
        for j in range(len(voters)):
            y = values[codes[j]]
            totals[voters[j]] += c0 + y * (c1 + y * c2)


@inline
def _look_ahead(raters: Rows, dimensions: Ints, i: int) -> None:
    """The rows lie far apart, where the CPU cannot foresee them."""
    if i + 2 * _LOOK_AHEAD < len(dimensions):
        prefetch(raters.starts, dimensions[i + 2 * _LOOK_AHEAD])
        voters, codes = row(raters, dimensions[i + _LOOK_AHEAD])
        for j in range(0, min(len(voters), _FETCHED_RATERS), 32):
            prefetch(voters, j)
            prefetch(voters, j + 16)
            prefetch(codes, j)


@inline
def _empty(totals: Ints, packing: Packing, is_first: bool, sums: Ints, target: int) -> None:
    for field in range(len(packing.terms)):
        out = sums[packing.terms[field], target]
        shift, mask, bias = packing.shifts[field], packing.masks[field], packing.biases[field]
        if is_first:
            for voter in range(len(totals)):
                out[voter] = (totals[voter] >> shift & mask) - bias
        else:
            for voter in range(len(totals)):
                out[voter] += (totals[voter] >> shift & mask) - bias
    totals[:] = packing.blank
