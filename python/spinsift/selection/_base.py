"""What all selectors share as scikit-learn estimators."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from spinsift._checks import check_integer
from spinsift.selection._table import (
    Table,
    Target,
    as_tabular,
    encode_table,
    encode_target,
    is_pandas,
)


class Selector(SelectorMixin, BaseEstimator):
    """A selector whose ``fit`` calls ``_encode`` and sets the boolean mask ``support_``."""

    support_: NDArray[np.bool_]

    def transform(self, X: Any) -> Any:
        """Reduce ``X`` to the selected columns, in their original order.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
            The same columns as in ``fit``. A DataFrame's names are checked.

        Returns
        -------
        array, sparse matrix or DataFrame of shape (n_samples, n_selected)
            A DataFrame stays one, with its types and index. Cells are never converted or filled.
        """
        return take_columns(self._check_columns(X), np.flatnonzero(self.support_))

    def _check_columns(self, X: Any) -> Any:
        """Return ``X`` as a table, if it has the columns that ``fit`` saw."""
        X = as_tabular(X)
        if hasattr(self, "support_") and X.shape[1] == self.n_features_in_:
            # validate_data takes far longer to pass a table than this, and than taking its columns.
            names = getattr(self, "feature_names_in_", None)
            if names is None and (isinstance(X, np.ndarray) or sparse.issparse(X)):
                return X
            if names is not None and is_pandas(X) and X.columns.tolist() == names.tolist():
                return X
        check_is_fitted(self, "support_")
        return validate_data(self, X, reset=False, skip_check_array=True)

    def _encode(self, X: Any, y: Any, *, classes: bool | None = None) -> tuple[Table, Target]:
        """Encode the arguments of ``fit``, and set ``n_features_in_`` and ``feature_names_in_``."""
        X = as_tabular(X)
        table = encode_table(X)
        target = encode_target(y, table.n_rows, classes=classes)
        self.n_features_in_, names = table.n_columns, table.names
        if names is None:
            self.__dict__.pop("feature_names_in_", None)
        elif set(map(type, names)) == {str} and len(set(names)) == len(names):
            # On a wide frame, validate_data takes longer to find this out than a filter to run.
            self.feature_names_in_ = np.array(names, dtype=object)
        else:
            validate_data(self, X, y, skip_check_array=True)
        return table, target

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def take_columns(X: Any, columns: NDArray[np.intp]) -> Any:
    """Some columns of an array, a sparse matrix or a DataFrame, in the same kind of container."""
    if isinstance(X, np.ndarray):
        return X.take(columns, axis=1) if X.flags.c_contiguous else X[:, columns]
    if sparse.issparse(X):
        return (X if X.format in ("csr", "csc") else X.tocsr())[:, columns]
    if is_pandas(X):
        return X.take(columns, axis=1)
    import narwhals as nw

    return nw.from_native(X, eager_only=True)[:, columns.tolist()].to_native()


def take_rows(X: Any, rows: NDArray[np.int64]) -> Any:
    """Some rows of an array, a sparse matrix or a DataFrame, in the same kind of container."""
    if isinstance(X, np.ndarray):
        return X[rows]
    if sparse.issparse(X):
        return X.tocsr()[rows]
    if is_pandas(X):
        return X.take(rows)
    import narwhals as nw

    return nw.from_native(X, eager_only=True)[rows, :].to_native()


def resolve_features(argument: str, features: Any, table: Table) -> list[int]:
    """Return the distinct positions of columns given by name, by position or as a boolean mask."""
    if features is None:
        return []
    if isinstance(features, str) or not isinstance(features, Iterable):
        features = [features]
    features = features.tolist() if isinstance(features, np.ndarray) else list(features)
    if set(map(type, features)) == {int} and 0 <= min(features) <= max(features) < table.n_columns:
        return list(dict.fromkeys(features))
    if features and all(isinstance(feature, bool | np.bool_) for feature in features):
        if len(features) != table.n_columns:
            raise ValueError(
                f"{argument} is a mask of {len(features)} values for {table.n_columns} columns"
            )
        return np.flatnonzero(features).tolist()
    return list(dict.fromkeys(_position(argument, feature, table) for feature in features))


def _position(argument: str, feature: Any, table: Table) -> int:
    if not isinstance(feature, str):
        return check_integer(f"a column in {argument}", feature, 0, table.n_columns - 1)
    if table.names is None:
        raise ValueError(f"{argument} names the column {feature!r}, but X has no column names")
    if feature not in table.names:
        near = difflib.get_close_matches(feature, map(str, table.names), n=1)
        hint = f"; did you mean {near[0]!r}?" if near else ""
        raise ValueError(f"{argument} names {feature!r}, which is not a column of X{hint}")
    return table.names.index(feature)
