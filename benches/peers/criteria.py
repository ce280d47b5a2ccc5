"""The native estimators against scikit-learn and incremental NumPy."""

import functools
import math

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, scale
from sklearn.utils.validation import validate_data

from benches.peers import _incremental_numpy as incremental
from benches.peers._selection_tables import paper_table, planted, table
from benches.peers.harness import Measured, case, compare, one_core, seconds
from spinsift.selection import KNN, LDA, QDA, Linear, WrapperSelector, subset_score

FOLDS = KFold(5, shuffle=True, random_state=0)
INCREMENTAL = {"1nn": incremental.Neighbours, "lda": incremental.Discriminant}
#: Each estimator and scikit-learn's, with the fastest solver.
TWINS = {
    "1nn": (KNN(), KNeighborsClassifier(1)),
    "5nn": (KNN(5), KNeighborsClassifier(5)),
    "lda": (LDA(), LinearDiscriminantAnalysis("lsqr")),
    "qda": (QDA(), QuadraticDiscriminantAnalysis(solver="eigen", tol=1e-12)),
    "linear": (Linear(), LinearRegression()),
}
SAMPLED_FOLDS = 10


def search(X, y, estimator, **options):
    return lambda n_jobs: WrapperSelector(estimator, n_jobs=n_jobs, **options).fit(X, y)


def scaled_up(call, factor):
    with one_core():
        return Measured(seconds(call) * factor)


def one_left_out(model, X, y):
    """scikit-learn's time for leave-one-out, from some of its identical folds."""
    folds = [fold for fold, _ in zip(LeaveOneOut().split(X), range(SAMPLED_FOLDS), strict=False)]
    return scaled_up(lambda: cross_val_score(model, X, y, cv=folds), len(y) / len(folds))


def size(X):
    return f"{X.shape[0]:,} x {X.shape[1]:,}"


def classes(n_rows, n_columns, n_classes=2, seed=11):
    random = np.random.default_rng(seed)
    y = random.permutation(n_rows) % n_classes
    means = random.standard_normal((n_classes, n_columns)) / n_columns**0.5
    return random.standard_normal((n_rows, n_columns)) + means[y], y


@case("selection.WrapperSelector")
def candidate():
    """The cost of a candidate

    A whole leave-one-out search, divided by the subsets that it scored. scikit-learn scores half
    of the columns, scaled up from ten folds. NumPy runs the same search with incremental updates
    (`benches/peers/_incremental_numpy.py`).
    """
    for name in "wdbc", "sonar":
        frame, labels = table(name)
        X, y = scale(frame), np.unique(labels, return_inverse=True)[1]
        for label in "1nn", "lda", "qda":
            peers = {"scikit-learn": one_left_out(TWINS[label][1], X[:, ::2], y)}
            if label in INCREMENTAL:
                theirs = functools.partial(incremental.floating_search, INCREMENTAL[label], X, y)
                peers["NumPy"] = scaled_up(theirs, 1 / theirs()[1])
            ours = search(X, y, label, search="sffs", scoring="accuracy")
            compare(f"SFFS, {label}, {name}", ours, peers, per=ours(1).n_evaluations_)
    X, y = paper_table("splice")
    model = make_pipeline(OneHotEncoder(sparse_output=False), KNeighborsClassifier(1))
    ours = search(X, y, "1nn", search="sffs")
    peers = {"scikit-learn": one_left_out(model, X.iloc[:, ::2], y)}
    compare("SFFS, 1nn, splice", ours, peers, per=ours(2).n_evaluations_)


@case("selection.WrapperSelector")
def tall_candidate():
    """The cost of a candidate on tall tables

    Forward selection with five folds. scikit-learn scores one subset of half the final size.
    """
    for label, n_rows, count in [
        ("1nn", 3000, 12),
        ("1nn", 8000, 4),
        ("5nn", 2000, 6),
        ("1nn", 30_000, 2),
        ("linear", 100_000, 8),
    ]:
        X, y = classes(n_rows, 14)
        model, half = TWINS[label][1], X[:, : math.ceil(count / 2)]
        peers = {"scikit-learn": functools.partial(cross_val_score, model, half, y, cv=FOLDS)}
        ours = search(X, y, model, search="forward", cv=FOLDS, n_features_to_select=count)
        compare(f"to {count}, {label}, {size(X)}", ours, peers, per=ours(2).n_evaluations_)


def one_subset(name, X, y, ours, theirs, scoring=None, floor=None):
    scoring = scoring or ("r2" if isinstance(ours, Linear) else "accuracy")
    options = {"cv": FOLDS, "scoring": scoring}
    compare(
        name,
        lambda n_jobs: subset_score(
            X, y, range(X.shape[1]), estimator=ours, n_jobs=n_jobs, **options
        ),
        {"scikit-learn": lambda: cross_val_score(theirs, X, y, error_score="raise", **options)},
        floor=floor,
    )


