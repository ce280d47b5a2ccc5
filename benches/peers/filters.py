"""The filters and SVM-RFE beside praznik, mrmrs, mrmr-selection, scikit-learn and NumPy."""

import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_selection import RFE, f_classif, f_regression, mutual_info_classif
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from benches.peers import _filters_numpy as plain
from benches.peers._praznik import praznik
from benches.peers._selection_tables import table
from benches.peers.harness import (
    ROOT,
    SPINSIFT,
    Measured,
    case,
    command,
    compare,
    duration,
    row,
    seconds,
)
from spinsift import plot
from spinsift.io import write_table
from spinsift.plot._axes import new_figure
from spinsift.selection import (
    MarkovBlanketSelector,
    MRMRSelector,
    SVMRFESelector,
    f_ratio,
    fisher_score,
    mutual_information,
)

SIZE = 50
TEXTBOOK = {"discretize": None, "guard": False}
PRAZNIK = {"mid": "MRMR", "jmi": "JMI", "cmim": "CMIM"}

MRMRS_SCRIPT = """
import sys, polars, mrmrs
X = polars.read_csv(sys.argv[1])
y = X.drop_in_place("diagnosis").rank("dense").cast(int)
print([feature.name for feature in mrmrs.mrmr(X, y, 10, "classification")])
"""
MRMR_SELECTION_SCRIPT = """
import sys, pandas, mrmr
X = pandas.read_csv(sys.argv[1])
y = X.pop("diagnosis")
print(mrmr.mrmr_classif(X, y, 10, n_jobs=1, show_progress=False))
"""


def array(name):
    X, y = table(name)
    return np.ascontiguousarray(X), np.unique(y, return_inverse=True)[1]


def factors(n_rows, n_columns, n_classes=2, loaded=0.3):
    """Normal columns, of which the share ``loaded`` follow one of 50 factors that decide y."""
    random = np.random.default_rng([n_rows, n_columns])
    hidden = random.standard_normal((n_rows, 50))
    X = random.standard_normal((n_rows, n_columns))
    columns = np.flatnonzero(random.random(n_columns) < loaded)
    loadings = np.zeros((50, n_columns))
    loadings[np.arange(len(columns)) % 50, columns] = (
        1 if loaded == 1 else random.uniform(0.3, 1.5, len(columns))
    )
    for top in range(0, n_rows, 5000):
        X[top : top + 5000] += hidden[top : top + 5000] @ loadings
    response = hidden @ (np.ones(50) if loaded == 1 else random.standard_normal(50))
    return X, np.argsort(np.argsort(response)) * n_classes // n_rows if n_classes else response


def documents(n_rows, n_words):
    """Rows of unit length with about 70 words each, drawn by Zipf's law, and two topics."""
    random = np.random.default_rng([n_rows, n_words])
    shares = 1 / np.arange(5, n_words + 5)
    words = random.choice(n_words, (n_rows, 80), p=shares / shares.sum()).astype(np.int32)
    starts = np.arange(0, words.size + 1, 80, np.int32)
    X = sparse.csr_array((np.log(words + 2.0).ravel(), words.ravel(), starts), (n_rows, n_words))
    X.sum_duplicates()
    X.data /= np.repeat(np.sqrt((X * X).sum(axis=1)), np.diff(X.indptr))
    response = X @ random.standard_normal(n_words) + 0.5 * random.standard_normal(n_rows)
    return X, (response > np.median(response)).astype(int)


def three_levels(X, y):
    return (X > 0.5).astype(np.int8) - (X < -0.5), y


def shape(X):
    return "{:,} x {:,}".format(*X.shape)


def fit(X, y, size=SIZE, selector=MRMRSelector, **options):
    return lambda n_jobs: selector(size, n_jobs=n_jobs, **options).fit(X, y)


def once(call, times=1):
    """The time of one call, for a slow peer, scaled up if that is a part of its work."""
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        call()
    return Measured(times * (time.perf_counter() - start))


def timed(call, X):
    return once(call) if X.size > 5e6 else Measured(seconds(call))


