"""Selection by searching for the subset on which an estimator does best."""

from __future__ import annotations

import math
import numbers
import os
import time
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from spinsift._checks import check_integer, check_number, check_positive
from spinsift._runtime import Progress, RandomState, Run
from spinsift.selection._base import Selector
from spinsift.selection._contest import Contest, Entry
from spinsift.selection._evaluation import Evaluation, is_native, plan_evaluation, wants_classes
from spinsift.selection._features import Features
from spinsift.selection._plan import Outcome, Plan, Scale
from spinsift.selection._refit import scoring_name
from spinsift.selection._scoring import Scoring, is_built_in, resolve_scoring
from spinsift.selection._searches import Bagged, Forward, Search, resolve_search
from spinsift.selection._table import as_tabular

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class ScoredSubset:
    """Column indexes, in order, and their score in the search."""

    features: tuple[int, ...]
    score: float


class WrapperSelector(Selector):
    """Select the columns on which an estimator does best in cross-validation.

    The table needs no preparation: strings, categories, dates and missing cells are read as they
    are, and constant columns and identifiers are set aside. A search's own score is optimistic;
    :func:`assess` gives an honest one.

    Parameters
    ----------
    estimator : str or estimator, default="auto"
        A native estimator, which the core updates instead of refitting: ``"1nn"``, ``"lda"``,
        ``"qda"``, ``"linear"``, or a :class:`KNN`, :class:`LDA`, :class:`QDA` or :class:`Linear`.
        ``"auto"`` searches with each one that suits ``y`` and keeps the best. Any other
        scikit-learn estimator is cloned and fitted for each subset and fold.
    search : str or search object, default="auto"
        ``"bagged"``, ``"tfs"``, ``"sffs"``, ``"sfbs"``, ``"forward"``, ``"backward"``,
        ``"plus-minus"``, ``"best-first"``, ``"genetic"``, ``"tabu"``, ``"swap"``, or an object
        such as ``TFS(epsilon=0.02)``. ``"auto"`` is bagged for a native estimator and metric, and
        otherwise forward.
    cv : "auto", "loo", int, splitter or list of (train, test), default="auto"
        A number of folds shuffles and stratifies. ``"auto"`` is leave-one-out for a native
        estimator and metric, and otherwise 5 folds. With ``groups`` it is 5 folds of groups.
    scoring : str or callable, optional
        A scikit-learn scorer or its name; higher is better. The default is the negated Brier
        score for the bagged search and accuracy for the others, class-balanced if the rarest class
        has under a fifth of the commonest's rows, and R² for a numeric target.
    standardize : bool, default=True
        Scale numeric columns to unit variance for a native estimator.
    n_features_to_select : int or float, optional
        Find the best subset of this size, or of this fraction of the features. A group counts as
        one. By default, or with ``"auto"``, the search chooses the size.
    max_features : int, optional
        The most features in the answer.
    tolerance : float, optional
        Find the smallest subset that loses at most this fraction of the score of all features.
    min_score : float, optional
        Find the smallest subset with at least this score. If it is positive, the default
        ``scoring`` is accuracy or R² in every search.
    fixed_features : list of str or int, optional
        Columns that every subset has, even if they look like identifiers.
    initial_features : list of str or int, optional
        Columns to start from.
    feature_groups : list of lists of str or int, optional
        Columns that are taken or left together. Any other column stands alone.
    max_evaluations : int, optional
        Stop after scoring this many subsets.
    max_time : float, optional
        Stop after about this many seconds. The result then depends on the machine.
    checkpoint : path, optional
        A folder in which scores are kept as they are computed, so that a killed fit resumes
        without repeating them. Fits on other data or with other parameters can share it.
    n_jobs : int, optional
        Threads for a native estimator; by default all. For any other, joblib's workers; by default
        one, unless ``joblib.parallel_config`` says otherwise.
    random_state : int, generator or None, default=0
        Seeds the search and the folds.
    progress : bool or callable, default=True
        Show a bar on a terminal after a second, or call ``progress(done, total)``.

    Attributes
    ----------
    support_ : ndarray of bool, shape (n_features_in_,)
        The selected columns.
    estimator_ : estimator
        An unfitted copy of the estimator that won, with the settings that the search used.
    search_score_ : float
        The score of the selected columns in the search. It overstates the score on new rows.
    metric_ : str
        The name of that score.
    best_by_size_ : dict of int to ScoredSubset
        The best subset met at each size, with ``features`` (column indexes) and ``score``.
    history_ : DataFrame
        A row for each move: the ``evaluations`` so far, the ``feature`` added or removed (a column
        index; -1 for a jump), and the ``size`` and ``score`` after it.
    n_evaluations_ : int
        Subsets scored, for all estimators tried. One that is met again does not count.
    stop_reason_ : {"finished", "max_evaluations", "max_time", "interrupted"}
        After Ctrl-C the attributes hold the best so far, and KeyboardInterrupt is raised.
    skipped_ : dict of int to str
        The columns that could not be used: ``"constant"``, ``"identifier"`` or ``"singular"``.
    n_features_in_ : int
        The number of columns in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, if they had any.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> selector = WrapperSelector("lda", search="sffs", n_features_to_select=1).fit(X, y)
    >>> selector.get_feature_names_out().tolist()
    ['petal width (cm)']
    >>> selector.transform(X).shape
    (150, 1)
    """

    def __init__(
        self,
        estimator: Any = "auto",
        *,
        search: str | Search = "auto",
        cv: Any = "auto",
        scoring: Scoring | None = None,
        standardize: bool = True,
        n_features_to_select: float | str | None = None,
        max_features: int | None = None,
        tolerance: float | None = None,
        min_score: float | None = None,
        fixed_features: Any = None,
        initial_features: Any = None,
        feature_groups: Any = None,
        max_evaluations: int | None = None,
        max_time: float | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        progress: Progress = True,
    ) -> None:
        self.estimator = estimator
        self.search = search
        self.cv = cv
        self.scoring = scoring
        self.standardize = standardize
        self.n_features_to_select = n_features_to_select
        self.max_features = max_features
        self.tolerance = tolerance
        self.min_score = min_score
        self.fixed_features = fixed_features
        self.initial_features = initial_features
        self.feature_groups = feature_groups
        self.max_evaluations = max_evaluations
        self.max_time = max_time
        self.checkpoint = checkpoint
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, **fit_params: Any) -> Self:
        """Search for the best columns.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
            An estimator that is not native receives its columns as they are.
        y : array of shape (n_samples,)
            Classes, or numbers to predict.
        groups : array of shape (n_samples,), optional
            Rows of one group stay in one fold.
        **fit_params
            Passed to the ``fit`` of an estimator that is not native, such as ``sample_weight``.

        Returns
        -------
        self
        """
        started = time.monotonic()
        self.__dict__.pop("support_", None)
        options: dict[str, Any] = {"random_state": self.random_state, "progress": self.progress}
        with Run("Selecting", n_jobs=self.n_jobs, **options) as run:
            contest = self._prepare(as_tabular(X), y, groups, fit_params, run)
            try:
                contest.run(run, started)
                winner = contest.winner()
                _require_a_score(contest, winner.outcome)
                score = contest.final_score(winner, run)
            except KeyboardInterrupt:
                winner = contest.winner()
                self._keep(contest, winner, winner.outcome.score, "interrupted")
                raise
        self._keep(contest, winner, score, contest.stop_reason)
        contest.evaluation.table.warn_of_counters(self.skipped_)
        self._warn_if_short(contest.plan, winner.outcome)
        return self

    @property
    def best_by_size_(self) -> dict[int, ScoredSubset]:
        """The best subset met at each size."""
        check_is_fitted(self, "support_")
        columns, extra = self._features.columns, len(self._features.passengers)
        return {
            len(features) + extra: ScoredSubset(tuple(columns(features.tolist())), score)
            for features, score in self._outcome.by_size
        }

    @property
    def history_(self) -> pd.DataFrame:
        """A row for each move of the search."""
        import pandas as pd

        check_is_fitted(self, "support_")
        evaluations, moved, size = self._outcome.trace[:, :3].T.astype(np.int64)
        first_columns = np.array([group[0] for group in self._features.groups] + [-1])
        return pd.DataFrame(
            {
                "evaluations": evaluations,
                "feature": first_columns[moved],
                "size": size + len(self._features.passengers),
                "score": self._outcome.trace[:, 3],
            }
        )

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``search__epsilon`` and the like also work on a search given by name."""
        if any(name.startswith("search__") for name in params):
            search = params.get("search", self.search)
            params["search"] = self._search() if search == "auto" else resolve_search(search)
        return super().set_params(**params)

    def _search(self) -> Search:
        if not (isinstance(self.search, str) and self.search == "auto"):
            return resolve_search(self.search)
        is_cheap = is_native(self.estimator) and (self.scoring is None or is_built_in(self.scoring))
        return Bagged() if is_cheap else Forward()

    def _prepare(self, X: Any, y: Any, groups: Any, params: dict[str, Any], run: Run) -> Contest:
        search = self._search()
        if params and is_native(self.estimator):
            raise TypeError(f"a native estimator takes no fit parameters, not {', '.join(params)}")
        table, target = self._encode(X, y, classes=wants_classes(self.estimator, self.scoring))
        features = Features.resolve(
            table,
            table.set_aside(Run("", n_jobs=run.n_jobs, progress=False)),
            fixed=self.fixed_features,
            initial=self.initial_features,
            groups=self.feature_groups,
        )
        scoring = self.scoring
        if scoring is None and (_optional(check_number, "min_score", self.min_score) or 0) > 0:
            scoring = resolve_scoring(None, target)  # a negated loss could never reach it
        evaluation = plan_evaluation(
            X,
            table,
            target,
            estimator=self.estimator,
            cv=self.cv,
            scoring=scoring,
            standardize=self.standardize,
            groups=groups,
            seed=run.seed,
            smooth=isinstance(search, Bagged),
        )
        plan = self._plan(search, features, evaluation)
        return Contest(X, evaluation, features, plan, self.checkpoint, params)

    def _plan(self, search: Search, features: Features, evaluation: Evaluation) -> Plan:
        goals = "n_features_to_select", "min_score", "tolerance"
        wanted = None if self.n_features_to_select == "auto" else self.n_features_to_select
        values = wanted, self.min_score, self.tolerance
        given = [name for name, value in zip(goals, values, strict=True) if value is not None]
        if len(given) > 1:
            raise ValueError(f"give one of {' and '.join(given)}: each decides the size")
        size, max_size = _sizes(wanted, self.max_features, features)
        target = evaluation.target
        return Plan(
            search,
            size=size,
            max_size=max_size,
            min_score=_optional(check_number, "min_score", self.min_score),
            tolerance=_optional(check_number, "tolerance", self.tolerance, 0),
            fixed=features.fixed,
            initial=features.initial,
            max_evaluations=_optional(check_integer, "max_evaluations", self.max_evaluations, 1),
            max_time=_optional(check_positive, "max_time", self.max_time),
            scale=Scale.of(evaluation.scoring, target.n_classes),
            strata=target.values if target.n_classes else np.zeros(len(target.values), np.uint32),
            n_features=len(features.groups),
        )

    def _keep(self, contest: Contest, winner: Entry, score: float, stop_reason: str) -> None:
        features, estimator, outcome = contest.features, winner.estimator, winner.outcome
        self._features, self._outcome = features, outcome
        self.support_ = np.zeros(self.n_features_in_, bool)
        self.support_[features.columns(outcome.best[0].tolist())] = True
        self.estimator_ = estimator if is_native(estimator) else clone(estimator)
        self.search_score_ = score
        self.metric_ = scoring_name(contest.evaluation.scoring)
        self.n_evaluations_ = contest.evaluations
        self.stop_reason_ = stop_reason
        singular = [at for feature in outcome.unscorable for at in features.groups[feature]]
        self.skipped_ = dict(
            sorted((features.set_aside | dict.fromkeys(singular, "singular")).items())
        )

    def _warn_if_short(self, plan: Plan, outcome: Outcome) -> None:
        if outcome.misses_target:
            problem = f"no subset reached a score of {outcome.target:.4g}"
        elif plan.size_error(outcome.size):
            problem = "no subset of the size asked for was scored"
        else:
            return
        cause = "" if self.stop_reason_ == "finished" else f" within {self.stop_reason_}"
        kept = f"kept {self.support_.sum()} column(s) that score {self.search_score_:.4g}"
        warnings.warn(f"{problem}{cause}; {kept}", UserWarning, stacklevel=3)


def _optional(check: Any, name: str, value: Any, *bounds: float) -> Any:
    return None if value is None else check(name, value, *bounds)


def _sizes(wanted: Any, most: Any, features: Features) -> tuple[int | None, int | None]:
    """The size and the largest size of the answer, as the search counts them."""
    unscored = len(features.passengers)
    count = len(features.groups) + unscored
    if isinstance(wanted, numbers.Real) and not isinstance(wanted, numbers.Integral):
        wanted = max(int(count * check_positive("n_features_to_select", wanted, 1)), 1)
    limit = count + len(features.set_aside)
    wanted = _optional(check_integer, "n_features_to_select", wanted, 1, limit)
    most = _optional(check_integer, "max_features", most, 1)
    if wanted and most and wanted > most:
        raise ValueError(f"n_features_to_select is {wanted}, above max_features, {most}")
    fixed = len(features.fixed) + unscored
    for name, size in ("n_features_to_select", wanted), ("max_features", most):
        if size is not None and size < fixed:
            raise ValueError(f"{name} is {size}, below the {fixed} fixed_features")
    return wanted and max(wanted - unscored, 1), most and max(most - unscored, 1)


def _require_a_score(contest: Contest, outcome: Outcome) -> None:
    if not math.isnan(outcome.score):
        return
    if contest.stop_reason != "finished":
        raise ValueError(f"{contest.stop_reason} ran out before any subset had a score")
    raise ValueError(
        f"no subset of columns could be scored on these {len(contest.evaluation.target.values)} "
        "sample(s): every score was NaN. Are there enough rows of each class for the folds?"
    )
