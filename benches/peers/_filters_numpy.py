"""Filters that no fast package offers, as one would write them with NumPy and its BLAS."""

import numpy as np
from scipy import sparse
from scipy.special import xlogy
from sklearn.feature_selection import f_classif, f_regression


def fcq(X, y, size):
    """Picks by F over mean absolute correlation, with one matrix-vector product a pick."""
    relevance = np.nan_to_num((f_regression if y.dtype.kind == "f" else f_classif)(X, y)[0])
    is_sparse = sparse.issparse(X)
    mean = X.mean(axis=0)
    X = X.tocsc() if is_sparse else X - mean
    squares = (X * X).sum(axis=0) - is_sparse * len(y) * mean**2
    lengths = np.sqrt(np.maximum(squares, 1e-30))
    picks, redundancy = [relevance.argmax()], 0
    while len(picks) < size:
        last = picks[-1]
        column = X[:, [last]].toarray()[:, 0] - mean[last] if is_sparse else X[:, last].copy()
        redundancy += np.maximum(abs(column @ X) / lengths / lengths[last], 0.001)
        relevance[last] = -1
        picks.append((relevance / redundancy).argmax())
    return picks


def _information(X, others):
    """n I(column; other) in nats for all pairs, from one product of indicator matrices."""

    def indicators(codes):
        return [(codes == level).astype(np.float32) for level in range(codes.max() + 1)]

    def entropies(planes):
        return sum(weighted_logs[plane.sum(axis=0).astype(int)] for plane in planes)

    weighted_logs = xlogy(*[np.arange(len(X) + 1.0)] * 2)
    ours, theirs = indicators(X - X.min()), indicators(others - others.min())
    joint = sum(weighted_logs[(a.T @ b).astype(int)] for a in ours for b in theirs)
    return joint - entropies(ours)[:, None] - entropies(theirs) + weighted_logs[-1]


def swap(X, y, size):
    """Greedy picks on J = V − W, then the best exchange for as long as one helps."""
    relevance, terms = _information(X, y[:, None])[:, 0], _information(X, X) * 2 / (size - 1)
    picks = []

    def gains():
        values = relevance - terms[picks].sum(axis=0)
        return values[picks] + terms[picks, picks], np.where(
            np.isin(columns, picks), -np.inf, values
        )

    columns = np.arange(X.shape[1])
    while len(picks) < size:
        picks.append(gains()[1].argmax())
    while True:
        held, offered = gains()
        changes = offered + terms[picks] - held[:, None]
        place, column = np.unravel_index(changes.argmax(), changes.shape)
        if changes[place, column] < 1e-9:
            return picks
        picks[place] = column


def markov_blanket(X, y, size):
    """Koller and Sahami's elimination with blankets of two, on small whole numbers."""
    X = np.asfortranarray(X - X.min(), np.intp)
    levels, similarity = X.max() + 1, _information(X, X)
    np.fill_diagonal(similarity, -np.inf)
    blankets, added = np.zeros((X.shape[1], 2), int), np.zeros(X.shape[1])
    shape, stale = (levels * levels, levels, y.max() + 1), range(X.shape[1])
    for _ in range(X.shape[1] - size):
        for feature in stale:
            first, second = blankets[feature] = np.argpartition(-similarity[feature], 1)[:2]
            cells = ((X[:, first] * levels + X[:, second]) * levels + X[:, feature]) * shape[2] + y
            counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
            margins = counts, counts.sum((1, 2)), counts.sum(1), counts.sum(2)
            added[feature] = np.dot([xlogy(part, part).sum() for part in margins], [1, 1, -1, -1])
        weakest = added.argmin()
        added[weakest], similarity[:, weakest], blankets[weakest] = np.inf, -np.inf, -1
        stale = np.flatnonzero((blankets == weakest).any(axis=1))
    return np.flatnonzero(added < np.inf)
