from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from spinsift._runtime import Run
from spinsift.selection._filter import Measuring
from spinsift.selection._mrmr import Scoring
from spinsift.selection._plan import Plan
from spinsift.selection._svm_rfe import SVMRequest
from spinsift.selection._table import Table, Target

_Numbers: TypeAlias = NDArray[np.float64]
_Steps: TypeAlias = tuple[NDArray[np.intp], _Numbers, _Numbers, _Numbers]
_Eliminated: TypeAlias = tuple[list[list[int]], list[int], int, BaseException | None]

def survey_columns(table: Table, run: Run) -> NDArray[np.uint8]: ...
def row_counters(table: Table) -> list[int]: ...
def mrmr_select(
    table: Table,
    target: Target,
    scoring: Scoring,
    request: tuple[int | None, list[int], Plan | None],
    run: Run,
) -> tuple[_Steps, float | None, list[int], BaseException | None]: ...
def mrmr_candidates(
    table: Table, target: Target, scoring: Scoring, picks: list[int], run: Run
) -> _Steps: ...
def column_information(
    table: Table, target: Target, measuring: Measuring, run: Run
) -> _Numbers: ...
def column_separation(table: Table, target: Target, run: Run) -> tuple[_Numbers, _Numbers]: ...
def blanket_eliminate(
    table: Table,
    target: Target,
    measuring: Measuring,
    request: tuple[int, list[int], int],
    run: Run,
) -> _Eliminated: ...
def svm_eliminate(table: Table, target: Target, request: SVMRequest, run: Run) -> _Eliminated: ...
