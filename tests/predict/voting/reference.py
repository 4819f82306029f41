"""A slow voter on dictionaries, which shares no code with the real one."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from statistics import fmean, pstdev

import numpy as np
from scipy.optimize import lsq_linear
from scipy.stats import rankdata

USER, ITEM = 0, 1
GAUSSIANS = {"distance", "perpendicular", "variation"} | {
    sample + name for sample in ("", "sample-") for name in ("deviation-gap", "difference-spread")
}


def cosine(xs, ys):
    norms = sum(x * x for x in xs) * sum(y * y for y in ys)
    return (
        float(sum(x * y for x, y in zip(xs, ys, strict=True))) / math.sqrt(norms) if norms else 0.0
    )


def centred(values):
    mean = sum(map(Fraction, values)) / len(values)
    return [Fraction(value) - mean for value in values]


def scatter(values):
    return float(sum(value * value for value in centred(values)))


def information(xs, ys):
    n, of_x, of_y = len(xs), Counter(xs), Counter(ys)
    joint = Counter(zip(xs, ys, strict=True))
    return sum(c / n * math.log(c * n / (of_x[x] * of_y[y])) for (x, y), c in joint.items())


def measure(name, xs, ys, whole_x, whole_y):
    """A similarity, or a Gaussian's exponent, on a co-support that is not empty."""
    n, gaps = len(xs), [x - y for x, y in zip(xs, ys, strict=True)]
    degrees = max(n - name.startswith("sample-"), 1)
    squares = sum(gap * gap for gap in gaps)
    match name.removeprefix("sample-"):
        case "cosine" | "residual-cosine" | "adjusted-cosine":
            return cosine(xs, ys)
        case "pearson" | "unpruned-pearson" | "residual-pearson":
            return cosine(centred(xs), centred(ys))
        case "spearman":
            return cosine(centred(rankdata(xs)), centred(rankdata(ys)))
        case "whole-cosine":
            norms = math.hypot(*whole_x) * math.hypot(*whole_y)
            return np.dot(xs, ys) / norms if norms else 0.0
        case "mean-squared-difference":
            return 1 / (1 + squares / n)
        case "exact-matches":
            return gaps.count(0) / n
        case "mutual-information":
            return information(xs, ys)
        case "co-support":
            return n
        case "jaccard":
            return n / (len(whole_x) + len(whole_y) - n)
        case "deviation-ratio":
            low, high = sorted([scatter(xs), scatter(ys)])
            return math.sqrt(low / high) if high else 1.0
        case "deviation-gap":
            return (math.sqrt(scatter(xs)) - math.sqrt(scatter(ys))) ** 2 / degrees
        case "difference-spread":
            return scatter(gaps) / degrees
        case "distance":
            return squares
        case "perpendicular":
            return scatter(gaps)
        case "variation":
            return squares / n
    raise KeyError(name)


class Tie(Exception):
    """Two keys differ only by rounding, so either order is right."""


def best(keys, count):
    """The members with the highest keys, ties by ID."""
    order = sorted(keys, key=lambda member: (-keys[member], member))
    if count and len(order) > count and math.isfinite(last := keys[order[count - 1]]):
        close = {key for key in keys.values() if math.isclose(key, last, rel_tol=1e-9)}
        is_exact = len(close) == 1 and (last * 64).is_integer()
        if math.isclose(keys[order[count]], last, rel_tol=1e-9) and not is_exact:
            raise Tie
    return sorted(order[: count or None])


def skipped(members, skip, share):
    return members[int(skip + share * len(members)) :]


