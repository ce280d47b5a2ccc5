"""The solver, a sampler of its posterior and the network, in plain NumPy.

Images are in steps from black. Errors have a border of PAD unknowns on every side.
"""

from pathlib import Path

import numpy as np
from scipy import ndimage, sparse, special

PAD = 4
BONDS = [(0, 1, 1.0), (1, 0, 1.0), (1, 1, 0.25), (1, -1, 0.25)]
BOUND = 40
WEIGHTS = Path(__file__).parents[2] / "rust/core/halftone/restore/weights"


def taps_of(matrix):
    """(rows down, columns right, share) for a kernel whose pixel is the middle of the first row."""
    matrix = np.array(matrix, float) / max(np.sum(matrix), 1)
    return [(r, c - matrix.shape[1] // 2, matrix[r, c]) for r, c in np.argwhere(matrix)]


def operator(shape, taps, serpentine):
    """I − H, from the padded errors to the pixels."""
    padded = (shape[0] + 2 * PAD, shape[1] + 2 * PAD)
    matrix = sparse.dok_array((shape[0] * shape[1], padded[0] * padded[1]))
    for pixel, (row, column) in enumerate(np.ndindex(shape)):
        for down, right, share in [(0, 0, -1.0), *taps]:
            direction = -1 if serpentine and (row - down) % 2 else 1
            source = (PAD + row - down, PAD + column - direction * right)
            matrix[pixel, source[0] * padded[1] + source[1]] -= share
    return matrix.tocsr()


def blur(image, sigma):
    options = {"sigma": sigma, "radius": int(2.5 * sigma + 0.5), "mode": "constant"}
    inside = ndimage.gaussian_filter(np.ones(image.shape), **options)
    return ndimage.gaussian_filter(image, **options) / inside


def prior(image, strength, floor):
    """The weighted Laplacian, and each pixel's stiffness."""
    number = np.arange(image.size).reshape(image.shape)
    laplacian, stiffness = sparse.csr_array((image.size, image.size)), np.zeros(image.shape)
    for down, right, share in BONDS:
        beyond = np.pad(number, 1, constant_values=-1)[1 + down :, 1 + right :]
        other = beyond[: image.shape[0], : image.shape[1]]
        squares = (other >= 0) * (image - image.ravel()[other]) ** 2
        weights = (other >= 0) * share * strength / (floor**2 + blur(squares, 1.3))
        identity = sparse.eye_array(image.size, format="csr")
        difference = identity - identity[other.ravel()]
        laplacian += difference.T @ sparse.diags_array(weights.ravel()) @ difference
        stiffness += weights * (0.6 if down and right else 1)
    return laplacian, stiffness


def solve(halftone, taps, serpentine, top=1):
    """The estimate after the solver's rounds of accelerated proximal steps."""
    spread = operator(halftone.shape, taps, serpentine)
    down, across = np.indices((16, 16)) * np.pi / 8
    gain = np.abs(1 - sum(w * np.exp(1j * (d * down + r * across)) for d, r, w in taps)).max() ** 2
    errors = ahead = np.zeros(spread.shape[1])
    estimate, taken = blur(halftone, 1.4), 0
    for floor, steps in [(0.032, 20), (0.011, 12), (0.011, 12)]:
        laplacian, stiffness = prior(estimate, 1, floor)
        stiffness = np.pad(
            ndimage.maximum_filter(stiffness, 3), PAD, constant_values=2.3 / floor**2
        )
        step = 1 / (2.9 * max(gain, 1) * (stiffness.ravel() + BOUND / 2))
        for _ in range(steps):
            image = halftone.ravel() + spread @ ahead
            gradient = spread.T @ (laplacian @ image + BOUND * (image - image.clip(0, top)))
            moved = ahead - step * gradient
            new = (
                np.hypot(moved + 0.5, (8 * step) ** 0.5) - np.hypot(moved - 0.5, (8 * step) ** 0.5)
            ) / 2
            errors, ahead = new, new + min(taken / (taken + 2), 0.92) * (new - errors)
            taken += 1
        estimate = halftone + (spread @ errors).reshape(halftone.shape)
    return estimate.clip(0, top)


def posterior(halftone, taps, serpentine, rng, chains=200, sweeps=150):
    """The mean and deviation by Gibbs sampling, one error at a time from its truncated normal.

    The soft bound on the image is left out, so the halftone should be far from black and white.
    """
    spread = operator(halftone.shape, taps, serpentine).toarray()
    spread = spread[:, spread.any(axis=0)]
    laplacian = prior(solve(halftone, taps, serpentine), 0.18, 0.012)[0].toarray()
    precision, pull = spread.T @ laplacian @ spread, spread.T @ laplacian @ halftone.ravel()
    errors, samples = np.zeros((len(pull), chains)), []
    for _ in range(sweeps):
        for at, row in enumerate(precision):
            centre, scale = errors[at] - (row @ errors + pull[at]) / row[at], row[at] ** -0.5
            low, high = (special.ndtr((wall - centre) / scale) for wall in (-0.5, 0.5))
            errors[at] = (centre + scale * special.ndtri(rng.uniform(low, high))).clip(-0.5, 0.5)
        samples.append((halftone.reshape(-1, 1) + spread @ errors).clip(0, 1))
    kept = np.concatenate(samples[sweeps // 2 :], axis=1)
    return kept.mean(axis=1).reshape(halftone.shape), kept.std(axis=1).reshape(halftone.shape)


def refine(name, halftone, estimate, top=1):
    """The estimate with the correction of the network of that name, in floating point."""
    numbers = np.fromfile(WEIGHTS / f"{name}.bin", "<i2").astype(float)
    hidden = np.stack(
        [
            8 * np.diff(estimate, axis=1, append=estimate[:, -1:]),
            8 * np.diff(estimate, axis=0, append=estimate[-1:]),
            halftone - estimate,
            np.minimum(top - estimate, 1) - np.minimum(estimate, 1),
        ],
        axis=-1,
    )
    height, width = halftone.shape
    for outputs, spacing in zip([16] * 6 + [2], [1, 1, 2, 1, 2, 1, 1], strict=True):
        count = outputs * 9 * hidden.shape[2]
        weights, biases, numbers = np.split(numbers, [count, count + outputs])
        is_residual = outputs == hidden.shape[2]
        padded = np.pad(
            hidden.clip(min=0) if is_residual else hidden, [(spacing,), (spacing,), (0,)]
        )
        taps = [padded[r * spacing :, c * spacing :][:height, :width] for r, c in np.ndindex(3, 3)]
        result = (
            np.concatenate(taps, axis=2) @ weights.reshape(outputs, -1).T / 4096 + biases / 1024
        )
        hidden = hidden + result if is_residual else result
    correction = estimate + hidden[..., 0] / 8 - halftone
    if top > 1:
        trust = {"after_solver": 1.0, "after_blur": 0.3}[name]
        correction *= trust / np.maximum(blur((halftone - blur(halftone, 1.5)) ** 2, 1.5), trust)
    return (halftone + correction).clip(0, top)
