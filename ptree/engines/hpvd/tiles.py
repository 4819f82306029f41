"""A tile: for each dimension, side by side, its planes over one word of voters."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Ints
from ptree.engines.hpvd.planes import Planes, blank_words
from ptree.runtime.jit import inline, kernel
from ptree.runtime.words import LANES
from ptree.store.rows import Rows, row

EMPTY = 0

_BAND = 1024  # dimensions whose planes fit in the cache together


class Tile(NamedTuple):
    offsets: Ints  # where each dimension's planes start; `EMPTY` if no voter here has it
    words: Ints  # starts with planes of zeros, which stand for every empty dimension


def build_tile(rows: Rows, voters: Ints, width: int, planes: Planes) -> Tile:
    offsets = np.zeros(width, np.uint32)
    stride = max(planes.size, 1) * LANES
    tile = Tile(offsets, blank_words(_place_dimensions(rows, voters, stride, offsets)))
    _set_bits(rows, voters, rows.starts[voters], planes, tile)
    return tile


@kernel
def _place_dimensions(rows: Rows, voters: Ints, stride: int, offsets: Ints) -> int:
    for voter in voters:
        for dimension in row(rows, voter)[0]:
            offsets[dimension] = 1
    used = stride
    for dimension in range(len(offsets)):
        is_met = offsets[dimension]
        offsets[dimension] = is_met * used
        used += is_met * stride
    return used


@kernel
def _set_bits(rows: Rows, voters: Ints, cursors: Ints, planes: Planes, tile: Tile) -> None:
    for band_end in range(_BAND, len(tile.offsets) + _BAND, _BAND):
        for place in range(len(voters)):
            entry, stop = np.uint64(cursors[place]), np.uint64(rows.starts[voters[place] + 1])
            while entry < stop and rows.numbers[entry] < band_end:
                start = tile.offsets[rows.numbers[entry]] + (place >> 6)
                membership = planes.of_code[rows.codes[entry]]
                _set_bit(tile.words, start, place & 63, membership, planes.weights.shape[1])
                entry += np.uint64(1)
            cursors[place] = entry


@inline
def _set_bit(words: Ints, start: int, bit: int, membership: int, planes: int) -> None:
    for plane in range(planes):
        words[np.uint64(start + plane * LANES)] |= np.uint64((membership >> plane & 1) << bit)