class ReferenceVoter:
    def __init__(self, users, items, ratings, axis, settings):
        self.axis, self.settings = axis, settings
        self.ratings = {
            (int(u), int(i)): float(r) for u, i, r in zip(users, items, ratings, strict=True)
        }
        self.range, self.mean = (min(ratings), max(ratings)), fmean(ratings)
        self.rated = self._by_axis(self.ratings)
        self.biases = [defaultdict(float), defaultdict(float)]
        for _ in range(8):
            for side in (ITEM, USER):
                for member, row in self.rated[side].items():
                    total = sum(r - self.mean - self.biases[1 - side][d] for d, r in row.items())
                    self.biases[side][member] = total / (len(row) + 5)
        self.residuals = {pair: r - self.baseline(*pair) for pair, r in self.ratings.items()}
        self.levels, self.step, self.spread = self._rounded(self.residuals)
        self.adjusted = [
            self._rounded(
                {
                    p: r - fmean(self.rated[1 - side][p[1 - side]].values())
                    for p, r in self.ratings.items()
                }
            )[0][side]
            for side in (USER, ITEM)
        ]

    def _by_axis(self, values):
        rows = [defaultdict(dict), defaultdict(dict)]
        for (user, item), value in sorted(values.items()):
            rows[USER][user][item] = rows[ITEM][item][user] = value
        return rows

    def _rounded(self, deviations):
        spread = math.sqrt(fmean(d * d for d in deviations.values()))
        step, half = spread * self.settings.step, 2 ** (self.settings.bits - 1) - 1
        levels = {pair: max(-half, min(half, round(d / step))) for pair, d in deviations.items()}
        return self._by_axis(levels), step, spread

    def baseline(self, user, item):
        return self.mean + self.biases[USER][user] + self.biases[ITEM][item]

    def compare(self, name, side, target, member, dimensions, gaussians):
        """The order key, the similarity and the size of the co-support."""
        rows = self.levels[side] if name.startswith("residual") else self.rated[side]
        rows = self.adjusted[side] if name == "adjusted-cosine" else rows
        x, y = rows[target], rows[member]
        shared = [d for d in dimensions if d in y]
        if not shared:
            return -math.inf, 0.0, 0
        value = float(
            measure(name, [x[d] for d in shared], [y[d] for d in shared], x.values(), y.values())
        )
        if name not in GAUSSIANS:
            return value, value, len(shared)
        rate = (
            gaussians.perpendicular_rate if name == "perpendicular" else 1
        ) / gaussians.bandwidth
        return -value, math.exp(-rate * value), len(shared)

    def prune(self, prune, side, anchor, members, left, whole):
        def compared(name, member):
            over = whole if name == "unpruned-pearson" else left
            over = skipped(over, prune.skip_compared, prune.skip_compared_share)
            return self.compare(name, side, anchor, member, over, prune)

        if prune.window_width:
            place = sorted(self.rated[side]).index if prune.window_by == "rank" else int
            first = place(anchor) + prune.window_start
            members = [m for m in members if first <= place(m) < first + prune.window_width]
        members = skipped(members, prune.skip, prune.skip_share)
        for name, least in prune.thresholds.items():
            results = {m: compared(name, m) for m in members}
            members = [m for m, (_, value, n) in results.items() if n and value >= least]
        if prune.count:
            members = best({m: compared(prune.order_by, m)[0] for m in members}, prune.count)
        return members

    def weight(self, value, n):
        settings = self.settings
        if settings.fisher:
            bound = math.atanh(min(abs(value), 1 - 1e-9)) - 1.96 / math.sqrt(n - 3) if n > 3 else 0
            value = math.copysign(max(math.tanh(bound), 0) ** 2 * math.log(max(n, 1)), value)
        if settings.significance:
            value *= min(n, settings.significance) / settings.significance
        return value * n / (n + settings.shrinkage) if n else 0.0

    def predict(self, user, item):
        return min(max(self.score(user, item), self.range[0]), self.range[1])

    def score(self, user, item):
        s, axis, other = self.settings, self.axis, 1 - self.axis
        target, asker = (user, item)[axis], (user, item)[other]
        all_dimensions = sorted(set(self.rated[axis][target]) - {asker})
        voters = all_voters = sorted(set(self.rated[other][asker]) - {target})
        if s.candidates.heaviest:
            sizes = {member: float(len(row)) for member, row in self.rated[axis].items()}
            voters = sorted(set(voters) & set(best(sizes, s.candidates.heaviest)))
        dimensions = self.prune(
            s.prune_dimensions, other, asker, all_dimensions, voters, all_voters
        )
        voters = self.prune(s.prune_voters, axis, target, voters, dimensions, all_dimensions)
        weights, shared = {}, {}
        for voter in voters:
            both = [d for d in dimensions if d in self.rated[axis][voter]]
            shared[voter] = self.prune(s.prune_co_support, other, asker, both, voters, all_voters)
            weight = self.weight(
                *self.compare(s.similarity, axis, target, voter, shared[voter], s)[1:]
            )
            if (abs(weight) if s.negative else weight) > 1e-300:
                weights[voter] = weight
        panel = best({voter: abs(weight) for voter, weight in weights.items()}, s.voters)
        if not panel:
            return self.baseline(user, item)
        bases, votes = zip(*(self.vote(target, v, asker, shared[v]) for v in panel), strict=True)
        if s.vote == "interpolated":
            return bases[0] + self.interpolated(target, panel, shared) @ votes
        powered = [math.copysign(abs(weights[v]) ** s.power, weights[v]) for v in panel]
        return bases[0] + np.dot(powered, votes) / (np.abs(powered).sum() + s.resolved_damping)

    def vote(self, target, voter, asker, shared):
        x, y = self.rated[self.axis][target], self.rated[self.axis][voter]
        pair = (lambda m: (m, asker)) if self.axis == USER else (lambda m: (asker, m))
        mean = fmean(x.values())
        match self.settings.vote:
            case "raw":
                return self.mean, y[asker] - self.mean
            case "shifted":
                return mean, y[asker] - fmean(y.values())
            case "co-shifted":
                return mean, y[asker] + fmean(x[d] - y[d] for d in shared) - mean
            case "z-score":
                z = (y[asker] - fmean(y.values())) / (pstdev(y.values()) or math.inf)
                return mean, z * pstdev(x.values())
            case "scaled-residual":
                scale = self.scale(target) / self.scale(voter)
                return self.baseline(*pair(target)), self.residuals[pair(voter)] * scale
        return self.baseline(*pair(target)), self.residuals[pair(voter)]

    def scale(self, member):
        squares = [(self.step * level) ** 2 for level in self.levels[self.axis][member].values()]
        return math.sqrt(fmean(squares + [self.spread**2] * 10))

    def interpolated(self, target, panel, shared):
        rows, s = self.levels[self.axis], self.settings

        def totals(a, b, over):
            total = sum(rows[a][d] * rows[b][d] for d in over) * (self.step / self.spread) ** 2
            return total, len(over)

        def shrunk(total, size):
            return (total + s.interpolation_shrinkage * typical) / (
                size + s.interpolation_shrinkage
            )

        among = [[totals(i, j, rows[i].keys() & rows[j].keys()) for j in panel] for i in panel]
        total, size = np.array(among)[np.triu_indices(len(panel), 1)].sum(axis=0)
        typical = total / max(size, 1)
        a = np.array([[shrunk(*entry) for entry in row] for row in among])
        np.fill_diagonal(a, 1 + s.interpolation_ridge)
        b = np.array([shrunk(*totals(target, voter, shared[voter])) for voter in panel])
        root = np.linalg.cholesky(a)
        return lsq_linear(root.T, np.linalg.solve(root, b), bounds=(0, 1), method="bvls").x
