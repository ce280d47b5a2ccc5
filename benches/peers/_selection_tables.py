"""Tables for the benchmarks of the searches."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import make_classification

from benches.peers.harness import data

_UNCOMPRESSED = {"german_credit", "hepatitis", "ionosphere", "sonar", "spect", "wdbc"}


def table(name):
    """The features and classes of a reference table."""
    X = pd.read_csv(data(f"tables/{name}.csv{'' if name in _UNCOMPRESSED else '.gz'}"))
    return X.drop(columns="class"), X["class"].to_numpy()


def paper_table(name):
    """A table as the TFS paper has it: its categorical sets hold only categories."""
    X, y = table(name)
    if name == "splice":
        rows = X.isin(list("ACGT")).all(axis=1)
    elif name == "hepatitis":
        X = X.drop(columns=["PROTIME", "ALK_PHOSPHATE"])
        rows = X.notna().all(axis=1)
    elif name == "spect":
        rows = np.ones(len(X), bool)
    else:
        return X, y
    return X[rows].astype(str), y[rows]


def planted(n_rows, n_columns, n_signals, shift, *, positives=0.5, seed=0):
    """Gaussian noise in which some columns are shifted in one class; rows sorted by class."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((n_rows, n_columns))
    y = (np.arange(n_rows) >= n_rows * (1 - positives)).astype(int)
    signals = np.sort(random.choice(n_columns, n_signals, replace=False))
    X[:, signals] += shift * y[:, None]
    return X, y, signals


def clusters(n_rows, n_columns, n_classes=2):
    """Overlapping clusters in eight of the columns, and noise in the others."""
    shape = {"n_informative": 8, "n_redundant": 0, "n_classes": n_classes, "flip_y": 0.03}
    return make_classification(n_rows, n_columns, **shape, random_state=n_rows + n_columns)


def words(n_rows, n_columns, length=50):
    """Sparse counts of Zipf-distributed words, twenty of which are commoner in one class."""
    random = np.random.default_rng(n_columns)
    y = np.arange(n_rows) % 2
    rates = np.tile(1 / (np.arange(n_columns) + 20), (2, 1))
    rates[np.arange(20) % 2, random.choice(500, 20, replace=False)] *= 5
    drawn = [random.choice(n_columns, (n_rows, length), p=p / p.sum()) for p in rates]
    columns = random.permutation(n_columns)[np.where(y[:, None], *drawn).ravel()]
    cells = np.ones(len(columns)), (np.repeat(np.arange(n_rows), length), columns)
    return sparse.csr_array(cells, shape=(n_rows, n_columns)), y
