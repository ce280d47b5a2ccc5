"""What the searches find. Run ``python -m benches.quality.searches [PART ...]``."""

import sys
import time

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benches.peers._selection_tables import paper_table, planted, table, words
from benches.peers.harness import peak_memory, row
from spinsift.selection import SFFS, WrapperSelector, assess

CLASSIFIERS = ["1nn", "lda", "qda"]


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def tfs():
    """Leave-one-out accuracy that each search reaches; the mean of ten seeds where it has one."""
    header("table", "classifier", "TFS", "SFFS", "tabu", "genetic")
    for name in "sonar", "ionosphere", "wdbc":
        X, y = table(name)
        for estimator in CLASSIFIERS:
            means = []
            for search, seeds in ("tfs", 10), ("sffs", 1), ("tabu", 10), ("genetic", 10):
                selectors = (
                    WrapperSelector(estimator, search=search, random_state=seed)
                    for seed in range(seeds)
                )
                means.append(np.mean([s.fit(X, y).search_score_ for s in selectors]))
            row(name, estimator, *(f"{mean:.3f}" for mean in means))


def real_tables():
    for name in "wdbc", "ionosphere", "sonar", "hepatitis", "spect", "german_credit":
        yield name, *table(name)
    for name in "spambase", "splice":
        yield name, *sample(*table(name), 600)
    yield "wine", *datasets.load_wine(return_X_y=True, as_frame=True)
    yield "digits", *sample(*datasets.load_digits(return_X_y=True, as_frame=True), 400)


def sample(X, y, count):
    rows = np.random.default_rng(0).choice(len(X), count, replace=False)
    return X.iloc[rows].reset_index(drop=True), np.asarray(y)[rows]


def with_noise(X, count=30):
    noise = np.random.default_rng(1).standard_normal((len(X), count))
    return X.join(pd.DataFrame(noise).add_prefix("noise"))


def default():
    """The bagged search against 5-fold SFFS, judged by one plain classifier and by their own."""
    records = []
    for name, X, y in real_tables():
        for frame in X, with_noise(X):
            for estimator in CLASSIFIERS:
                for search, cv in ("bagged", "auto"), ("sffs", 5):
                    selector = WrapperSelector(estimator, search=search, cv=cv)
                    result = assess(selector, frame, y, estimator=estimator, scoring="accuracy")
                    size, noise = result.frequency.sum(), result.frequency[X.shape[1] :].mean()
                    own = result
                    if search == "bagged":
                        own = assess(selector, frame, y, scoring="accuracy")
                    figures = (
                        100 * result.score,
                        100 * own.score,
                        size,
                        100 * noise,
                        result.stability,
                    )
                    records.append((name, estimator, search, *figures))
    measures = ["accuracy", "with estimator_", "features", "noise picked %", "stability"]
    records = pd.DataFrame(records, columns=["table", "classifier", "search", *measures])
    for by in "table", "classifier", None:
        header(by or "", *measures)
        for name, part in records.groupby(by, sort=False) if by else [("all", records)]:
            means = part.groupby("search")[measures].mean()
            row(name, *("{:.2f} / {:.2f}".format(*means[measure]) for measure in measures))


def shuffled():
    """With shuffled labels there is nothing to find; the mean of ten shuffles."""
    header("table", "search", "search score", "held out", "no information")
    for name in "sonar", "colon":
        X, y = table(name)
        for search in "bagged", "sffs":
            selector = WrapperSelector("lda", search=search, max_features=20)
            figures = []
            for seed in range(10):
                labels = np.random.default_rng(seed).permutation(y)
                own = selector.set_params(scoring="balanced_accuracy").fit(X, labels).search_score_
                result = assess(selector, X, labels)
                figures.append((own, result.score, result.score_baseline))
            row(name, search, *(f"{figure:.3f}" for figure in np.mean(figures, axis=0)))


def rare():
    """5,000 rows sorted by label, 2% positives, an ID, five signals and ten noise columns."""
    header("shift, SD", "signals kept of 5", "noise kept of 10", "ID kept")
    for shift in 0.6, 1.0, 1.5, 2.0:
        kept = []
        for seed in range(10):
            X, y, signals = planted(5000, 15, 5, shift, positives=0.02, seed=seed)
            support = WrapperSelector().fit(np.c_[X, np.arange(5000)], y).support_
            kept.append(
                (support[signals].sum(), np.delete(support[:15], signals).sum(), support[15])
            )
        row(shift, *np.mean(kept, axis=0))


