"""Native scores against scikit-learn and against the plain reference."""

import functools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import model_selection as splitters
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import accuracy_score, get_scorer, log_loss, r2_score, roc_auc_score
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from spinsift.selection import KNN, LDA, QDA, Linear, subset_score
from tests.reference import classifiers as reference
from tests.support import assert_same_everywhere

TWINS = {
    "1nn": ("1nn", KNeighborsClassifier(1)),
    "4nn": (KNN(4), KNeighborsClassifier(4)),
    "lda": ("lda", LinearDiscriminantAnalysis()),
    "qda": ("qda", QuadraticDiscriminantAnalysis()),
}
LABEL_METRICS = ["accuracy", "balanced_accuracy", "f1_macro"]
LOSSES = ["neg_brier_score", "neg_balanced_brier_score", "neg_log_loss", "neg_balanced_log_loss"]
seeds = st.integers(0, 2**32 - 1)


def blobs(n_rows, n_columns, n_classes, seed=0):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n_rows) % (n_classes + 1) % n_classes)
    X = random.normal(size=(n_rows, n_columns)) + random.normal(size=(n_classes, n_columns))[y] / 2
    return X * random.uniform(0.5, 20, n_columns) + 100, y


@st.composite
def untidy_tables(draw, kinds=("number", "count", "word", "gappy")):
    """Small tables with ties, categories, missing cells and classes of any size."""
    random = np.random.default_rng(draw(seeds))
    n_rows = draw(st.integers(6, 40))
    y = np.unique([0, 1, *random.geometric(0.5, n_rows - 2) - 1], return_inverse=True)[1]
    makers = {
        "number": lambda: random.normal(y, 1) * 10 ** random.uniform(-1, 1),
        "count": lambda: random.integers(0, 4, n_rows) / 10,
        "word": lambda: random.choice(np.array(["a", "b", "c", None]), n_rows),
        "gappy": lambda: np.where(np.arange(n_rows) % 5 == 1, np.nan, random.normal(y, 1)),
    }
    chosen = draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=5))
    frame = pd.DataFrame({f"{kind}{at}": makers[kind]() for at, kind in enumerate(chosen)})
    folds = list(splitters.KFold(3, shuffle=True, random_state=0).split(y))
    return frame, y, draw(st.sampled_from([None, folds]))


def native(frame, y, folds, scoring, estimator, **options):
    columns = range(frame.shape[1])
    cv = folds or "loo"
    return subset_score(frame, y, columns, estimator=estimator, cv=cv, scoring=scoring, **options)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", TWINS)
def test_leave_one_out_equals_refitting(name, n_classes):
    (ours, theirs), (X, y) = TWINS[name], blobs(50, 4, n_classes)
    cv = splitters.LeaveOneOut()
    probabilities = cross_val_predict(theirs, scale(X), y, cv=cv, method="predict_proba")
    assert native(X, y, None, "accuracy", ours) == accuracy_score(y, probabilities.argmax(axis=1))
    expected = -log_loss(y, probabilities)
    assert native(X, y, None, "neg_log_loss", ours) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", TWINS)
def test_every_metric_equals_scikit_learns_on_folds(name, n_classes):
    (ours, theirs), (X, y) = TWINS[name], blobs(90, 4, n_classes)
    names = [*LABEL_METRICS, "f1_weighted", "roc_auc_ovr", "neg_log_loss", "neg_brier_score"]
    names += ["f1", "roc_auc"] if n_classes == 2 else []
    cv = splitters.StratifiedKFold(4, shuffle=True, random_state=0)
    expected = splitters.cross_validate(theirs, scale(X), y, cv=cv, scoring=names)
    for scoring in names:
        score = subset_score(X, y, range(4), estimator=ours, cv=4, scoring=scoring)
        assert score == pytest.approx(expected[f"test_{scoring}"].mean(), rel=1e-11), scoring


