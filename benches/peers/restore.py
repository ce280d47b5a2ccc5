"""Inverse halftoning. No other package does it, so the peer is a blur and non-local means."""

import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.metrics import mean_squared_error

from benches import halftoners
from benches.peers import _restore_numba as scalar
from benches.peers.harness import ROOT, SPINSIFT, Measured, case, command, compare, seconds
from benches.quality.restore import blur_and_non_local_means
from spinsift import halftone
from spinsift.halftone import dither

PEER = "blur and non-local means"
PEER_SCRIPT = """
import sys, numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.restoration import denoise_nl_means
soft = gaussian_filter(np.asarray(Image.open(sys.argv[1]), float), 0.95)
grey = denoise_nl_means(soft, patch_size=5, patch_distance=6, h=0.03)
Image.fromarray((255 * grey).round().astype("u1")).save(sys.argv[2])
"""


@cache
def photograph(height=512, width=512, mode="L"):
    """The example photograph, cut or mirrored to size."""
    image = np.asarray(Image.open(ROOT / "examples/astronaut.jpg").convert(mode))
    beyond = [(0, max(height - 512, 0)), (0, max(width - 512, 0)), (0, 0)][: image.ndim]
    return np.ascontiguousarray(np.pad(image, beyond, "symmetric")[:height, :width])


@cache
def peer_per_pixel():
    dots = dither(photograph())
    return seconds(lambda: blur_and_non_local_means(dots)) / dots.size


def restoring(name, dots):
    """The peer is scaled from 512 x 512 to larger and colour images, which flatters it."""
    size = np.asarray(dots).size
    is_timed = isinstance(dots, np.ndarray) and size <= 512**2
    peer = (
        (lambda: blur_and_non_local_means(dots)) if is_timed else Measured(peer_per_pixel() * size)
    )
    compare(f"restore, {name}", lambda n_jobs: halftone.restore(dots, n_jobs=n_jobs), {PEER: peer})


@case
def restore():
    grey = photograph()
    restoring("512²", dither(grey))
    restoring("128²", dither(photograph(128, 128)))
    restoring("512², Jarvis, serpentine", dither(grey, kernel="jarvis", serpentine=True))
    restoring("512², rotated", np.rot90(dither(grey)))
    restoring("512², 4 greys", dither(grey, levels=4))
    restoring("512², Bayer", dither(grey, kernel="bayer"))
    restoring("512², Pillow image", dither(Image.fromarray(grey)))
    restoring(
        "512², RGB", np.dstack([dither(c) for c in photograph(mode="RGB").transpose(2, 0, 1)])
    )
    restoring("A4 text at 300 dpi", halftoners.text_page((3508, 2480), 42))


@case
def growth():
    restoring("3.5 Mpixel", dither(photograph(2218, 1568)))
    restoring("35 Mpixel", dither(photograph(7016, 4960)))
    for side in (1000, 3162):
        dots = dither(photograph(side, side))
        name = f"mpm, {side}², 20 sweeps"
        compare(name, lambda n_jobs, dots=dots: halftone.mpm(dots, sweeps=20, n_jobs=n_jobs), {})


@case
def identify_and_posterior():
    for side in (512, 4096):
        dots = dither(photograph(side, side))
        compare(
            f"identify, {side}²", lambda n_jobs, d=dots: halftone.identify(d, n_jobs=n_jobs), {}
        )
    dots = dither(photograph())
    compare("posterior, 512²", lambda n_jobs: halftone.posterior(dots, n_jobs=n_jobs), {})


def scalar_seconds(bits, *model, sweeps):
    """The time of so many sweeps of the Numba sampler, scaled from 20."""
    scalar.mpm_sums(bits[:2, :2].copy(), *model, 1, 0)
    return Measured(seconds(lambda: scalar.mpm_sums(bits, *model, 20, 5)) * sweeps / 20)


@case
def mpm():
    for side, levels in [(1024, 4), (1024, 256), (512, 256), (100, 4)]:
        bits = dither(photograph(side, side)) // 255
        compare(
            f"mpm, {side}², Q = {levels}, 200 sweeps",
            lambda n_jobs, b=bits, q=levels: halftone.mpm(b, levels=q, n_jobs=n_jobs),
            {"scalar Numba": scalar_seconds(bits, levels, 1.45, 1.0, 1.0, sweeps=200)},
        )
    compare(
        "sample_q_ising, 512², 500 sweeps",
        lambda n_jobs: halftone.sample_q_ising(512, n_jobs=n_jobs),
        {"scalar Numba": scalar_seconds(dither(photograph()) // 255, 4, 1.0, 0.0, 1.0, sweeps=500)},
    )


def numpy_edges(original, dots, estimate):
    for axis in (0, 1):
        o, h = (np.diff(image, axis=axis) != 0 for image in (original, dots))
        step = np.abs(np.diff(estimate.astype(np.int16), axis=axis))
        g = step > 0
        yield list(map(np.count_nonzero, (o, h, g, g & h, g & h & o)))
        yield (step * h).sum(), (step * (h & o)).sum()


@case
def measures():
    for side in (100, 2048):
        images = [
            photograph(side, side),
            dither(photograph(side, side)),
            photograph(side, side) // 2,
        ]
        compare(
            f"mean_square_error, {side}²",
            lambda _, x=images: halftone.mean_square_error(x[0], x[2], levels=256),
            {"scikit-image": lambda x=images: mean_squared_error(x[0], x[2])},
            threads=False,
        )
        compare(
            f"edge_statistics, {side}²",
            lambda _, x=images: halftone.edge_statistics(*x),
            {"NumPy": lambda x=images: list(numpy_edges(*x))},
            threads=False,
        )


@case
def command_line():
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "dots.png"), Path(folder, "grey.png")
        for side in (512, 1536):
            dither(Image.fromarray(photograph(side, side))).save(source)
            compare(
                f"`spinsift restore`, {side}² PNG",
                lambda jobs: command(SPINSIFT, "restore", source, "-o", out, "--force", "-j", jobs),
                {PEER: lambda: command(sys.executable, "-c", PEER_SCRIPT, source, out)},
            )
