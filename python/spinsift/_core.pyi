from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

from spinsift._runtime import Run
from spinsift._strings import Strings
from spinsift.halftone._identify import Model as HalftoneModel
from spinsift.io._header import Header
from spinsift.io._input import Bytes
from spinsift.motifs._sequences import Sequences
from spinsift.selection._estimators import Model as EstimatorModel
from spinsift.selection._evaluation import NativeCriterion
from spinsift.selection._filter import Measuring
from spinsift.selection._mrmr import Scoring
from spinsift.selection._plan import Plan
from spinsift.selection._svm_rfe import SVMRequest
from spinsift.selection._table import Table, Target

# Runtime and table files

__version__: str

_Packed: TypeAlias = tuple[NDArray[np.uint8], NDArray[np.int64]]

@type_check_only
class _Columns(TypedDict):
    cells: NDArray[np.uint64]
    floats: list[int]
    integers: list[int]
    texts: list[tuple[int, _Packed, NDArray[np.uint8]]]
    rows: int
    lines: list[tuple[int, int]]
    unlabelled_rows: int

def simd_level() -> str: ...
def tidy_text(data: memoryview) -> tuple[int, int] | None: ...
def unpack_gzip(data: Bytes, run: Run) -> Bytes: ...
def pack_gzip(pieces: list[bytes], run: Run) -> bytes: ...
def first_rows(text: Bytes, separator: str, size: int) -> list[tuple[int, list[str]]]: ...
def read_delimited(
    text: Bytes, header: Header, decimal: str | None, text_columns: list[int], run: Run
) -> _Columns: ...
def pack_strings(strings: list[str] | Strings, indexes: NDArray[np.int64] | None) -> _Packed: ...
def unpack_strings(strings: Strings) -> list[str]: ...
def write_delimited(columns: list[Any], rows: int, separator: str, run: Run) -> list[str]: ...

# Selection: criteria

