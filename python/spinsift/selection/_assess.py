"""An honest score for a selector: selection is repeated inside each fold."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from spinsift._runtime import Progress, RandomState, Run
from spinsift.selection._base import Selector, resolve_features
from spinsift.selection._evaluation import is_native, wants_classes
from spinsift.selection._folds import Rows, resolve_folds
from spinsift.selection._lookalikes import is_lookalike
from spinsift.selection._nesting import Fold, Nesting, is_selector
from spinsift.selection._refit import Validation, mean, scoring_name
from spinsift.selection._scoring import Scoring, is_built_in, resolve_scoring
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
        For each column, the share of folds that selected it. If a pipeline makes new columns
        to select from, it lists those.
    stability : float
        The mean Jaccard index between the subsets of two folds: 1 if all agree.
    scores : ndarray
        The held-out score of each fold that has one. Under a class-balanced metric, a class that
        a fold lacks enters with its mean over the other folds.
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
    selector : selector or Pipeline
        Any estimator with ``fit`` and ``get_support``, from spinsift or not, or a pipeline with
        one or more among its steps, all of which are fitted in each fold. It is left as it is.
    X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
    y : array of shape (n_samples,)
    estimator : str or estimator, optional
        What to fit on the selected columns, as in :class:`WrapperSelector`. The default is a
        pipeline's final predictor, or else the last selector's own estimator, or ``"auto"``
        (chosen inside each fold) if it has none.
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
    steps, predictor = _steps(selector)
    selectors = [step for step in steps if is_selector(step)]
    with Run("Assessing", n_jobs=n_jobs, random_state=random_state, progress=progress) as run:
        X = as_tabular(X)
        table = encode_table(X)
        estimator = predictor if estimator is None else estimator
        own = getattr(selectors[-1], "estimator", None)
        model = next(choice for choice in (estimator, own, "auto") if choice is not None)
        scoring = getattr(selectors[-1], "scoring", None) if scoring is None else scoring
        target = encode_target(y, table.n_rows, classes=wants_classes(model, scoring))
        scoring = resolve_scoring(scoring, target)
        folds = resolve_folds(cv, X, target, groups=groups, seed=run.seed)
        for step in selectors:
            if isinstance(step, WrapperSelector) and step.estimator == "auto":
                # A fold's few values may look like classes.
                step.set_params(estimator="auto" if target.n_classes else "linear")
        nesting = Nesting(
            Validation(X, target, folds, scoring),
            steps,
            estimator if isinstance(selectors[-1], WrapperSelector) else model,
            None if groups is None else np.asarray(groups).ravel(),
            _unusable(steps[0], table, run),
            table.names,
        )
        results = _run_folds(nesting, _share_jobs(selectors, run.n_jobs), run)
    return _summary(nesting.validation, results, table)


def _steps(selector: Any) -> tuple[list[Any], Any]:
    """Clones of a pipeline's selectors and transformers, and its predictor if it has one."""
    steps = _flattened(selector)
    if not any(map(is_selector, steps)):
        raise TypeError(
            f"selector must be an estimator with get_support, or a Pipeline that has one, "
            f"not {selector!r}"
        )
    predictor = (
        steps.pop() if hasattr(steps[-1], "predict") and not is_selector(steps[-1]) else None
    )
    for step in steps:
        if not (is_selector(step) or hasattr(step, "transform")):
            raise TypeError(f"a step of selector neither selects nor transforms: {step!r}")
    return clone(steps), predictor


def _flattened(step: Any) -> list[Any]:
    if isinstance(step, Pipeline):
        return [inner for _, part in step.steps for inner in _flattened(part)]
    return [] if step is None or step == "passthrough" else [step]


def _unusable(selector: Any, table: Table, run: Run) -> set[int]:
    fixed = resolve_features("fixed_features", getattr(selector, "fixed_features", None), table)
    return table.set_aside(Run("", n_jobs=run.n_jobs, progress=False)).keys() - fixed


