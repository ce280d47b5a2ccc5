"""What all plots share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from spinsift._checks import import_extra
from spinsift.io._output import StrPath, replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """Return ``ax``, or the axes of a new pyplot figure of ``size`` inches."""
    if ax is not None:
        return ax
    pyplot = import_extra("matplotlib.pyplot", "plot")
    return pyplot.subplots(figsize=size, layout="constrained")[1]


def new_figure(size: tuple[float, float]) -> Figure:
    """Return a figure for a file: pyplot does not know of it, and it needs no display."""
    return import_extra("matplotlib.figure", "plot").Figure(figsize=size, layout="constrained")


def save_figure(figure: Figure, path: StrPath) -> None:
    """Write a figure, whole or not at all, in the format that its suffix names."""
    with replacing(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:] or "png", dpi=120)


def literal(text: object) -> str:
    """Return a label that matplotlib draws as it is, not as mathematics."""
    return "".join(c if c.isprintable() else " " for c in str(text)).replace("$", r"\$")
