from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinsift._runtime import Run
from spinsift.io._header import Header

from .criteria import *  # noqa: F403
from .discover import *  # noqa: F403
from .dither import *  # noqa: F403
from .filters import *  # noqa: F403
from .restore import *  # noqa: F403
from .scan import *  # noqa: F403
from .searches import *  # noqa: F403

__version__: str

def simd_level() -> str: ...
def first_rows(text: str, separator: str, size: int) -> list[tuple[int, int, list[str]]]: ...
def read_delimited(
    text: str, header: Header, decimal: str | None, text_columns: list[int], run: Run
) -> tuple[list[Any], NDArray[np.uintp], int]: ...
def write_delimited(columns: list[Any], rows: int, separator: str, run: Run) -> list[str]: ...
