from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from spinsift._runtime import Run
from spinsift.motifs._sequences import Sequences

_SiteColumns: TypeAlias = tuple[
    NDArray[np.int64],
    NDArray[np.int64],
    NDArray[np.int64],
    NDArray[np.bool_],
    NDArray[np.float64],
    NDArray[np.uint8],
]

def detect_alphabet(texts: list[str]) -> str: ...
def scan_motifs(
    motifs: list[tuple[list[float], list[float], bool]],
    sequences: Sequences,
    max_pvalue: float,
    run: Run,
) -> tuple[list[tuple[_SiteColumns, NDArray[np.float64], float]], int]: ...
def distances_from_center(
    sequences: Sequences,
    width: int,
    indexes: NDArray[np.int64],
    starts: NDArray[np.int64],
    run: Run,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def letter_frequencies(sequences: Sequences, both_strands: bool, run: Run) -> list[float]: ...
def parse_fasta(text: str, run: Run) -> tuple[list[str], list[str], tuple[int, str] | None]: ...
def normalize_rows(name: str, values: NDArray[np.float64], size: int) -> None: ...
def parse_matrix(text: str) -> NDArray[np.float64]: ...