def mrmrs(X, y, size=SIZE):
    import polars as pl
    from mrmrs import mrmr

    frame = pl.DataFrame(np.asfortranarray(X, float), [str(at) for at in range(X.shape[1])])
    task = "regression" if y.dtype.kind == "f" else "classification"
    return timed(partial(mrmr, frame, pl.Series(y), size, task), X)


@case("selection.MRMRSelector")
def information():
    """Mutual information criteria

    With `discretize=None, guard=False`. praznik is timed inside R, on columns that are already
    factors. It has no MIQ, top-5 or normalised criterion, so those stand beside its MID.
    """
    tables = {name: array(name) for name in ("colon", "lymphoma")}
    tables["10,000 x 5,000 int8"] = three_levels(*factors(10_000, 5000))
    tables["5,000 x 500, 100 classes"] = three_levels(*factors(5000, 500, 100))
    X, y = factors(9000, 200)
    tables["9,000 x 200, 60 levels"] = (8 * X).clip(-30, 29).astype(np.int8), y
    for name, (X, y) in tables.items():
        times = dict(zip(PRAZNIK, praznik(X, y, *PRAZNIK.values()), strict=True))
        variants = {criterion.upper(): {"criterion": criterion} for criterion in PRAZNIK}
        if name == "lymphoma":
            variants["MIQ"], variants["top-5"] = {"criterion": "miq"}, {"top": 5}
            variants["normalised"] = {"criterion": "normalized"}
        for variant, options in variants.items():
            peer = times.get(options.get("criterion"), times["mid"])
            compare(f"{variant}, {name}", fit(X, y, **options, **TEXTBOOK), {"praznik": peer})


@case("selection.MRMRSelector")
def correlation():
    """FCQ and the default

    FCQ has `guard=False`. mrmrs does FCQ in every row, from a polars frame. NumPy does it with one
    matrix-vector product a pick, on the tables where it may be the faster. The large `float64`
    table is 800 MB.
    """

    def beside_peers(name, X, y, size=SIZE, with_default=True):
        peers = {"mrmrs": mrmrs(X, y, size)}
        both = peers | ({"NumPy": timed(partial(plain.fcq, X, y, size), X)} if X.size < 1e7 else {})
        compare(f"FCQ, {name}", fit(X, y, size, criterion="fcq", guard=False), both)
        if with_default:
            compare(f"the default, {name}", fit(X, y, size), peers)
        return peers

    beside_peers("90 x 14 to 5", *factors(90, 14), 5)
    beside_peers("colon", *array("colon"), with_default=False)
    beside_peers("3,500 x 1,800, regression", *factors(3500, 1800, 0))
    beside_peers("700,000 x 12 to 6", *factors(700_000, 12), 6)
    X, y = factors(20_000, 700, loaded=1)
    beside_peers(f"{shape(X)}, all equally relevant", X, y, with_default=False)
    X, y = factors(100_000, 1000)
    peers = beside_peers(shape(X), X, y)
    compare("the default, choosing its size", fit(X, y, "auto"), peers)
    X = X.astype(np.float32, order="F")
    compare("FCQ, Fortran float32", fit(X, y, criterion="fcq", guard=False), peers)
    compare("the default, Fortran float32", fit(X, y), peers)


@case("selection.MRMRSelector")
def containers():
    """DataFrames and sparse input

    mrmr-selection is given the names of the string columns. mrmrs and NumPy do FCQ.
    """
    import polars as pl
    from mrmr import mrmr_classif

    X, y = factors(40_000, 24)
    words = np.array([f"level {at}" for at in range(12)])
    mixed = pd.DataFrame(X).add_prefix("x")
    mixed = mixed.assign(
        **{at: words[(2 * mixed[at] + 6).clip(0, 11).astype(int)] for at in list(mixed)[::3]}
    )
    frames = {"german_credit": table("german_credit"), shape(mixed): (mixed, y)}
    for name, (X, y) in frames.items():
        strings = X.select_dtypes(exclude="number").columns.tolist()
        options = {"cat_features": strings, "n_jobs": 1, "show_progress": False}
        peers = {"mrmr-selection": partial(mrmr_classif, X, pd.Series(y), 10, **options)}
        compare(f"the default, {name} with strings, to 10", fit(X, y, 10), peers)
    X, y = array("leukemia_continuous")
    peers, frame = {"mrmrs": mrmrs(X, y)}, pd.DataFrame(X).add_prefix("gene")
    for name, held in ("pandas", frame), ("polars", pl.from_pandas(frame)):
        compare(f"the default, leukemia_continuous, {name}", fit(held, y), peers)
    X, y = documents(25_000, 40_000)
    peers = {"NumPy": once(partial(plain.fcq, X, y, SIZE))}
    compare(f"FCQ, {shape(X)} CSR", fit(X, y, criterion="fcq", guard=False), peers)
    compare(f"the default, {shape(X)} CSR", fit(X, y), peers)


