"""Recursive feature elimination with a linear support vector machine."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple, Self

from sklearn.exceptions import ConvergenceWarning

from spinsift import _core
from spinsift._checks import check_number
from spinsift._runtime import Progress, Run
from spinsift.selection._filter import Eliminator, check_flag, count_or_share, naming_infinities


class SVMRequest(NamedTuple):
    """What to eliminate, in the form that ``spinsift._core`` takes."""

    size: int
    penalty: float
    step: int
    standardize: bool
    fixed: list[int]
    excluded: list[int]


class SVMRFESelector(Eliminator):
    """Remove the features with the smallest weights in a linear SVM, refitting after each round.

    On a table of numbers this ranks as ``RFE(SVC(kernel="linear", tol=1e-9))`` does, with one
    machine for each pair of classes; for a numeric target, as ``RFE(SVR(kernel="linear"))``.
    Identifiers are removed first. A round in which every weight is zero, as it may be with a rare
    class, removes the columns least correlated with the target.

    Parameters
    ----------
    n_features_to_select : int or float
        How many features to keep, fixed ones included, or a fraction of the columns.
    C : float, default=1.0
        The cost of a margin violation.
    step : int or float, default=1
        How many features a round removes, or a fraction of the columns.
    standardize : bool, default=False
        Scale numeric columns to unit variance first. Weights depend on the columns' units, so set
        this unless all columns share one.
    fixed_features : sequence of int or str, optional
        Columns that are never removed.
    n_jobs : int, optional
        Threads. By default, the cores this process may use.
    progress : bool or callable, default=True
        Show a bar on a terminal after a second, or call ``progress(done, total)``.

    Attributes
    ----------
    support_ : ndarray of bool of shape (n_features_in_,)
        Which columns were kept.
    ranking_ : ndarray of int of shape (n_features_in_,)
        1 for the kept columns, 2 for those of the last round, and so on.
    skipped_ : dict of int to str
        The columns that were left out and are ``"constant"`` or an ``"identifier"``.
    stop_reason_ : str
        ``"finished"``, or ``"interrupted"`` if Ctrl-C left more features than were asked for.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, if ``X`` had names.

    References
    ----------
    I. Guyon, J. Weston, S. Barnhill and V. Vapnik, "Gene selection for cancer classification using
    support vector machines", Machine Learning 46, 2002.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from spinsift.selection import SVMRFESelector
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> SVMRFESelector(3, standardize=True).fit(X, y).get_feature_names_out().tolist()
    ['flavanoids', 'hue', 'proline']
    """

    def __init__(
        self,
        n_features_to_select: int | float,
        *,
        C: float = 1.0,
        step: int | float = 1,
        standardize: bool = False,
        fixed_features: Any = None,
        n_jobs: int | None = None,
        progress: Progress = True,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.C = C
        self.step = step
        self.standardize = standardize
        self.fixed_features = fixed_features
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        """Remove features until ``n_features_to_select`` are left.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
            A missing number stands at its column's mean. A category has a weight for each level.
        y : array-like of shape (n_samples,)
            Class labels, or numbers to predict.

        Returns
        -------
        self
        """
        table, target = self._encode(X, y)
        fixed = self._fixed(table)
        size, step = self._size(table, fixed), count_or_share("step", self.step, table)
        penalty = check_number("C", self.C, 1e-30, 1e30)
        standardize = check_flag("standardize", self.standardize)
        identifiers = table.identifiers()
        request = SVMRequest(size, penalty, step, standardize, fixed, identifiers)
        run = Run("SVM-RFE", n_jobs=self.n_jobs, progress=self.progress)
        with run, naming_infinities(table, run):
            rounds, constants, unconverged, interruption = _core.svm_eliminate(
                table, target, request, run
            )
        if unconverged:
            message = f"{unconverged} SVM fit(s) did not converge: set standardize=True or lower C"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self._rank(rounds)
        reasons = dict.fromkeys(identifiers, "identifier") | dict.fromkeys(constants, "constant")
        self._finish(dict(sorted(reasons.items())), interruption)
        table.warn_of_counters(self.skipped_)
        return self
