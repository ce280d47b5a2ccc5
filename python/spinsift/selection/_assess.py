"""An honest score for a selector: selection is repeated inside each fold."""

from __future__ import annotations

import contextlib
import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils.validation import has_fit_parameter

from spinsift import _core
from spinsift._runtime import Progress, RandomState, Run
from spinsift.selection._base import Selector, resolve_features, take_columns
from spinsift.selection._evaluation import is_native, plan_evaluation, wants_classes
from spinsift.selection._folds import Rows, resolve_folds
from spinsift.selection._refit import Trial, Validation, mean, scoring_name, take_rows
from spinsift.selection._scoring import Scoring, resolve_scoring
from spinsift.selection._table import Table, as_tabular, encode_table, encode_target
from spinsift.selection._workers import Workers, active_backend
from spinsift.selection._wrapper import WrapperSelector


@dataclass(frozen=True, repr=False, eq=False)
class Assessment:
    """How a selector does on rows that it did not see.

    Attributes
    ----------
    metric : str
        The name of the scores. Higher is better.
    score : float
        The mean held-out score of the estimator on the selected columns.
    standard_error : float
        Of that mean, from the spread of the folds; NaN if there is one score. Folds share
        training rows, so it is on the small side.
    score_all_features : float
        The same estimator and folds with no selection, less constants and identifiers.
    score_baseline : float
        The same folds, predicting without looking at any column.
    frequency : Series
        For each column, the share of folds that selected it.
    stability : float
        The mean Jaccard index between the subsets of two folds: 1 if all agree.
    scores : ndarray
        The held-out score of each fold that has one.
    supports : ndarray of bool, shape (n_folds, n_features)
        The columns that each fold selected.
    """

    metric: str
    score: float
    standard_error: float
    score_all_features: float
    score_baseline: float
    frequency: pd.Series
    stability: float
    scores: NDArray[np.float64]
    supports: NDArray[np.bool_]

    def __repr__(self) -> str:
        error = "" if math.isnan(self.standard_error) else f" ± {self.standard_error:.2g}"
        size = self.supports.sum(axis=1).mean()
        return (
            f"held-out {self.metric}: {self.score:.4g}{error}"
            f" with {size:.1f} of {len(self.frequency)} columns\n"
            f"all columns: {self.score_all_features:.4g}\n"
            f"no information: {self.score_baseline:.4g}\n"
            f"stability: {self.stability:.2f}"
        )


def assess(
    selector: Any,
    X: Any,
    y: ArrayLike,
    *,
    estimator: Any = None,
    cv: Any = 5,
    scoring: Scoring | None = None,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: Progress = True,
) -> Assessment:
    """Estimate how well a selector's columns predict new rows.

    In each fold a clone of the selector sees only the training rows. An estimator is then fitted
    on those rows and the selected columns, and scored on the rest.

    Parameters
    ----------
    selector : selector
        Any estimator with ``fit`` and ``get_support``, from spinsift or not. It is left as it is.
    X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
    y : array of shape (n_samples,)
    estimator : str or estimator, optional
        What to fit on the selected columns, as in :class:`WrapperSelector`. The default is the
        selector's own estimator, or ``"auto"`` (chosen inside each fold) if it has none.
    cv : int, "loo", splitter or list of (train, test), default=5
        A number of folds shuffles and stratifies.
    scoring : str or callable, optional
        The default is the selector's ``scoring`` if it was given one, or else accuracy: balanced
        if the rarest class has under a fifth of the commonest's rows, and R² for numbers.
    groups : array of shape (n_samples,), optional
        Rows of one group stay in one fold, here and in a selector that takes groups.
    n_jobs : int, optional
        How many folds joblib runs at once. A native selector takes these as threads instead,
        unless ``joblib.parallel_config`` names another back end.
    random_state : int, generator or None, default=0
        Seeds the folds.
    progress : bool or callable, default=True
        Show a bar on a terminal after a second, or call ``progress(done, total)``.

    Returns
    -------
    Assessment

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> result = assess(WrapperSelector("lda", max_features=5), X, y)
    >>> result.metric, result.score > 0.9, round(result.score_baseline, 1)
    ('accuracy', True, 0.4)
    """
    if isinstance(selector, type) or not all(hasattr(selector, m) for m in ("fit", "get_support")):
        raise TypeError(f"selector must be an estimator with get_support, not {selector!r}")
    with Run("Assessing", n_jobs=n_jobs, random_state=random_state, progress=progress) as run:
        X = as_tabular(X)
        table = encode_table(X)
        own = getattr(selector, "estimator", None)
        scoring = getattr(selector, "scoring", None) if scoring is None else scoring
        model = next(choice for choice in (estimator, own, "auto") if choice is not None)
        target = encode_target(y, table.n_rows, classes=wants_classes(model, scoring))
        scoring = resolve_scoring(scoring, target)
        folds = resolve_folds(cv, X, target, groups=groups, seed=run.seed)
        unusable = _unusable(selector, table, run)
        selector, fold_jobs = _configured(selector, run.n_jobs)
        if isinstance(selector, WrapperSelector) and own == "auto" and target.classes is None:
            selector.set_params(estimator="linear")  # a fold's few values may look like classes
        nesting = _Nesting(
            Validation(X, target, folds, scoring),
            selector,
            None if estimator is None and isinstance(selector, WrapperSelector) else model,
            None if groups is None else np.asarray(groups).ravel(),
            unusable,
        )
        results = _run_folds(nesting, fold_jobs, run)
    return _summary(nesting.validation, results, table)


@dataclass(frozen=True)
class _Nesting:
    """What every fold needs. With no ``estimator``, each fold's selector supplies one."""

    validation: Validation
    selector: Any
    estimator: Any
    groups: NDArray[Any] | None
    unusable: dict[int, str]


