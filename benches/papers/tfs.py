"""González and Belanche, "A Thermodynamical Search Algorithm for Feature Subset Selection"."""

from pathlib import Path

import numpy as np

from benches.peers._selection_tables import paper_table
from benches.peers.harness import row
from spinsift import plot
from spinsift.plot._axes import new_figure, save_figure
from spinsift.selection import WrapperSelector, subset_score

SEEDS = 10

#: Table 2: the accuracy and size of TFS, the accuracy of all features, those of SFFS.
PAPER = {
    ("wdbc", "1nn"): (0.96, 14, 0.92, 0.94, 11),
    ("wdbc", "lda"): (0.98, 11, 0.95, 0.98, 13),
    ("wdbc", "qda"): (0.99, 9, 0.95, 0.97, 7),
    ("ionosphere", "1nn"): (0.95, 12, 0.87, 0.93, 13),
    ("ionosphere", "lda"): (0.90, 13, 0.85, 0.89, 6),
    ("ionosphere", "qda"): (0.95, 8, 0.87, 0.94, 14),
    ("sonar", "1nn"): (0.91, 25, 0.80, 0.88, 7),
    ("sonar", "lda"): (0.84, 9, 0.70, 0.79, 23),
    ("sonar", "qda"): (0.88, 10, 0.60, 0.85, 11),
    ("splice", "1nn"): (0.91, 8, 0.78, 0.90, 6),
    ("spect", "1nn"): (0.74, 7, 0.64, 0.73, 9),
    ("hepatitis", "1nn"): (0.91, 4, 0.82, 0.91, 4),
}


def reproduce(out: Path):
    table_2()
    figure_4(out / "tfs-figure-4.png")
    majority()


def select(X, y, estimator, search, seed=0):
    """The paper's setting: leave-one-out accuracy on unscaled columns."""
    options = {"scoring": "accuracy", "standardize": False, "random_state": seed}
    return WrapperSelector(estimator, search=search, **options).fit(X, y)


def summary(selectors):
    figures = [(s.search_score_, s.support_.sum(), s.n_evaluations_) for s in selectors]
    score, size, evaluations = np.mean(figures, axis=0)
    return f"{score:.3f} ({size:.0f})", f"{evaluations:,.0f}"


def table_2():
    searches = (f"{s}{what}" for s in ("TFS", "SFFS") for what in (", paper", ", here", " calls"))
    row("table", "classifier", "all, paper", "all, here", *searches)
    row(*["---"] * 10)
    for (name, estimator), (tfs, tfs_size, whole, sffs, sffs_size) in PAPER.items():
        X, y = paper_table(name)
        floating = select(X, y, estimator, "sffs")
        seeds = range(1 if name == "splice" else SEEDS)
        annealed = summary(select(X, y, estimator, "tfs", seed) for seed in seeds)
        usable = floating.best_by_size_[max(floating.best_by_size_)].features
        ours = subset_score(X, y, usable, estimator=estimator, standardize=False)
        papers = f"{tfs:.2f} ({tfs_size})", f"{sffs:.2f} ({sffs_size})"
        cells = f"{whole:.2f}", f"{ours:.3f}", papers[0], *annealed, papers[1]
        row(name, estimator, *cells, *summary([floating]))


def figure_4(path):
    X, y = paper_table("wdbc")
    figure = new_figure((6.4, 3.6))
    ax = figure.subplots()
    for search in "tfs", "sffs":
        plot.score_by_size(select(X, y, "qda", search), label=search.upper(), ax=ax)
    ax.plot([9, 7], [0.99, 0.97], "kx", label="the paper's best: TFS at 9, SFFS at 7")
    ax.set(ylim=(0.93, 1), title="QDA on wdbc")
    ax.legend(loc="lower center")
    save_figure(figure, path)


def majority_problem(relevant, irrelevant, redundant, seed, n_rows=500):
    """Random bits labelled by the majority of the relevant ones, and each column's source."""
    random = np.random.default_rng(seed)
    bits = random.integers(2, size=(n_rows, relevant + irrelevant))
    copied = random.integers(relevant, size=redundant)
    sources = random.permutation(np.r_[np.arange(relevant + irrelevant), copied])
    return bits[:, sources], 2 * bits[:, :relevant].sum(axis=1) > relevant, sources


def majority():
    print()
    kept = "relevant kept", "irrelevant kept", "copies kept", "accuracy"
    row("relevant + irrelevant + copies", *(f"{name}: TFS / SFFS" for name in kept))
    row(*["---"] * 5)
    for counts in (3, 10, 3), (5, 10, 5), (7, 10, 7), (9, 10, 9):
        figures = np.zeros((2, SEEDS, 4))
        for seed in range(SEEDS):
            X, y, sources = majority_problem(*counts, seed)
            for at, search in enumerate(["tfs", "sffs"]):
                selector = select(X, y, "1nn", search, seed)
                picks = sources[selector.support_]
                useful = picks[picks < counts[0]]
                found = len(set(useful))
                extra = len(picks) - len(useful), len(useful) - found
                figures[at, seed] = found, *extra, selector.search_score_
        cells = (f"{tfs:.2f} / {sffs:.2f}" for tfs, sffs in figures.mean(axis=1).T)
        row(" + ".join(map(str, counts)), *cells)
