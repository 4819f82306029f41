"""A ridge regression for each row of ratings: the heart of als, bayes and content.

A member's *terms* are its k factors and then its bias. Row r solves for the x that minimises

    Σ weight_j · (target_j − bias_j − [factors_j, 1]·x)² + Σ penalties · (x − centre)²

over the members j that it meets. The targets ride along as column k + 1 of the design, so one
Gram matrix holds both sides of the normal equations, and factoring it half solves them.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import weighted_chunks
from ptree.runtime.vectors import LANES, NARROW, Index, blank, read, write, zeros
from ptree.runtime.words import prefetch
from ptree.store.rows import Rows, starts_of

_GATHERED = 64  # ratings whose design rows stay in the nearest cache
_BAND = 8  # rows of the Gram matrix that are summed in registers at once
_ROW_COST = 40  # ratings that take as long as one row's factorisation
_COST_A_TASK = 1 << 16


class Others(NamedTuple):
    """The side that stays fixed."""

    terms: Floats
    roots: Floats  # the square root of each member's weight
    factors: int


class Priors(NamedTuple):
    """A row of terms for each regression."""

    penalties: Floats
    centres: Floats
    jitter: Floats  # unit normals turn the solution into a draw from its posterior


def blank_terms(members: int, factors: int) -> Floats:
    """Terms with room for the targets."""
    return blank(members, factors + 2)


def solving_tasks(rows: Rows) -> list[slice]:
    return weighted_chunks(starts_of(rows.sizes + _ROW_COST), _COST_A_TASK)


def solve(rows: Rows, targets: Floats, others: Others, priors: Priors, solved: Floats) -> float:
    """Fill `solved` with each row's terms. Returns the total of the minimised sums."""
    width = others.terms.shape[1]
    scratch = blank(_GATHERED, width), blank(width, width)
    return _solve(rows, targets, others, priors, scratch, solved)


@kernel
def _solve(
    rows: Rows,
    targets: Floats,
    others: Others,
    priors: Priors,
    scratch: tuple[Floats, Floats],
    solved: Floats,
) -> float:
    design, gram = scratch
    size, least = others.factors + 1, 0.0
    for member in range(len(solved)):
        _start_from_prior(priors, member, size, gram)
        stop = rows.starts[member + 1]
        for first in range(rows.starts[member], stop, _GATHERED):
            last = min(first + _GATHERED, stop)
            _gather(rows.numbers[first:last], targets[first:last], others, design)
            coming, share = rows.numbers[last : last + _GATHERED], _GATHERED // (size // _BAND + 1)
            for band in range(0, size + 1, _BAND):
                _fetch(others, coming[band // _BAND * share :][:share])
                for column in range(band - band % LANES, gram.shape[1], LANES):
                    _add_tile(design, last - first, np.uint64(band), column, gram)
        least += _factorise(gram, size)
        _substitute(gram, size, priors.jitter[member], solved[member : member + 1])
    return least


@inline
def _start_from_prior(priors: Priors, member: int, size: int, gram: Floats) -> None:
    for term in range(size + 1):
        for column in range(0, gram.shape[1], LANES):
            write(gram, term, column, zeros(NARROW))
    for term in range(size):
        penalty, centre = priors.penalties[member, term], priors.centres[member, term]
        gram[term, term], gram[term, size] = penalty, penalty * centre
        gram[size, size] += penalty * centre * centre


@inline
def _fetch(others: Others, numbers: Ints) -> None:
    """Memory is idle while products are summed, so the next rows are asked for a few at a time."""
    for number in numbers:
        for column in range(0, others.terms.shape[1], LANES):
            prefetch(others.terms, np.int64(number) * others.terms.shape[1] + column)


@inline
def _gather(numbers: Ints, targets: Floats, others: Others, design: Floats) -> None:
    bias = np.uint64(others.factors)
    for column in range(0, design.shape[1], LANES):
        for place in range(len(numbers)):
            other = numbers[place]
            write(design, place, column, others.roots[other] * read(others.terms, other, column))
    for place in range(len(numbers)):
        root, row = others.roots[numbers[place]], design[place]
        row[bias], row[bias + np.uint64(1)] = root, root * targets[place] - row[bias]


@inline
def _add_tile(design: Floats, count: int, band: Index, column: int, gram: Floats) -> None:
    """Add the products of eight columns of the design with sixteen others."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zeros(NARROW)
    for place in range(count):
        vector, scales = read(design, place, column), design[place, band:]
        s0, s1 = s0 + scales[0] * vector, s1 + scales[1] * vector
        s2, s3 = s2 + scales[2] * vector, s3 + scales[3] * vector
        s4, s5 = s4 + scales[4] * vector, s5 + scales[5] * vector
        s6, s7 = s6 + scales[6] * vector, s7 + scales[7] * vector
    for offset, sums in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
        term = np.int64(band) + offset
        write(gram, term, column, read(gram, term, column) + sums)


@inline
def _factorise(gram: Floats, size: int) -> float:
    """Cholesky's UᵀU, in place and right of the diagonal. Returns the least sum of squares."""
    for term in range(size):
        first, pivot = term - term % LANES, np.uint64(term)
        for column in range(first, gram.shape[1], LANES):
            even, odd = read(gram, term, column), zeros(NARROW)
            for pair in range(term >> 1):
                even -= gram[2 * pair, pivot] * read(gram, 2 * pair, column)
                odd -= gram[2 * pair + 1, pivot] * read(gram, 2 * pair + 1, column)
            if term & 1:
                odd -= gram[term - 1, pivot] * read(gram, term - 1, column)
            write(gram, term, column, even + odd)
        scale = np.float32(1) / np.sqrt(gram[term, term])
        for column in range(first, gram.shape[1], LANES):
            write(gram, term, column, scale * read(gram, term, column))
    least = float(gram[size, size])
    for term in range(size):
        least -= gram[term, size] ** 2
    return least


@inline
def _substitute(upper: Floats, size: int, jitter: Floats, solved: Floats) -> None:
    """Solve Ux = U's last column + jitter, from the last term back."""
    terms = solved[0]
    for term in range(size):
        terms[term] = upper[term, size] + jitter[term]
    for back in range(size):
        last = np.uint64(size - 1 - back)
        value = terms[last] = terms[last] / upper[last, last]
        for earlier in range(last):
            terms[earlier] -= value * upper[earlier, last]
