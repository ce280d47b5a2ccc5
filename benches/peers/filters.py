"""The filters and SVM-RFE beside praznik, mrmrs, mrmr-selection and scikit-learn."""

import functools
import time

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_selection import RFE, f_classif, mutual_info_classif
from sklearn.svm import SVC, LinearSVC

from benches.peers._praznik import praznik
from benches.peers._selection_tables import table
from benches.peers.harness import Measured, case, compare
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


def array(name):
    X, y = table(name)
    return np.ascontiguousarray(X), y


@functools.lru_cache(1)
def factors(n_rows, n_columns, loaded=0.3, n_classes=2):
    """Normal columns, of which the share ``loaded`` follow one of 50 factors that decide y."""
    random = np.random.default_rng(0)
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
    return X, np.argsort(np.argsort(response)) * n_classes // n_rows


def three_levels(X):
    return (X > 0.5).astype(np.int8) - (X < -0.5)


def fit(X, y, size=SIZE, selector=MRMRSelector, **options):
    return lambda n_jobs: selector(size, n_jobs=n_jobs, **options).fit(X, y)


def once(call):
    start = time.perf_counter()
    result = call()
    return Measured(time.perf_counter() - start), result


def mrmrs(X, y):
    """The time of mrmrs from a polars frame, and its picks."""
    import polars as pl
    from mrmrs import mrmr

    frame = pl.DataFrame(np.asfortranarray(X, float), [str(at) for at in range(X.shape[1])])
    labels = pl.Series(np.unique(y, return_inverse=True)[1])
    runs = 1 if X.size > 1e7 else 5
    timed = [once(lambda: mrmr(frame, labels, SIZE, "classification")) for _ in range(runs)]
    return sorted(spent for spent, _ in timed)[runs // 2], [int(f.name) for f in timed[0][1]]


def agreement(ours, theirs):
    return f"{len(set(ours) & set(theirs))} of {len(theirs)} the same"


def beside_praznik(name, X, y):
    for criterion, spent in zip(PRAZNIK, praznik(X, y, *PRAZNIK.values()), strict=True):
        ours = fit(X, y, criterion=criterion, **TEXTBOOK)
        compare(f"{criterion.upper()}, {name}", ours, {"praznik": spent})


def fcq_beside_mrmrs(name, X, y):
    spent, picks = mrmrs(X, y)
    ours = fit(X, y, criterion="fcq", guard=False)
    compare(f"FCQ, {name} ({agreement(ours(1).order_, picks)})", ours, {"mrmrs": spent})
    return {"mrmrs": spent}


@case
def information_small():
    for name in "colon", "lymphoma", "mfeat_binary":
        beside_praznik(name, *array(name))


@case
def information_large():
    X, y = factors(10_000, 5000)
    beside_praznik("10,000 x 5,000 int8", three_levels(X), y)


@case
def fcq_small():
    for name in "colon", "lymphoma", "mfeat":
        fcq_beside_mrmrs(name, *array(name))


@case
def fcq_large():
    X, y = factors(100_000, 1000)
    peers = fcq_beside_mrmrs("100,000 x 1,000", X, y)
    compare("the default, 50 features, 100,000 x 1,000", fit(X, y), peers)
    compare("the default, auto, 100,000 x 1,000", fit(X, y, "auto"), peers)
    for name, convert in ("Fortran order", np.asfortranarray), ("float32", np.float32):
        other = convert(X)
        compare(f"FCQ, {name}", fit(other, y, criterion="fcq", guard=False), peers)
        compare(f"the default, 50 features, {name}", fit(other, y), peers)


@case
def fcq_equally_relevant():
    fcq_beside_mrmrs("100,000 x 1,000, all equally relevant", *factors(100_000, 1000, 1))


@case
def frames():
    import polars as pl
    from mrmr import mrmr_classif

    X, y = table("german_credit")
    peers = {
        "mrmr-selection": lambda: mrmr_classif(
            X,
            pd.Series(y),
            10,
            cat_features=X.select_dtypes(exclude="number").columns.tolist(),
            n_jobs=1,
            show_progress=False,
        )
    }
    compare("the default, german_credit with strings, 10 features", fit(X, y, 10), peers)
    X, y = table("leukemia_continuous")
    peers = {"mrmrs": mrmrs(X.to_numpy(), y)[0]}
    for name, frame in ("array", X.to_numpy()), ("pandas", X), ("polars", pl.from_pandas(X)):
        compare(f"the default, leukemia_continuous, {name}", fit(frame, y), peers)


@case
def sparse_and_many_classes():
    X, y = array("internet_ads_binary")
    peers = {"praznik": praznik(X, y, "MRMR")[0]}
    compare("MID, internet_ads_binary as CSR", fit(sparse.csr_array(X), y, **TEXTBOOK), peers)
    X, y = factors(5000, 500, n_classes=100)
    beside_praznik("5,000 x 500, 100 classes", three_levels(X), y)


@case
def scores():
    for name, (X, y) in ("colon", array("colon")), ("20,000 x 1,000", factors(20_000, 1000)):
        peers = {"f_classif": functools.partial(f_classif, X, y)}
        for score in fisher_score, f_ratio:
            compare(
                f"{score.__name__}, {name}", lambda n, f=score, X=X, y=y: f(X, y, n_jobs=n), peers
            )
        X = three_levels(X)
        tenth = once(functools.partial(mutual_info_classif, X[:, ::10], y, discrete_features=True))
        peers = {"praznik": praznik(X, y, "miScores")[0], "scikit-learn": Measured(10 * tenth[0])}
        ours = functools.partial(mutual_information, X, y)
        compare(f"mutual_information, {name}", lambda n, ours=ours: ours(n_jobs=n), peers)


@case
def markov_blanket():
    for name, (X, y) in ("colon", array("colon")), ("20,000 x 1,000", factors(20_000, 1000)):
        for guard in True, False:
            ours = fit(X, y, selector=MarkovBlanketSelector, guard=guard)
            compare(f"Markov blankets, {name}, guard={guard}", ours, {})


def beside_rfe(name, X, y, size=SIZE):
    """scikit-learn is timed at its default tolerance, which is faster than at 1e-9."""
    spent, _ = once(lambda: RFE(SVC(kernel="linear"), n_features_to_select=size).fit(X, y))
    compare(f"SVM-RFE, {name}", fit(X, y, size, SVMRFESelector), {"scikit-learn": spent})


@case
def svm_rfe():
    beside_rfe("colon", *array("colon"))
    beside_rfe("lung", *array("lung"))
    beside_rfe("2,000 x 30 to 10", *factors(2000, 30), 10)
    X, y = factors(50_000, 50)
    peers = {
        "LinearSVC, squared hinge": lambda: RFE(LinearSVC(), n_features_to_select=10).fit(X, y)
    }
    compare("SVM-RFE, 50,000 x 50 to 10", fit(X, y, 10, SVMRFESelector), peers)


@case
def svm_rfe_lymphoma():
    beside_rfe("lymphoma", *array("lymphoma"))


@case
def growth():
    selectors = {
        "the default": {},
        "FCQ": {"criterion": "fcq"},
        "Markov blankets, no guard": {"selector": MarkovBlanketSelector, "guard": False},
        "SVM-RFE, step=0.1": {"selector": SVMRFESelector, "step": 0.1},
    }
    for name, options in selectors.items():
        for shape in (5000, 200), (50_000, 200), (100, 1000), (100, 10_000):
            ours = fit(*factors(*shape), **options)
            compare("{}, {:,} x {:,}".format(name, *shape), ours, {}, threads=False)
