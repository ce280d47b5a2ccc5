from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinsift._runtime import Run
from spinsift.selection._evaluation import NativeCriterion
from spinsift.selection._plan import Plan

def search_natively(criterion: NativeCriterion, plan: Plan, run: Run) -> dict[str, Any]: ...
def search_with_callback(
    score: Callable[[list[list[int]], NDArray[np.uintp] | None], list[float]],
    feature_count: int,
    plan: Plan,
    run: Run,
) -> dict[str, Any]: ...
