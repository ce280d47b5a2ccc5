"""Markov blankets and SVM-RFE."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_selection import RFE
from sklearn.svm import SVC, SVR

from spinsift.selection import MarkovBlanketSelector, SVMRFESelector
from tests.reference import filters as reference
from tests.selection.tables import awkward_tables, shifted_classes
from tests.support import assert_same_everywhere

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

SEEDS = st.integers(0, 2**32)


@given(awkward_tables(), st.integers(0, 3), st.sampled_from(["quantile", None]))
def test_blankets_follow_koller_and_sahami(table, blanket_size, discretize):
    X, y = table
    selector = MarkovBlanketSelector(
        1, blanket_size=blanket_size, discretize=discretize, guard=False
    )
    measure = reference.Information(X, y, discretize, guard=False)
    removed = reference.markov_blanket(measure, X.shape[1], 1, blanket_size)
    assert np.argsort(-selector.fit(X, y).ranking_)[:-1].tolist() == removed


def test_blankets_outlast_their_spare_neighbours():
    X, y = shifted_classes(0, 12, 70)
    measure = reference.Information(np.sign(X), y, None, guard=False)
    ranking = MarkovBlanketSelector(2, blanket_size=1, guard=False).fit(np.sign(X), y).ranking_
    assert np.argsort(-ranking)[:-2].tolist() == reference.markov_blanket(measure, 70, 2, 1)


def causes_and_echoes(n=3000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 2, (n, 6)), columns=list("abcxyz"))
    y = frame.a + frame.b + frame.c + rng.normal(0, 0.5, n) > 1.5
    frame["echo"] = frame.a ^ (rng.random(n) < 0.05)
    frame["copy"] = 1 - frame.b
    frame["town"] = rng.integers(0, 200, n).astype(str)
    frame = frame.iloc[np.argsort(y, kind="stable")].assign(row=np.arange(n), constant=1)
    return frame, np.sort(y)


def test_blankets_keep_the_causes_and_not_their_echoes():
    selector = MarkovBlanketSelector(3).fit(*causes_and_echoes())
    assert selector.get_feature_names_out().tolist() == ["a", "b", "c"]
    assert selector.skipped_ == {9: "identifier", 10: "constant"}


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, SVMRFESelector])
def test_fixed_features_stay_and_identifiers_go(selector):
    frame, y = causes_and_echoes(400)
    assert not selector(8).fit(frame, y).support_[9]
    assert selector(2, fixed_features=["x", "constant"]).fit(frame, y).support_[[3, 10]].all()
    assert selector(11).fit(frame, y).ranking_.tolist() == [1] * 11


def test_svm_rfe_names_what_it_skips_and_an_infinity():
    frame, y = causes_and_echoes(400)
    selector = SVMRFESelector(3).fit(frame.assign(word="same"), y)
    assert selector.skipped_ == {9: "identifier", 10: "constant", 11: "constant"}
    with pytest.raises(ValueError, match="column 'x' of X holds infinity"):
        selector.fit(frame.assign(x=np.where(frame.x, np.inf, 0)), y)


def sklearn_ranking(X, y, size, C=1.0, step=1, model=SVC):
    return (
        RFE(model(kernel="linear", C=C, tol=1e-9), n_features_to_select=size, step=step)
        .fit(X, y)
        .ranking_
    )


def exact_products(X):
    """libsvm keeps products of rows in single precision, which holds these exactly."""
    return np.round(X * 256) / 256


@given(
    SEEDS,
    st.integers(12, 70),
    st.integers(4, 40),
    st.integers(2, 4),
    st.sampled_from([0.3, 1, 10]),
    st.sampled_from([1, 3, 0.2]),
)
def test_svm_rfe_ranks_as_scikit_learn_does(seed, rows, columns, classes, C, step):
    X, y = shifted_classes(seed, rows, columns, classes)
    X = exact_products(X)
    ranking = SVMRFESelector(3, C=C, step=step).fit(X, y).ranking_
    assert ranking.tolist() == sklearn_ranking(X, y, 3, C, step).tolist()


@given(SEEDS, st.integers(12, 60), st.integers(4, 30))
def test_svm_rfe_of_a_numeric_target_ranks_as_svr_does(seed, rows, columns):
    X = exact_products(shifted_classes(seed, rows, columns + 1)[0])
    X, y = X[:, 1:], X[:, 0] + X[:, 1] + 0.001
    ranking = SVMRFESelector(3).fit(X, y).ranking_
    assert ranking.tolist() == sklearn_ranking(X, y, 3, model=SVR).tolist()


@pytest.mark.parametrize(("rows", "columns", "classes"), [(600, 12, 2), (30, 250, 3)])
def test_svm_rfe_on_tall_and_wide_tables_dense_or_sparse(rows, columns, classes):
    X, y = shifted_classes(1, rows, columns, classes)
    X = exact_products(np.where(abs(X) < 0.9, 0, X))
    expected = sklearn_ranking(X, y, 4).tolist()
    assert SVMRFESelector(4).fit(X, y).ranking_.tolist() == expected
    assert SVMRFESelector(4).fit(sparse.csr_array(X), y).ranking_.tolist() == expected


@pytest.mark.parametrize("kind", ["rare class", "regression", "whole numbers"])
def test_svm_rfe_on_the_rows_near_the_margin_ranks_as_on_all(kind):
    X, y = shifted_classes(6, 900, 8, n_signals=5)
    X, model = exact_products(X), SVR if kind == "regression" else SVC
    if kind == "whole numbers":
        X = np.round(8 * X) / 8
    else:
        X, y = X[:, :-1], X @ np.linspace(1, 0.3, 8)
        y = y > np.quantile(y, 0.9) if kind == "rare class" else y
    ranking = SVMRFESelector(2, C=0.5).fit(X, y).ranking_
    assert ranking.tolist() == sklearn_ranking(X, y, 2, 0.5, model=model).tolist()


@pytest.mark.parametrize(("C", "model"), [(1, SVC), (0.03, SVC), (0.01, SVR)])
@pytest.mark.parametrize("shape", [(250, 600), (900, 200)])
def test_svm_rfe_by_coordinate_descent(shape, C, model):
    X, y = shifted_classes(7, *shape, n_signals=20)
    X, y = exact_products(X / 4), y * X[:, 0] if model is SVR else y
    size = shape[1] - 60
    ranking = SVMRFESelector(size, C=C, step=20).fit(X, y).ranking_
    assert ranking.tolist() == sklearn_ranking(X, y, size, C, 20, model).tolist()


def test_svm_rfe_on_a_sparse_table_too_large_to_factorise():
    rng = np.random.default_rng(2)
    X = sparse.random_array((700, 1300), density=0.02, rng=rng, format="csr")
    X.data = exact_products(X.data + 0.5)
    y = X @ rng.normal(size=1300) > 0
    ranking = SVMRFESelector(1240, C=0.3, step=30).fit(X, y).ranking_
    assert ranking.tolist() == sklearn_ranking(X, y, 1240, 0.3, 30).tolist()


def test_svm_rfe_converges_on_a_large_sparse_table_with_one_huge_column():
    rng = np.random.default_rng(3)
    X = sparse.random_array((3100, 1250), density=0.001, rng=rng, format="lil")
    X[::100, 0] = 1e5 * rng.random((31, 1))
    y = X @ np.append(0, rng.normal(size=1249)) + 0.01 * rng.normal(size=3100) > 0
    assert SVMRFESelector(1249).fit(X, y).support_.sum() == 1249


def test_svm_rfe_converges_on_columns_of_any_scale():
    X, y = shifted_classes(3, 300, 10)
    scaled = X * 10.0 ** np.arange(-3, 7) + 1e6
    assert SVMRFESelector(3).fit(scaled, y).support_.sum() == 3
    rankings = [SVMRFESelector(2, standardize=True).fit(x, y).ranking_ for x in (X, scaled)]
    np.testing.assert_array_equal(*rankings)


@pytest.mark.parametrize("kind", ["rare class", "small numbers"])
def test_svm_rfe_keeps_the_signals_when_every_weight_is_zero(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 12))
    y = X[:, 3] + X[:, 7] + 4 * rng.normal(size=4000)
    y = y > np.quantile(y, 0.93) if kind == "rare class" else y / 1000
    assert SVMRFESelector(2).fit(X, y).get_support(indices=True).tolist() == [3, 7]


def test_svm_rfe_reads_categories_and_gaps():
    X, y = shifted_classes(4, 300, 3, n_signals=0)
    X[::7, 1] = np.nan
    frame = pd.DataFrame(X, columns=list("abc")).assign(
        kind=np.array(list("pqrs"))[2 * y + (X[:, 0] > 0)]
    )
    assert SVMRFESelector(1).fit(frame, y).get_feature_names_out().tolist() == ["kind"]


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, SVMRFESelector])
@pytest.mark.parametrize("shape", [(60, 400), (3000, 30)])
def test_threads_and_simd_levels_agree(selector, shape):
    X, y = shifted_classes(5, *shape, 3, 200)
    assert_same_everywhere(lambda n_jobs: selector(10, n_jobs=n_jobs).fit(X, y).ranking_)


@pytest.mark.parametrize("density", [0.02, 1])
def test_threads_and_simd_levels_agree_in_coordinate_descent(density):
    X, y = shifted_classes(8, 400, 800, n_signals=100)
    X = sparse.csr_array(X * (np.random.default_rng(0).random(X.shape) < density))
    assert_same_everywhere(lambda n: SVMRFESelector(400, step=200, n_jobs=n).fit(X, y).ranking_)
