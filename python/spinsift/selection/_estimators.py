"""The estimators that the core evaluates, which are also ordinary scikit-learn estimators."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from spinsift import _core
from spinsift._checks import check_integer, check_number
from spinsift._runtime import Run
from spinsift.selection._table import (
    Table,
    Target,
    as_tabular,
    encode_table,
    encode_target,
    is_frame,
    is_pandas,
)


@dataclass(frozen=True)
class Model:
    """An estimator's checked settings, in the form that ``spinsift._core`` takes."""

    kind: str
    standardize: bool
    robust: bool
    balanced: bool = False
    n_neighbors: int = 1
    ridge: float | None = None


class NativeEstimator(BaseEstimator):
    """An estimator of the core. ``fit`` keeps the training rows and each prediction reads them."""

    standardize: bool
    robust: bool | None = None  # an estimator that 0.1.0 pickled has none

    def model(self) -> Model:
        """The checked settings."""
        raise NotImplementedError

    def settled(self, *, smooth: bool, balanced: bool, standardize: bool) -> Self:
        """A copy in which a search's needs fill the parameters that were left as None."""
        wishes = self._smooth() | {"robust": True} if smooth else {}
        wishes |= {"balanced": True} if balanced else {}
        kind: Any = type(self)
        given = {name: getattr(self, name) for name in _parameter_names(kind)}
        filled = {name: wish for name, wish in wishes.items() if given.get(name, False) is None}
        return kind(**given | filled | {"standardize": standardize and self.standardize})

    def _smooth(self) -> dict[str, Any]:
        """What the bagged search uses for the parameters that are None."""
        return {"ridge": 0.01}

    def _model(self, kind: str, **settings: Any) -> Model:
        flags = _flag("standardize", self.standardize), _flag("robust", self.robust)
        return Model(kind, *flags, **settings)

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Keep the table and its target."""
        self.model()
        X = as_tabular(X)
        table = encode_table(X)
        validate_data(self, X, y, skip_check_array=True)
        table.survey(Run("", progress=False))
        y = column_or_1d(y, warn=True) if np.asarray(y).ndim == 2 else y
        self.target_ = encode_target(y, table.n_rows, classes=isinstance(self, ClassifierMixin))
        X = _one_array(table, X) if is_frame(X) else X
        self.training_rows_ = _copy(X)
        return self

    def _outputs(self, X: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The probabilities or predicted numbers of each row, and the evidence they came from."""
        check_is_fitted(self)
        X = as_tabular(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        if is_frame(X) and isinstance(self.training_rows_, np.ndarray):
            X = _one_array(encode_table(X), X)
        table = encode_table(_stacked(self.training_rows_, X))
        known = self.target_.values
        padded = Target(np.append(known, np.zeros(X.shape[0], known.dtype)), self.target_.classes)
        with Run("Predicting") as run:
            return _core.predict_last_rows(table, padded, self.model(), X.shape[0], run)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        return tags


class _Classifier(ClassifierMixin, NativeEstimator):
    balanced: bool | None

    @property
    def classes_(self) -> NDArray[Any]:
        """The sorted class labels."""
        return np.asarray(self.target_.classes)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row; the first of them on a tie."""
        likeliest = self._outputs(X)[1].argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each class in ``classes_``, for each row."""
        return self._outputs(X)[0]

    def _model(self, kind: str, **settings: Any) -> Model:
        return super()._model(kind, balanced=_flag("balanced", self.balanced), **settings)


class KNN(_Classifier):
    """Nearest neighbours by Euclidean distance, in which two different categories are 1 apart.

    Neighbours at the same distance share their votes. A missing number is its column's mean.

    Parameters
    ----------
    n_neighbors : int, default=1
        How many neighbours vote.
    soft : bool, optional
        Let every row vote, with weight (squared distance + 0.01)⁻⁴. This smooths one neighbour's
        vote into a probability. None means False, except in the bagged search.
    balanced : bool, optional
        Divide each class's votes by its number of rows. None means False, except under a
        class-balanced score in the bagged search.
    standardize : bool, default=True
        Scale numeric columns to unit variance.
    robust : bool, optional
        Read a wild cell, such as a slip of the keyboard or -9999, as missing. None means False,
        except in the bagged search and under ``estimator="auto"``.

    Examples
    --------
    >>> KNN(n_neighbors=3).fit([[0], [1], [2], [9]], list("aabb")).predict([[1.4]]).tolist()
    ['a']
    """

    def __init__(
        self,
        n_neighbors: int = 1,
        *,
        soft: bool | None = None,
        balanced: bool | None = None,
        standardize: bool = True,
        robust: bool | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.soft = soft
        self.balanced = balanced
        self.standardize = standardize
        self.robust = robust

    def model(self) -> Model:
        """The checked settings."""
        count = check_integer("n_neighbors", self.n_neighbors, 1, 2**31)
        if not _flag("soft", self.soft):
            return self._model("knn", n_neighbors=count)
        if count != 1:
            raise ValueError(f"soft=True lets every row vote, so n_neighbors cannot be {count}")
        return self._model("soft")

    def _smooth(self) -> dict[str, Any]:
        return {"soft": self.n_neighbors == 1}


class _Discriminant(_Classifier):
    _kind: ClassVar[str]

    def __init__(
        self,
        ridge: float | None = None,
        *,
        balanced: bool | None = None,
        standardize: bool = True,
        robust: bool | None = None,
    ) -> None:
        self.ridge = ridge
        self.balanced = balanced
        self.standardize = standardize
        self.robust = robust

    def model(self) -> Model:
        """The checked settings."""
        return self._model(self._kind, ridge=_ridge(self.ridge))


class LDA(_Discriminant):
    """Linear discriminant analysis: Gaussian classes with one covariance.

    A category enters as indicator columns. A missing number is its column's mean. A column that
    the others determine is left out.

    Parameters
    ----------
    ridge : float, optional
        Added to the diagonal of the within-class scatter (the covariance times the number of
        rows). None means 0, except in the bagged search, where it is 0.01.
    balanced : bool, optional
        Give the classes equal priors. None means False, except under a class-balanced score in
        the bagged search.
    standardize : bool, default=True
        Scale numeric columns to unit variance, which matters only to the ridge.
    robust : bool, optional
        Read a wild cell, such as a slip of the keyboard or -9999, as missing. None means False,
        except in the bagged search and under ``estimator="auto"``.

    Examples
    --------
    >>> LDA().fit([[0], [1], [8], [9]], list("aabb")).predict([[7]]).tolist()
    ['b']
    """

    _kind = "lda"


class QDA(_Discriminant):
    """Quadratic discriminant analysis: Gaussian classes, each with its own covariance.

    A category enters as indicator columns. A missing number is its column's mean. A column that
    the others determine inside some class is left out.

    Parameters
    ----------
    ridge : float, optional
        Added to the diagonal of each class's scatter (its covariance times its number of rows).
        None means 1 in the bagged search. Elsewhere it means 0, but 1 where a covariance could
        not be estimated without: for categories, and if a class has under five rows.
    balanced : bool, optional
        Give the classes equal priors. None means False, except under a class-balanced score in
        the bagged search.
    standardize : bool, default=True
        Scale numeric columns to unit variance, which matters only to the ridge.
    robust : bool, optional
        Read a wild cell, such as a slip of the keyboard or -9999, as missing. None means False,
        except in the bagged search and under ``estimator="auto"``.

    Examples
    --------
    >>> X, y = [[-9], [-7], [-1], [0], [1], [7], [9]], list("aabbbaa")
    >>> QDA().fit(X, y).predict([[0.5], [8]]).tolist()
    ['b', 'a']
    """

    _kind = "qda"

    def _smooth(self) -> dict[str, Any]:
        return {"ridge": 1.0}


class Linear(RegressorMixin, NativeEstimator):
    """Least squares with an intercept, for a numeric target.

    A category enters as indicator columns. A missing number is its column's mean. A column that
    the others determine is left out.

    Parameters
    ----------
    ridge : float, optional
        The penalty on squared coefficients, as ``alpha`` in scikit-learn's ``Ridge``. None means
        0, except in the bagged search, where it is 0.01.
    standardize : bool, default=True
        Scale numeric columns to unit variance, which matters only to the ridge.
    robust : bool, optional
        Read a wild cell, such as a slip of the keyboard or -9999, as missing. None means False,
        except in the bagged search and under ``estimator="auto"``.

    Examples
    --------
    >>> Linear().fit([[0], [1], [2]], [1.0, 3.0, 5.0]).predict([[4]]).round(6).tolist()
    [9.0]
    """

    def __init__(
        self, ridge: float | None = None, *, standardize: bool = True, robust: bool | None = None
    ) -> None:
        self.ridge = ridge
        self.standardize = standardize
        self.robust = robust

    def model(self) -> Model:
        """The checked settings."""
        return self._model("linear", ridge=_ridge(self.ridge))

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The predicted number of each row."""
        return self._outputs(X)[0][:, 0]


@functools.cache
def _parameter_names(kind: type[NativeEstimator]) -> list[str]:
    return list(kind().get_params())


def _flag(name: str, value: object) -> bool:
    if value is not None and not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _ridge(value: float | None) -> float | None:
    return None if value is None else check_number("ridge", value, 0, 1e100)


def _one_array(table: Table, otherwise: Any) -> Any:
    """A table's cells if they are one array of numbers, which stacks much faster than a frame."""
    (cells, levels, stored), *others = table.blocks
    return cells if cells.ndim == 2 and not (others or levels or stored) else otherwise


def _copy(X: Any) -> Any:
    """Rows that the caller cannot change. Polars and PyArrow need no copy."""
    if isinstance(X, np.ndarray):
        return X.copy("K")
    return X.copy() if hasattr(X, "copy") else X


def _stacked(top: Any, bottom: Any) -> Any:
    """One table of both sets of rows, so that their categories get the same codes."""
    if sparse.issparse(top) or sparse.issparse(bottom):
        return sparse.vstack([sparse.csr_array(top), sparse.csr_array(bottom)])
    if not (is_frame(top) and type(top) is type(bottom)):
        parts = [np.asarray(top), np.asarray(bottom)]
        are_numbers = all(part.dtype.kind in "biuf" for part in parts)
        return np.concatenate(parts, dtype=None if are_numbers else object)
    if is_pandas(top):
        import pandas as pd

        both = pd.concat([top, bottom.set_axis(top.columns, axis=1)], ignore_index=True)
        # Numbered categories would come out as numbers if the two parts list different ones.
        for column in np.flatnonzero(top.dtypes == "category"):
            both.isetitem(column, both.iloc[:, column].astype("category"))
        return both
    import narwhals as nw

    as_floats = nw.selectors.numeric().cast(nw.Float64)
    frames = [
        nw.from_native(part, eager_only=True).with_columns(as_floats) for part in (top, bottom)
    ]
    return nw.concat(frames).to_native()
