"""Inverse halftoning. No other package does it, so the peers are what users would write."""

import io
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from skimage.metrics import mean_squared_error, peak_signal_noise_ratio

from benches import halftoners, replay
from benches.peers import _restore_numba as scalar
from benches.peers.harness import (
    ROOT,
    SPINSIFT,
    Measured,
    case,
    command,
    compare,
    one_core,
    seconds,
)
from benches.quality.restore import blur, blur_and_non_local_means
from spinsift import halftone, plot
from spinsift.halftone import dither

STARTING = [sys.executable, "-c", "import numpy, PIL.Image"]
PEER_SCRIPT = """
import sys, cv2
cv2.setNumThreads(1)
for path in sys.argv[2:]:
    soft = cv2.GaussianBlur(cv2.imread(path, cv2.IMREAD_GRAYSCALE), (0, 0), 0.95)
    cv2.imwrite(sys.argv[1], cv2.fastNlMeansDenoising(soft, None, 9, 5, 13))
"""


@cache
def photograph(height, width, mode="L"):
    """The example photograph, cut or mirrored to size."""
    image = np.asarray(Image.open(ROOT / "examples/astronaut.jpg").convert(mode))[30:, 70:]
    beyond = [(0, height), (0, width), (0, 0)][: image.ndim]
    return np.ascontiguousarray(np.pad(image, beyond, "symmetric")[:height, :width])


def opencv(dots):
    cv2.setNumThreads(1)
    return cv2.fastNlMeansDenoising(cv2.GaussianBlur(dots, (0, 0), 0.95), None, 9, 5, 13)


PEERS = {"OpenCV": opencv, "scikit-image": blur_and_non_local_means}


@cache
def per_value(peer):
    dots = dither(photograph(512, 512))
    with one_core():
        return seconds(lambda: peer(dots)) / dots.size


def restoring(name, dots):
    pixels = np.asarray(dots)
    peers = {
        label: partial(peer, pixels)
        if pixels.size < 400**2
        else Measured(per_value(peer) * pixels.size)
        for label, peer in PEERS.items()
    }
    compare(name, lambda n_jobs: halftone.restore(dots, n_jobs=n_jobs), peers)


def illustrated_page():
    page = halftoners.text_page((3508, 2480), 42)
    page[590:1810, 290:2110] = 255
    page[600:1800, 300:2100] = dither(photograph(1200, 1800))
    return page


@case("halftone.restore", "halftone.Model")
def restore():
    """`restore`, identification included

    Each peer is a blur followed by fast non-local means (patch 5, distance 6), about 2 dB worse.
    Above 400 x 400 and for colour, their times are scaled from a grey 512 x 512.
    """
    grey, colour = photograph(450, 610), photograph(450, 610, "RGB")
    for shape in [(48, 64), (128, 128), (512, 512), (24, 3000), (3000, 24)]:
        restoring("{} x {}".format(*shape), dither(photograph(*shape)))
    for name, dots in {
        "Jarvis, serpentine": dither(grey, kernel="jarvis", serpentine=True),
        "rotated": np.rot90(dither(grey)),
        "4 greys": dither(grey, levels=4),
        "Bayer": dither(grey, kernel="bayer"),
        "blue noise": dither(grey, kernel="blue-noise"),
        "grey scan of a screen": halftoners.scanned(
            halftoners.screen(grey, 6.3, 15), 0.6, 5, np.random.default_rng(4)
        ),
        "Pillow image": dither(Image.fromarray(grey)),
        "RGB": np.dstack([dither(channel) for channel in colour.transpose(2, 0, 1)]),
    }.items():
        restoring(f"450 x 610, {name}", dots)
    restoring("A4 at 300 dpi, text", halftoners.text_page((3508, 2480), 42))
    restoring("A4 at 300 dpi, text and a picture", illustrated_page())


@case("halftone.restore", "halftone.mpm")
def growth():
    """Growth with size"""
    for shape in [(2218, 1568), (7016, 4960)]:
        dots = dither(photograph(*shape))
        name = f"`restore`, {dots.size / 1e6:.2g} Mpixel"
        compare(name, lambda n_jobs, dots=dots: halftone.restore(dots, n_jobs=n_jobs), {})
    for side in (1000, 3162):
        dots = dither(photograph(side, side))
        name = f"`mpm`, {side} x {side}, 20 sweeps"
        compare(name, lambda n_jobs, dots=dots: halftone.mpm(dots, sweeps=20, n_jobs=n_jobs), {})


