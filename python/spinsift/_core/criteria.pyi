import numpy as np
from numpy.typing import NDArray

from spinsift._runtime import Run
from spinsift.selection._estimators import Model
from spinsift.selection._evaluation import NativeCriterion
from spinsift.selection._table import Table, Target

def score_all_features(criterion: NativeCriterion, run: Run) -> tuple[float, list[int]]: ...
def predict_last_rows(
    table: Table, target: Target, model: Model, count: int, run: Run
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def score_predictions(
    metric: str, positive: int, truth: Target, predictions: NDArray[np.float64]
) -> float: ...
