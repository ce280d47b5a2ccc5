"""How well dithering keeps tone and colour: ``python -m benches.quality.dither``."""

import dithering
import numpy as np
from PIL import Image

from benches.peers.harness import row
from spinsift.halftone import Palette, dither
from spinsift.halftone._kernels import KERNELS


def worst_tone_error(**options):
    """The largest error in the mean of a flat 512 x 512 grey, as a share of full scale."""
    flats = (np.full((512, 512), grey, np.uint8) for grey in range(256))
    return max(abs(dither(flat, **options).mean() - flat[0, 0]) for flat in flats) / 255


def tone():
    row("kernel", "raster", "serpentine")
    row("---", "--:", "--:")
    for kernel in KERNELS:
        errors = (worst_tone_error(kernel=kernel, serpentine=turns) for turns in (False, True))
        row(kernel, *(f"{error:.2%}" for error in errors))
    for mask in ("bayer", "blue-noise"):
        row(mask, f"{worst_tone_error(kernel=mask):.2%}", "")


def pillows_bits(count=1000):
    generator, same = np.random.default_rng(0), 0
    for _ in range(count):
        low, high = sorted(generator.integers(0, 256, 2))
        image = generator.integers(low, high + 1, generator.integers(1, 900, 2), dtype=np.uint8)
        same += np.array_equal(dither(image) > 0, Image.fromarray(image).convert("1"))
    print(f"\nPillow's bits: {same} of {count} random images\n")


def colour():
    """The error in the mean of flat colours that the seven inks can mix, in levels of 255."""
    inks = Palette.preset("acep7-pure").colors
    colors = np.rint(np.random.default_rng(0).dirichlet(np.full(7, 0.5), 300) @ inks)
    holder = Image.new("P", (1, 1))
    holder.putpalette(np.uint8(inks).tobytes())
    methods = {
        "Floyd-Steinberg": lambda flat: dither(flat, palette=inks),
        "Floyd-Steinberg, Pillow": lambda f: (
            Image.fromarray(f).quantize(palette=holder).convert("RGB")
        ),
        "Bayer": lambda flat: dither(flat, palette=inks, kernel="bayer"),
        "Bayer, dithering": lambda flat: dithering.dither(flat, "bayer8x8", palette=inks),
    }
    row("method", "mean error", "worst")
    row("---", "--:", "--:")
    for name, method in methods.items():
        flats = (np.full((128, 128, 3), color, np.uint8) for color in colors)
        errors = abs(np.array([np.mean(method(flat), axis=(0, 1)) for flat in flats]) - colors)
        row(name, f"{errors.mean():.1f}", f"{errors.max():.1f}")


if __name__ == "__main__":
    tone()
    pillows_bits()
    colour()
