"""The native estimators against scikit-learn and incremental NumPy."""

import functools
import math

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benches.peers import _incremental_numpy as incremental
from benches.peers._selection_tables import paper_table, planted, table
from benches.peers.harness import Measured, case, compare, seconds
from benches.peers.searches import FOLDS, MODELS, fit, scaled
from spinsift.selection import KNN, LDA, QDA, Linear, subset_score

INCREMENTAL = {"1nn": incremental.Neighbours, "lda": incremental.Discriminant}
TWINS = {
    "1nn": (KNN(), KNeighborsClassifier(1)),
    "5nn": (KNN(5), KNeighborsClassifier(5)),
    "lda": (LDA(), LinearDiscriminantAnalysis()),
    "qda": (QDA(), QuadraticDiscriminantAnalysis(tol=1e-12)),
}
SAMPLED_ROWS = 40


def leave_one_out_time(model, X, y):
    """scikit-learn's time for one subset, scaled from some of its identical folds."""
    folds = list(LeaveOneOut().split(X))[:SAMPLED_ROWS]
    return Measured(seconds(lambda: cross_val_score(model, X, y, cv=folds)) * len(y) / len(folds))


def numpy_time(kind, X, y):
    count = incremental.floating_search(kind(X, y), X.shape[1])[1]
    return Measured(seconds(lambda: incremental.floating_search(kind(X, y), X.shape[1])) / count)


@case
def candidate():
    """A whole ``fit`` over its evaluations. scikit-learn scores half of the columns."""
    for name in "wdbc", "sonar":
        X, y = scaled(name)
        for label, model in MODELS.items():
            peers = {"scikit-learn": leave_one_out_time(model, X[:, ::2], y)}
            if label in INCREMENTAL:
                peers["NumPy"] = numpy_time(INCREMENTAL[label], X, y)
            ours = fit(X, y, label, search="sffs")
            count = ours(1).n_evaluations_
            compare(f"a candidate in SFFS, {label}, {name}", ours, peers, per=count)


@case
def splice():
    X, y = paper_table("splice")
    model = make_pipeline(OneHotEncoder(sparse_output=False), KNeighborsClassifier(1))
    ours = fit(X, y, "1nn", search="tfs")
    count = ours(2).n_evaluations_
    peers = {"scikit-learn": leave_one_out_time(model, X.iloc[:, 24:36], y)}
    compare(f"a candidate of {count:,} in TFS, 1nn, splice", ours, peers, per=count)


def one_subset(name, X, y, ours, theirs, scoring="accuracy", cv=FOLDS):
    options = {"estimator": ours, "cv": cv, "scoring": scoring}
    compare(
        f"subset_score, {name}",
        lambda n_jobs: subset_score(X, y, range(X.shape[1]), n_jobs=n_jobs, **options),
        {"scikit-learn": lambda: cross_val_score(theirs, X, y, cv=cv, scoring=scoring)},
    )


@case
def subsets():
    for shape in (500, 10), (5000, 30), (50_000, 4):
        X, y, _ = planted(*shape, 3, 1.0)
        size = f"{shape[0]:,} x {shape[1]}"
        for label, twins in TWINS.items():
            one_subset(f"{label}, {size}", X, y, *twins)
        numbers, folds = X[:, 0] + y, KFold(5, shuffle=True, random_state=0)
        one_subset(f"linear, {size}", X, numbers, Linear(), LinearRegression(), "r2", folds)


@case
def large_subsets():
    X, y, _ = planted(50_000, 200, 10, 0.5)
    for label in "lda", "qda":
        one_subset(f"{label}, 50,000 x 200", X, y, *TWINS[label])
    one_subset("1nn, 5,000 x 200", X[::10], y[::10], *TWINS["1nn"])
    X, y, _ = planted(100, 20_000, 10, 1.0)
    one_subset("1nn, 100 x 20,000", X, y, *TWINS["1nn"])
    one_subset("lda with a ridge, 100 x 20,000", X, y, LDA(1.0), LinearDiscriminantAnalysis())


@case
def side_paths():
    X, y, _ = planted(2000, 20, 5, 0.7)
    for scoring in "roc_auc", "f1", "neg_log_loss":
        one_subset(f"lda, {scoring}", X, y, *TWINS["lda"], scoring)
    one_subset("lda, Fortran float32", np.asfortranarray(X, np.float32), y, *TWINS["lda"])
    one_subset("5nn, sparse", sparse.csr_array(X * (X > 1)), y, *TWINS["5nn"])
    for label in "1nn", "lda", "qda":
        one_subset(f"{label}, 40 classes", X, np.arange(2000) % 40, *TWINS[label])
    X, y = table("german_credit")
    encode = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    for label in "1nn", "lda":
        ours, theirs = TWINS[label]
        one_subset(f"{label}, strings in a DataFrame", X, y, ours, make_pipeline(encode, theirs))


@case
def predicting():
    for n_rows in 200, 20_000:
        X, y, _ = planted(n_rows, 6, 3, 1.0)
        frame = pd.DataFrame(X).add_prefix("x")
        for label, models in TWINS.items():
            ours, theirs = (
                lambda _=None, model=model, X=frame, y=y: model.fit(X[::2], y[::2]).predict(X[1::2])
                for model in models
            )
            name = f"fit and predict, {label}, {n_rows:,} x 6"
            compare(name, ours, {"scikit-learn": theirs}, threads=False)


@case
def tall_forward():
    """Per candidate. Past 4,096 rows the distances no longer fit their fixed memory."""
    for n_rows, size in (3000, 12), (10_000, 10), (100_000, 2):
        X, y, _ = planted(n_rows, 16, 8, 0.5)
        model, half = KNeighborsClassifier(1), X[:, : math.ceil(size / 2)]
        peers = {"scikit-learn": functools.partial(cross_val_score, model, half, y, cv=FOLDS)}
        ours = fit(X, y, model, search="forward", cv=FOLDS, n_features_to_select=size)
        name = f"a candidate in forward to {size}, 1nn, {n_rows:,} x 16"
        compare(name, ours, peers, per=ours(2).n_evaluations_)


@case
def growth():
    for label, n_rows in ("lda", 10_000), ("qda", 10_000), ("1nn", 500):
        for rows, columns in (n_rows, 20), (10 * n_rows, 20), (n_rows, 200):
            X, y, _ = planted(rows, columns, 5, 0.5)
            ours = fit(X, y, label, search="forward", n_features_to_select=10)
            compare(f"forward to 10, {label}, {rows:,} x {columns}", ours, {})


@case
def threads():
    for name, label, search in [
        ("spambase", "lda", "sffs"),
        ("spambase", "qda", "tfs"),
        ("sonar", "1nn", "tfs"),
        ("wdbc", "1nn", "tfs"),
    ]:
        compare(f"{search}, {label}, {name}", fit(*scaled(name), label, search=search), {})
