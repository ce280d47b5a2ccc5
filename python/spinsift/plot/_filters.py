"""Pictures of what a filter saw."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from spinsift._checks import check_integer
from spinsift.plot._axes import axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from spinsift.selection import MRMRSelector


def relevance_redundancy(
    selector: MRMRSelector, X: Any, y: Any, *, step: int | None = None, ax: Axes | None = None
) -> Axes:
    """Plot each candidate's relevance against its redundancy at one step of mRMR.

    Good candidates lie at the top left. The feature picked at that step is named, and those
    picked after it are marked.

    Parameters
    ----------
    selector : MRMRSelector
        A fitted selector.
    X, y
        The data that it was fitted to.
    step : int, optional
        How many picks had been made, so that ``selector.order_[step]`` was the next. By default,
        the step of the last pick.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from spinsift import plot, selection
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> selector = selection.MRMRSelector(5).fit(X, y)
    >>> plot.relevance_redundancy(selector, X, y, step=2).get_title()
    'Candidates after 2 picks'
    """
    last = int(selector.get_support().sum()) - 1
    step = last if step is None else check_integer("step", step, 0, last)
    found = selector.candidates(X, y, step)[["redundancy", "relevance"]]
    pick, later = selector.order_[step], selector.order_[step + 1 :]
    ax = axes(ax)

    def draw(features: Any, **style: Any) -> None:
        ax.scatter(found.redundancy[features], found.relevance[features], **style)

    draw(found.index, s=10, color="0.65", linewidths=0, label="candidates")
    if len(later):
        draw(later, s=22, color="C0", label="picked later")
    draw([pick], s=110, color="C3", marker="*", label="picked now")
    name = selector.feature_names_in_[pick] if hasattr(selector, "feature_names_in_") else pick
    ax.annotate(literal(name), tuple(found.loc[pick]), (6, 6), textcoords="offset points")
    units = ("|r|", "F") if selector.criterion in ("fcd", "fcq") else ("bits", "bits")
    ax.set(xlabel=f"redundancy ({units[0]})", ylabel=f"relevance ({units[1]})")
    ax.set_title(f"Candidates after {step} pick{'' if step == 1 else 's'}")
    ax.margins(0.08)
    ax.legend()
    return ax
