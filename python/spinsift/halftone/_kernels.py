"""The names of diffusion kernels and threshold masks, and checks of custom ones."""

from typing import Any, TypeAlias

from spinsift._checks import check_choice

KERNELS = (
    "floyd-steinberg",
    "jarvis",
    "stucki",
    "burkes",
    "sierra",
    "sierra-two-row",
    "sierra-lite",
    "atkinson",
)
MASKS = ("bayer", "bayer2", "bayer4", "bayer8", "bayer16", "blue-noise")

Matrix: TypeAlias = list[list[float]]


def check_kernel(kernel: Any, names: tuple[str, ...] = KERNELS) -> str | Matrix:
    """Return one of ``names``, or rows of weights, as the core takes a kernel."""
    if isinstance(kernel, str):
        return check_choice("kernel", kernel, names)
    return _as_matrix("kernel", kernel).astype(float).tolist()


def check_thresholds(thresholds: Any) -> Matrix:
    """Return rows of thresholds from 0 to 1. Integers are ranks, spread evenly over that range."""
    matrix = _as_matrix("thresholds", thresholds)
    if matrix.dtype.kind == "f":
        return matrix.tolist()
    ranks = matrix.astype(float) - matrix.min()
    return ((ranks + 0.5) / (ranks.max() + 1)).tolist()


def _as_matrix(name: str, value: Any) -> Any:
    import numpy as np

    try:
        matrix = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} has rows of unequal length") from error
    if matrix.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a matrix of numbers, not {value!r}")
    if matrix.ndim != 2 or matrix.size == 0:
        raise ValueError(f"{name} must be a matrix, not of shape {matrix.shape}")
    return matrix