@pytest.mark.parametrize(
    "cv",
    [
        splitters.GroupKFold(3),
        splitters.LeaveOneGroupOut(),
        splitters.TimeSeriesSplit(2),
        splitters.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        splitters.ShuffleSplit(3, train_size=0.6, test_size=0.2, random_state=0),
        [(np.r_[0:50, 0:20], np.r_[50:90, 60:70])],
    ],
    ids=lambda cv: type(cv).__name__,
)
@pytest.mark.parametrize("name", ["1nn", "lda", "qda"])
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_any_splitter(name, cv):
    (ours, theirs), (X, y), groups = TWINS[name], blobs(90, 3, 2), np.arange(90) % 4
    expected = cross_val_score(theirs, X, y, cv=cv, groups=groups).mean()
    score = subset_score(X, y, range(3), estimator=ours, cv=cv, groups=groups, standardize=False)
    assert score == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("cv", ["loo", 4])
def test_groups_stay_whole(cv):
    random = np.random.default_rng(0)
    groups = np.arange(200) // 5
    X, y = random.normal(size=(40, 3))[groups], groups % 2
    assert subset_score(X, y, range(3), estimator="1nn", cv=cv) > 0.95
    assert subset_score(X, y, range(3), estimator="1nn", cv=cv, groups=groups.astype(str)) < 0.7


@pytest.mark.parametrize(("ridge", "n_columns"), [(0, 4), (3, 4), (3, 70)])
def test_regression_equals_scikit_learn(ridge, n_columns):
    X, _ = blobs(40, n_columns, 2)
    y = X[:, 0] - X[:, 1] + np.random.default_rng(1).normal(size=40) * 5
    ours, theirs = Linear(ridge, standardize=False), Ridge(ridge) if ridge else LinearRegression()
    pooled = r2_score(y, cross_val_predict(theirs, X, y, cv=splitters.LeaveOneOut()))
    assert subset_score(X, y, range(n_columns), estimator=ours) == pytest.approx(pooled, rel=1e-7)
    errors = ["mean_squared_error", "root_mean_squared_error", "mean_absolute_error"]
    for scoring in ["r2", *(f"neg_{error}" for error in errors)]:
        expected = cross_val_score(theirs, X, y, cv=3, scoring=scoring).mean()
        score = native(X, y, splitters.KFold(3), scoring, ours)
        assert score == pytest.approx(expected, rel=1e-7)


@given(
    untidy_tables() | untidy_tables(["word"]),
    st.sampled_from(LABEL_METRICS + LOSSES),
    st.sampled_from([1, 1, 2, 5, 50]),
    st.booleans(),
)
def test_neighbours_match_the_reference(case, scoring, n_neighbors, standardize):
    expected = reference.score(
        *case, scoring, "knn", n_neighbors=n_neighbors, standardize=standardize
    )
    score = native(*case, scoring, KNN(n_neighbors), standardize=standardize)
    assert score == pytest.approx(expected, abs=1e-9)


@given(untidy_tables(), st.sampled_from(LOSSES), st.booleans(), st.booleans())
def test_soft_neighbours_match_the_reference(case, scoring, balanced, standardize):
    settings = {"balanced": balanced, "standardize": standardize}
    expected = reference.score(*case, scoring, "soft", **settings)
    assert native(*case, scoring, KNN(soft=True, **settings)) == pytest.approx(expected, abs=1e-5)


