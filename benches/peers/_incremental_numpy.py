"""Leave-one-out 1NN and LDA, updated incrementally in NumPy: what a careful user could write."""

import numpy as np


class Neighbours:
    """Keeps the distance matrix and every column's terms, in single precision."""

    def __init__(self, X, y):
        columns = X.T.astype(np.float32)
        self.terms = (columns[:, :, None] - columns[:, None, :]) ** 2
        self.distances = np.diag(np.full(len(y), np.inf, np.float32))
        self.trial, self.y = np.empty_like(self.distances), y

    def scores(self, columns, removing):
        step, scores = np.subtract if removing else np.add, []
        for column in columns:
            nearest = step(self.distances, self.terms[column], out=self.trial).argmin(axis=1)
            scores.append(np.count_nonzero(self.y[nearest] == self.y) / len(self.y))
        return np.array(scores)

    def flip(self, column, removing):
        (np.subtract if removing else np.add)(
            self.distances, self.terms[column], out=self.distances
        )


class Discriminant:
    """Two classes. Keeps the swept scatter, and scores all candidates in one batch."""

    def __init__(self, X, y):
        means, sizes = np.array([X[y == 0].mean(axis=0), X[y == 1].mean(axis=0)]), np.bincount(y)
        centred = X - means[y]
        self.carried = np.vstack([centred, means[1] - means[0]]).T.copy()
        self.scatter, self.side = centred.T @ centred, 2.0 * y - 1
        self.inflation = sizes[y] / (sizes[y] - 1)
        self.threshold = 2 * np.log(sizes[1 - y] / (sizes[y] - 1)) / (len(y) - 1)
        self.forms = np.zeros(len(y)), np.zeros(len(y)), 0.0

    def _forms_with(self, columns):
        carried, (leverage, product, between) = self.carried[columns], self.forms
        rows, gap = carried[:, :-1], carried[:, -1:]
        scaled = rows / self.scatter[columns, columns][:, None]
        between = between + gap**2 / self.scatter[columns, columns][:, None]
        return leverage + scaled * rows, product + scaled * gap * self.side, between

    def scores(self, columns, removing):
        leverage, product, between = self._forms_with(columns)
        cross, gain = leverage + product, self.inflation / (1 - self.inflation * leverage)
        lead = cross + product + between + gain * (cross * cross - self.inflation * leverage)
        return (lead > self.threshold).mean(axis=1)

    def flip(self, column, removing):
        self.forms = tuple(form[0] for form in self._forms_with([column]))
        row, own = self.scatter[column].copy(), self.carried[column].copy()
        pivot = row[column]
        self.scatter -= np.outer(row, row / pivot)
        self.carried -= np.outer(row / pivot, own)
        self.scatter[column] = self.scatter[:, column] = row / abs(pivot)
        self.scatter[column, column], self.carried[column] = -1 / pivot, own / abs(pivot)


def floating_search(kind, X, y):
    """SFFS over all sizes. Returns the best score and how many candidates were scored."""
    model, n_columns = kind(X, y), X.shape[1]
    inside, best, count = np.zeros(n_columns, bool), np.zeros(n_columns + 1), 0
    removing = False
    while removing or not inside.all():
        columns = np.flatnonzero(inside == removing)
        scores = model.scores(columns, removing)
        count += len(columns)
        column, size = columns[scores.argmax()], inside.sum() + (-1 if removing else 1)
        if removing and scores.max() <= best[size]:
            removing = False
            continue
        model.flip(column, removing)
        inside[column] = not removing
        best[size], removing = max(best[size], scores.max()), size > 2
    return best.max(), count