def score_all_features(criterion: NativeCriterion, run: Run) -> tuple[float, list[int]]: ...
def predict_last_rows(
    table: Table, target: Target, model: EstimatorModel, count: int, run: Run
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def score_predictions(
    metric: str, positive: int, truth: Target, predictions: NDArray[np.float64]
) -> float: ...

# Selection: searches

def search_natively(criterion: NativeCriterion, plan: Plan, run: Run) -> dict[str, Any]: ...
def search_with_callback(
    score: Callable[[list[list[int]], NDArray[np.uintp] | None], list[float]],
    feature_count: int,
    plan: Plan,
    run: Run,
) -> dict[str, Any]: ...

# Selection: tables and filters

_Numbers: TypeAlias = NDArray[np.float64]
_Steps: TypeAlias = tuple[NDArray[np.intp], _Numbers, _Numbers, _Numbers]
_Eliminated: TypeAlias = tuple[list[list[int]], list[int], int, BaseException | None]

def survey_columns(table: Table, run: Run) -> NDArray[np.uint8]: ...
def has_wild_cells(table: Table, run: Run) -> bool: ...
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

# Motifs: scanning and files

_SiteColumns: TypeAlias = tuple[
    NDArray[np.int64],
    NDArray[np.int64],
    NDArray[np.int64],
    NDArray[np.bool_],
    NDArray[np.float64],
    NDArray[np.uint8],
]

_ParsedMotif: TypeAlias = tuple[
    str, str, str | None, NDArray[np.float64], float | None, float | None
]

def are_strings(items: list[Any]) -> bool: ...
def sequence_names(
    labels: Strings | None, are_headers: bool, indexes: NDArray[np.int64]
) -> tuple[_Packed, NDArray[np.int64]]: ...
def detect_alphabet(texts: list[str] | Strings) -> str: ...
def gaps_before(
    texts: list[str] | Strings, indexes: NDArray[np.int64], positions: NDArray[np.int64], run: Run
) -> NDArray[np.int64]: ...
def scan_motifs(
    motifs: list[tuple[list[float], list[float], bool]],
    sequences: Sequences,
    max_pvalue: float,
    run: Run,
) -> tuple[_SiteColumns, NDArray[np.float64], list[tuple[int, float]], int]: ...
def letter_frequencies(sequences: Sequences, both_strands: bool, run: Run) -> list[float]: ...
def central_enrichment(
    sequences: Sequences,
    width: int,
    indexes: NDArray[np.int64],
    starts: NDArray[np.int64],
    scores: NDArray[np.float64],
    run: Run,
) -> tuple[float, int, int, float]: ...
def best_match(
    query: NDArray[np.float64],
    known: NDArray[np.float64],
    widths: list[int],
    both_strands: bool,
    run: Run,
) -> tuple[int, float, int, bool]: ...
def genomic_regions(
    headers: Strings, lengths: NDArray[np.int64], run: Run
) -> tuple[_Packed, NDArray[np.int64], NDArray[np.bool_]]: ...
def parse_fasta(
    utf8: NDArray[np.uint8], run: Run
) -> tuple[_Packed, NDArray[np.int64], tuple[int, str] | None]: ...
def format_fasta(
    headers: Strings | None, texts: Strings, line_length: int, cursor: tuple[int, int], run: Run
) -> tuple[bytes, tuple[int, int]]: ...
def parse_meme(text: str, run: Run) -> tuple[str, list[_ParsedMotif]]: ...
def parse_jaspar(text: str, run: Run) -> list[_ParsedMotif]: ...
def format_rows(matrix: NDArray[np.float64], digits: int, decimals: int) -> list[str]: ...
def normalize_rows(name: str, values: NDArray[np.float64], size: int) -> None: ...

# Motifs: discovery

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

# Halftone: dithering

def check_dither_size(width: int, height: int, bytes_each: int) -> None: ...
def dither_pixels(
    pixels: Any,
    size: tuple[int, int],
    inks: tuple[bytes, bytes],
    settings: tuple[tuple[Any, ...], ...],
    output: Any,
    run: Run,
) -> None: ...
def grey_depth(greys: Any) -> int: ...
def pack_pixels(
    pixels: Any, width: int, layout: tuple[int, bool, bool, int, int], output: Any, run: Run
) -> None: ...
def group4_strips(pixels: Any, width: int, rows_each: int, run: Run) -> list[bytes]: ...
def thread_count(run: Run) -> int: ...

# Halftone: restoring

def q_ising_prior(
    shape: tuple[int, int],
    periodic: bool,
    model: tuple[int, float, float, float],
    sweeps: int,
    run: Run,
) -> NDArray[np.uint8]: ...
def q_ising_moments(
    halftone: NDArray[np.uint8],
    initial: NDArray[np.uint8] | None,
    periodic: bool,
    model: tuple[int, float, float, float],
    sweeps: int,
    burn_in: int,
    run: Run,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def q_ising_edges(
    original: NDArray[np.uint8],
    halftone: NDArray[np.uint8],
    estimate: NDArray[np.uint8],
    periodic: bool,
    run: Run,
) -> list[int]: ...
def q_ising_square_error(
    original: NDArray[Any], estimate: NDArray[Any], pixels: int, run: Run
) -> float: ...
def identify_halftone(array: NDArray[np.uint8], run: Run) -> tuple[str, str | None, bool, str]: ...
def restore_halftone(
    array: NDArray[np.uint8],
    model: HalftoneModel | None,
    refine: bool,
    keep_line_art: bool,
    run: Run,
) -> tuple[NDArray[np.uint8], tuple[str, str | None, bool, str]]: ...
def halftone_posterior(
    array: NDArray[np.uint8],
    model: HalftoneModel | None,
    keep_line_art: bool,
    sweeps: int,
    burn_in: int,
    run: Run,
) -> tuple[NDArray[np.float32], NDArray[np.float32], tuple[str, str | None, bool, str]]: ...
