"""The similarities, as functions of an overlap. One that is undefined is 0."""

import math

import numpy as np

from ptree.arrays import Array, Floats, Ints
from ptree.engines.sums import CO_MOMENTS, XX, XY, YY, X, Y
from ptree.predict.voting.overlap import Overlap, cross
from ptree.runtime.jit import inline, kernel

_STRIP = 256  # cells whose margins stay in the first cache


def cosine(o: Overlap) -> Floats:
    """Σxy / √(Σx² Σy²)"""
    if o.offset:
        return o.filled_by(_cosine, o.xy.ravel(), o.xx.ravel(), o.yy.ravel())
    return o.filled_by(_cosine, o.exact(XY), o.exact(XX), o.exact(YY))


def whole_cosine(o: Overlap) -> Floats:
    """Σxy / (‖x‖ ‖y‖), with the norms over the whole supports."""
    x_scale, y_scale = (1 / np.sqrt(np.where(norm > 0, norm, np.inf)) for norm in o.wholes(2))
    xy, unit = (o.xy.ravel(), 1.0) if o.offset else (o.exact(XY), o.step**2)
    if len(o.shape) == 1:
        return xy * (unit * x_scale * y_scale)
    return o.filled_by(_scaled, xy, unit * x_scale.ravel(), y_scale.ravel())


def pearson(o: Overlap) -> Floats:
    """(n Σxy − Σx Σy) / √((n Σx² − (Σx)²) (n Σy² − (Σy)²))"""
    return o.filled_by(_pearson, *map(o.exact, CO_MOMENTS))


def spearman(o: Overlap) -> Floats:
    """Pearson on ranks within the co-support, where ties share their mean rank."""
    joint = _flat(o.joint)
    return o.filled_by(_spearman, joint, np.empty((2, len(joint), _STRIP)), np.empty((4, _STRIP)))


def mutual_information(o: Overlap) -> Floats:
    """Σ p(a, b) ln(p(a, b) / (p(a) p(b))), in nats."""
    joint, counts = _flat(o.joint), np.arange(o.n.max(initial=0) + 1)
    entropies = counts * np.log(np.maximum(counts, 1))
    margins = np.empty((2, len(joint), _STRIP), np.uint32)
    return o.filled_by(_information, joint, o.n.ravel(), entropies, margins)


def exact_matches(o: Overlap) -> Floats:
    """The share of the co-support where x = y."""
    return np.asarray(np.trace(o.joint, dtype=o.n.dtype) / np.maximum(o.n, 1))


def co_support(o: Overlap) -> Floats:
    """n"""
    return o.n.astype(float)


def jaccard(o: Overlap) -> Floats:
    """n / the size of the union of the supports"""
    return o.n / np.maximum(o.x_size + o.y_size - o.n, 1)


def mean_squared_difference(o: Overlap) -> Floats:
    """1 / (1 + Σ(x − y)² / n)"""
    return 1 / (1 + variation(o))


def deviation_ratio(o: Overlap) -> Floats:
    """min(σx, σy) / max(σx, σy), and 1 where both are 0."""
    x, y = _scatters(o)
    larger = np.maximum(x, y)
    return np.sqrt(np.divide(np.minimum(x, y), larger, out=np.ones(o.shape), where=larger > 0))


# The rest are the exponents of Gaussians.


def distance(o: Overlap) -> Floats:
    """D² = Σ(x − y)²"""
    return o.step**2 * _squared_differences(o).reshape(o.shape)


def variation(o: Overlap) -> Floats:
    """D² / n"""
    return distance(o) / np.maximum(o.n, 1)


def perpendicular(o: Overlap) -> Floats:
    """D² − (Σx − Σy)² / n"""
    return o.scatter(_squared_differences(o), o.exact(X).astype(np.int64) - o.exact(Y))


def difference_spread(o: Overlap, lost_degrees: int = 0) -> Floats:
    """σ²(x − y)"""
    return perpendicular(o) / np.maximum(o.n - lost_degrees, 1)


def deviation_gap(o: Overlap, lost_degrees: int = 0) -> Floats:
    """(σx − σy)²"""
    x, y = _scatters(o)
    return (np.sqrt(x) - np.sqrt(y)) ** 2 / np.maximum(o.n - lost_degrees, 1)