@case("selection.subset_score")
def subsets():
    """One subset

    `subset_score` against `cross_val_score` with five folds, on Gaussian classes. Nothing is
    incremental here. Only spinsift standardises.
    """
    for shape, labels in [
        ((400, 9), ["1nn", "lda", "linear"]),
        ((6000, 28), TWINS),
        ((40_000, 4), ["5nn", "qda", "linear"]),
        ((5000, 200), ["1nn"]),
    ]:
        X, y = classes(*shape)
        for label in labels:
            one_subset(f"{label}, {size(X)}", X, y, *TWINS[label])
    X, y = classes(30_000, 150)
    known = X[: len(X) * 4 // 5]
    floor = "five scatter matrices by BLAS", lambda: [known.T @ known for _ in range(5)]
    for label in "lda", "qda":
        one_subset(f"{label}, {size(X)}", X, y, *TWINS[label], floor=floor)
    X, y = classes(100, 20_000)
    floor = "the columns' scales in NumPy", functools.partial(X.std, axis=0)
    one_subset(f"1nn, {size(X)}", X, y, *TWINS["1nn"], floor=floor)
    one_subset(f"lda with a ridge, {size(X)}", X, y, LDA(1.0), LinearDiscriminantAnalysis())
    one_subset(f"linear with a ridge, {size(X)}", X, y, Linear(1.0), Ridge())


@case("selection.subset_score")
def side_paths():
    """One subset: other metrics and tables

    As above, on 2,500 x 24 unless stated. On strings, scikit-learn scales and encodes in a
    pipeline.
    """
    X, y = classes(2500, 24)
    for scoring in "roc_auc", "f1", "neg_log_loss":
        one_subset(f"lda, {scoring}", X, y, *TWINS["lda"], scoring)
    for label in "1nn", "lda":
        one_subset(f"{label}, Fortran float32", np.asfortranarray(X, np.float32), y, *TWINS[label])
    one_subset("5nn, whole numbers with many ties", (X > 0).astype(np.int8), y, *TWINS["5nn"])
    one_subset("50nn", X, y, KNN(50), KNeighborsClassifier(50))
    soft = KNeighborsClassifier(800, weights=lambda distances: (distances**2 + 0.01) ** -4)
    one_subset("soft votes, 1,000 x 24", X[:1000], y[:1000], KNN(soft=True), soft)
    one_subset("lda, robust", X, y, LDA(robust=True), TWINS["lda"][1])
    for label in "1nn", "lda", "qda":
        one_subset(f"{label}, 50 classes", *classes(2500, 24, 50), *TWINS[label])
    for n_columns, density in (24, 0.2), (3000, 0.01):
        X = sparse.random_array((2500, n_columns), density=density, format="csr", rng=3)
        one_subset(f"5nn, sparse {size(X)}, {density:.0%} filled", X, y, *TWINS["5nn"])
    for label, n_rows in ("1nn", 2500), ("lda", 20_000):
        X, y = classes(n_rows, 12)
        columns = {f"x{at}": X[:, at] for at in range(6)}
        words = {f"s{at}": np.char.mod("w%d", X[:, at].clip(-2, 2)).tolist() for at in range(6, 12)}
        encode = make_column_transformer(
            (StandardScaler(), list(columns)),
            (OneHotEncoder(drop="first", sparse_output=False), list(words)),
        )
        ours, theirs = TWINS[label]
        for library in pd, pl:
            frame = library.DataFrame(columns | words)
            name = f"{label}, {library.__name__} with strings, {size(X)}"
            one_subset(name, frame, y, ours, make_pipeline(encode, theirs))


@case("selection.KNN", "selection.LDA", "selection.QDA", "selection.Linear")
def predicting():
    """Fit and predict

    Half of a DataFrame's rows train, and the others are predicted.
    """
    for shape in (200, 6), (20_000, 6), (8000, 80):
        X, y = classes(*shape)
        frame = pd.DataFrame(X).add_prefix("x")
        data = frame[::2].copy(), y[::2], frame[1::2].copy()
        for label in "5nn", "lda", "qda", "linear":
            ours, theirs = (functools.partial(fit_and_predict, it, *data) for it in TWINS[label])
            floor = "input checks and a scatter matrix", functools.partial(least_work, *data)
            floor = None if label == "5nn" else floor
            compare(
                f"{label}, {size(X)}", ours, {"scikit-learn": theirs}, threads=False, floor=floor
            )


def fit_and_predict(model, known, y, new, _n_jobs=None):
    return model.fit(known, y).predict(new)


def least_work(known, y, new):
    model = LDA()
    rows = validate_data(model, known, y, skip_check_array=True)[0].to_numpy()
    rows = rows - rows.mean(axis=0)
    new = validate_data(model, new, reset=False, skip_check_array=True).to_numpy()
    return new @ np.linalg.solve(rows.T @ rows, rows.T @ y)


@case("selection.WrapperSelector")
def growth():
    """Growth

    Forward selection of 10 features by leave-one-out, at ten times the rows and ten times the
    columns.
    """
    for label, n_rows in ("lda", 10_000), ("qda", 10_000), ("1nn", 500):
        for shape in (n_rows, 20), (10 * n_rows, 20), (n_rows, 200):
            X, y, _ = planted(*shape, 5, 0.5)
            ours = search(X, y, label, search="forward", n_features_to_select=10)
            compare(f"{label}, {size(X)}", ours, {})


@case("selection.WrapperSelector")
def threads():
    """Searches of many small steps

    Whole leave-one-out searches. scikit-learn's time is that of one subset of half the columns,
    times the number of subsets.
    """
    for name, label, method in [
        ("spambase", "lda", "sffs"),
        ("spambase", "qda", "tfs"),
        ("sonar", "1nn", "tfs"),
        ("wdbc", "1nn", "tfs"),
    ]:
        frame, y = table(name)
        X = scale(frame)
        ours = search(X, y, label, search=method, scoring="accuracy")
        theirs = one_left_out(TWINS[label][1], X[:, ::2], y) * ours(2).n_evaluations_
        compare(f"{method.upper()}, {label}, {name}", ours, {"scikit-learn": Measured(theirs)})
