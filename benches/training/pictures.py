"""Endless small grey pictures to train on: pieces of photographs, and collages of them.

The photographs come with scientific Python packages. None of them is in a reported benchmark.
"""

from functools import cache

import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image, ImageDraw, ImageFont
from scipy import datasets, ndimage
from skimage import data
from sklearn.datasets import load_sample_image

# Each with how often it is drawn, which follows how much varied detail it has.
_PHOTOGRAPHS = [
    (data.camera, 3),
    (data.chelsea, 2),
    (data.coffee, 3),
    (data.coins, 1),
    (data.rocket, 1.2),
    (data.brick, 0.7),
    (data.gravel, 0.7),
    (data.grass, 0.7),
    (data.immunohistochemistry, 0.7),
    (data.text, 0.3),
    (data.hubble_deep_field, 0.8),
    (datasets.ascent, 3.5),
    (datasets.face, 2),
    (lambda: Image.open(get_sample_data("grace_hopper.jpg")), 2),
    (lambda: load_sample_image("china.jpg"), 4),
    (lambda: load_sample_image("flower.jpg"), 1),
]


@cache
def photographs():
    return [Image.fromarray(np.uint8(load())).convert("L") for load, _ in _PHOTOGRAPHS]


def picture(side, rng, hard_share):
    """A square uint8 picture, which is largely black or white with the chance ``hard_share``."""
    make = rng.choice([_piece, _collage, _striped, _shaded], p=[0.69, 0.15, 0.12, 0.04])
    values = make(side, rng)
    kind = rng.random()
    if kind < hard_share:
        values = _hardened(values, rng)
    elif kind < 0.65:
        mean = 0.6 * values.mean() + 0.4 * rng.uniform(40, 215)
        values = (values - values.mean()) * rng.uniform(0.6, 1.3) + mean
    return (255 - values if rng.random() < 0.35 else values).clip(0, 255).round().astype(np.uint8)


def _hardened(values, rng):
    """A night scene, a blown-out sky or a silhouette, sharp or soft."""
    edge = np.quantile(values, rng.uniform(0.1, 0.9))
    hard = ((values - edge) * 2 ** rng.uniform(0, 2.5) + rng.choice([0, 20, 128])).clip(0, 255)
    inset = rng.choice([0, rng.uniform(0, 25)])
    soft = ndimage.gaussian_filter(hard, rng.choice([0, 0, rng.uniform(0.4, 2)]))
    return inset + soft * (1 - 2 * inset / 255)


def _piece(side, rng):
    shares = np.array([share for _, share in _PHOTOGRAPHS])
    source = photographs()[rng.choice(len(shares), p=shares / shares.sum())]
    span = int(min(side * rng.choice([0.8, 1, 1, 1, 1.2, 1.5, 2]), *source.size))
    left, top = (rng.integers(length - span + 1) for length in source.size)
    piece = source.resize(
        (side, side), Image.Resampling.LANCZOS, (left, top, left + span, top + span)
    )
    return np.rot90(np.asarray(piece, float), rng.integers(4))[:: rng.choice([-1, 1])]


def _shaded(side, rng):
    coarse = rng.uniform(-20, 275) + rng.normal(0, rng.choice([0, 10, 40, 80]), (3, 3))
    return np.asarray(Image.fromarray(coarse.astype("f")).resize((side, side)), float)


def _collage(side, rng):
    """Shapes, thin lines and letters, each filled with a picture of its own."""
    values, fine = _piece(side, rng), 3 * side
    for _ in range(rng.integers(2, 9)):
        mask = Image.new("L", (fine, fine))
        pen, corners = ImageDraw.Draw(mask), rng.uniform(-0.3 * fine, 1.3 * fine, (3, 2))
        box = np.sort(corners[:2], axis=0).ravel().tolist()
        match rng.integers(6):
            case 0:
                pen.polygon(corners.ravel().tolist(), 255)
            case 1:
                pen.ellipse(box, 255)
            case 2:
                pen.rectangle(box, 255)
            case 3:
                font = ImageFont.load_default(int(rng.integers(30, 110)))
                pen.text(corners[0].tolist(), rng.bytes(6).hex(), 255, font, anchor="mm")
            case _:
                pen.line(corners.ravel().tolist(), 255, int(rng.integers(2, 10)))
        cover = np.asarray(mask.resize((side, side), Image.Resampling.BICUBIC)) / 255
        values += cover * (rng.choice([_piece, _shaded])(side, rng) - values)
    return values


def _striped(side, rng):
    """Cloth, fences and tiles: gently bent waves over part of a photograph."""
    values, (down, right) = _piece(side, rng), np.indices((side, side)) / side
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)], p=[0.15, 0.15, 0.7])
    waves = np.zeros_like(values)
    for turn in [0, np.pi / 2][: rng.choice([1, 1, 1, 2])]:
        along = right * np.cos(angle + turn) + down * np.sin(angle + turn)
        bent = along + rng.normal(0, 0.08) * down * right + rng.normal(0, 0.08) * along**2
        wave = np.sin(2 * np.pi * side * rng.uniform(0.06, 0.36) * bent)
        waves += rng.uniform(8, 45) * (wave + rng.choice([0, 0.5]) * wave**2)
    region = _shaded(side, rng) + rng.choice([0, 1]) * values
    return 0.8 * values + 25 + waves * (region >= np.quantile(region, rng.uniform(0, 0.7)))
