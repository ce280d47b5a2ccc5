"""Saika's Q-Ising model of grey images, and its estimate of an image from a halftone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from spinsift import _core
from spinsift._checks import check_integer, check_number, check_positive
from spinsift._runtime import Progress, RandomState, Run
from spinsift.halftone._lattices import as_bits, as_levels, check_same_shape

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from PIL.Image import Image

MAX_SWEEPS = 10**9


@dataclass(frozen=True, eq=False)
class MPMResult:
    """What :func:`mpm` found, in levels from 0 to ``levels - 1``.

    Attributes
    ----------
    estimate : ndarray of uint8
        The posterior mean of each pixel, rounded to the nearest level.
    mean, std : ndarray of float64
        The posterior mean and standard deviation of each pixel.
    """

    estimate: NDArray[np.uint8]
    mean: NDArray[np.float64]
    std: NDArray[np.float64]


def mpm(
    halftone: ArrayLike | Image,
    *,
    levels: int = 256,
    coupling: float = 1.45,
    field: float = 1.0,
    temperature: float = 1.0,
    sweeps: int = 200,
    burn_in: int | None = None,
    initial: ArrayLike | Image | None = None,
    periodic: bool = False,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: Progress = True,
) -> MPMResult:
    """Estimate a grey image from a halftone with Saika's Q-Ising model.

    This is the paper's method. On photographs :func:`restore` is about 6 dB better.

    Parameters
    ----------
    halftone : array-like of shape (height, width), or Pillow image
        Any two values; the higher is white.
    levels : int, default=256
        Q, the number of grey levels, from 2 to 256.
    coupling : float, default=1.45
        J, the pull between neighbouring pixels.
    field : float, default=1.0
        h, the pull of the halftone on each pixel.
    temperature : float, default=1.0
        T. The cost of a sweep grows with its square root.
    sweeps : int, default=200
        How often every pixel is drawn anew. Raise it in proportion to ``coupling / field``.
    burn_in : int, optional
        How many of the first sweeps are left out of the averages; a quarter by default.
    initial : array-like of shape (height, width), optional
        The levels to start from; the halftone by default.
    periodic : bool, default=False
        Whether opposite edges are neighbours, as on the paper's lattice.
    n_jobs : int, optional
        Threads to use; all cores by default. The result does not depend on it.
    random_state : int, NumPy generator or None, default=0
        The seed. None takes a fresh one.
    progress : bool or callable, default=True
        Whether to show a bar on a terminal during long work, or a function of (done, total).

    Returns
    -------
    MPMResult
        ``estimate``, ``mean`` and ``std``, in levels from 0 to ``levels - 1``.

    Notes
    -----
    With the halftone τ scaled to 0 and Q − 1, the posterior of the levels z is proportional to
    exp[−(J Σ (z_i − z_j)² + h Σ (z_i − τ_i)²) / T], where the first sum runs over each
    nearest-neighbour bond once. It is sampled by heat bath. The model is a reconstruction: the
    pages of the paper that define it were not available.

    References
    ----------
    Y. Saika, "Inverse-Halftoning for Error Diffusion", ICONIP 2007, LNCS 4984.

    Examples
    --------
    >>> import numpy as np
    >>> from spinsift.halftone import mpm
    >>> checkerboard = np.indices((32, 32)).sum(axis=0) % 2
    >>> result = mpm(checkerboard, levels=3)
    >>> np.unique(result.estimate)
    array([1], dtype=uint8)
    """
    model = _check_model(levels, coupling, field, temperature)
    sweeps, burn_in = check_schedule(sweeps, burn_in)
    bits = as_bits(halftone)
    start = None if initial is None else as_levels(initial, "initial", levels)
    if start is not None:
        check_same_shape(halftone=bits, initial=start)
    with Run("Sampling", n_jobs=n_jobs, random_state=random_state, progress=progress) as run:
        mean, std = _core.q_ising_moments(bits, start, bool(periodic), model, sweeps, burn_in, run)
    estimate = np.rint(mean, out=np.empty(mean.shape, np.uint8), casting="unsafe")
    return MPMResult(estimate, mean, std)


def sample_q_ising(
    shape: int | tuple[int, int],
    *,
    levels: int = 4,
    coupling: float = 1.0,
    temperature: float = 1.0,
    sweeps: int = 500,
    periodic: bool = True,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: Progress = True,
) -> NDArray[np.uint8]:
    """Draw a grey image from the Q-Ising model, P(ξ) ∝ exp[−(J / T) Σ (ξ_i − ξ_j)²].

    Parameters
    ----------
    shape : (int, int) or int
        The height and width, or the side of a square.
    levels : int, default=4
        Q, the number of grey levels, from 2 to 256.
    coupling : float, default=1.0
        J, the pull between neighbouring pixels; h_s in the paper.
    temperature : float, default=1.0
        T; T_s in the paper.
    sweeps : int, default=500
        Heat-bath sweeps after a uniformly random start. A large or cold lattice needs many more
        to reach equilibrium.
    periodic : bool, default=True
        Whether opposite edges are neighbours, as on the paper's lattice.
    n_jobs, random_state, progress
        As in :func:`mpm`.

    Returns
    -------
    ndarray of uint8
        Levels from 0 to ``levels - 1``.

    Examples
    --------
    >>> from spinsift.halftone import dither, sample_q_ising
    >>> original = sample_q_ising((100, 100), levels=4)
    >>> original.shape, bool(original.max() <= 3)
    ((100, 100), True)
    >>> halftone = dither(original, input_levels=4)
    """
    sides = [shape, shape] if np.ndim(shape) == 0 else list(shape)  # type: ignore[arg-type]
    if len(sides) != 2:
        raise ValueError(f"shape must be a height and a width, not {shape!r}")
    height, width = (check_integer("shape", side, 1) for side in sides)
    model = _check_model(levels, coupling, 0.0, temperature)
    sweeps = check_integer("sweeps", sweeps, 0, MAX_SWEEPS)
    with Run("Sampling", n_jobs=n_jobs, random_state=random_state, progress=progress) as run:
        return _core.q_ising_prior((height, width), bool(periodic), model, sweeps, run)


def check_schedule(sweeps: int, burn_in: int | None) -> tuple[int, int]:
    """Return the number of sweeps, and how many of them are left out: by default a quarter."""
    sweeps = check_integer("sweeps", sweeps, 1, MAX_SWEEPS)
    if burn_in is None:
        return sweeps, sweeps // 4
    return sweeps, check_integer("burn_in", burn_in, 0, sweeps - 1)


def _check_model(
    levels: int, coupling: float, field: float, temperature: float
) -> tuple[int, float, float, float]:
    return (
        check_integer("levels", levels, 2, 256),
        check_number("coupling", coupling, 0),
        check_number("field", field, 0),
        check_positive("temperature", temperature),
    )
