"""Restoring a grey or colour image from its halftone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from spinsift import _core
from spinsift._runtime import Progress, RandomState, Run
from spinsift.halftone._identify import Model, as_pixels, distinct_channels, model_from
from spinsift.halftone._images import like
from spinsift.halftone._ising import check_schedule

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from PIL.Image import Image


@dataclass(frozen=True, eq=False)
class Posterior:
    """What :func:`posterior` found.

    Attributes
    ----------
    mean, std : ndarray of float32
        The mean and standard deviation of each pixel, on the scale of 0 to 255.
    model : Model
        The model that was given or identified.
    """

    mean: NDArray[np.float32]
    std: NDArray[np.float32]
    model: Model


@overload
def restore(
    halftone: Image,
    *,
    model: Model | str | None = ...,
    refine: bool = ...,
    keep_line_art: bool = ...,
    n_jobs: int | None = ...,
    progress: Progress = ...,
) -> Image: ...
@overload
def restore(
    halftone: ArrayLike,
    *,
    model: Model | str | None = ...,
    refine: bool = ...,
    keep_line_art: bool = ...,
    n_jobs: int | None = ...,
    progress: Progress = ...,
) -> NDArray[np.uint8]: ...
def restore(
    halftone: ArrayLike | Image,
    *,
    model: Model | str | None = None,
    refine: bool = True,
    keep_line_art: bool = True,
    n_jobs: int | None = None,
    progress: Progress = True,
) -> NDArray[np.uint8] | Image:
    """Recover the grey or colour image that a halftone was made from.

    Parameters
    ----------
    halftone : array-like or Pillow image
        Black and white, up to 64 evenly spaced greys, or RGB dithered channel by channel. White is
        1 or 255, whichever the values suggest, or 65,535 in uint16.
    model : Model or str, optional
        How the halftone was made, or the name of its kernel if it is upright and in raster order.
        By default it is identified. A wrong model gives a worse result than none.
    refine : bool, default=True
        Whether a small learned network corrects the result, and the channels of a colour image
        share their detail. Without it, the result is the solver's own.
    keep_line_art : bool, default=True
        Whether text and line art are found and left as they are.
    n_jobs : int, optional
        Threads to use; all cores by default. The result does not depend on it.
    progress : bool or callable, default=True
        Whether to show a bar on a terminal during long work, or a function of (done, total).

    Returns
    -------
    ndarray of uint8, or Pillow image
        The image, of the halftone's shape. A Pillow image gives one, with the same DPI.

    Raises
    ------
    ValueError
        If the image has continuous tones.

    See Also
    --------
    identify : The model by itself.
    posterior : The uncertainty of each pixel.

    Notes
    -----
    Error diffusion with the operator H turns x into the levels b exactly when x = b + (I − H) e
    for errors e of at most half a level. A solver finds the smoothest such x, with smoothness that
    follows edges. Any other halftone is blurred to suit the size of its dots. The network then
    corrects either result.

    Examples
    --------
    >>> import numpy as np
    >>> from spinsift.halftone import dither, restore
    >>> ramp = np.tile(np.arange(28, 228, dtype=np.uint8), (150, 1))
    >>> restored = restore(dither(ramp))
    >>> bool(np.abs(restored - ramp.astype(int)).mean() < 2)
    True
    """
    with Run("Restoring", n_jobs=n_jobs, progress=progress) as run:
        return restore_with_model(halftone, model, refine, keep_line_art, run)[0]


def restore_with_model(
    halftone: Any, model: Model | str | None, refine: bool, keep_line_art: bool, run: Run
) -> tuple[Any, Model]:
    """Return what :func:`restore` does, and the model that it used."""
    given, pixels = _check_model(model), as_pixels(halftone)
    channels = distinct_channels(pixels)
    image, found = _core.restore_halftone(channels, given, bool(refine), bool(keep_line_art), run)
    return like(halftone, _shaped_like(pixels, image)), given or model_from(found)


def posterior(
    halftone: ArrayLike | Image,
    *,
    model: Model | str | None = None,
    sweeps: int = 100,
    burn_in: int | None = None,
    keep_line_art: bool = True,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: Progress = True,
) -> Posterior:
    """Sample the images that give this halftone, for each pixel's mean and standard deviation.

    On photographs the true pixel lies within two deviations of the mean about 90% of the time.
    For the best single image, use :func:`restore`.

    Parameters
    ----------
    halftone, model, keep_line_art, n_jobs, progress
        As in :func:`restore`. Text and line art have no deviation.
    sweeps : int, default=100
        How many samples are drawn. Every pixel moves four times between two of them.
    burn_in : int, optional
        How many of the first samples are left out; a quarter by default.
    random_state : int, NumPy generator or None, default=0
        The seed. None takes a fresh one.

    Returns
    -------
    Posterior
        ``mean`` and ``std`` as arrays of the halftone's shape, on the scale of 0 to 255.

    Raises
    ------
    ValueError
        If the halftone is not error diffusion, as the likelihood then does not hold.

    Examples
    --------
    >>> import numpy as np
    >>> from spinsift.halftone import dither, posterior
    >>> ramp = np.tile(np.arange(28, 228, dtype=np.uint8), (150, 1))
    >>> result = posterior(dither(ramp))
    >>> bool(np.mean(np.abs(result.mean - ramp) < 2 * result.std) > 0.95)
    True
    """
    sweeps, burn_in = check_schedule(sweeps, burn_in)
    given, pixels = _check_model(model), as_pixels(halftone)
    with Run("Sampling", n_jobs=n_jobs, random_state=random_state, progress=progress) as run:
        mean, std, found = _core.halftone_posterior(
            distinct_channels(pixels), given, bool(keep_line_art), sweeps, burn_in, run
        )
    return Posterior(
        _shaped_like(pixels, mean), _shaped_like(pixels, std), given or model_from(found)
    )


def _check_model(model: object) -> Model | None:
    if isinstance(model, str):
        return Model(model)
    if model is None or isinstance(model, Model):
        return model
    raise TypeError(f"model must be a Model, the name of a kernel or None, not {model!r}")


def _shaped_like(pixels: NDArray[np.uint8], result: NDArray[Any]) -> NDArray[Any]:
    return result.reshape(pixels.shape) if result.size == pixels.size else result.repeat(3, axis=2)