@given(
    untidy_tables(),
    st.sampled_from(LOSSES),
    st.sampled_from([LDA, QDA]),
    st.sampled_from([0.01, 1.0]),
    st.booleans(),
    st.booleans(),
)
def test_discriminants_match_the_reference(case, scoring, kind, ridge, balanced, standardize):
    settings = {"ridge": ridge, "balanced": balanced, "standardize": standardize}
    expected = reference.score(*case, scoring, kind.__name__.lower(), **settings)
    assert native(*case, scoring, kind(**settings)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_more_columns_than_rows(kind):
    X, y = blobs(20, 45, 3)
    expected = reference.score(X, y, None, "neg_log_loss", kind.__name__.lower(), ridge=30.0)
    assert native(X, y, None, "neg_log_loss", kind(30.0)) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("n_copies", [0, 30])
@pytest.mark.parametrize(("estimator", "rank"), [("lda", 18), ("qda", 9)])
def test_without_a_ridge_the_first_columns_that_fit_are_used(estimator, rank, n_copies):
    X, y = blobs(28, 60, 2)[0], np.arange(28) % 2
    folds = [(np.arange(20), np.arange(20, 28))]
    expected = native(X[:, :rank], y, folds, "roc_auc", estimator)
    with pytest.warns(UserWarning, match=f"left out {60 + n_copies - rank} constant"):
        assert native(np.c_[X[:, [0] * n_copies], X], y, folds, "roc_auc", estimator) == expected


def test_tied_neighbours_split_the_credit_in_any_row_order():
    X, y = np.array([[0.1], [0.2], [0.3], [0.3]]), np.array([0, 0, 1, 1])
    for order in [0, 1, 2, 3], [3, 1, 0, 2], [2, 3, 1, 0]:
        assert subset_score(X[order], y[order], [0], estimator="1nn") == (3 + 1 / 3) / 4


def test_pooled_auc_holds_the_priors_fixed():
    X, y = blobs(30, 2, 2)
    odds = [
        reference.gaussian_odds(X[train], y[train], 2, X[row], 0, pooled=True, priors=[1, 1])
        for train, (row,) in reference.leave_one_out(30)
    ]
    expected = roc_auc_score(y, [second / first for first, second in odds])
    assert native(X, y, None, "roc_auc", "lda") == pytest.approx(expected)


@pytest.mark.parametrize("estimator", ["lda", "qda"])
def test_constant_and_singular_columns_are_skipped_and_reported(estimator):
    X, y = blobs(40, 2, 2)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(flat=3.0, total=X.sum(axis=1))
    with pytest.warns(UserWarning, match="2 constant or singular.*'flat', 'total'"):
        score = native(frame, y, None, "neg_log_loss", estimator)
    assert score == pytest.approx(native(X, y, None, "neg_log_loss", estimator))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_only_the_chosen_columns_of_a_frame_are_read(kind):
    X, y = blobs(40, 2, 2)
    typo = [*map(str, X[1:, 0]), "?"]
    frame = kind({"typo": typo, "a": X[:, 0], "endless": np.where(y, np.inf, 0), "b": X[:, 1]})
    assert subset_score(frame, y, ["b", "a"], estimator="lda") == native(
        X, y, None, "accuracy", "lda"
    )
    with pytest.raises(ValueError, match="'endless' of X holds infinity"):
        subset_score(frame, y, ["endless", "b"], estimator="lda")


def test_a_column_that_varies_in_one_row_is_dropped_with_that_row():
    X, y = blobs(30, 3, 2)
    X[:, 2] = np.arange(30) == 7
    cv, theirs = splitters.LeaveOneOut(), LinearDiscriminantAnalysis()
    expected = -log_loss(y, cross_val_predict(theirs, X, y, cv=cv, method="predict_proba"))
    assert native(X, y, None, "neg_log_loss", "lda") == pytest.approx(expected, rel=1e-5)


def test_other_estimators_and_scorers_are_refitted():
    X, y = blobs(60, 3, 2)
    cv, theirs = splitters.KFold(3), KNeighborsClassifier(3, weights="distance")
    expected = cross_val_score(theirs, X[:, [0, 2]], y, cv=cv).mean()
    assert subset_score(X, y, [0, 2], estimator=theirs, cv=cv) == pytest.approx(expected)
    scorer = get_scorer("matthews_corrcoef")
    expected = cross_val_score(LinearDiscriminantAnalysis(), X, y, cv=cv, scoring=scorer).mean()
    assert native(X, y, cv, scorer, "lda") == pytest.approx(expected)


@pytest.mark.parametrize("estimator", [KNN(), KNN(3), KNN(soft=True), LDA(), QDA()], ids=repr)
def test_same_bits_everywhere(estimator):
    X, y = blobs(900, 12, 3)
    assert_same_everywhere(
        lambda n_jobs: [
            native(X, y, cv, "neg_log_loss", estimator, n_jobs=n_jobs) for cv in (None, 3)
        ]
    )


@pytest.mark.parametrize("n_neighbors", [1, 5])
@pytest.mark.parametrize("cv", ["loo", 3])
def test_a_tree_votes_as_a_matrix_product_does(n_neighbors, cv):
    """Nine columns are too many for a tree, and constant ones change no distance."""
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 4000)
    frame = pd.DataFrame(
        {
            "sparse": random.normal(y) * (random.random(4000) < 0.5),
            "tenths": random.poisson(y + 3) / 10,
            "word": random.choice(list("abcde"), 4000),
        }
    ).assign(**dict.fromkeys("uvwxyz", 0))
    settings = {"estimator": KNN(n_neighbors), "cv": cv, "scoring": "neg_brier_score"}
    by_tree, by_product = (subset_score(frame, y, range(count), **settings) for count in (3, 9))
    assert by_tree == pytest.approx(by_product, abs=1e-12)