def _share_jobs(selectors: list[Any], n_jobs: int | None) -> int | None:
    """Give our selectors their share of ``n_jobs`` and no progress bar; return the folds' share."""
    ours = [step.set_params(progress=False) for step in selectors if isinstance(step, Selector)]
    if n_jobs is None:
        return None
    unset = [step for step in ours if step.n_jobs is None]
    models = [getattr(step, "estimator", "auto") for step in unset]
    # Starting a process takes longer than most native selections.
    as_threads = (
        type(active_backend()).__name__ == "LokyBackend"
        and len(unset) == len(selectors)
        and all(is_native(model) or is_lookalike(model) for model in models)
    )
    for step in unset:
        step.set_params(n_jobs=n_jobs if as_threads else 1)
    return 1 if as_threads else n_jobs


def _run_folds(nesting: Nesting, n_jobs: int | None, run: Run) -> list[Fold]:
    validation = nesting.validation
    count = len(validation.target.values if validation.folds is None else validation.folds)
    results = []
    with Workers(nesting, n_jobs) as workers:
        for result in workers.map(Nesting.run_fold, validation.splits()):
            results.append(result)
            if run.report is not None:
                run.report(len(results), count)
    return results


def _summary(validation: Validation, folds: list[Fold], table: Table) -> Assessment:
    tests = [fold.test for fold in folds]
    scores = np.array(_fold_scores(validation, [fold.selected for fold in folds], tests))
    spread = scores.std(ddof=1) if len(scores) > 1 else math.nan
    supports, names = _supports(folds, table)
    return Assessment(
        metric=scoring_name(validation.scoring),
        score=mean(scores.tolist()),
        standard_error=float(spread / math.sqrt(len(scores) or 1)),
        score_all_features=mean(_fold_scores(validation, [f.all_features for f in folds], tests)),
        score_baseline=mean(_fold_scores(validation, [fold.baseline for fold in folds], tests)),
        frequency=pd.Series(supports.mean(axis=0), names, name="frequency"),
        stability=_stability(supports),
        scores=scores,
        supports=supports,
    )


def _fold_scores(validation: Validation, trials: list[Any], tests: list[Rows]) -> list[float]:
    """Each fold's score. In a class-balanced one, an absent class counts as in the other folds.

    Left out, a rare class would lower the score of only the few folds that have it.
    """
    scores = validation.fold_scores(trials, tests)
    is_balanced = is_built_in(validation.scoring) and "balanced" in str(validation.scoring)
    if not is_balanced or validation.folds is None or len(scores) < len(tests):
        return scores
    by_class = np.full((len(tests), validation.target.n_classes), np.nan)
    for fold, (outputs, test) in enumerate(zip(trials, tests, strict=True)):
        labels = validation.target.values[test]
        for label in np.unique(labels):
            rows = labels == label
            by_class[fold, label] = validation.score_outputs(outputs[rows], test[rows])
    by_class = by_class[:, ~np.isnan(by_class).all(axis=0)]
    return np.where(np.isnan(by_class), np.nanmean(by_class, axis=0), by_class).mean(1).tolist()


def _supports(folds: list[Fold], table: Table) -> tuple[NDArray[np.bool_], Any]:
    """Each fold's choice as a mask, and the labels of its columns.

    These are the columns of X, unless a transformer made new ones to choose from.
    """
    origins: Any = dict.fromkeys(origin for fold in folds for origin in fold.offered + fold.chosen)
    if any(isinstance(origin, str) for origin in origins):
        given = table.names or range(table.n_columns)
        names: Any = [origin if isinstance(origin, str) else given[origin] for origin in origins]
    else:
        origins, names = range(table.n_columns), table.names
    places = {origin: place for place, origin in enumerate(origins)}
    supports = np.zeros((len(folds), len(places)), bool)
    for support, fold in zip(supports, folds, strict=True):
        support[[places[origin] for origin in fold.chosen]] = True
    return supports, names


def _stability(supports: NDArray[np.bool_]) -> float:
    """The mean Jaccard index of all pairs of folds. Two empty subsets agree."""
    subsets, counts = np.unique(supports[:, supports.any(axis=0)], axis=0, return_counts=True)
    shared = subsets.astype(float) @ subsets.T
    either = np.add.outer(shared.diagonal(), shared.diagonal()) - shared
    jaccard = np.divide(shared, either, out=np.ones_like(shared), where=either > 0)
    total = len(supports)
    return (
        float((counts @ jaccard @ counts - total) / (total**2 - total)) if total > 1 else math.nan
    )
