"""Wrapper selection against mlxtend and scikit-learn."""

import functools

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

from benches.peers._selection_tables import planted, table
from benches.peers.harness import Measured, case, compare, seconds
from spinsift.selection import SFFS, WrapperSelector, assess
from spinsift.selection._searches import SEARCHES

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
MODELS = {
    "1nn": KNeighborsClassifier(1),
    "lda": LinearDiscriminantAnalysis(),
    "qda": QuadraticDiscriminantAnalysis(tol=1e-12),
}
USERS_MODELS = {
    "logistic regression": LogisticRegression(),
    "tree": DecisionTreeClassifier(random_state=0),
}


@functools.cache
def scaled(name):
    X, y = table(name)
    return scale(X.to_numpy()), np.unique(y, return_inverse=True)[1]


def fit(X, y, *arguments, **options):
    """A function of ``n_jobs`` that fits a selector."""
    return lambda n_jobs: WrapperSelector(*arguments, n_jobs=n_jobs, **options).fit(X, y)


def mlxtend(model, size, **options):
    from mlxtend.feature_selection import SequentialFeatureSelector

    return SequentialFeatureSelector(model, size, floating=True, cv=FOLDS, **options)


def floating(X, y, model, size, **options):
    options |= {"search": SFFS("mlxtend"), "cv": FOLDS, "n_features_to_select": size}
    return fit(X, y, model, **options)


def native_floating(name, size):
    X, y = scaled(name)
    for label, model in MODELS.items():
        peers = {"mlxtend": functools.partial(mlxtend(model, size, scoring="accuracy").fit, X, y)}
        compare(f"SFFS to {size}, 5-fold, {label}, {name}", floating(X, y, model, size), peers)


@case
def floating_wdbc():
    native_floating("wdbc", 10)


@case
def floating_sonar():
    native_floating("sonar", 10)


@case
def floating_all_sizes():
    native_floating("wdbc", 30)


@case
def same_path():
    """Not a timing: under a continuous score, every size has mlxtend's subset and score."""
    for name, label in ("wdbc", "lda"), ("sonar", "qda"):
        X, y = scaled(name)
        theirs = mlxtend(MODELS[label], 10, scoring="neg_brier_score").fit(X, y).subsets_
        ours = floating(X, y, MODELS[label], 10, scoring="neg_brier_score")(1).best_by_size_
        same = sum(ours[k].features == theirs[k]["feature_idx"] for k in theirs)
        gap = max(abs(ours[k].score - theirs[k]["avg_score"]) for k in theirs)
        print(f"{name}, {label}: {same} of {len(theirs)} subsets the same, scores within {gap:.0e}")


@case
def users_estimators():
    for name in "wdbc", "sonar":
        X, y = scaled(name)
        for label, model in USERS_MODELS.items():
            peers = {"mlxtend": functools.partial(mlxtend(model, 4, scoring="accuracy").fit, X, y)}
            compare(f"SFFS to 4, {label}, {name}", floating(X, y, model, 4), peers, threads=False)


@case
def users_estimators_on_two_workers():
    X, y = scaled("wdbc")
    floating(X[:, :4], y, LogisticRegression(), 1)(2)
    for label, model in USERS_MODELS.items():
        ours = floating(X, y, model, 6)
        peers = {"mlxtend": functools.partial(mlxtend(model, 6, n_jobs=2).fit, X, y)}
        name = f"SFFS to 6, {label}, wdbc, both with n_jobs=2"
        compare(name, lambda _, ours=ours: ours(2), peers, threads=False)


@case
def forward():
    X, y = table("wdbc")
    numbers = X.iloc[:, 1:], X.iloc[:, 0]
    for label, model, (X_, y_), cv in [
        ("LDA", MODELS["lda"], (X, y), FOLDS),
        ("a tree", USERS_MODELS["tree"], (X, y), FOLDS),
        ("least squares", LinearRegression(), numbers, KFold(5)),
    ]:
        theirs = SequentialFeatureSelector(model, n_features_to_select=3, cv=cv)
        ours = fit(X_, y_, model, n_features_to_select=3, cv=cv)
        peers = {"scikit-learn": functools.partial(theirs.fit, X_, y_)}
        compare(
            f"forward to 3, {label}, wdbc as a DataFrame", ours, peers, threads=label != "a tree"
        )


@case
def every_search():
    """The baseline is scikit-learn's time for a 5-fold score of ten columns, for each subset."""
    X, y = scaled("sonar")
    one = seconds(lambda: cross_val_score(MODELS["lda"], X[:, :10], y, cv=FOLDS))
    for search in SEARCHES:
        ours = fit(X, y, "lda", search=search, cv=FOLDS)
        peers = {"cross_val_score": Measured(one * ours(1).n_evaluations_)}
        compare(f"{search}, 5-fold LDA, sonar", ours, peers)


@case
def default():
    for name in "wdbc", "sonar", "german_credit":
        compare(f"the default, {name} as it is", fit(*table(name)), {})


@case
def threads():
    for name, estimator, search in [
        ("madelon", "lda", "bagged"),
        ("spambase", "auto", "bagged"),
        ("spambase", "1nn", "forward"),
        ("spambase", "qda", "tfs"),
        ("wdbc", "1nn", "tfs"),
        ("sonar", "1nn", "tfs"),
    ]:
        compare(f"{search}, {estimator}, {name}", fit(*scaled(name), estimator, search=search), {})


@case
def nested():
    X, y = scaled("wdbc")
    model = MODELS["lda"]
    theirs = make_pipeline(
        SequentialFeatureSelector(model, n_features_to_select=3, cv=FOLDS), model
    )
    ours = WrapperSelector(model, n_features_to_select=3, cv=FOLDS)
    compare(
        "assess, forward to 3, LDA, wdbc",
        lambda n_jobs: assess(ours, X, y),
        {"scikit-learn": lambda: cross_val_score(theirs, X, y, cv=FOLDS)},
        threads=False,
    )
    compare("assess, the default, wdbc", lambda n: assess(WrapperSelector(), X, y, n_jobs=n), {})


@case
def growth():
    for shape in (2000, 50), (20_000, 50), (100, 500), (100, 5000):
        X, y, _ = planted(*shape, 5, 1)
        compare("the default, {:,} x {:,}".format(*shape), fit(X, y), {}, threads=False)