@pytest.mark.parametrize("estimator", [KNN(), KNN(4, balanced=True)], ids=repr)
@pytest.mark.parametrize(("n_rows", "n_columns"), [(420, 12), (50, 300)])
def test_neighbours_that_single_precision_cannot_tell_apart(n_rows, n_columns, estimator):
    """Two distant clusters make every row's length dwarf the distances inside them."""
    X, y = blobs(n_rows, n_columns, 3)
    X = np.round(X / 4) + np.array([0, 0, 3e3, 1e7])[np.arange(n_rows) % 4, None]
    settings = {"n_neighbors": estimator.n_neighbors, "balanced": bool(estimator.balanced)}
    for table in X, X[:, ::-1] % 1e3:
        expected = reference.score(table, y, None, "neg_brier_score", "knn", **settings)
        assert native(table, y, None, "neg_brier_score", estimator) == pytest.approx(expected)
        assert_same_everywhere(
            lambda n_jobs, X=table: native(X, y, 3, "neg_log_loss", estimator, n_jobs=n_jobs)
        )


@pytest.mark.parametrize("cv", ["loo", 3])
@pytest.mark.parametrize("estimator", [KNN(), KNN(5), KNN(2, standardize=False)], ids=repr)
def test_neighbours_in_a_very_sparse_table(estimator, cv):
    """It has empty rows, ties, gaps, and a column whose size cancels every other digit."""
    X, y = blobs(200, 90, 3)
    X = np.round(X / 10 - 9) * (np.random.default_rng(0).random(X.shape) < 0.03)
    X[:30, 0], X[::50, 1] = 1e9, np.nan
    expected = native(X, y, cv, "neg_brier_score", estimator)
    assert native(sparse.csr_array(X), y, cv, "neg_brier_score", estimator) == pytest.approx(
        expected
    )
    fit = estimator.fit
    by_products = fit(X[::2], y[::2]).predict_proba(X[1::2])
    found = fit(sparse.csr_array(X[::2]), y[::2]).predict_proba(sparse.csr_array(X[1::2]))
    np.testing.assert_allclose(found, by_products)


@pytest.mark.parametrize("shape", [(4500, 37), (21, 1100)])
def test_scatter_that_takes_many_tiles(shape):
    X, y = blobs(*shape, 2)
    expected = cross_val_score(Ridge(3.0), X, y, cv=3).mean()
    found = native(X, y, splitters.KFold(3), "r2", Linear(3.0, standardize=False))
    assert found == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("estimator", [KNN(3), LDA(0.1), QDA(0.1, robust=True)], ids=repr)
def test_every_layout_gives_the_same_score(estimator):
    X, y = blobs(120, 35, 3)
    X = np.round(X - 100) * (np.random.default_rng(0).random(X.shape) < np.linspace(0.1, 1, 35))
    X[::20, 3] = -9999
    score = functools.partial(
        subset_score, y=y, features=range(1, 33), estimator=estimator, scoring="neg_brier_score"
    )
    for table in np.asfortranarray(X, np.float32), X.astype(np.int16), sparse.csr_array(X):
        assert score(table) == pytest.approx(score(X), rel=1e-9)
