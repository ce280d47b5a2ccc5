import numpy as np
from numpy.typing import NDArray

from spinsift._runtime import Run
from spinsift.selection._table import Table

def survey_columns(table: Table, run: Run) -> NDArray[np.uint8]: ...
def row_counters(table: Table) -> list[int]: ...