def _scatters(o: Overlap) -> tuple[Floats, Floats]:
    return o.scatter(o.exact(XX), o.exact(X)), o.scatter(o.exact(YY), o.exact(Y))


def _squared_differences(o: Overlap) -> Ints:
    return o.exact(XX).astype(np.int64) + o.exact(YY) - o.exact(XY) - o.exact(XY)


def _flat(joint: Ints) -> Ints:
    return joint.reshape(len(joint), len(joint), -1)


@inline
def _normalised(product: float, x_square: float, y_square: float) -> float:
    norms = np.float64(x_square) * np.float64(y_square)
    return product / math.sqrt(norms) if norms > 0 else 0.0


@kernel
def _cosine(xy: Array, xx: Array, yy: Array, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = _normalised(xy[i], xx[i], yy[i])


@kernel
def _scaled(xy: Array, x_scale: Floats, y_scale: Floats, out: Floats) -> None:
    for target in range(len(x_scale)):
        products, scaled = xy[target * len(y_scale) :], out[target * len(y_scale) :]
        for voter in range(len(y_scale)):
            scaled[voter] = products[voter] * (x_scale[target] * y_scale[voter])


@kernel
def _pearson(n: Ints, x: Ints, y: Ints, xx: Ints, yy: Ints, xy: Ints, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = _normalised(
            cross(n[i], xy[i], x[i], y[i]),
            cross(n[i], xx[i], x[i], x[i]),
            cross(n[i], yy[i], y[i], y[i]),
        )


@inline
def _add_margins(joint: Ints, start: int, size: int, margins: Array) -> None:
    """Set `margins[side, bin, cell]` for a strip of cells."""
    for a in range(len(joint)):
        margins[0, a, :size] = margins[1, a, :size] = 0
    for a in range(len(joint)):
        for b in range(len(joint)):
            counts, of_x, of_y = joint[a, b, start:], margins[0, a], margins[1, b]
            for i in range(size):
                of_x[i] += counts[i]
                of_y[i] += counts[i]


@inline
def _rank(margins: Floats, size: int, above: Floats, square: Floats) -> None:
    """Replace each bin's count by twice its centred rank: those below, less those above."""
    above[:] = square[:] = 0
    for counts in margins:
        for i in range(size):
            above[i] += counts[i]
    for a in range(len(margins)):
        counts = margins[a]
        for i in range(size):
            rank = counts[i] - above[i]
            square[i] += counts[i] * rank * rank
            above[i] -= 2 * counts[i]
            counts[i] = rank


@kernel
def _spearman(joint: Ints, ranks: Floats, totals: Floats, out: Floats) -> None:
    product, x_square, y_square = totals[0], totals[1], totals[2]
    for start in range(0, len(out), _STRIP):
        size, strip = min(_STRIP, len(out) - start), out[start:]
        _add_margins(joint, start, size, ranks)
        _rank(ranks[0], size, totals[3], x_square)
        _rank(ranks[1], size, totals[3], y_square)
        product[:] = 0
        for a in range(len(joint)):
            for b in range(len(joint)):
                counts, x, y = joint[a, b, start:], ranks[0, a], ranks[1, b]
                for i in range(size):
                    product[i] += counts[i] * x[i] * y[i]
        for i in range(size):
            strip[i] = _normalised(product[i], x_square[i], y_square[i])


@kernel
def _information(joint: Ints, n: Ints, entropies: Floats, margins: Ints, out: Floats) -> None:
    """With h(c) = c ln c: n · I = h(n) + Σ h(joint counts) − Σ h(margins)."""
    for start in range(0, len(out), _STRIP):
        size, strip, sizes = min(_STRIP, len(out) - start), out[start:], n[start:]
        _add_margins(joint, start, size, margins)
        for i in range(size):
            strip[i] = entropies[np.uint32(sizes[i])]
        for a in range(len(joint)):
            for b in range(len(joint)):
                counts = joint[a, b, start:]
                for i in range(size):
                    strip[i] += entropies[np.uint32(counts[i])]
            for i in range(size):
                strip[i] -= entropies[margins[0, a, i]] + entropies[margins[1, a, i]]
        for i in range(size):
            # Independence must give exactly 0, or rounding would leave a voter a weight.
            is_real = strip[i] > 1e-13 * entropies[np.uint32(sizes[i])]
            strip[i] = strip[i] / sizes[i] if is_real else 0.0
