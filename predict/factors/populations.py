"""The sampler's users, or its items: their terms, and the prior that they are drawn from.

A member's terms are normal around mean + |N|^−½ Σ y_j, over the members j that it meets. Each
column has its own learned mean, and its own precisions for the terms and for the y_j.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ptree.arrays import Floats
from ptree.predict.factors.implicit import inverse_roots
from ptree.predict.factors.sampling import (
    FRESH_NOISE,
    RELAXATION,
    column_squares,
    draw_normals,
    draw_precision,
)
from ptree.predict.factors.squares import Others, Priors, blank_terms, solve, solving_tasks
from ptree.runtime.jit import kernel
from ptree.runtime.threads import chunks, parallel
from ptree.runtime.vectors import LANES, NARROW, matrix_of, read, write, zeros
from ptree.store.rows import Rows, row

_FIRST_PRECISION = 50.0
_FIRST_BIAS_PRECISION = 10.0


class Population:
    def __init__(self, rows: Rows, met_by: Rows, factors: int, random: np.random.Generator) -> None:
        """`met_by` has a row for each j, of the members in whose N it is."""
        self.rows, self.met_by, self.factors = rows, met_by, factors
        self.terms = blank_terms(rows.height, factors)
        first = random.standard_normal((rows.height, factors), np.float32)
        self.terms[:, :factors] = first / np.sqrt(_FIRST_PRECISION)
        self.weights = np.ones(rows.height, np.float32)  # on the precision of a member's ratings
        self.centres = blank_terms(rows.height, factors)
        self.implicit = blank_terms(met_by.height, factors)
        width = self.terms.shape[1]
        self.means = np.zeros(width, np.float32)
        self.precisions = np.full(width, _FIRST_PRECISION / 2, np.float32)
        self.precisions[factors] = _FIRST_BIAS_PRECISION
        self._implicit_precisions = np.full(width, _FIRST_PRECISION, np.float32)
        self._scales = inverse_roots(np.bincount(met_by.numbers, minlength=rows.height))
        self._reach = np.empty((met_by.height, 1), np.float32)
        _sum_squares(met_by, self._scales, self._reach[:, 0])
        # Every piece of work has a stream of its own, so threads cannot change what it draws.
        runs, strips = solving_tasks(rows), chunks(width, LANES)
        self._runs = list(zip(runs, random.spawn(len(runs)), strict=True))
        self._strips = list(zip(strips, random.spawn(len(strips)), strict=True))

    def draw_terms(
        self, other: "Population", targets: Callable[[slice], Floats], noise_precision: float
    ) -> None:
        """`targets` gives a run of members' ratings, less their time terms."""
        others = Others(other.terms, np.sqrt(other.weights), self.factors)

        def draw(piece: tuple[slice, np.random.Generator]) -> None:
            run, random = piece
            terms, variances = self.terms[run], 1 / (noise_precision * self.weights[run, None])
            jitter = draw_normals(random, *terms.shape)
            jitter *= np.sqrt(variances) * (FRESH_NOISE / (1 - RELAXATION))
            priors = Priors(self.precisions * variances, self.centres[run], jitter)
            solved = np.zeros_like(terms)
            solve(self.rows.part(run), targets(run), others, priors, solved)
            terms[:] = RELAXATION * terms + (1 - RELAXATION) * solved

        parallel(draw, self._runs)

    def prior_draws(self) -> list[Callable[[], None]]:
        """Pieces of work that together draw the prior anew. Each has columns of its own."""
        return [partial(self._draw_prior, *piece) for piece in self._strips]

    def _draw_prior(self, strip: slice, random: np.random.Generator) -> None:
        own = matrix_of(self.terms[:, strip] - self.centres[:, strip])
        self._draw_implicit(strip, own, random)
        doubt = 1 / np.sqrt(self.precisions[strip] * len(own))
        shift = own.mean(axis=0) + doubt * random.standard_normal(LANES, np.float32)
        self.means[strip] += shift
        own -= shift
        self.centres[:, strip] = self.terms[:, strip] - own
        self.precisions[strip] = draw_precision(random, len(own), column_squares(own))

    def _draw_implicit(self, strip: slice, own: Floats, random: np.random.Generator) -> None:
        """y_j is normal with precision P = λ·reach + κ, around λ(Σ scale·own + reach·y_j)/P."""
        implicit, prior = self.implicit[:, strip], self._implicit_precisions[strip]
        variances = 1 / (self.precisions[strip] * self._reach + prior)
        changes = draw_normals(random, *implicit.shape)
        changes *= FRESH_NOISE * np.sqrt(variances)
        changes -= (1 - RELAXATION) * prior * variances * implicit
        gains = (1 - RELAXATION) * self.precisions[strip] * variances
        _shift_implicit(self.met_by, self._scales, gains, changes, own)
        implicit += changes
        prior[:] = draw_precision(random, len(implicit), column_squares(implicit))


@kernel
def _sum_squares(rows: Rows, scales: Floats, sums: Floats) -> None:
    for member in range(len(sums)):
        squares = 0.0
        for number in row(rows, member)[0]:
            squares += scales[number] ** 2
        sums[member] = squares


@kernel
def _shift_implicit(
    met_by: Rows, scales: Floats, gains: Floats, changes: Floats, own: Floats
) -> None:
    """For each j in turn, add gain · Σ scale·own to its change, and take that out of `own`."""
    for j in range(len(changes)):
        members, pull = row(met_by, j)[0], zeros(NARROW)
        for place in range(len(members)):
            pull += scales[members[place]] * read(own, members[place], 0)
        change = read(changes, j, 0) + read(gains, j, 0) * pull
        write(changes, j, 0, change)
        for place in range(len(members)):
            member = members[place]
            write(own, member, 0, read(own, member, 0) - scales[member] * change)
