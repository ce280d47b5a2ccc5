"""The filters, written straight from their definitions. A variable is a list of levels."""

import itertools
import math
from collections import Counter

import numpy as np
from scipy import stats

TIE = 1e-11


def by_value(column):
    return ["missing" if value != value else value for value in column]


def by_quantile(column):
    """Five bins by middle rank, leaning inwards; a value that overfills a bin stands alone."""
    present = [value for value in column if value == value]
    counts = Counter(present)
    if len(counts) <= 5:
        return by_value(column)
    levels, below, heavy_values = {}, 0, 0
    for value, count in sorted(counts.items()):
        fifths = 5 * (2 * below + count) / (2 * len(present))
        if 5 * count > len(present):
            levels[value] = ("alone", value)
            heavy_values += 1
        else:
            levels[value] = (
                math.floor(fifths) if fifths < 2.5 else math.ceil(fifths) - 1,
                heavy_values,
            )
        below += count
    return [levels.get(value, "missing") for value in column]


def joint(*variables):
    return list(zip(*variables, strict=True))


def information(a, b):
    """Equation 2.3, in bits."""
    n, count_a, count_b = len(a), Counter(a), Counter(b)
    return sum(
        count / n * math.log2(count * n / (count_a[x] * count_b[y]))
        for (x, y), count in Counter(joint(a, b)).items()
    )


def conditional_information(a, y, given):
    """Equation 2.10: the expected divergence of P(y | given, a) from P(y | given)."""
    both, coarse, fine = Counter(joint(given, y)), Counter(given), Counter(joint(given, a))
    return sum(
        count / len(a) * math.log2((count / fine[m, f]) / (both[m, label] / coarse[m]))
        for (m, f, label), count in Counter(joint(given, a, y)).items()
    )


def freedom(a, b):
    return (len(set(a)) - 1) * (len(set(b)) - 1)


def conditional_freedom(a, y, given):
    return (len(set(a)) - 1) * (len(set(joint(given, y))) - len(set(given)))


def chance(degrees, n):
    return degrees / (2 * n * math.log(2))


def is_significant(bits, degrees, n, level=0.01):
    return degrees > 0 and stats.chi2.sf(2 * n * math.log(2) * bits, degrees) < level


def williams(a, b):
    rows, columns = (sum(len(a) / count for count in Counter(x).values()) - 1 for x in (a, b))
    return 1 + rows * columns / (6 * len(a) * freedom(a, b))


def is_copy(a, b):
    return len(set(a)) == len(set(b)) == len(set(joint(a, b)))


def fisher_score(column, y):
    """Equation 2.1, with both sides summed over the pairs of classes."""
    classes = [column[(y == label) & ~np.isnan(column)] for label in set(y)]
    pairs = list(itertools.combinations([values for values in classes if len(values)], 2))
    gaps = sum((a.mean() - b.mean()) ** 2 for a, b in pairs)
    return gaps / sum(a.var() + b.var() for a, b in pairs)


def f_ratio(column, y):
    """Equation 2.2."""
    column, y = column[~np.isnan(column)], y[~np.isnan(column)]
    class_means = np.array([column[y == label].mean() for label in y])
    return ((class_means - column.mean()) ** 2).sum() / ((column - class_means) ** 2).sum()


class Information:
    """Relevance, redundancy and standing from mutual information."""

    def __init__(self, X, y, discretize, guard):
        self.columns = [(by_quantile if discretize else by_value)(list(x)) for x in X.T]
        self.y, self.n, self.guard = list(y), len(y), guard

    def _shared(self, a, b):
        return max(0, information(a, b) - self.guard * chance(freedom(a, b), self.n))

    def relevance(self, feature):
        return self._shared(self.columns[feature], self.y)

    def redundancy(self, feature, pick):
        return self._shared(self.columns[feature], self.columns[pick])

    def added(self, feature, picks):
        """What a feature tells beyond the picks: above chance, and in all."""
        a = self.columns[feature]
        given = joint([0] * self.n, *(self.columns[pick] for pick in picks))
        bits = conditional_information(a, self.y, given)
        return bits - self.guard * chance(conditional_freedom(a, self.y, given), self.n), bits

    def standing(self, feature, picks=()):
        a = self.columns[feature]
        if not self.guard:
            return 0
        if len(set(a)) == 1:
            return 3
        if any(is_copy(a, self.columns[pick]) for pick in picks):
            return 2
        bits = information(a, self.y) / (williams(a, self.y) if len(set(a)) > 10 else 1)
        return 0 if is_significant(bits, freedom(a, self.y), self.n) else 1


class Correlation:
    """The same from F statistics and correlations, with no guard."""

    def __init__(self, X, y):
        self.X, self.y = X, y

    def relevance(self, feature):
        n, classes = len(self.y), len(set(self.y))
        return f_ratio(self.X[:, feature], self.y) * (n - classes) / (classes - 1)

    def redundancy(self, feature, pick):
        return max(abs(np.corrcoef(self.X[:, feature], self.X[:, pick])[0, 1]), 0.001)

    def standing(self, feature, picks=()):
        return 0


def scores(measure, candidates, picks, criterion, top=None):
    v = np.array([measure.relevance(feature) for feature in candidates])
    if not picks:
        return v
    if criterion in ("jmi", "cmim"):
        added = np.array([[measure.added(f, [pick])[0] for pick in picks] for f in candidates])
        if criterion == "cmim":
            return np.minimum(v, added.min(axis=1))
        return added.sum(axis=1) + sum(map(measure.relevance, picks))
    terms = [sorted(measure.redundancy(f, pick) for pick in picks)[::-1] for f in candidates]
    w = np.array([np.mean(largest[:top]) for largest in terms])
    if criterion == "normalized":
        v, w = ((x - x.mean()) / x.std() if x.std() > 1e-12 else 0 * x for x in (v, w))
    return {"miq": v / (w + 1e-4), "fcq": v / np.where(w, w, 1)}.get(criterion, v - w)


def mrmr(measure, count, size, criterion, top=None):
    """The picks and their scores, with every candidate scored at every step."""
    picks, pick_scores = [], []
    while len(picks) < size:
        standings = {f: measure.standing(f, picks) for f in range(count) if f not in picks}
        candidates = [f for f in standings if standings[f] == min(standings.values())]
        values = scores(measure, candidates, picks, criterion, top)
        best = np.flatnonzero(values >= values.max() - TIE * max(1, abs(values.max())))[0]
        picks.append(candidates[best])
        pick_scores.append(values[best])
    return picks, pick_scores


def subset_score(measure, subset, beta):
    """J = V − βW."""
    pairs = [measure.redundancy(a, b) for a, b in itertools.combinations(subset, 2)]
    return np.mean([measure.relevance(f) for f in subset]) - beta * (np.mean(pairs) if pairs else 0)


def markov_blanket(measure, count, size, blanket_size):
    """The features that Koller and Sahami's method removes, in order. There is no guard."""
    left, removed = list(range(count)), []

    def added(feature):
        others = [other for other in left if other != feature]
        others.sort(key=lambda other: -round(measure.redundancy(feature, other), 11))
        return round(measure.added(feature, others[:blanket_size])[1], 11)

    while len(left) > size:
        removed.append(min(reversed(left), key=added))
        left.remove(removed[-1])
    return removed
