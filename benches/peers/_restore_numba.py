"""The samplers of `mpm` and `posterior` as scalar Numba."""

import numba
import numpy as np


@numba.njit(fastmath=True)
def mpm_sums(bits, levels, coupling, field, temperature, sweeps, burn_in):
    """The heat bath, with the weights that `mpm` has and an inlined generator."""
    height, width = bits.shape
    state = np.zeros((height + 2, width + 2), np.uint8)
    state[1:-1, 1:-1] = bits * (levels - 1)
    sums, squares = np.zeros(bits.shape, np.uint32), np.zeros(bits.shape, np.uint32)
    softest, reach = (2 * coupling + field) / temperature, 1
    while reach < levels - 1 and softest * reach * (reach + 1) < 24 * np.log(2):
        reach += 1
    totals = np.empty(2 * reach + 1, np.float32)
    a, b = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD1B54A32D192ED03)
    for sweep in range(sweeps):
        for colour in range(2):
            for y in range(height):
                for x in range((y + colour) % 2, width, 2):
                    count = 4 - (y == 0) - (y == height - 1) - (x == 0) - (x == width - 1)
                    around = (
                        state[y, x + 1]
                        + state[y + 2, x + 1]
                        + state[y + 1, x]
                        + state[y + 1, x + 2]
                    )
                    pull = coupling * count + field
                    centre = (coupling * around + field * bits[y, x] * (levels - 1)) / pull
                    uniform = np.float32((a + b) >> np.uint64(40)) * np.float32(2.0**-24)
                    b ^= a
                    a = (a << np.uint64(24) | a >> np.uint64(40)) ^ b ^ (b << np.uint64(16))
                    b = b << np.uint64(37) | b >> np.uint64(27)
                    level = _draw(centre, pull / temperature, levels, reach, uniform, totals)
                    state[y + 1, x + 1] = level
                    if sweep >= burn_in:
                        sums[y, x] += level
                        squares[y, x] += level * level
    return sums, squares


@numba.njit(fastmath=True, inline="always")
def _draw(centre, stiffness, levels, reach, uniform, totals):
    nearest = int(centre + 0.5)
    up = np.exp(np.float32(stiffness * (2 * (centre - nearest) - 1)))
    down = np.exp(np.float32(stiffness * (2 * (nearest - centre) - 1)))
    decay, above, below, total = up * down, np.float32(1), np.float32(1), np.float32(1)
    totals[0] = total
    for step in range(1, reach + 1):
        above, below = above * up * (nearest + step < levels), below * down * (nearest >= step)
        up, down = up * decay, down * decay
        totals[2 * step - 1] = total + above
        totals[2 * step] = total = total + above + below
    point, index = uniform * total, 0
    for at in range(2 * reach):
        index += totals[at] <= point
    return nearest + (index + 1) // 2 * (2 * (index % 2) - 1)


@numba.njit(fastmath=True)
def posterior_sums(dots, blurred, sweeps):
    """Metropolis moves of Floyd-Steinberg's errors, under bonds that follow the blur's edges."""
    image, errors = dots.copy(), np.zeros_like(dots)
    sums, squares = np.zeros_like(dots), np.zeros_like(dots)
    across = 0.18 / (0.012**2 + (blurred[:, 1:] - blurred[:, :-1]) ** 2)
    down = 0.18 / (0.012**2 + (blurred[1:] - blurred[:-1]) ** 2)
    shares = ((0, 0, 1.0), (0, 1, -7 / 16), (1, -1, -3 / 16), (1, 0, -5 / 16), (1, 1, -1 / 16))
    for _ in range(sweeps):
        for row in range(1, dots.shape[0] - 2):
            for column in range(2, dots.shape[1] - 2):
                move, rise = 0.1 * (np.random.random() - 0.5), 0.0  # noqa: NPY002
                if abs(errors[row, column] + move) > 0.5:
                    continue
                for below, right, share in shares:
                    y, x, step = row + below, column + right, share * move
                    middle = image[y, x] + step / 2
                    rise += step * across[y, x - 1] * (middle - image[y, x - 1])
                    rise += step * across[y, x] * (middle - image[y, x + 1])
                    rise += step * down[y - 1, x] * (middle - image[y - 1, x])
                    rise += step * down[y, x] * (middle - image[y + 1, x])
                    image[y, x] += step
                if rise < 0 or np.random.random() < np.exp(-rise):  # noqa: NPY002
                    errors[row, column] += move
                else:
                    for below, right, share in shares:
                        image[row + below, column + right] -= share * move
        sums += image
        squares += image * image
    return sums, squares
