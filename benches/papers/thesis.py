"""Petrocheilos, "Feature selection for classification": the experiments of chapters 4 and 5."""

from pathlib import Path

import numpy as np
from sklearn import config_context
from sklearn.model_selection import LeaveOneOut, StratifiedKFold
from sklearn.svm import SVC

from benches.peers._selection_tables import table
from benches.peers.harness import row
from spinsift import plot
from spinsift.plot._axes import new_figure, save_figure
from spinsift.selection import MRMRSelector

SMALL = ["colon", "lymphoma", "lung", "leukemia"]
LARGE = ["mfeat_binary", "internet_ads_binary"]
SIZES = [5, 10, 20, 30, 40, 50]
TEXTBOOK = {"discretize": None, "guard": False}
VARIANTS = {
    "plain": TEXTBOOK,
    "top-5": TEXTBOOK | {"top": 5},
    "top-1": TEXTBOOK | {"top": 1},
    "normalised": TEXTBOOK | {"criterion": "normalized"},
    "spinsift's default": {},
}
CRITERIA = {"J1": 1, "J2": 0.5, "J3": 5}
SEARCHES = [
    "forward",
    "backward",
    "plus-minus",
    "sffs",
    "best-first",
    "genetic",
    "swap",
    "tabu",
    "tfs",
]
SEARCH_SIZE = 20


def reproduce(out: Path):
    tables = {name: table(name) for name in SMALL + LARGE}
    tables = {name: (X.to_numpy(np.int8), y) for name, (X, y) in tables.items()}
    figure_5_1(*tables["lymphoma"], out / "thesis-figure-5-1.png")
    compare_searches(tables)
    compare_variants(tables)


def header(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    print("|---" + "|--:" * (len(columns) - 1) + "|")


def errors(X, y, train, test):
    with config_context(assume_finite=True, skip_parameter_validation=True):
        model = SVC(kernel="linear").fit(X[train], y[train])
        return np.count_nonzero(model.predict(X[test]) != y[test])


def held_out_errors(X, y, folds):
    """Errors for each variant and size, and with all features. Each fold selects afresh."""
    selected, with_all = np.zeros((len(VARIANTS), len(SIZES)), int), 0
    for train, test in folds.split(X, y):
        with_all += errors(X, y, train, test)
        for counts, options in zip(selected, VARIANTS.values(), strict=True):
            order = MRMRSelector(max(SIZES), **options).fit(X[train], y[train]).order_
            counts += [errors(X[:, order[:size]], y, train, test) for size in SIZES]
    return selected, with_all


def compare_variants(tables):
    """Tables 5.3 to 5.21."""
    means = {}
    for name, (X, y) in tables.items():
        folds = LeaveOneOut() if name in SMALL else StratifiedKFold(5, shuffle=True, random_state=0)
        selected, with_all = held_out_errors(X, y, folds)
        header(
            f"{name}: errors in {len(y):,} rows ({with_all} with all features)", "features", *SIZES
        )
        for variant, counts in zip(VARIANTS, selected, strict=True):
            row(variant, *counts)
        means[name] = 100 - 100 * np.append(selected.mean(axis=1), with_all) / len(y)
    header("Accuracy in percent, averaged over the sizes", "data set", *VARIANTS, "all features")
    for name, accuracies in [*means.items(), ("mean", np.mean(list(means.values()), axis=0))]:
        row(name, *(f"{accuracy:.1f}" for accuracy in accuracies))


def compare_searches(tables):
    """Tables 4.1 to 4.3."""
    for criterion, beta in CRITERIA.items():
        header(f"{criterion} = V − {beta} W at {SEARCH_SIZE} features, in bits", "search", *tables)
        for search in SEARCHES:
            selector = MRMRSelector(SEARCH_SIZE, beta=beta, search=search, **TEXTBOOK)
            row(search, *(f"{selector.fit(X, y).search_score_:.4f}" for X, y in tables.values()))


def figure_5_1(X, y, path):
    """The candidates for the tenth pick under three measures of redundancy."""
    figure = new_figure((12, 4))
    for ax, variant in zip(figure.subplots(1, 3, sharey=True), VARIANTS, strict=False):
        plot.relevance_redundancy(MRMRSelector(10, **VARIANTS[variant]).fit(X, y), X, y, ax=ax)
        ax.set_title(variant)
    save_figure(figure, path)
