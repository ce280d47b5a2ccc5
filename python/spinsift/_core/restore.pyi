import numpy as np
from numpy.typing import NDArray

from spinsift._runtime import Run
from spinsift.halftone._identify import Model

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
def identify_halftone(array: NDArray[np.uint8], run: Run) -> tuple[str, str | None, bool, str]: ...
def restore_halftone(
    array: NDArray[np.uint8], model: Model | None, refine: bool, keep_line_art: bool, run: Run
) -> tuple[NDArray[np.uint8], tuple[str, str | None, bool, str]]: ...
def halftone_posterior(
    array: NDArray[np.uint8],
    model: Model | None,
    keep_line_art: bool,
    sweeps: int,
    burn_in: int,
    run: Run,
) -> tuple[NDArray[np.float32], NDArray[np.float32], tuple[str, str | None, bool, str]]: ...
