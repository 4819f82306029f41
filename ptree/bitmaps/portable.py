"""Between lanes and roaring bitmaps, a container at a time, through Roaring's portable format."""

from array import array

import numpy as np
from pyroaring import FrozenBitMap

from ptree.arrays import Ints
from ptree.bitmaps.buffers import count_ones, lanes_of_bytes, list_ones
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import chunks

_COOKIE = 12346  # with run containers, it is one more
_CONTAINER_LANES = 1024
_CONTAINER_SHORTS = 4096  # a bitmap container's size, and the most that an array container holds
_FEWEST_WITH_OFFSETS = 4  # with run containers, shorter bitmaps leave their offsets out


def roaring_of_numbers(numbers: Ints) -> FrozenBitMap:
    # pyroaring takes an `array` whole, but a numpy array one element at a time.
    return FrozenBitMap(array("I", numbers.astype(np.uint32, copy=False).tobytes()))


def roaring_of_lanes(lanes: Ints) -> FrozenBitMap:
    parts = [lanes[run] for run in chunks(len(lanes), _CONTAINER_LANES)]
    sizes = np.array([count_ones(part) for part in parts], np.int64)
    keys = np.flatnonzero(sizes)
    lengths = np.minimum(sizes[keys], _CONTAINER_SHORTS)
    starts = 4 + 4 * len(keys) + np.cumsum(lengths) - lengths
    header = np.concatenate([[_COOKIE, len(keys)], keys | (sizes[keys] - 1) << 16, 2 * starts])
    shorts = np.zeros(2 * len(header) + lengths.sum(), np.uint16)
    shorts[: 2 * len(header)] = header.astype(np.uint32).view(np.uint16)
    for key, start in zip(keys.tolist(), starts.tolist(), strict=True):
        if sizes[key] > _CONTAINER_SHORTS:
            shorts[start : start + 4 * len(parts[key])] = parts[key].view(np.uint16)
        else:
            list_ones(parts[key], 0, shorts[start:])
    # Copying is what turns containers into runs, where those are smaller.
    return FrozenBitMap(FrozenBitMap.deserialize(shorts.tobytes()), optimize=True)


def lanes_of_roaring(bitmap: FrozenBitMap, length: int) -> Ints:
    """`length` lanes, which must have room for every member."""
    data, lanes = np.frombuffer(bitmap.serialize(), np.uint8), lanes_of_bytes(b"", length)
    if _short(data, 0) == _COOKIE:
        containers = int(data[4:8].view(np.uint32)[0])
        is_run, header, has_offsets = np.zeros(containers, np.uint8), 8, True
    else:
        containers = _short(data, 2) + 1
        is_run = np.unpackbits(data[4:], count=containers, bitorder="little")
        header, has_offsets = 4 + (containers + 7) // 8, containers >= _FEWEST_WITH_OFFSETS
    shorts = data[header:].copy().view(np.uint16)
    body = shorts[containers * (4 if has_offsets else 2) :]
    _unpack(shorts, is_run, body, lanes.view(np.uint16))
    return lanes


def _short(data: Ints, place: int) -> int:
    return int(data[place]) | int(data[place + 1]) << 8


@kernel
def _unpack(keys_and_sizes: Ints, is_run: Ints, body: Ints, out: Ints) -> None:
    used = 0
    for container in range(len(is_run)):
        part = out[keys_and_sizes[2 * container] * _CONTAINER_SHORTS :]
        size, source = keys_and_sizes[2 * container + 1] + 1, body[used:]
        if is_run[container]:
            for run in range(source[0]):
                first = source[1 + 2 * run] + 0  # as a signed integer
                _fill(part, first, first + source[2 + 2 * run])
            used += 1 + 2 * source[0]
        elif size > _CONTAINER_SHORTS:
            for i in range(min(_CONTAINER_SHORTS, len(part))):
                part[i] = source[i]
            used += _CONTAINER_SHORTS
        else:
            for i in range(size):
                part[source[i] >> 4] |= 1 << (source[i] & 15)
            used += size


@inline
def _fill(shorts: Ints, first: int, last: int) -> None:
    for i in range(first >> 4, (last >> 4) + 1):
        low, high = max(first - 16 * i, 0), min(last - 16 * i, 15)
        shorts[i] |= (2 << high) - (1 << low)
