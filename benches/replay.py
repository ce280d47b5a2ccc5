"""The replay of rust/core/halftone/restore/replay.rs, one patch at a time in Numba.

It fits that file's calibrations, and is the baseline for the speed of ``identify``.
"""

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter

SIDE, PATCHES, BLUR, WALL, REBOUND, STEEP = 28, 16, 2.1, 0.44, 1.3, 3e-4

# In the order of spinsift.halftone._kernels.KERNELS.
SHARES = np.array(
    [
        np.divide([[0, 0, 0, 7, 0], [0, 3, 5, 1, 0], [0, 0, 0, 0, 0]], 16),
        np.divide([[0, 0, 0, 7, 5], [3, 5, 7, 5, 3], [1, 3, 5, 3, 1]], 48),
        np.divide([[0, 0, 0, 8, 4], [2, 4, 8, 4, 2], [1, 2, 4, 2, 1]], 42),
        np.divide([[0, 0, 0, 8, 4], [2, 4, 8, 4, 2], [0, 0, 0, 0, 0]], 32),
        np.divide([[0, 0, 0, 5, 3], [2, 4, 5, 4, 2], [0, 2, 3, 2, 0]], 32),
        np.divide([[0, 0, 0, 4, 3], [1, 2, 3, 2, 1], [0, 0, 0, 0, 0]], 16),
        np.divide([[0, 0, 0, 2, 0], [0, 1, 1, 0, 0], [0, 0, 0, 0, 0]], 4),
        np.divide([[0, 0, 0, 1, 1], [0, 1, 1, 1, 0], [0, 0, 1, 0, 0]], 8),
    ],
    np.float32,
)


def measures(steps):
    """The two measures of each of 16 scans and 8 kernels. Scans 0 and 8 are upright."""
    pitch = SIDE if min(steps.shape) >= 4 * SIDE else SIDE // 2
    patches = sliding_window_view(steps, (SIDE, SIDE))[::pitch, ::pitch].reshape(-1, SIDE, SIDE)
    patches = patches.astype(np.float32)
    blurred = _blur(patches) / _blur(np.ones_like(patches[:1]))
    slopes = sum(np.diff(blurred, axis=a, prepend=blurred.take([0], a)) ** 2 for a in (1, 2))
    variances = np.minimum(blurred % 1 * (1 - blurred % 1), 0.21).mean((1, 2))
    best = np.argsort((slopes.mean((1, 2)) + 1e-4) / (variances**2 + 1e-9))[:PATCHES]
    weights = np.pad(1 / (STEEP + slopes[best, 2:-2, 2:-2]), [(0, 0), (2, 2), (2, 2)])
    weights /= weights.sum((1, 2), keepdims=True)
    pixels = np.stack([(blurred - patches)[best], weights, 0.8 * (0.5 - blurred[best] % 1)], -1)
    turned = [np.rot90(pixels, turn, (1, 2))[:, :, ::way] for turn in range(4) for way in (1, -1)]
    squares = [
        [_replay(np.ascontiguousarray(view), shares, serpentine) for shares in SHARES]
        for serpentine in (False, True)
        for view in turned
    ]
    logarithms = np.log(np.add(squares, [[1e-3], [0.1]]))
    return np.average(logarithms, -1, 1 / np.arange(4, 4 + len(best)))


def _blur(patches):
    return gaussian_filter(patches, BLUR, mode="constant", truncate=2.5, axes=(1, 2))


@numba.njit(fastmath=True)
def _replay(pixels, shares, serpentine):
    squares, loss = np.zeros((2, len(pixels)), np.float32), np.float32(1 - shares.sum())
    for patch in range(len(pixels)):
        errors = np.zeros((SIDE + 2, SIDE + 4), np.float32)
        for row in range(SIDE):
            way = -1 if serpentine and row % 2 else 1
            for step in range(SIDE):
                column = step if way > 0 else SIDE - 1 - step
                error = errors[row, column + 2] + pixels[patch, row, column, 0]
                error += loss * pixels[patch, row, column, 2]
                excess = error - min(max(error, np.float32(-WALL)), np.float32(WALL))
                error -= np.float32(1 + REBOUND) * excess
                squares[0, patch] += excess * excess * pixels[patch, row, column, 1]
                squares[1, patch] += error * error * pixels[patch, row, column, 1]
                for down in range(3):
                    for right in range(1 if down == 0 else -2, 3):
                        share = shares[down, 2 + right]
                        errors[row + down, column + 2 + way * right] += share * error
    return squares
