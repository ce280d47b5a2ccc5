"""Slips of the keyboard and codes such as -9999, under ``robust``."""

import numpy as np
import pandas as pd
import pytest

from spinsift._runtime import Run
from spinsift.selection import KNN, LDA, QDA, Linear, WrapperSelector, subset_score
from spinsift.selection._table import encode_table

N = 300
Y = np.arange(N) % 2


def signal_and_noise():
    """Only the first column tells the classes apart."""
    X = np.random.default_rng(0).normal(50, 10, (N, 6))
    X[:, 0] += 15 * Y
    return X


def score(X, estimator, y=Y):
    scoring = "r2" if isinstance(estimator, Linear) else "neg_brier_score"
    return subset_score(X, y, range(X.shape[1]), estimator=estimator, scoring=scoring)


@pytest.mark.parametrize(
    ("rows", "value"),
    [(slice(1), 1e6), (slice(2), [-1e30, 1e9]), (slice(0, N, 25), -9999), (slice(0, N, 3), 999)],
)
@pytest.mark.parametrize(
    "options", [{}, {"estimator": "lda"}, {"estimator": "1nn"}, {"search": "forward"}], ids=str
)
def test_wild_cells_do_not_hide_a_column(rows, value, options):
    X, gappy = signal_and_noise(), signal_and_noise()
    X[rows, 0], gappy[rows, 0] = value, np.nan
    selector, clean = (WrapperSelector(**options).fit(table, Y) for table in (X, gappy))
    assert selector.support_[0]
    assert selector.search_score_ > clean.search_score_ - 0.03


def test_nor_from_a_numeric_target():
    X = signal_and_noise()
    y = X[:, 0] + np.random.default_rng(1).normal(size=N)
    X[::50, 0] = -9999
    selector = WrapperSelector().fit(X, y)
    assert selector.support_[0]
    assert selector.search_score_ > 0.9


@pytest.mark.parametrize("kind", [KNN, LDA, QDA, Linear])
def test_a_wild_cell_is_missing_and_three_are_also_a_category(kind):
    X, gappy = signal_and_noise(), signal_and_noise()
    X[:2, 0], gappy[:2, 0] = -9999, np.nan
    assert score(X, kind(robust=True)) == pytest.approx(score(gappy, kind()))
    assert score(X, kind()) < score(gappy, kind()) - 0.02
    X[2, 0], gappy[2, 0] = -9999, np.nan
    marked = pd.DataFrame(gappy).assign(side=np.where(X[:, 0] < 0, "below", "inside"))
    assert score(X, kind(robust=True)) == pytest.approx(score(marked, kind()))


def test_a_code_that_tells_the_class_is_still_seen():
    X = signal_and_noise()[:, 1:]
    X[(Y == 1) & (np.arange(N) < 0.7 * N), 3] = -9999
    selector = WrapperSelector().fit(X, Y)
    assert selector.support_[3]
    assert selector.search_score_ > -0.15


def test_a_wild_cell_in_a_new_row_is_missing():
    model = Linear(robust=True).fit(signal_and_noise(), Y)
    new = np.full((3, 6), 50.0)
    new[:, 0] = -9999, np.nan, 200
    wild, missing, unusual = model.predict(new)
    assert wild == missing < unusual


def test_tails_clusters_counts_and_flags_are_not_wild():
    random = np.random.default_rng(0)
    columns = {
        "tail": random.lognormal(size=N),
        "clusters": 100 * Y + random.normal(size=N),
        "counts": random.poisson(0.1, N) + 3 * (np.arange(N) == 7),
        "rare_flag": np.arange(N) < 2,
        "rare_amounts": np.where(np.arange(N) < 9, random.normal(500, 1, N), 0),
        "tick_box": np.where(Y, 1, np.nan),
    }
    for name, column in columns.items():
        assert not encode_table(column[:, None]).has_wild_cells(Run("")), name
    assert encode_table(np.c_[[*Y, 99]]).has_wild_cells(Run(""))
