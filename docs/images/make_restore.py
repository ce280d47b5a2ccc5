"""Draws restore.png: part of examples/astronaut.jpg, dithered, then blurred and restored."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from spinsift import plot
from spinsift.halftone import dither, restore
from spinsift.plot._axes import new_figure, save_figure

HERE = Path(__file__).parent

original = np.asarray(Image.open(HERE.parents[1] / "examples" / "astronaut.jpg").convert("L"))
dots = dither(original)
images = {"dither": dots, "Gaussian blur": gaussian_filter(dots, 1.2), "restore": restore(dots)}
figure = new_figure((8.2, 2.2))
plot.comparison(images, original=original, region=np.s_[60:178, 165:283], ax=figure.subplots())
save_figure(figure, HERE / "restore.png")