@case("halftone.identify")
def identify():
    """`identify`

    The baseline replays the 128 kernels and scans on the smoothest patches, in SciPy and Numba. It
    does not look for text or flipped pixels, or check that the halftone is error diffusion.
    """
    replay.measures(np.eye(64))
    for shape in [(96, 140), (450, 610), (2900, 3700)]:
        dots = dither(photograph(*shape), kernel="burkes")
        compare(
            "{} x {}".format(*shape),
            lambda n_jobs, dots=dots: halftone.identify(dots, n_jobs=n_jobs),
            {"scalar Numba": lambda dots=dots: replay.measures(dots // 255)},
        )


@case("halftone.posterior", "halftone.Posterior")
def posterior():
    """`posterior`, 100 sweeps

    The baseline moves one error at a time by Metropolis's rule, once a sweep where `posterior`
    moves it four times. It is told the kernel, starts from a blur and is scaled from 10 sweeps.
    """
    scalar.posterior_sums(np.zeros((4, 4), np.float32), np.zeros((4, 4), np.float32), 1)
    for shape in [(90, 120), (450, 610)]:
        dots = dither(photograph(*shape))
        start = [np.float32(image / 255) for image in (dots, blur(dots))]
        baseline = Measured(10 * seconds(lambda start=start: scalar.posterior_sums(*start, 10)))
        compare(
            "{} x {}".format(*shape),
            lambda n_jobs, dots=dots: halftone.posterior(dots, n_jobs=n_jobs),
            {"scalar Numba": baseline},
        )


def scalar_seconds(bits, *model, sweeps):
    scalar.mpm_sums(bits[:2, :2].copy(), *model, 1, 0)
    return Measured(seconds(lambda: scalar.mpm_sums(bits, *model, 8, 2)) * sweeps / 8)


@case("halftone.mpm", "halftone.MPMResult", "halftone.sample_q_ising")
def q_ising():
    """The paper's model

    The baseline is the same heat bath, one site at a time, scaled from 8 sweeps.
    """
    for shape, levels in [((100, 100), 4), ((450, 610), 256), ((1100, 900), 16), ((4000, 30), 4)]:
        bits = dither(photograph(*shape)) // 255
        compare(
            "`mpm`, {} x {}, Q = {}, 200 sweeps".format(*shape, levels),
            lambda n_jobs, b=bits, q=levels: halftone.mpm(b, levels=q, n_jobs=n_jobs),
            {"scalar Numba": scalar_seconds(bits, levels, 1.45, 1.0, 1.0, sweeps=200)},
        )
    for shape in [(40, 55), (450, 610)]:
        bits = dither(photograph(*shape)) // 255
        compare(
            "`sample_q_ising`, {} x {}, 500 sweeps".format(*shape),
            lambda n_jobs, shape=shape: halftone.sample_q_ising(shape, n_jobs=n_jobs),
            {"scalar Numba": scalar_seconds(bits, 4, 1.0, 0.0, 1.0, sweeps=500)},
        )


def numpy_edges(original, dots, estimate):
    for axis in (0, 1):
        o, h = (np.diff(image, axis=axis) != 0 for image in (original, dots))
        step = np.abs(np.diff(estimate.astype(np.int16), axis=axis))
        g = step > 0
        yield list(map(np.count_nonzero, (o, h, g, g & h, g & h & o)))
        yield (step * h).sum(), (step * (h & o)).sum()


@case("halftone.mean_square_error", "halftone.edge_statistics", "halftone.EdgeStatistics")
def measures():
    """The paper's measures"""
    for shape in [(100, 100), (1700, 2300)]:
        size, original = "{} x {}".format(*shape), photograph(*shape)
        for estimate in (original // 2, original / 2):
            pair = (original, estimate)
            compare(
                f"`mean_square_error`, {size}, {estimate.dtype}",
                lambda _, pair=pair: halftone.mean_square_error(*pair, levels=256),
                {"scikit-image": lambda pair=pair: mean_squared_error(*pair)},
                threads=False,
            )
        images = (original, dither(original), original // 2)
        compare(
            f"`edge_statistics`, {size}",
            lambda _, images=images: halftone.edge_statistics(*images),
            {"NumPy": lambda images=images: list(numpy_edges(*images))},
            threads=False,
        )


def save(figure):
    figure.savefig(io.BytesIO())


def subplots(images, original):
    figure = Figure((7.8, 2.4), layout="constrained")
    titles = [f"{k}, {peak_signal_noise_ratio(original, v):.1f} dB" for k, v in images.items()]
    panels = zip([*titles, "original"], [*images.values(), original], strict=True)
    for ax, (title, image) in zip(figure.subplots(1, 3), panels, strict=True):
        ax.imshow(image, cmap="gray", vmin=0, vmax=255)
        ax.set_title(title)
        ax.set_axis_off()
    return figure


@case("plot.comparison")
def comparison():
    """`plot.comparison` of three panels, saved as a PNG"""
    for shape in [(96, 140), (1700, 2300)]:
        original = photograph(*shape)
        images = {"halftone": dither(original), "darker": original // 2}

        def drawn(images=images, original=original):
            ax = Figure((7.8, 2.4), layout="constrained").subplots()
            return plot.comparison(images, original=original, ax=ax).figure

        def theirs(images=images, original=original):
            save(subplots(images, original))

        compare(
            "{} x {}".format(*shape),
            lambda _, drawn=drawn: save(drawn()),
            {"matplotlib's subplots": theirs},
            threads=False,
            floor=("matplotlib's rendering", partial(save, drawn())),
        )


@case("spinsift restore")
def command_line():
    """`spinsift restore`, from PNG to PNG, against a script of blur and non-local means"""
    for count, shape in [(1, (128, 128)), (1, (1100, 1400)), (20, (200, 260))]:
        with tempfile.TemporaryDirectory() as folder:
            sources = [Path(folder, f"{number}.png") for number in range(count)]
            for source in sources:
                dither(Image.fromarray(photograph(*shape))).save(source)
            out, one = Path(folder, "out"), Path(folder, "grey.png")
            ours = [SPINSIFT, "restore", *sources, "-o", one if count == 1 else out, "--force"]
            theirs = [sys.executable, "-c", PEER_SCRIPT, one, *sources]
            compare(
                "{} of {} x {}".format(count, *shape),
                lambda n_jobs, ours=ours: command(*ours, "-j", n_jobs),
                {"OpenCV": lambda theirs=theirs: command(*theirs)},
                floor=("starting Python, NumPy and Pillow", partial(command, *STARTING)),
            )