@case("selection.fisher_score", "selection.f_ratio", "selection.mutual_information")
def scores():
    """Scores of single columns

    scikit-learn's mutual information is scaled from a fiftieth of the columns.
    """

    def beside(score, name, X, y, peers):
        floor = ("SciPy's conversion to CSC", X.tocsc) if sparse.issparse(X) else None
        compare(
            f"{score.__name__}, {name}",
            lambda n_jobs: score(X, y, n_jobs=n_jobs),
            peers,
            floor=floor,
        )

    X, y = factors(20_000, 1000)
    tables = {"colon": array("colon"), shape(X): (X, y)}
    for name, (X, y) in tables.items():
        beside(fisher_score, name, X, y, {"f_classif": partial(f_classif, X, y)})
        X, y = three_levels(X, y)
        part = partial(mutual_info_classif, X[:, ::50], y, discrete_features=True)
        peers = {"praznik": praznik(X, y, "miScores")[0], "scikit-learn": once(part, 50)}
        beside(mutual_information, name, X, y, peers)
    X, y = factors(15_000, 600, 300)
    tables = {
        "90 x 14": factors(90, 14),
        "700,000 x 12": factors(700_000, 12),
        f"{shape(X)}, 300 classes": (X, y),
        f"{shape(X)}, Fortran float32": (np.asfortranarray(X, np.float32), y % 2),
        f"{shape(X)}, regression": (X, y / 7),
        "25,000 x 40,000 CSR": documents(25_000, 40_000),
    }
    for name, (X, y) in tables.items():
        peer = f_regression if y.dtype.kind == "f" else f_classif
        with warnings.catch_warnings(action="ignore"):
            beside(f_ratio, name, X, y, {peer.__name__: partial(peer, X, y)})


@case("selection.MarkovBlanketSelector", "selection.MRMRSelector")
def all_pairs():
    """Markov blankets and searches

    With `guard=False`, on three levels. NumPy gets the information of all pairs from products of
    indicator matrices.
    """
    for name, (X, y) in [
        ("lung", array("lung")),
        ("7,000 x 900", three_levels(*factors(7000, 900))),
    ]:
        ours = fit(X, y, selector=MarkovBlanketSelector, guard=False)
        compare(
            f"Markov blankets, {name}", ours, {"NumPy": partial(plain.markov_blanket, X, y, SIZE)}
        )
        ours = fit(X, y, search="swap", beta=1, guard=False)
        compare(f"swap search on J, {name}", ours, {"NumPy": partial(plain.swap, X, y, SIZE)})


def beside_rfe(name, X, y, size, step=1, share=1):
    """The peers are timed on one round in every ``share``."""
    exact, smooth = (SVR, LinearSVR) if y.dtype.kind == "f" else (SVC, LinearSVC)
    models = {f"RFE({smooth.__name__})": smooth()}
    if X.shape[0] < 10_000:
        models[f"RFE({exact.__name__})"] = exact(kernel="linear")
    peers = {
        peer: once(
            partial(RFE(model, n_features_to_select=size, step=step * share).fit, X, y), share
        )
        for peer, model in models.items()
    }
    compare(name, fit(X, y, size, SVMRFESelector, step=step), peers)


