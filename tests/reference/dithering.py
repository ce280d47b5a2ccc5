"""Dithering one pixel at a time, in Python's integers."""

import itertools
import math

import numpy as np

# Rows of numerators, with the pixel in the middle of the first, and the least divisor from 16 up.
KERNELS = {
    "floyd-steinberg": ([[0, 0, 7], [3, 5, 1]], 16),
    "jarvis": ([[0, 0, 0, 7, 5], [3, 5, 7, 5, 3], [1, 3, 5, 3, 1]], 48),
    "stucki": ([[0, 0, 0, 8, 4], [2, 4, 8, 4, 2], [1, 2, 4, 2, 1]], 42),
    "burkes": ([[0, 0, 0, 4, 2], [1, 2, 4, 2, 1]], 16),
    "sierra": ([[0, 0, 0, 5, 3], [2, 4, 5, 4, 2], [0, 2, 3, 2, 0]], 32),
    "sierra-two-row": ([[0, 0, 0, 4, 3], [1, 2, 3, 2, 1]], 16),
    "sierra-lite": ([[0, 0, 8], [4, 4, 0]], 16),
    "atkinson": ([[0, 0, 0, 2, 2], [0, 2, 2, 2, 0], [0, 0, 2, 0, 0]], 16),
}


def diffuse(values, kernel, quantise, *, serpentine=False, strength=1.0):
    """The ink of each pixel, where ``quantise(wanted)`` gives an ink and the error."""
    numerators, divisor = kernel
    reciprocal = int(65536 * strength / divisor) + 1
    height, width = values.shape[:2]
    received = np.zeros(values.shape, np.int64)
    inks = np.zeros((height, width), np.uint8)
    for y in range(height):
        direction = -1 if serpentine and y % 2 else 1
        for x in range(width)[::direction]:
            product = received[y, x] * reciprocal
            share = (product + 2**15) >> 16 if serpentine else (product >> 16) + (product < 0)
            inks[y, x], error = quantise(values[y, x] + share)
            for down, row in enumerate(numerators[: height - y]):
                for right, numerator in enumerate(row, -(len(row) // 2)):
                    if numerator and 0 <= x + direction * right < width:
                        received[y + down, x + direction * right] += numerator * error
    return inks


def error_bits(kernel):
    return 16 - math.ceil(math.log2(kernel[1]))


def grey_levels(levels):
    return [math.floor(255 * level / (levels - 1) + 0.5) for level in range(levels)]


def places(image, levels, step):
    """Each 8-bit grey's place on a ladder that has its levels ``step`` apart."""
    if 255 % (levels - 1) == 0:
        return image.astype(np.int64) * 257 * ((levels - 1) * step + 1) >> 16
    return np.floor(np.interp(image, grey_levels(levels), range(levels)) * step + 0.5).astype(int)


def diffuse_greys(image, kernel, levels=2, **options):
    step = 2 ** min(error_bits(kernel), 16 - math.ceil(math.log2(levels)))

    def quantise(wanted):
        level = (wanted + step // 2) // step
        return level, wanted - level * step

    return diffuse(places(image, levels, step), kernel, quantise, **options)


def nearest(colors, top):
    """A quantiser for colours, which takes the darker of two that are equally near."""
    luma = (np.array(colors) @ [19595, 38470, 7471] + 0x8000) >> 16
    order = np.argsort(luma, kind="stable")
    scaled = np.array(colors) * (top // 255)

    def quantise(wanted):
        wanted = np.clip(wanted, 0, top)
        ink = order[((scaled[order] - wanted) ** 2).sum(axis=1).argmin()]
        return ink, wanted - scaled[ink]

    return quantise, list(order)


def diffuse_colors(image, kernel, colors, **options):
    factor = 2 ** (error_bits(kernel) - 9)
    quantise, _ = nearest(colors, 255 * factor)
    return diffuse(image.astype(np.int64) * factor, kernel, quantise, **options)


def bayer(side):
    if side == 1:
        return np.zeros((1, 1), int)
    quarter = 4 * bayer(side // 2)
    return np.block([[quarter, quarter + 2], [quarter + 3, quarter + 1]])


def tiled_thresholds(ranks, shape):
    thresholds = (ranks + 0.5) / (ranks.max() + 1)
    return thresholds[np.ix_(*(np.arange(n) % m for n, m in zip(shape, ranks.shape, strict=True)))]


def order_greys(image, ranks, levels=2, strength=1.0):
    step = 2 ** min(12, 16 - math.ceil(math.log2(levels)))
    offsets = (0.5 + strength * (0.5 - tiled_thresholds(ranks, image.shape))) * step
    return (places(image, levels, step) + offsets.astype(int)) // step


def order_colors(image, ranks, colors):
    """Knoll's pattern dithering, with a mixture of 32 unequal parts."""
    quantise, order = nearest(colors, 2040)
    thresholds = tiled_thresholds(ranks, image.shape[:2])
    inks = np.zeros(image.shape[:2], np.uint8)
    for at in itertools.product(*map(range, inks.shape)):
        mixture, owed = [], 0
        for part, following in itertools.pairwise([8, 6, 5, 4, 3, 3, 2, 1, 1]):
            wanted = image[at].astype(int) * 8 + owed
            ink, _ = quantise(wanted)
            error = wanted - np.multiply(colors[ink], 8)
            owed = np.clip(error * (8192 * part // following) // 8192, -2040, 2040)
            mixture += [ink] * part
        inks[at] = sorted(mixture, key=order.index)[int((1 - thresholds[at]) * 32)]
    return inks


def pack(codes, bits, invert, bit_order, align, blank):
    per_byte, rows = 8 // bits, []
    for row in codes.tolist():
        row += [blank] * (-len(row) % (per_byte * align))
        groups = [row[at : at + per_byte] for at in range(0, len(row), per_byte)]
        groups = groups if bit_order == "little" else [group[::-1] for group in groups]
        packed = [sum(code << bits * at for at, code in enumerate(group)) for group in groups]
        rows.append([255 - byte if invert else byte for byte in packed])
    return np.array(rows, np.uint8)
