"""Spike trains of the chaotic sampler, and the statistics of their intervals."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from spinsift import _core


def cv(intervals: ArrayLike) -> float:
    """Return the coefficient of variation of the intervals between spikes.

    It is their sample standard deviation over their mean: 1 for a Poisson train and 0 for a
    regular one.

    Parameters
    ----------
    intervals : array_like of shape (n,)
        Positive numbers.

    Returns
    -------
    float
        NaN for fewer than two intervals.

    Examples
    --------
    >>> from spinsift.motifs import cv
    >>> cv([1, 2, 3]), cv([4, 4, 4])
    (0.5, 0.0)
    """
    return _statistics(intervals)[0]


def lv(intervals: ArrayLike) -> float:
    """Return the local variation of the intervals between spikes.

    It is the mean of ``3 * (a - b)**2 / (a + b)**2`` over successive intervals a and b: 1 for a
    Poisson train and 0 for a regular one. Unlike `cv`, it is blind to slow changes of rate.

    Parameters
    ----------
    intervals : array_like of shape (n,)
        Positive numbers, in order.

    Returns
    -------
    float
        NaN for fewer than two intervals.

    Examples
    --------
    >>> from spinsift.motifs import lv
    >>> lv([1, 3, 1]), lv([4, 4, 4])
    (0.75, 0.0)
    """
    return _statistics(intervals)[1]


def _statistics(intervals: ArrayLike) -> tuple[float, float]:
    try:
        values = np.asarray(intervals, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"intervals must be numbers, not {intervals!r:.60}") from error
    if values.ndim != 1:
        raise ValueError(f"intervals must be a 1-D array, not of shape {values.shape}")
    return _core.interval_statistics(values if values.flags.carray else values.copy())
