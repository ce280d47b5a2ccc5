"""The native estimators and their cross-validation, refitted for every fold and every row."""

import numpy as np
import pandas as pd
from sklearn import metrics


def prepared(frame, standardize=True):
    """Centred numbers, with missing cells at the mean, and the codes of the other columns."""
    frame = pd.DataFrame(frame)
    numbers = frame.select_dtypes(["number", "bool"]).astype(float)
    spread = numbers.std(ddof=0).replace(0, 1) if standardize else 1
    words = frame.drop(columns=numbers.columns).astype(object).fillna("missing")
    codes = [np.unique(words[name].astype(str), return_inverse=True)[1] for name in words]
    centred = ((numbers - numbers.mean()) / spread).fillna(0).to_numpy()
    return centred, np.array(codes, int).reshape(-1, len(frame)).T


def with_indicators(numbers, codes):
    """The numbers, and a column for each category but the commonest."""
    parts = [np.delete(np.eye(c.max() + 1)[c], np.bincount(c).argmax(), axis=1) for c in codes.T]
    return np.hstack([numbers, *parts])


def squared_distances(numbers, codes):
    differences = numbers[:, None] - numbers[None]
    return (differences**2).sum(axis=2) + (codes[:, None] != codes[None]).sum(axis=2)


def neighbour_votes(distances, labels, n_classes, n_neighbors):
    """One vote for each nearer row, and an equal share of the rest for each tied one."""
    n_neighbors = min(n_neighbors, len(labels))
    radius = np.sort(distances)[n_neighbors - 1]
    tied = np.isclose(distances, radius, rtol=1e-9, atol=0)
    nearer = (distances < radius) & ~tied
    weights = nearer * tied.sum() + tied * (n_neighbors - nearer.sum())
    return np.bincount(labels, weights, n_classes)


def soft_votes(distances, labels, n_classes):
    return np.bincount(labels, (distances + 0.01) ** -4, n_classes)


def gaussian_odds(X, labels, n_classes, row, ridge, *, pooled, priors):
    """LDA's (``pooled``) or QDA's unnormalised probabilities."""
    present = np.unique(labels)
    means = {label: X[labels == label].mean(axis=0) for label in present}
    centred = X - np.array([means[label] for label in labels])
    logs = np.full(n_classes, -np.inf)
    for label in present:
        rows = centred if pooled else centred[labels == label]
        covariance = (rows.T @ rows + ridge * np.eye(X.shape[1])) / len(rows)
        offset = row - means[label]
        distance = offset @ np.linalg.solve(covariance, offset)
        logs[label] = np.log(priors[label]) - (distance + np.linalg.slogdet(covariance)[1]) / 2
    return np.exp(logs - logs.max())


def class_probabilities(frame, y, folds, kind, *, balanced=False, standardize=True, **settings):
    """For each fold, the probabilities of its test rows."""
    numbers, codes = prepared(frame, standardize)
    distances, X = squared_distances(numbers, codes), with_indicators(numbers, codes)
    n_classes = y.max() + 1

    def odds(train, row):
        sizes = np.bincount(y[train], minlength=n_classes)
        if kind in ("lda", "qda"):
            priors = np.ones(n_classes) if balanced else sizes
            return gaussian_odds(
                X[train],
                y[train],
                n_classes,
                X[row],
                pooled=kind == "lda",
                priors=priors,
                **settings,
            )
        vote = soft_votes if kind == "soft" else neighbour_votes
        votes = vote(distances[row, train], y[train], n_classes, **settings)
        return votes / np.maximum(sizes, 1) if balanced else votes

    raw = [np.array([odds(train, row) for row in test]) for train, test in folds]
    return [values / values.sum(axis=1, keepdims=True) for values in raw]


def leave_one_out(n_rows):
    return [(np.delete(np.arange(n_rows), row), np.array([row])) for row in range(n_rows)]


def metric(name, y, probabilities, *, split_credit=False):
    """A metric of one fold. With ``split_credit``, each class is predicted by its probability."""
    n_classes = probabilities.shape[1]
    truth = np.eye(n_classes)[y]
    predicted = probabilities if split_credit else np.eye(n_classes)[probabilities.argmax(axis=1)]
    if name == "f1_macro":
        sizes = truth.sum(axis=0) + predicted.sum(axis=0)
        return np.mean(2 * (truth * predicted).sum(axis=0)[sizes > 0] / sizes[sizes > 0])
    if name == "roc_auc":
        labels = np.unique(y)
        return np.mean([metrics.roc_auc_score(y == it, probabilities[:, it]) for it in labels])
    if name.endswith("accuracy"):
        values = (truth * predicted).sum(axis=1)
    elif name.endswith("brier_score"):
        values = -((truth - probabilities) ** 2).sum(axis=1) / (2 if n_classes == 2 else 1)
    else:
        tiny = np.finfo(float).eps
        values = np.log((truth * probabilities).sum(axis=1).clip(tiny, 1 - tiny))
    return np.average(values, weights=1 / np.bincount(y)[y] if "balanced" in name else None)


def score(frame, y, folds, name, kind, **settings):
    """The mean over folds, or for ``folds=None`` the metric of pooled leave-one-out predictions."""
    split_credit = settings.get("n_neighbors") == 1
    found = class_probabilities(frame, y, folds or leave_one_out(len(y)), kind, **settings)
    if folds is None:
        return metric(name, y, np.vstack(found), split_credit=split_credit)
    pairs = zip(folds, found, strict=True)
    return np.mean(
        [metric(name, y[test], it, split_credit=split_credit) for (_, test), it in pairs]
    )
