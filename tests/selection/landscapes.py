"""Running a search on any function of subsets, through the public selector."""

import random

import numpy as np
from sklearn.base import BaseEstimator

from spinsift.selection import WrapperSelector

SEARCHES = [
    *("bagged", "tfs", "sffs", "sfbs", "forward", "backward"),
    *("plus-minus", "best-first", "genetic", "tabu", "swap"),
]


class Idle(BaseEstimator):
    def fit(self, X, y):
        return self


def landscape(seed, levels=None):
    """Scores from 0 to 1 with no structure; ``levels`` makes ties."""

    def score(subset):
        value = random.Random(repr((seed, sorted(subset)))).random()
        return value if levels is None else (1 + int(value * levels)) / levels

    return score


def search(score, count, selector=None, **options):
    """Fit on a table whose cells name their column. ``asked_`` lists the subsets scored."""
    asked = []

    def scorer(model, X, y):
        asked.append(frozenset(X[0].astype(int).tolist()))
        return score(asked[-1])

    X = np.arange(count) + np.array([[0.1], [0.2], [0.3], [0.4]])
    selector = selector or WrapperSelector()
    selector.set_params(estimator=Idle(), scoring=scorer, cv=[([0, 1], [2, 3])], **options)
    selector.fit(X, [0, 1, 0, 1]).asked_ = asked
    return selector


def chosen(selector):
    return frozenset(selector.get_support(indices=True).tolist())
