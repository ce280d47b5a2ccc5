"""The native estimators as scikit-learn estimators, and how they are chosen and settled."""

import contextlib
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from spinsift.selection import KNN, LDA, QDA, Linear, WrapperSelector, subset_score
from spinsift.selection._lookalikes import native_twin
from spinsift.selection._scoring import METRICS
from spinsift.selection._table import encode_table, encode_target
from tests.selection.test_subset_score import blobs
from tests.support import assert_same_everywhere

NATIVES = [KNN(), KNN(3), KNN(soft=True), LDA(), LDA(0.1, balanced=True), QDA(), QDA(0.0), Linear()]
NATIVES += [KNN(robust=True), QDA(robust=True)]


@parametrize_with_checks([KNN(), LDA(), QDA(), Linear(), LDA(robust=True)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (KNN(3), KNeighborsClassifier(3)),
        (LDA(), LinearDiscriminantAnalysis()),
        (QDA(), QuadraticDiscriminantAnalysis()),
        (Linear(5.0), Ridge(5.0)),
    ],
    ids=repr,
)
def test_only_training_rows_set_the_scale_and_fill_the_gaps(ours, theirs):
    X, y = blobs(120, 4, 3)
    X[::7, 1] = np.nan
    X[80:, 0] = 3 * X[80:, 0] - 200
    pipeline = make_pipeline(StandardScaler(), SimpleImputer(), theirs).fit(X[:80], y[:80])
    method = "predict_proba" if hasattr(ours, "predict_proba") else "predict"
    found = getattr(ours.fit(X[:80], y[:80]), method)(X[80:])
    np.testing.assert_allclose(found, getattr(pipeline, method)(X[80:]), atol=1e-10)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("estimator", [KNN(), LDA(0.01), QDA()], ids=repr)
def test_new_rows_may_differ_in_categories_and_types(estimator, frame):
    known = frame({"town": ["b", "c"] * 6, "rooms": [1, 1, 2, 2] * 3})
    new = frame({"town": ["c", "a", "b"], "rooms": [1.5, None, 1.0]})
    predicted = clone(estimator).fit(known, ["no", "yes"] * 6).predict(new)
    assert predicted[[0, 2]].tolist() == ["yes", "no"]


def test_changing_the_training_table_later_changes_nothing():
    X, y = blobs(30, 2, 2)
    model, original = KNN().fit(X, y), X.copy()
    X[:] = 0
    assert (model.predict(original) == y).all()


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (KNeighborsClassifier(3, algorithm="brute"), KNN(3, standardize=False)),
        (LinearDiscriminantAnalysis(solver="lsqr"), LDA(0.0, standardize=False)),
        (QuadraticDiscriminantAnalysis(tol=1e-12), QDA(0.0, standardize=False)),
        (LinearRegression(), Linear(0.0, standardize=False)),
        (KNeighborsClassifier(weights="distance"), None),
        (KNeighborsClassifier(p=1), None),
        (KNeighborsClassifier(30), None),
        (LinearDiscriminantAnalysis(priors=np.array([0.5, 0.5])), None),
        (LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1), None),
        (QuadraticDiscriminantAnalysis(reg_param=0.1), None),
        (LinearRegression(positive=True), None),
        (type("LinearRegression", (LinearRegression,), {})(), None),
    ],
    ids=repr,
)
def test_only_plain_estimators_on_plain_numbers_have_a_twin(estimator, expected):
    X, y = blobs(30, 2, 2)
    frame = pd.DataFrame(X).assign(gap=np.where(y, np.nan, 1), word=y.astype(str))
    data = encode_table(frame), encode_target(y, 30), None
    assert repr(native_twin(estimator, *data, [[0], [1]])) == repr(expected)
    assert native_twin(estimator, *data, [[0], [2]]) is None
    assert native_twin(estimator, *data, [[0, 3]]) is None


@pytest.mark.parametrize(
    ("estimator", "settled"),
    [
        ("1nn", KNN(soft=True, balanced=True, robust=True)),
        ("qda", QDA(1.0, balanced=True, robust=True)),
        (LDA(2.0, balanced=False, robust=False), LDA(2.0, balanced=False, robust=False)),
    ],
    ids=repr,
)
def test_the_bagged_search_fills_only_what_was_left_open(estimator, settled):
    X, _ = blobs(70, 3, 2)
    y = X[:, 0] > np.quantile(X[:, 0], 0.9)
    selector = WrapperSelector(estimator).fit(X, y)
    assert selector.estimator_.get_params() == settled.get_params()
    options = {"estimator": selector.estimator_, "scoring": selector.metric_}
    assert subset_score(X, y, selector.support_, **options) == selector.search_score_


