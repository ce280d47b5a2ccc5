"""Pictures of a search and of an assessment."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spinsift._checks import check_integer
from spinsift.plot._axes import axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from spinsift.selection import Assessment, WrapperSelector

_LONGEST_LABEL = 40


def score_by_size(
    selector: WrapperSelector, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the best search score at each subset size, and ring the answer.

    Parameters
    ----------
    selector : WrapperSelector
        A fitted selector.
    label : str, optional
        The curve's name in a legend, to compare searches on one ``ax``.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from spinsift.selection import WrapperSelector
    >>> selector = WrapperSelector("lda", search="sffs").fit(*load_wine(return_X_y=True))
    >>> score_by_size(selector).get_ylabel()
    'accuracy in the search'
    """
    best = selector.best_by_size_
    ax = axes(ax)
    scores = [subset.score for subset in best.values()]
    (curve,) = ax.plot(list(best), scores, marker=".", label=label and literal(label))
    chosen = set(np.flatnonzero(selector.support_).tolist())
    for size, subset in best.items():
        if set(subset.features) == chosen:
            ax.plot(size, subset.score, "o", color=curve.get_color(), fillstyle="none", ms=12)
    ax.set(xlabel="features", ylabel=_score_label(selector))
    ax.locator_params(axis="x", integer=True)
    if label:
        ax.legend()
    return ax


def search_trace(selector: WrapperSelector, *, ax: Axes | None = None) -> Axes:
    """Plot the score after each move of a search, coloured by size, and the best so far.

    Parameters
    ----------
    selector : WrapperSelector
        A fitted selector. For the bagged search, the moves are those along its final ranking.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from spinsift.selection import WrapperSelector
    >>> selector = WrapperSelector("lda", search="tfs").fit(*load_wine(return_X_y=True))
    >>> search_trace(selector).get_xlabel()
    'move'
    """
    history = selector.history_
    ax = axes(ax)
    moves, scores = np.arange(1, len(history) + 1), history["score"]
    ax.plot(moves, scores, color="0.8", linewidth=0.6, zorder=1)
    dots = ax.scatter(moves, scores, c=history["size"], s=8, zorder=2)
    ax.step(moves, scores.cummax(), where="post", color="C3", label="best so far")
    ax.figure.colorbar(dots, ax=ax, label="features").ax.locator_params(axis="y", integer=True)
    ax.set(xlabel="move", ylabel=_score_label(selector))
    ax.locator_params(axis="x", integer=True)
    ax.legend(loc="lower right")
    return ax


def selection_frequency(assessment: Assessment, *, top: int = 30, ax: Axes | None = None) -> Axes:
    """Plot the share of folds that selected each column, commonest first.

    Parameters
    ----------
    assessment : Assessment
        What :func:`spinsift.selection.assess` returned.
    top : int, default=30
        The most columns to show. Those never selected are left out.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from spinsift.selection import WrapperSelector, assess
    >>> result = assess(WrapperSelector("lda"), *load_wine(return_X_y=True, as_frame=True))
    >>> len(selection_frequency(result, top=3).patches)
    3
    """
    frequency = assessment.frequency.sort_values(ascending=False, kind="stable")
    shown = frequency[frequency > 0].head(check_integer("top", top, 1))
    ax = axes(ax, (6.4, 1.2 + 0.22 * len(shown)))
    positions = np.arange(len(shown))
    ax.barh(positions, shown.to_numpy())
    ax.set_yticks(positions, [_column_label(name) for name in shown.index])
    ax.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6), xlabel="share of folds that selected it")
    return ax


def _score_label(selector: WrapperSelector) -> str:
    return literal(f"{selector.metric_} in the search")


def _column_label(name: object) -> str:
    text = str(name)
    return literal(text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…")
