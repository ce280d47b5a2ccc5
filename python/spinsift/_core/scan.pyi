from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_SiteColumns: TypeAlias = tuple[
    NDArray[np.int64],
    NDArray[np.int64],
    NDArray[np.int64],
    NDArray[np.bool_],
    NDArray[np.float64],
    NDArray[np.uint8],
]

def detect_alphabet(texts: list[str]) -> str: ...
