"""Users' own estimators and scorers."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from spinsift.selection import Bagged, WrapperSelector
from tests.selection.landscapes import chosen

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
X, Y = load_iris(return_X_y=True, as_frame=True)
NAMES = np.array(["setosa", "versicolor", "virginica"])[Y]


def assert_scores_are_scikit_learns(model, X, y, *, groups=None, params=None, **options):
    selector = WrapperSelector(model, max_features=2, **options).fit(X, y, groups, **params or {})
    for best in selector.best_by_size_.values():
        columns = X.iloc[:, list(best.features)]
        scores = cross_val_score(model, columns, y, groups=groups, params=params, **options)
        assert best.score == pytest.approx(scores.mean(), rel=1e-9)


@pytest.mark.parametrize(
    "scoring",
    [
        *("accuracy", "balanced_accuracy", "f1_macro", "roc_auc_ovr", "neg_brier_score"),
        *("neg_log_loss", "matthews_corrcoef", make_scorer(f1_score, average="micro")),
    ],
    ids=str,
)
def test_many_classes(scoring):
    assert_scores_are_scikit_learns(GaussianNB(), X, NAMES, scoring=scoring, cv=FOLDS)


@pytest.mark.parametrize("model", [GaussianNB(), RidgeClassifier()], ids=str)
@pytest.mark.parametrize("scoring", ["roc_auc", "f1"])
def test_two_classes(model, scoring):
    assert_scores_are_scikit_learns(model, X, (Y == 2) * 1, scoring=scoring, cv=FOLDS)


@pytest.mark.parametrize("scoring", ["r2", "neg_mean_absolute_error"])
def test_numbers_with_groups_and_weights(scoring):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    rows = np.arange(len(y))
    options = {"groups": rows % 7, "params": {"sample_weight": 1 + rows % 3}, "cv": GroupKFold(3)}
    assert_scores_are_scikit_learns(Ridge(), X.iloc[:, :4], y, scoring=scoring, **options)


@pytest.mark.parametrize("scoring", ["accuracy", "neg_brier_score", "matthews_corrcoef"])
@pytest.mark.parametrize("table", [X, X.mask(X > 6), X.mask(X > 6).astype("Float64")])
def test_a_tree_scores_alike_with_and_without_its_own_checks(table, scoring):
    model = DecisionTreeClassifier(max_depth=3, random_state=0)
    assert_scores_are_scikit_learns(model, table, NAMES, scoring=scoring, cv=FOLDS)


def test_parameters_that_name_a_label_see_it():
    model = RidgeClassifier(class_weight={"setosa": 1, "versicolor": 9, "virginica": 1})
    assert_scores_are_scikit_learns(model, X, NAMES, scoring="accuracy", cv=FOLDS)


def test_a_fitted_estimator_starts_afresh():
    model = LogisticRegression(warm_start=True, max_iter=500).fit(X, NAMES)
    assert_scores_are_scikit_learns(model, X, NAMES, scoring="neg_log_loss", cv=FOLDS)


def test_ridge_regression_is_not_refitted(monkeypatch):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    assert_scores_are_scikit_learns(Ridge(0.3), X * np.arange(1, 11), y, scoring="r2", cv=KFold(3))
    monkeypatch.setattr(Ridge, "fit", None)
    assert WrapperSelector(Ridge()).fit(X, y).search_score_ > 0.3


def test_leave_one_out_pools_its_predictions():
    few, y = X.iloc[::6, :1], Y[::6]
    selector = WrapperSelector(GaussianNB(), cv="loo", scoring="f1_macro").fit(few, y)
    predicted = cross_val_predict(GaussianNB(), few, y, cv=LeaveOneOut())
    assert selector.search_score_ == pytest.approx(f1_score(y, predicted, average="macro"))


def test_a_pipeline_receives_the_frame_with_its_types():
    frame = X.iloc[:, :2].assign(kind=pd.Categorical(NAMES))
    encode = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_include="category")), remainder="passthrough"
    )
    selector = WrapperSelector(make_pipeline(encode, RidgeClassifier()), cv=2).fit(frame, Y)
    assert selector.get_feature_names_out().tolist() == ["kind"]


class ReadsAColumn(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        assert isinstance(X, pl.DataFrame)
        return self

    def predict(self, X):
        return X["kind"].to_numpy() if "kind" in X.columns else NAMES[: len(X)]


def test_a_polars_frame_stays_one():
    frame = pl.DataFrame({"width": X.iloc[:, 1].to_numpy(), "kind": NAMES})
    assert chosen(WrapperSelector(ReadsAColumn()).fit(frame, NAMES)) == {1}


def test_the_bagged_search_refits_on_its_subsamples():
    selector = WrapperSelector(GaussianNB(), search=Bagged(4), cv=FOLDS).fit(X, Y)
    assert chosen(selector) & {2, 3}
    scores = cross_val_score(
        GaussianNB(), selector.transform(X), Y, cv=FOLDS, scoring="neg_brier_score"
    )
    assert selector.search_score_ == pytest.approx(scores.mean())


class Refusal(Exception):
    pass


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_exception_in_a_scorer_comes_out_as_itself(n_jobs):
    def scorer(model, X, y):
        raise Refusal("not this one")

    with joblib.parallel_config(backend="threading"), pytest.raises(Refusal, match="not this"):
        WrapperSelector(GaussianNB(), scoring=scorer, n_jobs=n_jobs).fit(X, Y)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_change_nothing(backend):
    alone = WrapperSelector(GaussianNB(), search="sffs").fit(X, Y)
    with joblib.parallel_config(backend=backend, n_jobs=2):
        together = WrapperSelector(GaussianNB(), search="sffs").fit(X, Y)
    pd.testing.assert_frame_equal(together.history_, alone.history_)
