"""The weights of `picks`, and the kernels that add them up."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.runtime.jit import inline, kernel
from ptree.runtime.vectors import LANES, NARROW, read_row, write, zeros
from ptree.store.rows import ABSENT, Rows, row

TILE = 4 * LANES  # targets whose sums stay in registers, and whose weights stay in the cache
_TILE_WIDTH = NARROW * (TILE // LANES)


class Panel(NamedTuple):
    items: Ints  # the inputs, of which the first are also the targets
    targets: int
    weights: Floats  # float32 [tile of targets, input, liked or not, target within the tile]


class Weights:
    """Panels side by side. The codes of the rows that it takes are 1 for liked, and else 0."""

    def __init__(self, panels: list[Panel], prior: Floats) -> None:
        self._panels, self._prior = panels, prior.astype(np.float32)
        self._firsts = np.cumsum([0] + [len(panel.weights) * TILE for panel in panels])
        # An item that no panel has as a target reads a last column, of zeros.
        self._columns = np.full(len(prior), self._firsts[-1], np.uint32)
        for panel, first in zip(panels, self._firsts, strict=False):
            self._columns[panel.items[: panel.targets]] = first + np.arange(panel.targets)

    def scores(self, rated: Rows) -> Floats:
        """A score for each row and every item."""
        sums = np.empty((rated.height, self._firsts[-1] + LANES), np.float32)
        sums[:, self._firsts[-1]] = 0
        inputs = Rows(np.zeros_like(rated.starts), np.empty_like(rated.numbers), rated.codes)
        slots = np.full(len(self._prior), ABSENT, np.int32)
        for panel, first in zip(self._panels, self._firsts, strict=False):
            _select_inputs(panel, rated, slots, inputs)
            _add_weights(panel.weights.reshape(len(panel.weights), -1, TILE), inputs, first, sums)
        scores = np.empty((rated.height, len(self._prior)), np.float32)
        _by_item(sums, self._columns, self._prior, scores)
        return scores

    def effects(self, rated: Rows, picks: Ints) -> Floats:
        """What each entry of row r adds to the score of item `picks[r]`."""
        effects = np.zeros(len(rated.numbers))
        columns = self._columns[picks]
        slots = np.full(len(self._prior), ABSENT, np.int32)
        for panel, first in zip(self._panels, self._firsts, strict=False):
            _read_weights(panel, rated, columns - first, slots, effects)
        return effects


@inline
def _enter(items: Ints, slots: Ints) -> None:
    for slot in range(len(items)):
        slots[items[slot]] = slot


@inline
def _leave(items: Ints, slots: Ints) -> None:
    for item in items:
        slots[item] = ABSENT


@kernel
def _select_inputs(panel: Panel, rated: Rows, slots: Ints, inputs: Rows) -> None:
    """For each rating that the panel uses, where its weights lie within a tile."""
    _enter(panel.items, slots)
    bits, count = panel.weights.shape[2], 0
    for user in range(len(rated.starts) - 1):
        items, liked = row(rated, user)
        for i in range(len(items)):
            slot = slots[items[i]]
            inputs.numbers[np.uint64(count)] = slot * bits + liked[i]
            count += slot != ABSENT
        inputs.starts[user + 1] = count
    _leave(panel.items, slots)


@kernel
def _add_weights(weights: Floats, inputs: Rows, first: int, sums: Floats) -> None:
    for tile in range(len(weights)):
        table = weights[tile]
        for user in range(len(sums)):
            total = zeros(_TILE_WIDTH)
            for place in row(inputs, user)[0]:
                total += read_row(table, place, _TILE_WIDTH)
            write(sums, user, first + tile * TILE, total)


@kernel
def _by_item(sums: Floats, columns: Ints, prior: Floats, scores: Floats) -> None:
    for user in range(len(scores)):
        given, ordered = sums[user], scores[user]
        for item in range(len(columns)):
            ordered[item] = given[columns[item]] + prior[item]


@kernel
def _read_weights(panel: Panel, rated: Rows, targets: Ints, slots: Ints, effects: Floats) -> None:
    _enter(panel.items, slots)
    for pick, target in enumerate(targets):
        if 0 <= target < panel.targets:
            for entry in range(rated.starts[pick], rated.starts[pick + 1]):
                slot, liked = slots[rated.numbers[entry]], rated.codes[entry]
                if slot != ABSENT:
                    effects[entry] = panel.weights[target // TILE, slot, liked, target % TILE]
    _leave(panel.items, slots)
