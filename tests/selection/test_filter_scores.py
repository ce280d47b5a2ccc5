import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.feature_selection import SelectKBest, f_classif, f_regression

from spinsift.selection import MRMRSelector, f_ratio, fisher_score, mutual_information
from tests.reference import filters as reference
from tests.selection.tables import awkward_tables, shifted_classes
from tests.support import assert_same_everywhere

LAYOUTS = st.sampled_from([np.ascontiguousarray, np.asfortranarray, sparse.csc_array])


@given(st.integers(0, 2**32), st.integers(40, 200), st.integers(1, 30), st.integers(2, 4), LAYOUTS)
def test_fisher_score_and_f_ratio_are_equations_2_1_and_2_2(seed, rows, columns, classes, layout):
    X, y = shifted_classes(seed, rows, columns, classes)
    X[abs(X) < 0.8] = 0
    X[::9, ::2] = np.nan
    for ours, theirs in [(fisher_score, reference.fisher_score), (f_ratio, reference.f_ratio)]:
        np.testing.assert_allclose(ours(layout(X), y), [theirs(x, y) for x in X.T], atol=1e-12)


@given(awkward_tables(700, 20), st.sampled_from(["quantile", None]), st.booleans(), LAYOUTS)
def test_mutual_information_is_equation_2_3(table, discretize, guard, layout):
    X, y = table
    measure = reference.Information(X, y, discretize, guard)
    ours = mutual_information(layout(X), y, discretize=discretize, guard=guard)
    np.testing.assert_allclose(ours, list(map(measure.relevance, range(X.shape[1]))), atol=1e-12)


@pytest.mark.parametrize("n_rows", [1025, 2500, 4096])
@pytest.mark.parametrize("dtype", [np.float64, np.int8])
def test_quantiles_are_exact_up_to_4096_rows(n_rows, dtype):
    X, y = shifted_classes(1, n_rows, 3)
    X = (20 * X).astype(dtype)
    expected = [reference.information(reference.by_quantile(x), y) for x in X.T.tolist()]
    for ours in mutual_information(X, y), mutual_information(np.tile(X, 6), y)[:3]:
        np.testing.assert_allclose(ours, expected, atol=1e-12)


def test_mutual_information_of_very_large_groups():
    X, y = shifted_classes(2, 150_000, 1)
    expected = reference.information((X[:, 0] > -1).tolist(), y.tolist())
    assert mutual_information(X > -1, y)[0] == pytest.approx(expected, abs=1e-12)


def test_f_ratio_is_the_f_statistic_without_its_degrees_of_freedom():
    X, y = shifted_classes(0, 9000, 21, 3)
    np.testing.assert_allclose(f_ratio(X, y) * 8997 / 2, f_classif(X, y)[0])
    X, y = X[:, 1:], X[:, 0]
    filled = X.copy()
    X[::5] = np.nan
    filled[::5] = np.nanmean(X, axis=0)
    for table in X, np.asfortranarray(X):
        np.testing.assert_allclose(f_ratio(table, y) * 8998, f_regression(filled, y)[0])


def test_the_f_statistic_of_a_category_is_the_analysis_of_variance():
    rng = np.random.default_rng(0)
    kind = rng.integers(0, 4, 200)
    y = (kind == 2) + rng.normal(size=200)
    selector = MRMRSelector(1, criterion="fcq").fit(pd.DataFrame({"kind": kind.astype(str)}), y)
    assert selector.relevance_[0] == pytest.approx(
        stats.f_oneway(*(y[kind == k] for k in range(4)))[0]
    )


def test_a_category_that_marks_the_middle_class_separates():
    y = np.arange(300) % 3
    assert f_ratio(np.where(y == 1, "middle", "end")[:, None], y).tolist() == [np.inf]


@pytest.mark.parametrize("score", [fisher_score, f_ratio])
def test_constant_and_perfect_columns(score):
    y = np.arange(30) % 2
    X = np.column_stack([np.full(30, 0.1), np.full(30, np.nan), 0.1 + 0.7 * y])
    assert score(X, y).tolist() == [0, 0, np.inf]


@pytest.mark.parametrize("score", [fisher_score, f_ratio, mutual_information])
def test_scores_serve_select_k_best_with_the_same_bits_everywhere(score):
    X, y = shifted_classes(0, 9000, 300, n_signals=0)
    X[:, [7, 250]] += y[:, None]
    assert SelectKBest(score, k=2).fit(X, y).get_support(indices=True).tolist() == [7, 250]
    for table in X, np.asfortranarray(X):
        assert_same_everywhere(lambda n_jobs, table=table: score(table, y, n_jobs=n_jobs))
