"""A tile: for each dimension, side by side, its planes over one word of voters."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Ints
from ptree.engines.hpvd.planes import Planes, blank_words
from ptree.runtime.jit import kernel
from ptree.runtime.words import LANES
from ptree.store.rows import Rows, row

EMPTY = 0


class Tile(NamedTuple):
    offsets: Ints  # where each dimension's planes start; `EMPTY` if no voter here has it
    words: Ints  # starts with planes of zeros, which stand for every empty dimension


def build_tile(rows: Rows, voters: Ints, width: int, planes: Planes) -> Tile:
    offsets = np.zeros(width, np.uint32)
    stride = max(planes.size, 1) * LANES
    tile = Tile(offsets, blank_words(_place_dimensions(rows, voters, stride, offsets)))
    _set_bits(rows, voters, planes, tile)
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
def _set_bits(rows: Rows, voters: Ints, planes: Planes, tile: Tile) -> None:
    for place in range(len(voters)):
        dimensions, codes = row(rows, voters[place])
        lane, bit = place >> 6, place & 63
        for i in range(len(dimensions)):
            start, membership = tile.offsets[dimensions[i]] + lane, planes.of_code[codes[i]]
            for plane in range(planes.weights.shape[1]):
                word = np.uint64(start + plane * LANES)
                tile.words[word] |= np.uint64((membership >> plane & 1) << bit)