@pytest.mark.parametrize("estimator", [*NATIVES, "categories"], ids=repr)
def test_a_search_has_the_same_bits_everywhere(estimator):
    X, y = blobs(400, 12, 3)
    if estimator == "categories":
        X, estimator = pd.DataFrame((X // 8).astype(str)), KNN()
    scoring = "r2" if isinstance(estimator, Linear) else "neg_brier_score"

    def history(n_jobs):
        selector = WrapperSelector(estimator, search="sffs", scoring=scoring, n_jobs=n_jobs)
        return selector.fit(X, y).history_.to_numpy()

    assert_same_everywhere(history)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_a_search_tells_near_ties_from_ties_beside_a_huge_column(scale):
    X, y = blobs(150, 5, 2)
    X[:, 0] = np.round(X[:, 0]) + 1e-7 * y
    X[0, 1], X[:, 2] = 1e12, X[:, 2] * 1e6
    options = {"estimator": "1nn", "standardize": False}
    selector = WrapperSelector(search="backward", n_features_to_select=1, **options)
    for subset in selector.fit(X * scale, y).best_by_size_.values():
        assert subset.score == subset_score(X, y, subset.features, **options)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"estimator": "svm"}, ValueError, "estimator must be one of"),
        ({"estimator": LDA}, TypeError, "estimator must be a name"),
        ({"estimator": LDA(-1)}, ValueError, "ridge must be at least 0"),
        ({"estimator": KNN(0)}, ValueError, "n_neighbors must be at least 1"),
        ({"estimator": KNN(3, soft=True)}, ValueError, "soft=True"),
        ({"features": []}, ValueError, "features is empty"),
        ({"scoring": "acuracy"}, ValueError, "scoring must be one of"),
        ({"scoring": "r2"}, ValueError, "needs an estimator and a y of numbers"),
        ({"scoring": "f1"}, ValueError, "needs 2 classes"),
        ({"cv": 1}, ValueError, "cv must be at least 2"),
        ({"cv": "five"}, ValueError, "cv must be 'loo'"),
        ({"cv": [([0, 1], [30])]}, ValueError, "row indexes from 0 to 29"),
        ({"cv": [([], [1])]}, ValueError, "no rows to train"),
        ({"groups": [1, 2]}, ValueError, "one value for each of 30 rows"),
        ({"standardize": "no"}, TypeError, "standardize must be True or False"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_are_named(options, error, message):
    with pytest.raises(error, match=message):
        subset_score(*blobs(30, 2, 3), **{"features": [0], "estimator": "lda"} | options)


@given(st.data(), st.sampled_from(NATIVES), st.sampled_from(["loo", 2]), st.booleans())
def test_hostile_tables_give_a_score_or_a_value_error(data, estimator, cv, standardize):
    shape = data.draw(st.tuples(st.integers(0, 20), st.integers(0, 6)))
    cells = st.floats(allow_infinity=False) | st.sampled_from([0.0, 1.0, np.nan])
    X = data.draw(arrays.arrays(float, shape, elements=cells))[::-1]
    X.flags.writeable = False
    y = data.draw(arrays.arrays(int, len(X), elements=st.integers(0, 3), fill=st.nothing()))
    is_numeric = isinstance(estimator, Linear)
    names = [name for name, kind in METRICS.items() if (kind == "numbers") == is_numeric]
    options = {"cv": cv, "scoring": data.draw(st.sampled_from(names)), "standardize": standardize}
    with warnings.catch_warnings(action="ignore"):
        with contextlib.suppress(ValueError):
            assert not subset_score(X, y, range(shape[1]), estimator=estimator, **options) > 1
        with contextlib.suppress(ValueError):
            selector = WrapperSelector(estimator, search="sffs", **options).fit(X, y)
            assert selector.search_score_ <= 1
        with contextlib.suppress(ValueError):
            model = clone(estimator).fit(X[::2], y[::2])
            outputs = model.predict(X) if is_numeric else model.predict_proba(X).sum(axis=1)
            assert np.isfinite(outputs).all() if is_numeric else np.allclose(outputs, 1)
