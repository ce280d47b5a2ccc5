"""Minimum redundancy, maximum relevance."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spinsift import _core
from spinsift._checks import check_choice, check_integer, check_number
from spinsift._runtime import Progress, RandomState, Run
from spinsift.selection._filter import Filter, Measuring, naming_infinities
from spinsift.selection._plan import Plan, Scale
from spinsift.selection._searches import Search, resolve_search
from spinsift.selection._table import Table, Target, encode_table, encode_target

if TYPE_CHECKING:
    import pandas as pd

CRITERIA = ("mid", "miq", "fcd", "fcq", "normalized", "jmi", "cmim")

#: At this weight of redundancy, each greedy pick under J = V − βW is the pick of plain mRMR.
_PLAIN_BETA = 0.5


class Scoring(NamedTuple):
    """How features are scored, in the form that ``spinsift._core`` takes."""

    criterion: str
    measuring: Measuring
    top: int | None
    beta: float
    lazy: bool = True


class MRMRSelector(Filter):
    """Pick features that are relevant to the target and not redundant with each other.

    Each step picks the feature with the best trade between its relevance v and its redundancy w,
    its mean dependence on the picks so far. Ties go to the lowest column.

    Parameters
    ----------
    n_features_to_select : int, float or "auto", default="auto"
        How many features to pick, fixed ones included, or a fraction of the columns. ``"auto"``
        stops when no candidate adds significant information, but not before the first pick.
    criterion : {"mid", "miq", "fcd", "fcq", "normalized", "jmi", "cmim"}, default="mid"
        ``"mid"`` is v − w and ``"miq"`` is v / (w + 1e-4), with mutual information in bits for
        both. ``"fcd"`` and ``"fcq"`` are v − w and v / w with the F statistic for v and absolute
        correlation, at least 0.001, for w. ``"normalized"`` subtracts the z-scores of w from those
        of v among the candidates. ``"jmi"`` sums I(feature, pick; y) over the picks, and
        ``"cmim"`` takes the least of v and each I(feature; y | pick).
    discretize : "quantile" or None, default="quantile"
        How mutual information sees a column. ``"quantile"`` cuts numbers into five bins and pools
        rare categories. None makes each distinct value a level. Missing is a level either way.
    guard : bool, default=True
        Take the chance level off each mutual information, and hold back, in this order, features
        not significantly related to the target, copies of a pick, and constants and identifiers.
        False gives the textbook numbers.
    top : int, optional
        Make w the mean of only this many of its largest terms.
    beta : float, optional
        The weight in J = V − βW, where V is a subset's mean relevance and W the mean redundancy
        of its pairs. Plain mRMR is 0.5. For ``"mid"`` and ``"fcd"``.
    search : str or search object, optional
        Maximise J at the given size with any search of :class:`WrapperSelector`, in place of
        greedy picks. For ``"mid"`` and ``"fcd"``.
    fixed_features : sequence of int or str, optional
        Columns that are picked first, in this order.
    n_jobs : int, optional
        Threads. By default, the cores this process may use.
    random_state : int, Generator or None, default=0
        The seed of a random ``search``.
    progress : bool or callable, default=True
        Show a bar on a terminal after a second, or call ``progress(done, total)``.

    Attributes
    ----------
    support_ : ndarray of bool of shape (n_features_in_,)
        Which columns were picked.
    order_ : ndarray of int
        The columns as they were picked. A ``search``'s subset is put in greedy order.
    relevance_, redundancy_, scores_ : ndarray of float
        v, w and the score of each pick in ``order_``, at the step that picked it.
    search_score_ : float or None
        J of the subset, if there was a ``search``.
    skipped_ : dict of int to str
        The columns that the guard left out as ``"constant"`` or as an ``"identifier"``.
    stop_reason_ : str
        ``"finished"``, or ``"interrupted"`` if Ctrl-C left only the picks so far.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, if ``X`` had names.

    References
    ----------
    H. Peng, F. Long and C. Ding, "Feature selection based on mutual information", IEEE TPAMI, 2005.

    O. Petrocheilos, "Feature selection for classification", MSc thesis, Ioannina, 2009. ``top``,
    ``"normalized"``, ``beta`` and ``search`` are reconstructed from its abstract and captions.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from spinsift.selection import MRMRSelector
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> selector = MRMRSelector(3).fit(X, y)
    >>> X.columns[selector.order_].tolist()
    ['flavanoids', 'alcohol', 'proline']
    """

    def __init__(
        self,
        n_features_to_select: int | float | str = "auto",
        *,
        criterion: str = "mid",
        discretize: str | None = "quantile",
        guard: bool = True,
        top: int | None = None,
        beta: float | None = None,
        search: str | Search | None = None,
        fixed_features: Any = None,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        progress: Progress = True,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.criterion = criterion
        self.discretize = discretize
        self.guard = guard
        self.top = top
        self.beta = beta
        self.search = search
        self.fixed_features = fixed_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        """Pick the features.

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
        scoring, fixed = self._scoring(table), self._fixed(table)
        is_auto = isinstance(self.n_features_to_select, str) and self.n_features_to_select == "auto"
        size = None if is_auto else self._size(table, fixed)
        request = size, fixed, self._plan(table, target)
        with self._run() as run, naming_infinities(table, run):
            steps, self.search_score_, useless, interruption = _core.mrmr_select(
                table, target, scoring, request, run
            )
        self.order_, self.relevance_, self.redundancy_, self.scores_ = steps
        self.support_ = np.zeros(table.n_columns, dtype=bool)
        self.support_[self.order_] = True
        self._finish(scoring.measuring.reasons(useless), interruption)
        table.warn_of_counters(self.skipped_)
        return self

    def candidates(self, X: Any, y: Any, step: int) -> pd.DataFrame:
        """The relevance and redundancy of every feature that was a candidate at a step.

        Parameters
        ----------
        X, y
            The data of ``fit``.
        step : int
            How many picks had been made, so that ``order_[step]`` was the next.

        Returns
        -------
        DataFrame
            The columns ``relevance`` and ``redundancy``, indexed by position in ``X``.
        """
        import pandas as pd

        X = self._check_columns(X)
        picks = self.order_[: check_integer("step", step, 0, len(self.order_))].tolist()
        table = encode_table(X)
        target = encode_target(y, table.n_rows)
        with self._run() as run, naming_infinities(table, run):
            found = _core.mrmr_candidates(table, target, self._scoring(table), picks, run)
        return pd.DataFrame({"relevance": found[1], "redundancy": found[2]}, index=found[0])

    def _run(self) -> Run:
        return Run(
            "mRMR", n_jobs=self.n_jobs, random_state=self.random_state, progress=self.progress
        )

    def _scoring(self, table: Table) -> Scoring:
        criterion = check_choice("criterion", self.criterion, CRITERIA)
        top = None if self.top is None else check_integer("top", self.top, 1)
        beta = _PLAIN_BETA if self.beta is None else check_number("beta", self.beta, 0, 1e6)
        if top is not None and criterion in ("jmi", "cmim"):
            raise ValueError(f"top shapes the redundancy, and criterion={criterion!r} has none")
        if top is not None and self.search is not None:
            raise ValueError("top cannot be used with search: J = V − βW counts every pair")
        if (self.beta is not None or self.search is not None) and criterion not in ("mid", "fcd"):
            raise ValueError(f"beta and search need criterion='mid' or 'fcd', not {criterion!r}")
        return Scoring(criterion, Measuring.of(table, self.discretize, self.guard), top, beta)

    def _plan(self, table: Table, target: Target) -> Plan | None:
        if self.search is None:
            return None
        strata: NDArray[np.uint32] = (
            target.values if target.n_classes else np.zeros(table.n_rows, np.uint32)
        )
        search = resolve_search(self.search)
        return Plan(search, scale=Scale(loss_scale=1), strata=strata, n_features=table.n_columns)