@case("selection.SVMRFESelector")
def svm_rfe():
    """SVM-RFE

    `SVC` and `SVR` solve our problem to 1e-3, where ours is 1e-9, and are too slow beyond 10,000
    rows. `LinearSVC` and `LinearSVR` solve an easier one to 1e-4 and keep other features. Where
    there are many rounds, the peers are scaled from evenly spaced ones.
    """
    beside_rfe("90 x 14 to 5", *factors(90, 14), 5)
    beside_rfe("colon", *array("colon"), SIZE, share=20)
    beside_rfe("lymphoma", *array("lymphoma"), SIZE, share=200)
    beside_rfe("1,500 x 25 to 5, 6 classes", *factors(1500, 25, 6), 5, share=4)
    beside_rfe("12,000 x 35 to 5, regression", *factors(12_000, 35, 0), 5, share=3)
    beside_rfe("50,000 x 50 to 10", *factors(50_000, 50), 10, share=4)
    beside_rfe("600 x 2,500, 250 a round", *factors(600, 2500), 250, 250)
    beside_rfe("1,200 x 6,000 CSR, 1,000 a round", *documents(1200, 6000), 1000, 1000)


@case("plot.relevance_redundancy")
def picture():
    """The plot of a step

    Both sides draw the figure. The baseline gets its numbers from scikit-learn and NumPy.
    """

    def drawn(draw):
        figure = new_figure((6.4, 4.8))
        draw(ax=figure.subplots())
        figure.draw_without_rendering()

    def scatter(relevance, redundancy, ax):
        ax.scatter(redundancy, relevance, s=10, label="candidates")
        ax.set(xlabel="redundancy", ylabel="relevance", title="Candidates")
        ax.legend()

    def baseline(X, y, picks, ax):
        scores = (X - X.mean(axis=0)) / X.std(axis=0)
        scatter(f_classif(X, y)[0], abs(scores[:, picks].T @ scores).mean(axis=0) / len(y), ax)

    for X, y in factors(300, 60), factors(20_000, 1000):
        selector = MRMRSelector(10, criterion="fcq").fit(X, y)
        ours = partial(plot.relevance_redundancy, selector, X, y)
        peers = {"matplotlib": partial(drawn, partial(baseline, X, y, selector.order_[:-1]))}
        floor = "drawing the points", partial(drawn, partial(scatter, X[0], X[1]))
        compare(shape(X), lambda _, ours=ours: drawn(ours), peers, threads=False, floor=floor)


@case("spinsift select")
def select():
    """The command

    `spinsift select --method mrmr -k 10 --no-assess`, beside scripts that read the file and pick.
    """
    X, y = factors(20_000, 100)
    options = "-t", "diagnosis", "--method", "mrmr", "-k", 10, "--no-assess", "-j"
    imports = partial(command, sys.executable, "-c", "import pandas, sklearn.feature_selection")
    with tempfile.TemporaryDirectory() as folder:
        small, large = ROOT / "examples" / "breast_cancer.csv", Path(folder, "table.csv")
        write_table(pd.DataFrame(X.round(4)).add_prefix("x").assign(diagnosis=y), large)
        for name, path in ("wdbc", small), (shape(X), large):
            scripts = {"polars and mrmrs": MRMRS_SCRIPT, "mrmr-selection": MRMR_SELECTION_SCRIPT}
            peers = {
                k: once(partial(command, sys.executable, "-c", v, path)) for k, v in scripts.items()
            }
            ours = partial(command, SPINSIFT, "select", path, *options)
            compare(name, ours, peers, threads=False, floor=("importing scikit-learn", imports))


SHAPES = (5000, 200), (50_000, 200), (100, 1000), (100, 5000)


@case(header=("", *("{:,} x {:,}".format(*size) for size in SHAPES)))
def growth():
    """Growth

    Time grows with the cells, except that Markov blankets compare every pair of columns.
    """
    selectors = {
        "the default": {},
        "FCQ": {"criterion": "fcq"},
        "Markov blankets, no guard": {"selector": MarkovBlanketSelector, "guard": False},
        "SVM-RFE, step=0.1": {"selector": SVMRFESelector, "step": 0.1},
    }
    tables = [factors(*size) for size in SHAPES]
    for name, options in selectors.items():
        row(name, *(duration(seconds(partial(fit(*one, **options), 1))) for one in tables))
