from collections.abc import Mapping
from typing import TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

from spinsift._core.scan import _SiteColumns
from spinsift._runtime import Run
from spinsift.motifs._sequences import Sequences

MAX_MOTIF_WIDTH: int

@type_check_only
class _Found(TypedDict):
    motifs: list[tuple[list[float], _SiteColumns, float, bool]]
    background: list[float]
    background_order: int
    skipped: list[int]
    redundant: int

@type_check_only
class _Spikes(TypedDict):
    neurons: list[tuple[int, int]]
    trains: NDArray[np.uint64]
    firing_rate: NDArray[np.float64]
    cv: NDArray[np.float64]
    lv: NDArray[np.float64]
    peaks: _SiteColumns
    peak_neurons: list[int]
    peak_burstiness: list[float]

def discover_motifs(
    sequences: Sequences, control: Sequences | None, options: Mapping[str, object], run: Run
) -> _Found: ...
def sample_motif(
    sequences: Sequences, options: Mapping[str, object], run: Run
) -> tuple[float, list[float], list[float], _SiteColumns, _Spikes | None]: ...
def interval_statistics(intervals: NDArray[np.float64]) -> tuple[float, float]: ...
