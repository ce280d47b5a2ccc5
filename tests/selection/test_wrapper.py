"""WrapperSelector as a user meets it."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from spinsift.selection import (
    LDA,
    SFFS,
    TFS,
    Bagged,
    Genetic,
    PlusMinus,
    Tabu,
    WrapperSelector,
    subset_score,
)
from tests.selection.landscapes import SEARCHES, chosen
from tests.support import assert_same_everywhere


@pytest.fixture(scope="module")
def wine():
    return load_wine(return_X_y=True, as_frame=True)


def planted(n_rows, n_columns, signals, shift=1.5, positives=0.5, seed=0):
    """Noise whose first ``signals`` columns are shifted in one class; rows sorted by label."""
    y = np.arange(n_rows) >= n_rows * (1 - positives)
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    X[y, :signals] += shift
    return X, y.astype(int)


@parametrize_with_checks(
    [
        WrapperSelector(search=Bagged(3)),
        WrapperSelector("1nn", search=TFS(cooling=0.1)),
        WrapperSelector(LDA(), search="sffs", n_features_to_select=1),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_grid_search_tunes_a_search_in_a_pipeline(wine):
    pipeline = make_pipeline(WrapperSelector("lda", search="tfs"), LinearDiscriminantAnalysis())
    grid = GridSearchCV(pipeline, {"wrapperselector__search__epsilon": [0, 0.02]}, cv=2).fit(*wine)
    assert isinstance(grid.best_estimator_[0].search, TFS)
    assert grid.best_score_ > 0.85


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("estimator", ["1nn", "lda", "qda"])
def test_subset_score_reproduces_the_search_score(wine, search, estimator):
    selector = WrapperSelector(estimator, search=search).fit(*wine)
    options = {"estimator": selector.estimator_, "scoring": selector.metric_}
    assert subset_score(*wine, selector.support_, **options) == selector.search_score_
    for best in selector.best_by_size_.values():
        assert subset_score(*wine, best.features, **options) == pytest.approx(best.score)


@pytest.mark.parametrize("search", [Bagged(8), TFS(cooling=0.3), SFFS(), Tabu(9), Genetic(20, 5)])
def test_threads_and_instruction_sets_change_nothing(search):
    X, y = load_breast_cancer(return_X_y=True)

    def fit(n_jobs):
        selector = WrapperSelector(search=search, n_jobs=n_jobs).fit(X[::2, :16], y[::2])
        return selector.support_, selector.search_score_, selector.history_.to_numpy()

    assert_same_everywhere(fit)


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_the_answer_is_scikit_learns(wine, direction):
    options = {"n_features_to_select": 11 if direction == "backward" else 2}
    options |= {"scoring": "neg_log_loss", "cv": KFold(3, shuffle=True, random_state=0)}
    model, (X, y) = LinearDiscriminantAnalysis(), (part.to_numpy() for part in wine)
    theirs = SequentialFeatureSelector(model, direction=direction, **options).fit(X, y)
    assert chosen(WrapperSelector(model, search=direction, **options).fit(X, y)) == chosen(theirs)


def test_the_default_keeps_rare_signals_and_not_a_sorted_identifier():
    X, y = planted(5000, 15, 5, shift=1, positives=0.02)
    frame = pd.DataFrame(X).add_prefix("x").assign(case=range(5000))
    with pytest.warns(UserWarning, match="'case', which only count the rows"):
        selector = WrapperSelector().fit(frame, y)
    assert {0, 1, 2, 3, 4} <= chosen(selector)
    assert len(chosen(selector)) <= 7
    assert selector.skipped_ == {15: "identifier"}
    assert selector.metric_ == "neg_balanced_brier_score"


def test_the_default_finds_signals_among_far_more_columns_than_rows():
    assert {0, 1, 2} <= chosen(WrapperSelector("lda").fit(*planted(80, 1500, 3, shift=1.8)))


def test_strong_signals_in_a_wide_table_are_kept_past_separation_but_not_their_copies():
    X, y = planted(80, 600, 10, shift=2.5)
    subset = chosen(WrapperSelector("lda").fit(np.c_[X, X[:, :3]], y))
    assert sorted(column % 600 for column in subset) == list(range(10))


def test_the_shortlist_keeps_a_feature_that_counts_only_beside_another():
    random = np.random.default_rng(0)
    X, y = planted(300, 400, 0)
    X[:, 399] = random.normal(0, 3, 300)
    X[:, 200] = X[:, 399] + 4 * y + random.normal(0, 0.5, 300)
    for label in 0, 1:
        X[y == label, 399] -= X[y == label, 399].mean()
    short, full = (WrapperSelector("lda", search=Bagged(20, shortlist=n)) for n in (12, None))
    assert chosen(short.fit(X, y)) & chosen(full.fit(X, y)) >= {200, 399}
    assert short.n_evaluations_ < full.n_evaluations_ / 5


def test_luck_among_thousands_of_columns_buys_few_of_them():
    subset = chosen(WrapperSelector("lda").fit(*planted(300, 5000, 8, shift=0.8)))
    assert set(range(8)) <= subset
    assert len(subset) <= 24


def test_a_wide_sparse_table_costs_a_few_passes_over_its_columns():
    X, y = planted(200, 6000, 4, shift=3)
    X = sparse.csr_array(np.where(X > 2, X, 0)[:, ::-1])
    selector = WrapperSelector("lda", search=Bagged(10, shortlist=50)).fit(X, y)
    assert {5996, 5997, 5998, 5999} <= chosen(selector)
    assert selector.n_evaluations_ < 5 * 6000


@pytest.mark.parametrize(
    "options",
    [
        {"n_features_to_select": 12, "fixed_features": [150]},
        {"min_score": 0.9},
        {"tolerance": 0.01},
        {"max_evaluations": 1600},
        {"max_evaluations": 500},
    ],
    ids=str,
)
def test_goals_and_budgets_hold_under_a_shortlist(options):
    X, y = planted(150, 200, 3, shift=2)
    selector = WrapperSelector("lda", search=Bagged(shortlist=10), **options).fit(X, y)
    assert chosen(selector) & {0, 1, 2}
    assert chosen(selector) >= set(options.get("fixed_features", []))
    assert len(chosen(selector)) == options.get("n_features_to_select", len(chosen(selector)))
    assert selector.n_evaluations_ <= options.get("max_evaluations", np.inf)
    assert selector.search_score_ >= options.get("min_score", -1)


def test_threads_change_nothing_in_a_wide_table():
    X, y = planted(60, 700, 5)

    def fit(n_jobs):
        selector = WrapperSelector(search=Bagged(4, shortlist=150), n_jobs=n_jobs).fit(X, y)
        return selector.support_, selector.history_.to_numpy()

    assert_same_everywhere(fit)


def test_a_very_tall_table_never_has_all_its_pairs_of_rows_compared():
    selector = WrapperSelector("1nn", search=Bagged(2)).fit(*planted(120_000, 3, 2))
    assert selector.search_score_ == selector.best_by_size_[selector.support_.sum()].score


def test_the_default_finds_a_boundary_that_is_not_linear():
    X = np.random.default_rng(0).normal(size=(300, 8))
    selector = WrapperSelector().fit(X, np.hypot(X[:, 2], X[:, 5]) > 1.2)
    assert chosen(selector) == {2, 5}
    assert not isinstance(selector.estimator_, LDA)


def test_a_numeric_target_in_any_units():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    selector = WrapperSelector().fit(X, y)
    assert {"bmi", "bp", "s5"} <= set(selector.get_feature_names_out())
    assert selector.metric_ == "r2"
    for unit in 1e-6, 1e6:
        other = WrapperSelector(scoring="neg_mean_squared_error").fit(X, y * unit)
        assert chosen(other) == chosen(selector)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("estimator", ["auto", "1nn", "lda", "qda"])
def test_a_table_needs_no_preparation(library, estimator):
    random = np.random.default_rng(0)
    colour = random.choice(["red", "green", "blue"], 120)
    cells = {
        "name": [f"case {row}" for row in range(120)],
        "size": np.where(random.random(120) < 0.2, np.nan, random.normal(size=120)),
        "colour": colour.tolist(),
        "site": ["here"] * 120,
        "seen": np.datetime64("2020-01-01", "ms") + random.integers(10**10, size=120),
        "paid": random.random(120) < 0.5,
    }
    X = library.DataFrame(cells)
    selector = WrapperSelector(estimator).fit(X, np.where(colour == "green", "yes", "no"))
    assert list(selector.transform(X).columns) == ["colour"]
    assert selector.skipped_ == {0: "identifier", 3: "constant"}


def test_fixed_columns_stay_even_if_they_would_be_set_aside(wine):
    X = wine[0].assign(row=range(178), batch=1.0)
    options = {"fixed_features": ["row", "batch"], "n_features_to_select": 3}
    selector = WrapperSelector("lda", search="forward", **options).fit(X, wine[1])
    assert selector.get_feature_names_out()[-2:].tolist() == ["row", "batch"]
    assert selector.support_.sum() == max(selector.best_by_size_) == 3
    assert selector.skipped_ == {}


@pytest.mark.parametrize("search", ["sffs", "sfbs", "tfs"])
def test_a_singular_column_is_skipped_and_reported(wine, search):
    X = wine[0].assign(flat_in_one_class=np.where(wine[1] == 0, 1, wine[0]["ash"] ** 3))
    selector = WrapperSelector("qda", search=search).fit(X, wine[1])
    assert selector.skipped_ == {13: "singular"}
    assert selector.search_score_ > 0.98


def test_indicator_columns_move_as_a_group(wine):
    X, y = wine
    levels = pd.get_dummies(pd.qcut(X["flavanoids"], 3, labels=list("abc")), dtype=float)
    X = pd.concat([X[["ash", "magnesium"]], levels], axis=1)
    options = {"feature_groups": [list("abc")], "n_features_to_select": 1}
    selector = WrapperSelector("lda", search="forward", **options).fit(X, y)
    assert selector.get_feature_names_out().tolist() == list("abc")


def test_sparse_and_dense_agree():
    X, y = planted(100, 12, 3)
    X[np.abs(X) < 0.7] = 0
    dense = WrapperSelector().fit(X, y)
    assert chosen(WrapperSelector().fit(sparse.csr_array(X), y)) == chosen(dense)


def test_parameters_that_0_1_0_lacked_have_values_in_its_pickles(wine):
    estimator, search = LDA(), Bagged(3)
    del estimator.robust, search.shortlist
    selector = clone(pickle.loads(pickle.dumps(WrapperSelector(estimator, search=search))))
    assert selector.fit(*wine).support_.any()


def test_a_fitted_selector_pickles_and_checks_names(wine):
    X, y = wine
    selector = pickle.loads(pickle.dumps(WrapperSelector("lda").fit(X, y)))
    assert list(selector.transform(X)) == selector.get_feature_names_out().tolist()
    assert len(selector.history_) >= len(selector.best_by_size_) >= selector.support_.sum()
    with pytest.raises(ValueError, match="feature names"):
        selector.transform(X[X.columns[::-1]])
    assert not hasattr(clone(selector), "history_")


@pytest.mark.parametrize("budget", [3, 40, 500])
def test_the_estimators_of_auto_share_one_budget(wine, budget):
    selector = WrapperSelector(max_evaluations=budget).fit(*wine)
    assert 0 < selector.n_evaluations_ <= budget
    assert selector.stop_reason_ == "max_evaluations"


def test_progress_runs_once_to_its_end(wine):
    seen = []
    WrapperSelector(progress=lambda *report: seen.append(report)).fit(*wine)
    assert seen == sorted(seen)
    assert seen[-1][0] == seen[-1][1] > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search": "annealing"}, "search must be one of"),
        ({"search": TFS(cooling=1)}, "cooling"),
        ({"search": TFS(final_temperature=1)}, "final_temperature"),
        ({"search": PlusMinus(2, 2)}, "must differ"),
        ({"search": Bagged(0)}, "n_bags"),
        ({"n_features_to_select": 14}, "at most 13"),
        ({"n_features_to_select": 3, "max_features": 2}, "above max_features"),
        ({"n_features_to_select": 3, "tolerance": 0.1}, "give one of"),
        ({"max_features": 1, "fixed_features": [0, 1]}, "below the 2 fixed"),
        ({"fixed_features": ["alcool"]}, "did you mean 'alcohol'"),
        ({"feature_groups": [[0, 1], [1, 2]]}, "in two groups"),
        ({"max_time": 0}, "max_time"),
        ({"tolerance": -1}, "tolerance"),
    ],
    ids=str,
)
def test_bad_options_are_named(wine, options, message):
    with pytest.raises(ValueError, match=message):
        WrapperSelector(**options).fit(*wine)


def test_a_size_beyond_the_usable_columns_gives_a_warning(wine):
    X = wine[0].iloc[:, :2].assign(flat=0)
    with pytest.warns(UserWarning, match="size asked for"):
        selector = WrapperSelector(LogisticRegression(), n_features_to_select=3).fit(X, wine[1])
    assert chosen(selector) == {0, 1}


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    arrays.arrays(
        st.sampled_from([np.float64, np.float32, np.int8, np.bool_]),
        arrays.array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=9),
    ),
    st.sampled_from(["auto", "1nn", "lda", "qda", "linear"]),
    st.sampled_from(SEARCHES),
    st.sampled_from([{}, {"cv": 2}, {"n_features_to_select": 2}, {"tolerance": 0.1}]),
    st.data(),
)
def test_any_table_gives_an_answer_or_a_clear_error(X, estimator, search, options, data):
    y = data.draw(arrays.arrays(np.int8, len(X), elements=st.integers(0, 3)))
    X = X[::-1, ::-1]
    X.flags.writeable = False
    try:
        selector = WrapperSelector(estimator, search=search, **options).fit(X, y)
    except ValueError:
        return
    assert selector.transform(X).shape[1] >= 1
    assert not np.isnan(selector.search_score_)


@pytest.mark.parametrize("name", ["hepatitis.csv", "german_credit.csv", "arrhythmia.csv.gz"])
@pytest.mark.parametrize("estimator", ["1nn", "lda", "qda"])
def test_real_tables_run_as_they_are(data, name, estimator):
    X = pd.read_csv(data / "tables" / name)
    y = X.pop("class")
    selector = WrapperSelector(estimator, search="forward", max_features=3).fit(X, y)
    assert selector.search_score_ > 1.1 / y.nunique()


@pytest.mark.parametrize("strays", [1, 3])
@pytest.mark.parametrize("positives", [0.5, 0.1])
def test_a_stray_label_does_not_hide_the_signals(strays, positives):
    X, y = planted(500, 10, 4, shift=1, positives=positives)
    y[:strays] = 2
    assert {0, 1, 2, 3} <= chosen(WrapperSelector().fit(X, y))


@pytest.mark.parametrize(("positives", "metric"), [(0.5, "accuracy"), (0.1, "balanced_accuracy")])
def test_a_positive_min_score_is_an_accuracy_under_the_default_search(positives, metric):
    selector = WrapperSelector(min_score=0.83).fit(*planted(400, 10, 5, positives=positives))
    assert selector.metric_ == metric
    assert selector.search_score_ >= 0.83
    assert chosen(selector) < {0, 1, 2, 3, 4}


@pytest.mark.parametrize("estimator", ["lda", "qda"])
def test_a_backward_search_on_a_wide_table_sees_the_last_columns(estimator):
    X, y = planted(30, 80, 1, shift=5)
    selector = WrapperSelector(estimator, search="backward", scoring="neg_log_loss")
    assert 79 in selector.fit(X[:, ::-1], y).best_by_size_[max(selector.best_by_size_)].features


@pytest.mark.parametrize("estimator", ["1nn", "lda", "qda"])
def test_a_column_of_ticks_and_blanks_is_read_as_ones_and_zeros(estimator):
    X, y = planted(200, 4, 0)
    ticked = np.random.default_rng(1).random(200) < 0.1 + 0.8 * y
    blanks, zeros = (np.column_stack([X, np.where(ticked, 1, gap)]) for gap in (np.nan, 0))
    assert 4 in chosen(WrapperSelector(estimator).fit(blanks, y))
    scores = [subset_score(table, y, [0, 4], estimator=estimator) for table in (blanks, zeros)]
    assert scores[0] == pytest.approx(scores[1])


def test_a_metric_is_told_from_a_scorer(wine):
    with pytest.raises(TypeError, match=r"pass make_scorer\(f1_score\)"):
        WrapperSelector(scoring=f1_score).fit(*wine)


def test_numbered_categories_stay_categories_in_rows_that_lack_some():
    train, test = (pd.DataFrame({"c": pd.Categorical(c)}) for c in ([1, 2, 3] * 20, [1, 2]))
    assert LDA(0.1).fit(train, [0, 1, 0] * 20).predict(test).tolist() == [0, 1]