@dataclass(frozen=True)
class _Fold:
    test: Rows
    support: NDArray[np.bool_]
    selected: Trial
    all_features: Trial
    baseline: Trial


def _unusable(selector: Any, table: Table, run: Run) -> dict[int, str]:
    fixed = resolve_features("fixed_features", getattr(selector, "fixed_features", None), table)
    found = table.set_aside(Run("", n_jobs=run.n_jobs, progress=False))
    return {column: why for column, why in found.items() if column not in fixed}


def _configured(selector: Any, n_jobs: int | None) -> tuple[Any, int | None]:
    """A clone with no progress bar and its share of ``n_jobs``, and the share of the folds."""
    selector = clone(selector)
    if not isinstance(selector, Selector):
        return selector, n_jobs
    selector.set_params(progress=False)
    if n_jobs is None or selector.get_params()["n_jobs"] is not None:
        return selector, n_jobs
    # Starting a process takes longer than most native selections.
    is_default = type(active_backend()).__name__ == "LokyBackend"
    if is_default and is_native(getattr(selector, "estimator", "auto")):
        return selector.set_params(n_jobs=n_jobs), 1
    return selector.set_params(n_jobs=1), n_jobs


def _run_folds(nesting: _Nesting, n_jobs: int | None, run: Run) -> list[_Fold]:
    validation = nesting.validation
    count = len(validation.target.values if validation.folds is None else validation.folds)
    results = []
    with Workers(nesting, n_jobs) as workers:
        for result in workers.map(_run_fold, validation.splits()):
            results.append(result)
            if run.report is not None:
                run.report(len(results), count)
    return results


def _run_fold(nesting: _Nesting, split: tuple[Rows, Rows]) -> _Fold:
    validation, (train, test) = nesting.validation, split
    X, y = take_rows(validation.X, train), validation.labels(train)
    groups = None if nesting.groups is None else nesting.groups[train]
    selector = clone(nesting.selector)
    takes_groups = groups is not None and has_fit_parameter(selector, "groups")
    if isinstance(selector, Selector) and validation.target.classes is not None:
        y = pd.Categorical(y)  # a fold's many labels may look like numbers
    selector.fit(X, y, **({"groups": groups} if takes_groups else {}))
    support = np.asarray(selector.get_support(), bool)
    selected = np.flatnonzero(support)
    usable = np.delete(np.arange(len(support)), list(nesting.unusable))
    estimator = nesting.estimator
    if estimator is None:
        estimator = selector.estimator_
    elif isinstance(estimator, str):
        chosen_on = take_columns(X, selected if len(selected) else usable)
        estimator = _native_estimator(estimator, chosen_on, y, groups, validation)

    def trial(model: Any, columns: NDArray[np.intp]) -> Trial:
        if len(columns) == 0:
            return validation.trial(_uninformed(validation), validation.X, train, test)
        return validation.trial(model, take_columns(validation.X, columns), train, test)

    baseline: Trial = math.nan
    # A user's scorer may look for something in the model that a dummy does not have.
    with contextlib.suppress(AttributeError):
        baseline = trial(None, selected[:0])
    return _Fold(test, support, trial(estimator, selected), trial(estimator, usable), baseline)


def _native_estimator(name: str, X: Any, y: Any, groups: Any, validation: Validation) -> Any:
    """The estimator that a name stands for; for ``"auto"``, the best on these training rows."""
    table = encode_table(X)
    target = encode_target(y, table.n_rows, classes=validation.target.classes is not None)
    settings = {"estimator": name, "cv": "auto", "scoring": None, "groups": groups}
    evaluation = plan_evaluation(X, table, target, **settings, smooth=name == "auto")
    if len(evaluation.estimators) == 1:
        return evaluation.estimators[0]
    features = [[column] for column in range(table.n_columns)]
    run = Run("", progress=False)
    criteria = [evaluation.native(estimator, features) for estimator in evaluation.estimators]
    scores = [_core.score_all_features(criterion, run)[0] for criterion in criteria if criterion]
    return evaluation.estimators[int(np.argmax(np.nan_to_num(scores, nan=-np.inf)))]


def _uninformed(validation: Validation) -> Any:
    """The best prediction that looks at no column."""
    metric = scoring_name(validation.scoring)
    if validation.target.classes is None:
        return DummyRegressor(strategy="median" if "absolute" in metric else "mean")
    is_flat = metric.startswith(("neg_balanced", "roc_auc"))
    return DummyClassifier(strategy="uniform" if is_flat else "prior", random_state=0)


def _summary(validation: Validation, folds: list[_Fold], table: Table) -> Assessment:
    tests = [fold.test for fold in folds]
    scores = np.array(validation.fold_scores([fold.selected for fold in folds], tests))
    supports = np.array([fold.support for fold in folds])
    spread = scores.std(ddof=1) if len(scores) > 1 else math.nan
    return Assessment(
        metric=scoring_name(validation.scoring),
        score=mean(scores.tolist()),
        standard_error=float(spread / math.sqrt(len(scores) or 1)),
        score_all_features=mean(validation.fold_scores([f.all_features for f in folds], tests)),
        score_baseline=mean(validation.fold_scores([fold.baseline for fold in folds], tests)),
        frequency=pd.Series(supports.mean(axis=0), table.names, name="frequency"),
        stability=mean([_jaccard(*pair) for pair in itertools.combinations(supports, 2)]),
        scores=scores,
        supports=supports,
    )


def _jaccard(one: NDArray[np.bool_], other: NDArray[np.bool_]) -> float:
    either = np.count_nonzero(one | other)
    return float(np.count_nonzero(one & other) / either) if either else 1.0
