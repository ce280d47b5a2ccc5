"""Running one search for each estimator on offer, and choosing among them."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spinsift import _core
from spinsift._runtime import Run
from spinsift.selection._checkpoint import checkpoint_folder
from spinsift.selection._evaluation import Evaluation, NativeCriterion, is_native
from spinsift.selection._features import Features
from spinsift.selection._plan import Outcome, Plan
from spinsift.selection._refit import Refitter, Validation

#: The most rows on which nearest neighbours rescore an answer, without and with a time limit.
_MOST_COMPARED_ROWS = 100_000
_MOST_HURRIED_ROWS = 20_000


@dataclass(frozen=True)
class Entry:
    """One estimator's search. ``interruption`` is the exception that stopped it, if one did."""

    estimator: Any
    criterion: NativeCriterion | None
    outcome: Outcome
    interruption: BaseException | None


@dataclass
class Contest:
    """The searches of one fit. ``entries`` holds those made so far, even after an interruption."""

    X: Any
    evaluation: Evaluation
    features: Features
    plan: Plan
    checkpoint: Any
    fit_params: Mapping[str, Any]
    entries: list[Entry] = field(default_factory=list)

    def run(self, run: Run, started: float) -> None:
        """Give each estimator an equal share of what is left of the budget."""
        estimators = self.evaluation.estimators
        progress = _SharedProgress(run)
        for number, estimator in enumerate(estimators):
            waiting = len(estimators) - number
            plan = self._share(waiting, time.monotonic() - started)
            if plan.max_evaluations == 0:
                return
            self.entries.append(entry := self._search(estimator, plan, progress.next_run(waiting)))
            if entry.interruption is not None:
                raise entry.interruption

    @property
    def evaluations(self) -> int:
        """Subsets scored in all searches."""
        return sum(entry.outcome.evaluations for entry in self.entries)

    @property
    def stop_reason(self) -> str:
        """Why the last search that did not finish was stopped."""
        reasons = [entry.outcome.stop_reason for entry in reversed(self.entries)]
        if len(self.entries) < len(self.evaluation.estimators):
            reasons.append("max_evaluations")
        return next((reason for reason in reasons if reason != "finished"), "finished")

    def winner(self) -> Entry:
        """The estimator whose subset answers the goal best; the first, if several tie."""
        if not self.entries:
            fixed = np.array(self.features.fixed, np.uintp)
            nothing = Outcome((fixed, math.nan), [], np.empty((0, 4)), [], 0, None, "interrupted")
            return Entry(self.evaluation.estimators[0], None, nothing, None)
        return max(self.entries, key=lambda entry: self._standing(entry.outcome))

    def final_score(self, entry: Entry, run: Run) -> float:
        """An answer's score from scratch and on all rows, as ``subset_score`` would give it.

        The search's own stands where comparing all pairs of rows would take longer than it did.
        """
        most_rows = _MOST_COMPARED_ROWS if self.plan.max_time is None else _MOST_HURRIED_ROWS
        is_tall = self.evaluation.table.n_rows > most_rows
        if entry.criterion is None or (is_tall and _compares_rows(entry.criterion)):
            return entry.outcome.score
        groups = [self.features.groups[feature] for feature in entry.outcome.best[0]]
        return _core.score_all_features(replace(entry.criterion, features=groups), _silent(run))[0]

    def _standing(self, outcome: Outcome) -> tuple[float, ...]:
        if math.isnan(outcome.score):
            return (-math.inf,)
        is_enough = self.plan.min_score is not None and not outcome.misses_target
        brevity = -outcome.size if is_enough else -math.inf
        return -self.plan.size_error(outcome.size), brevity, outcome.score, -outcome.size

    def _share(self, waiting: int, elapsed: float) -> Plan:
        plan = self.plan
        if plan.max_evaluations is not None:
            left = plan.max_evaluations - self.evaluations
            plan = replace(plan, max_evaluations=-(-left // waiting))
        if plan.max_time is not None:
            plan = replace(plan, max_time=max(plan.max_time - elapsed, 0) / waiting)
        return plan

    def _search(self, estimator: Any, plan: Plan, run: Run) -> Entry:
        evaluation, groups = self.evaluation, self.features.groups
        if self.checkpoint is not None:
            plan = replace(plan, checkpoint=self._folder(estimator, run))
        criterion = None if self.fit_params else evaluation.native(estimator, groups)
        if criterion is None:
            found = self._search_by_refitting(estimator, plan, run)
        else:
            plan = replace(plan, compares_rows=_compares_rows(criterion))
            found = _core.search_natively(criterion, plan, run)
        interruption = found.pop("interruption")
        return Entry(estimator, criterion, Outcome(**found), interruption)

    def _folder(self, estimator: Any, run: Run) -> str:
        given = self.evaluation
        data = self.X, given.target, given.folds, self.features.groups, dict(self.fit_params)
        code = [estimator, given.scoring]
        if is_native(estimator) and estimator.robust and given.table.has_wild_cells(_silent(run)):
            code.append("robust")
        return checkpoint_folder(self.checkpoint, data, code)

    def _search_by_refitting(self, estimator: Any, plan: Plan, run: Run) -> dict[str, Any]:
        given, features = self.evaluation, self.features
        validation = Validation(self.X, given.target, given.folds, given.scoring, self.fit_params)
        with Refitter(estimator, validation, run.n_jobs) as refitter:

            def score(subsets: list[list[int]], rows: Any) -> list[float]:
                columns = [features.columns(subset) for subset in subsets]
                return refitter.score(columns, None if rows is None else rows.astype(np.int64))

            # Workers idle at the end of each batch, so batches are cut only for a reason.
            if refitter.count == 1 or plan.checkpoint or plan.max_time is not None:
                plan = replace(plan, batch=refitter.count)
            return _core.search_with_callback(score, len(features.groups), plan, run)


def _compares_rows(criterion: NativeCriterion) -> bool:
    return criterion.model.kind in ("knn", "soft")


def _silent(run: Run) -> Run:
    return Run("", n_jobs=run.n_jobs, progress=False)


class _SharedProgress:
    """Reports several searches in a row as one piece of work."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._done = 0

    def next_run(self, waiting: int) -> Run:
        """The run of the next search, with ``waiting`` searches to go, this one included."""
        report, earlier = self._run.report, self._done
        if report is None or (waiting == 1 and earlier == 0):
            return self._run

        def relay(done: int, total: int) -> None:
            self._done = earlier + done
            report(self._done, total and earlier + waiting * total)

        return Run("", n_jobs=self._run.n_jobs, random_state=self._run.seed, progress=relay)
