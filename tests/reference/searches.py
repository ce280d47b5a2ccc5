"""The deterministic searches in plain Python. ``score`` takes a frozenset of features.

Each returns its path: the subset after every move.
"""

import math


def best_addition(score, subset, count):
    return max((subset | {f} for f in range(count) if f not in subset), key=score)


def best_removal(score, subset, members=None):
    return max((subset - {f} for f in sorted(subset if members is None else members)), key=score)


def forward(score, count, patience=math.inf):
    path, idle = [best_addition(score, frozenset(), count)], 0
    while len(path[-1]) < count and idle < patience:
        subset = best_addition(score, path[-1], count)
        idle = 0 if score(subset) > max(map(score, path)) else idle + 1
        path.append(subset)
    return path


def backward(score, count, patience=math.inf):
    path, idle = [frozenset(range(count))], 0
    while len(path[-1]) > 1 and idle < patience:
        subset = best_removal(score, path[-1])
        idle = 0 if score(subset) >= max(map(score, path)) else idle + 1
        path.append(subset)
    return path


def plus_minus(score, count, plus, minus):
    subset, path = frozenset(), []
    while True:
        for _ in range(plus):
            if len(subset) == count:
                return path
            path.append(subset := best_addition(score, subset, count))
        for _ in range(minus):
            path.append(subset := best_removal(score, subset))


def sffs(score, count):
    """Pudil, Novovičová and Kittler (1994)."""
    subset, path = frozenset(), []
    while len(subset) < count:
        path.append(subset := best_addition(score, subset, count))
        while len(subset) > 1:
            smaller = best_removal(score, subset)
            if score(smaller) <= max(score(s) for s in path if len(s) == len(smaller)):
                break
            path.append(subset := smaller)
    return path


def sfbs(score, count):
    path = [subset := frozenset(range(count))]
    while len(subset) > 1:
        path.append(subset := best_removal(score, subset))
        while len(subset) < count:
            larger = best_addition(score, subset, count)
            if score(larger) <= max(score(s) for s in path if len(s) == len(larger)):
                break
            path.append(subset := larger)
    return path


def mlxtend_sffs(score, count):
    subset, path = frozenset(), []
    while len(subset) < count:
        larger = best_addition(score, subset, count)
        added = larger - subset
        path.append(subset := larger)
        while len(subset) > 2:
            smaller = best_removal(score, subset, subset - added)
            known = max(score(s) for s in path if len(s) == len(smaller))
            if score(smaller) <= max(known, score(subset)):
                break
            path.append(subset := smaller)
    return path


def best_first(score, count, patience):
    """For scores without ties."""
    subset, path, listed, idle = frozenset(), [], set(), 0
    while True:
        children = {subset ^ {f} for f in range(count)} - {frozenset()}
        before = max(map(score, listed), default=-math.inf)
        listed |= children
        idle = 0 if max(map(score, listed)) > before else idle + 1
        waiting = listed - set(path)
        if idle == patience or not waiting:
            return path
        path.append(subset := max(waiting, key=score))


def tabu(score, count, patience):
    """With a tenure of 2, for scores without ties and at least four features."""
    subset, path, flipped, best, idle = frozenset(), [], [], -math.inf, 0
    while idle < patience:
        allowed = [f for f in range(count) if f not in flipped[-2:] and subset != {f}]
        flipped.append(max(allowed, key=lambda f: score(subset ^ {f})))
        path.append(subset := subset ^ {flipped[-1]})
        best, idle = (score(subset), 0) if score(subset) > best else (best, idle + 1)
    return path


def frozen_tfs(score, count, epsilon, stages):
    """TFS when too cold to take a chance, with a window that holds every member."""
    subset, path, scored = best_addition(score, frozenset(), count), [], []
    path.append(subset)

    def accepts(other):
        scored.append(other)
        return score(subset) - score(other) < epsilon * abs(score(subset))

    for _ in range(stages):
        while True:
            before = max(map(score, path + scored))
            while len(subset) < count and accepts(other := best_addition(score, subset, count)):
                path.append(subset := other)
            while len(subset) > 1 and accepts(other := best_removal(score, subset)):
                path.append(subset := other)
            if max(map(score, path + scored)) <= before:
                break
    return path
