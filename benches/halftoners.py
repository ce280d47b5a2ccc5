"""Halftones as other programs make them, and as copying damages them. All take uint8 grey."""

import io
import pydoc
import shutil
import subprocess

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from benches.peers.harness import Unavailable


def through(image, *words):
    """What a program that filters standard input makes of the image."""
    if shutil.which(words[0]) is None:
        raise Unavailable(f"{words[0]} is not installed")
    source = io.BytesIO()
    Image.fromarray(image).save(source, "PPM")
    done = subprocess.run(words, input=source.getvalue(), capture_output=True, check=True)
    return np.asarray(Image.open(io.BytesIO(done.stdout)).convert("L"))


def pillow(image):
    return np.asarray(Image.fromarray(image).convert("1").convert("L"))


def imagemagick(image, method="FloydSteinberg"):
    return through(image, "convert", "-", "-dither", method, "-remap", "pattern:gray50", "pgm:-")


def riemersma(image):
    return imagemagick(image, "Riemersma")


def netpbm(image):
    return through(image, "pgmtopbm", "-fs", "-randomseed=1")


def screen(image, wavelength=4 * 2**0.5, degrees=45):
    """Clustered dots on a square grid. The default repeats every 8 pixels."""
    rows, columns = np.indices(image.shape) * (2 * np.pi / wavelength)
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    along, across = columns * cosine + rows * sine + 0.3, rows * cosine - columns * sine + 0.1
    spot = (np.cos(along) + 1.01 * np.cos(across)).round(6)
    _, rank, count = np.unique(spot, return_inverse=True, return_counts=True)
    thresholds = (count.cumsum() - count / 2)[rank] / spot.size
    return (image > 255 * thresholds) * np.uint8(255)


def flipped(halftone, share, rng):
    return np.where(rng.random(halftone.shape) < share, 255 - halftone, halftone)


def resized(image, shape, method=Image.Resampling.LANCZOS):
    return np.asarray(Image.fromarray(image).resize(shape[::-1], method))


def scanned(halftone, sigma, noise, rng):
    """A grey copy through a soft lens."""
    soft = np.asarray(Image.fromarray(halftone).filter(ImageFilter.GaussianBlur(sigma)))
    return (soft + rng.normal(0, noise, soft.shape)).clip(0, 255).round().astype(np.uint8)


def text_page(shape, size, mode="1"):
    """Black words on white, in Pillow's own font at ``size`` pixels. Mode "L" is antialiased."""
    words = pydoc.render_doc(str, renderer=pydoc.plaintext).replace("|", " ").split()
    page, font = Image.new(mode, shape[::-1], 255), ImageFont.load_default(size)
    for line, top in enumerate(range(size, shape[0] - 2 * size, round(1.25 * size))):
        some = words[line * 37 % 1000 :][: shape[1] // size]
        ImageDraw.Draw(page).text((size, top), " ".join(some), 0, font)
    return np.array(page.convert("L"))
