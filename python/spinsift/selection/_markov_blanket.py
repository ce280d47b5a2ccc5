"""Backward elimination by approximate Markov blankets."""

from __future__ import annotations

from typing import Any, Self

from spinsift import _core
from spinsift._checks import check_integer
from spinsift._runtime import Progress, Run
from spinsift.selection._filter import Eliminator, Measuring

#: Far fewer members already give each row a cell of its own.
_LARGEST_BLANKET = 64


class MarkovBlanketSelector(Eliminator):
    """Remove the features that tell least about the target beyond what similar features tell.

    A feature's blanket is the ``blanket_size`` remaining features that share most mutual
    information with it. Each round removes the feature with the least I(feature; y | blanket).

    Parameters
    ----------
    n_features_to_select : int or float
        How many features to keep, fixed ones included, or a fraction of the columns.
    blanket_size : int, default=2
        Each member multiplies the cells that the rows must fill by its number of levels.
    discretize : "quantile" or None, default="quantile"
        ``"quantile"`` cuts numbers into five bins and pools rare categories. None makes each
        distinct value a level. Missing is a level either way.
    guard : bool, default=True
        Take the chance level off each information, and first remove constants, identifiers and
        features not significantly related to the target. False gives the textbook method.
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
        1 for the kept columns, 2 for the last removed, and so on.
    skipped_ : dict of int to str
        The columns that the guard left out as ``"constant"`` or as an ``"identifier"``.
    stop_reason_ : str
        ``"finished"``, or ``"interrupted"`` if Ctrl-C left more features than were asked for.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, if ``X`` had names.

    References
    ----------
    D. Koller and M. Sahami, "Toward optimal feature selection", ICML, 1996.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from spinsift.selection import MarkovBlanketSelector
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> MarkovBlanketSelector(3).fit(X, y).get_feature_names_out().tolist()
    ['flavanoids', 'color_intensity', 'proline']
    """

    def __init__(
        self,
        n_features_to_select: int | float,
        *,
        blanket_size: int = 2,
        discretize: str | None = "quantile",
        guard: bool = True,
        fixed_features: Any = None,
        n_jobs: int | None = None,
        progress: Progress = True,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.blanket_size = blanket_size
        self.discretize = discretize
        self.guard = guard
        self.fixed_features = fixed_features
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        """Remove features until ``n_features_to_select`` are left.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
            Numbers, strings, categories, booleans or dates, with any missing cells.
        y : array-like of shape (n_samples,)
            Class labels, or numbers to predict.

        Returns
        -------
        self
        """
        table, target = self._encode(X, y)
        fixed, measuring = self._fixed(table), Measuring.of(table, self.discretize, self.guard)
        blanket_size = check_integer("blanket_size", self.blanket_size, 0, _LARGEST_BLANKET)
        request = self._size(table, fixed), fixed, blanket_size
        with Run("Markov blankets", n_jobs=self.n_jobs, progress=self.progress) as run:
            rounds, useless, _, interruption = _core.blanket_eliminate(
                table, target, measuring, request, run
            )
        self._rank(rounds)
        self._finish(measuring.reasons(useless), interruption)
        table.warn_of_counters(self.skipped_)
        return self
