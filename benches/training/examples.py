"""Training examples for the two networks, made with the package's own solver and blur."""

import numpy as np
from PIL import Image

from benches import halftoners
from benches.training.pictures import picture
from spinsift.halftone import Model, dither, restore

SIDE = 96
DIFFERENCE_GAIN = 8

_CUT = 8  # even, so that a serpentine scan keeps its phase
_KERNELS = {
    "floyd-steinberg": 0.52,
    "jarvis": 0.12,
    "stucki": 0.09,
    "atkinson": 0.11,
    "burkes": 0.04,
    "sierra": 0.04,
    "sierra-two-row": 0.03,
    "sierra-lite": 0.05,
}


def after_solver(rng):
    original = picture(SIDE + _CUT, rng, hard_share=0.08)
    levels = 2 if rng.random() < 0.88 else int(rng.choice([3, 4, 4, 8, 16]))
    model = _any_diffusion(rng)
    clean = dither(original, kernel=model.kernel, serpentine=model.serpentine, levels=levels)
    is_noisy = levels == 2 and rng.random() < 0.1
    halftone = halftoners.flipped(clean, rng.uniform(0.001, 0.015), rng) if is_noisy else clean
    return _example(original, halftone, halftone != clean, levels, model, rng)


def after_blur(rng):
    original = picture(SIDE + _CUT, rng, hard_share=0.25)
    levels = 2 if rng.random() < 0.88 else int(rng.choice([3, 4, 4, 8, 16]))
    kinds = [_ordered, _diffused] if levels > 2 else list(_OTHER_KINDS)
    shares = None if levels > 2 else list(_OTHER_KINDS.values())
    halftone = rng.choice(kinds, p=shares)(original, rng, levels)
    return _example(original, halftone, np.zeros(halftone.shape), levels, Model(None), rng)


def _example(original, halftone, flips, levels, model, rng):
    """The network's four inputs, then the correction and the flips that it should give.

    The inputs are those of `encode` in rust/core/halftone/restore/network.rs.
    """
    top, left = _CUT * rng.integers(2, size=2)
    original, halftone, flips = (
        image[top : top + SIDE, left : left + SIDE] for image in (original, halftone, flips)
    )
    try:
        estimate = restore(halftone, model=model, refine=False, keep_line_art=False, n_jobs=1)
    except ValueError:  # a soft copy of a picture that had hardly any dots
        return None
    black, white = (int(halftone.min()), int(halftone.max())) if levels > 2 else (0, 255)
    truth, dots, guess = (
        (image.astype(np.float32) - black) * ((levels - 1) / 255)
        for image in (original, halftone, estimate)
    )
    below_white = (white - black) * ((levels - 1) / 255) - guess
    planes = [
        np.diff(guess, axis=1, append=guess[:, -1:]) * DIFFERENCE_GAIN,
        np.diff(guess, axis=0, append=guess[-1:]) * DIFFERENCE_GAIN,
        dots - guess,
        np.minimum(below_white, 1) - np.minimum(guess, 1),
        (truth - guess) * DIFFERENCE_GAIN,
        flips,
    ]
    return np.stack(planes, axis=-1).astype(np.float16)


def _any_diffusion(rng):
    return Model(str(rng.choice(list(_KERNELS), p=list(_KERNELS.values()))), rng.random() < 0.3)


def _turned(make):
    """Halftones in any of the eight orientations."""

    def turned(original, rng, levels):
        turns, step = rng.integers(4), rng.choice([-1, 1])
        halftone = make(np.ascontiguousarray(np.rot90(original, turns)[::step]), rng, levels)
        return np.rot90(halftone[::step], -turns)

    return turned


@_turned
def _diffused(original, rng, levels):
    model = _any_diffusion(rng)
    return dither(original, kernel=model.kernel, serpentine=model.serpentine, levels=levels)


@_turned
def _ordered(original, rng, levels):
    masks = {"bayer2": 0.03, "bayer4": 0.27, "bayer8": 0.4, "bayer16": 0.1, "blue-noise": 0.2}
    return dither(
        original, kernel=str(rng.choice(list(masks), p=list(masks.values()))), levels=levels
    )


@_turned
def _clustered(original, rng, levels):
    if rng.random() < 0.4:
        return halftoners.screen(original, rng.uniform(3.5, 8), rng.choice([15, 45, 45, 75]))
    grids = [(2 * 2**0.5, 45), (3 * 2**0.5, 45), (4 * 2**0.5, 45), (4, 0), (6, 0), (8, 0)]
    return halftoners.screen(original, *grids[rng.integers(len(grids))])


@_turned
def _riemersma(original, rng, levels):
    return halftoners.riemersma(original)


def _noisy(original, rng, levels):
    source = _diffused if rng.random() < 0.9 else _ordered
    return halftoners.flipped(source(original, rng, levels), 10 ** rng.uniform(-2.4, -1.4), rng)


def _resampled(original, rng, levels):
    side = round(len(original) / rng.choice([rng.uniform(0.7, 1), rng.uniform(1, 2), 2, 3]))
    halftone = _diffused(halftoners.resized(original, (side, side)), rng, levels)
    methods = [Image.Resampling.NEAREST, Image.Resampling.BILINEAR, Image.Resampling.BICUBIC]
    copy = halftoners.resized(halftone, original.shape, methods[rng.integers(3)])
    return (copy > 127) * np.uint8(255) if rng.random() < 0.3 else copy


def _scanned(original, rng, levels):
    halftone = rng.choice([_diffused, _clustered])(original, rng, levels)
    return halftoners.scanned(np.ascontiguousarray(halftone), rng.uniform(0.2, 0.6), 6, rng)


def _random(original, rng, levels):
    return (original > rng.uniform(0, 255, original.shape)) * np.uint8(255)


_OTHER_KINDS = {
    _ordered: 0.26,
    _clustered: 0.14,
    _riemersma: 0.12,
    _noisy: 0.14,
    _diffused: 0.16,
    _resampled: 0.13,
    _scanned: 0.03,
    _random: 0.02,
}
