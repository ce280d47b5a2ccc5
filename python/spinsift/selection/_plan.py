"""What goes into the core's searches, and what comes out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from spinsift.selection._searches import Search

_UNIT_SCORERS = (
    "accuracy",
    "average_precision",
    "balanced_accuracy",
    "f1",
    "jaccard",
    "matthews_corrcoef",
    "precision",
    "recall",
    "roc_auc",
    "top_k_accuracy",
)
#: About how many times larger log loss is than half the Brier loss.
_LOG_LOSS_RATIO = 3


@dataclass(frozen=True)
class Scale:
    """What is known of a score's scale, for temperatures and penalties. By default, nothing.

    ``loss_scale`` times a loss of score is a gain of half the Brier loss. Failing that,
    ``perfect_score`` is the score of an exact fit.
    """

    is_unit: bool = False
    is_balanced: bool = False
    loss_scale: float | None = None
    perfect_score: float | None = None

    @classmethod
    def of(cls, scoring: object, n_classes: int) -> Self:
        """The scale of a scorer."""
        name = scoring if isinstance(scoring, str) else ""
        is_balanced = "balanced" in name
        if name.endswith("brier_score"):
            return cls(True, is_balanced, 1 if n_classes == 2 else 0.5)
        if name.endswith("log_loss"):
            return cls(True, is_balanced, 1 / _LOG_LOSS_RATIO)
        if name.startswith(_UNIT_SCORERS):
            weighs_rows_alike = name.endswith(("accuracy", "_weighted", "_micro"))
            return cls(True, is_balanced or not weighs_rows_alike, 1)
        if name.startswith(("r2", "d2", "explained_variance")):
            return cls(True, perfect_score=1)
        return cls()


@dataclass(frozen=True)
class Plan:
    """A search with its goal and limits, in the form that ``spinsift._core`` takes.

    ``batch`` is the most subsets to score between two looks at the clock or writes to the
    checkpoint. The bagged search sizes its samples by ``strata`` (a class code for each row),
    ``n_features`` and ``compares_rows`` (whether the cost grows with the square of the rows).
    """

    search: Search
    size: int | None = None
    max_size: int | None = None
    min_score: float | None = None
    tolerance: float | None = None
    fixed: Sequence[int] = ()
    initial: Sequence[int] | None = None
    max_evaluations: int | None = None
    max_time: float | None = None
    batch: int | None = None
    checkpoint: str | None = None
    scale: Scale = Scale()
    strata: NDArray[np.uint32] | None = None
    n_features: int = 1
    compares_rows: bool = False

    @property
    def settings(self) -> dict[str, Any]:
        """The search's kind and checked parameters."""
        return {"kind": self.search.name} | self.search.settings(self)

    def size_error(self, size: int) -> int:
        """How far a size is from those that the answer may have."""
        return abs(size - (self.size or min(size, self.max_size or size)))


@dataclass(frozen=True)
class Outcome:
    """What a search found. A subset is an array of features and its score.

    ``trace`` has a row for each move: evaluations so far, the feature moved (-1 for a jump), and
    the size and score after it.
    """

    best: tuple[NDArray[np.uintp], float]
    by_size: list[tuple[NDArray[np.uintp], float]]
    trace: NDArray[np.float64]
    unscorable: list[int]
    evaluations: int
    target: float | None
    stop_reason: str

    @property
    def size(self) -> int:
        """How many features the answer has."""
        return len(self.best[0])

    @property
    def score(self) -> float:
        """The answer's score; NaN if it has none."""
        return self.best[1]

    @property
    def misses_target(self) -> bool:
        """Whether a score was asked for and not reached, by more than rounding."""
        return self.target is not None and not self.score >= self.target - 1e-12 * abs(self.target)