def timed_fit(selector, X, y):
    started = time.perf_counter()
    with peak_memory() as peak:
        selector.set_params(n_jobs=2).fit(X, y)
    return f"{time.perf_counter() - started:.1f}", peak[0]


def madelon():
    """The default on the first 2,000 rows, tested on the other 600."""
    header("seconds", "peak MB", "features", "estimator_", "its accuracy", "1NN", "5NN")
    X, y = table("madelon")
    selector = WrapperSelector()
    cost = timed_fit(selector, X[:2000], y[:2000])
    X = selector.transform(X)
    plain = (make_pipeline(StandardScaler(), KNeighborsClassifier(k)) for k in (1, 5))
    scores = [
        model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
        for model in (selector.estimator_, *plain)
    ]
    row(*cost, X.shape[1], selector.estimator_, *(f"{score:.3f}" for score in scores))


def large():
    """The default on tall and on wide tables with planted features."""
    header("table", "planted", "shift, SD", "found", "others", "seconds", "peak MB", "input MB")
    for *shape, count, shift in (
        (100_000, 200, 10, 0.5),
        (100, 20_000, 5, 1.5),
        (100, 20_000, 10, 2),
    ):
        X, y, signals = planted(*shape, count, shift)
        selector = WrapperSelector()
        cost = timed_fit(selector, X, y)
        found = selector.support_[signals].sum()
        others = selector.support_.sum() - found
        row("{:,} x {:,}".format(*shape), count, shift, found, others, *cost, X.nbytes // 10**6)


def sparse_words():
    """The default on 2,000 rows of word counts, tested on as many others."""
    header("table", "seconds", "peak MB", "features", "estimator_", "its accuracy")
    X, y = words(4000, 30_000)
    selector = WrapperSelector()
    cost = timed_fit(selector, X[:2000], y[:2000])
    X = selector.transform(X)
    accuracy = selector.estimator_.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
    row("2,000 x 30,000", *cost, X.shape[1], selector.estimator_, f"{accuracy:.3f}")


def same_path():
    """Under a continuous score, SFFS has mlxtend's subset and score at every size."""
    from mlxtend.feature_selection import SequentialFeatureSelector

    header("table", "classifier", "sizes with the same subset", "largest gap in score")
    options = {"cv": StratifiedKFold(5, shuffle=True, random_state=0), "scoring": "neg_brier_score"}
    for name, model in [
        ("wdbc", LinearDiscriminantAnalysis()),
        ("sonar", QuadraticDiscriminantAnalysis(tol=1e-12)),
    ]:
        X, y = table(name)
        X, y = StandardScaler().fit_transform(X), np.unique(y, return_inverse=True)[1]
        theirs = SequentialFeatureSelector(model, 10, floating=True, **options).fit(X, y).subsets_
        selector = WrapperSelector(
            model, search=SFFS("mlxtend"), n_features_to_select=10, **options
        )
        ours = selector.fit(X, y).best_by_size_
        same = sum(ours[k].features == theirs[k]["feature_idx"] for k in theirs)
        gap = max(abs(ours[k].score - theirs[k]["avg_score"]) for k in theirs)
        row(name, type(model).__name__, f"{same} of {len(theirs)}", f"{gap:.0e}")


def splice():
    """TFS with 1NN on the paper's 3,175 rows."""
    header("seconds", "peak MB", "evaluations", "features", "accuracy")
    selector = WrapperSelector("1nn", search="tfs")
    cost = timed_fit(selector, *paper_table("splice"))
    row(*cost, selector.n_evaluations_, selector.support_.sum(), f"{selector.search_score_:.3f}")


def untouched():
    """Tables with strings, missing cells and tiny classes, as they are."""
    header("table", "estimator", "seconds", "peak MB", "features", "metric", "search score")
    for name in "hepatitis", "german_credit", "arrhythmia", "splice":
        for estimator in CLASSIFIERS:
            selector = WrapperSelector(estimator)
            cost = timed_fit(selector, *table(name))
            score = f"{selector.search_score_:.3f}"
            row(name, estimator, *cost, selector.support_.sum(), selector.metric_, score)


PARTS = {
    part.__name__: part
    for part in (
        tfs,
        default,
        shuffled,
        rare,
        madelon,
        large,
        sparse_words,
        same_path,
        splice,
        untouched,
    )
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(f"\n{name}: {PARTS[name].__doc__}")
        PARTS[name]()
