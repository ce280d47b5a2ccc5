"""Pictures of motifs, of their sites and of the chaotic sampler's spikes."""

from __future__ import annotations

import math
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from spinsift._checks import check_choice, check_integer, import_extra
from spinsift.motifs._motif import Motif
from spinsift.motifs._sequences import DNA, PROTEIN, SequencesLike, as_sequences
from spinsift.plot._axes import axes, literal
from spinsift.plot._logo import position_histogram, stacked_letters

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.path import Path

    from spinsift.motifs import SamplerRun

_STATISTICS = {"firing_rate": "firing rate", "cv": "CV", "lv": "LV"}
_INK, _MARK = "#2166c4", "#d7301f"


def logo(motif: Motif, *, reverse_complement: bool = False, ax: Axes | None = None) -> Axes:
    """Draw a motif as a sequence logo, in bits.

    Parameters
    ----------
    motif : Motif or array_like of shape (width, letters)
    reverse_complement : bool, default False
        Draw the other strand.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> logo(Motif([[9, 0, 1, 0], [0, 0, 10, 0]], name="AG")).get_ylim()[1].item()
    2.0
    """
    motif = motif if isinstance(motif, Motif) else Motif(motif)
    if reverse_complement and motif.alphabet == PROTEIN:
        raise ValueError("a protein motif has no reverse complement")
    ax = axes(ax, (min(1 + 0.35 * motif.width, 30), 2.0))
    from matplotlib import collections, ticker, transforms

    matrix = motif.matrix[::-1, ::-1] if reverse_complement else motif.matrix
    paths, colors = [], []
    for letter in stacked_letters(matrix, motif.alphabet):
        place = transforms.Affine2D().scale(0.94, letter.height)
        place.translate(letter.position + 1, letter.bottom)
        paths.append(_outline(letter.letter).transformed(place))
        colors.append(letter.color)
    patches = collections.PathCollection(paths, facecolors=colors, linewidths=0)
    ax.add_collection(patches, autolim=False)
    bits = math.log2(len(motif.alphabet))
    ax.set(xlim=(0.5, motif.width + 0.5), ylim=(0, bits), ylabel="bits")
    ax.yaxis.set_major_locator(ticker.MultipleLocator(1))
    ax.set_title(literal(f"{motif.name} {motif.description}".strip()), loc="left")
    ax.xaxis.set_major_locator(ticker.MaxNLocator(min(motif.width, 20), integer=True))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def site_positions(sites: Any, sequences: SequencesLike, *, ax: Axes | None = None) -> Axes:
    """Draw how many sites lie at each distance from the centres of their sequences.

    Parameters
    ----------
    sites : Motif or DataFrame
        A discovered motif, or a table from `scan`.
    sequences : iterable of str or Biopython records, or mapping from names
        The sequences that the sites were found in.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from spinsift.io import read_fasta
    >>> from spinsift.motifs import discover
    >>> peaks = read_fasta("examples/planted.fa")
    >>> site_positions(discover(peaks, max_motifs=1)[0], peaks).get_ylabel()
    'sites'
    """
    table = sites._site_table if isinstance(sites, Motif) else sites
    labels = ("sequence", "start", "end")
    if not all(hasattr(table, label) for label in labels):
        raise TypeError(f"sites must be a Motif or a table of sites, not {sites!r:.60}")
    sequence, start, end = (np.asarray(getattr(table, label), np.int64) for label in labels)
    searched = as_sequences(sequences, DNA)
    searched.check_indexes(sequence)
    counts, edges = position_histogram(searched.lengths(), sequence, start, end)
    ax = axes(ax, (5.0, 2.6))
    ax.stairs(counts, edges, fill=True, color=_INK)
    ax.set(xlabel="distance from the centre", ylabel="sites", xlim=(edges[0], edges[-1]))
    ax.locator_params(axis="y", integer=True)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def spike_raster(run: SamplerRun, sequence: int = 0, *, ax: Axes | None = None) -> Axes:
    """Draw when each neuron of one sequence fired. A red mark shows the site that was chosen.

    Parameters
    ----------
    run : SamplerRun
        From `chaotic_sampler` with ``record_spikes=True``.
    sequence : int, default 0
        The index of the sequence.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from spinsift.motifs import chaotic_sampler
    >>> run = chaotic_sampler(["TTACGTAA", "ACGTCCCC"], 4, sweeps=50, record_spikes=True)
    >>> spike_raster(run, 1).get_ylabel()
    'sweep'
    """
    sequence = check_integer("sequence", sequence, 0, len(run.positions) - 1)
    train = run.spike_train(sequence)
    sweeps, neurons = np.nonzero(train)
    ax = axes(ax, (7.0, 3.5))
    ax.plot(neurons, sweeps, ".", markersize=1, markeredgewidth=0, color="black", rasterized=True)
    ax.set(ylabel="sweep", ylim=(-0.5, max(len(train), 1) - 0.5))
    return _along_sequence(ax, run, sequence, train.shape[1])


def spike_statistics(
    run: SamplerRun, statistic: str = "cv", sequence: int | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw a statistic of each neuron's spikes. Red marks show the sites that were chosen.

    Parameters
    ----------
    run : SamplerRun
        From `chaotic_sampler` with ``record_spikes=True``.
    statistic : {"cv", "lv", "firing_rate"}, default "cv"
        CV is high at sites, and LV low.
    sequence : int, optional
        The index of one sequence, to draw as a line. By default all are drawn as a map.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from spinsift.motifs import chaotic_sampler
    >>> run = chaotic_sampler(["TTACGTAA", "ACGTCCCC"], 4, sweeps=50, record_spikes=True)
    >>> spike_statistics(run, "lv", 0).get_ylabel()
    'LV'
    """
    label = _STATISTICS[check_choice("statistic", statistic, _STATISTICS)]
    rows = getattr(run, statistic)
    if rows is None:
        raise ValueError("run has no spikes: call chaotic_sampler with record_spikes=True")
    if sequence is not None:
        values = rows[check_integer("sequence", sequence, 0, len(rows) - 1)]
        ax = axes(ax, (7.0, 2.4))
        ax.plot(values, color=_INK, linewidth=0.8)
        ax.set_ylabel(label)
        return _along_sequence(ax, run, sequence, len(values))
    image = np.full((len(rows), max(map(len, rows))), np.nan)
    for row, values in zip(image, rows, strict=True):
        row[: len(values)] = values
    ax = axes(ax, (7.0, 4.0))
    shown = ax.imshow(image, aspect="auto", interpolation="nearest")
    ax.figure.colorbar(shown, ax=ax, label=label)
    chosen = np.flatnonzero(run.positions >= 0)
    ax.plot(run.positions[chosen], chosen, "o", color=_MARK, fillstyle="none", markersize=6)
    ax.set(xlabel="neuron (start of window)", ylabel="sequence")
    ax.locator_params(integer=True)
    return ax


def _along_sequence(ax: Axes, run: SamplerRun, sequence: int, neurons: int) -> Axes:
    ax.set(xlabel="neuron (start of window)", xlim=(-1, neurons))
    if (position := run.positions[sequence]) >= 0:
        ax.axvline(position, color=_MARK, linewidth=3, alpha=0.3)
    return ax


@cache
def _outline(letter: str) -> Path:
    """Return a letter's outline, 1 high from the baseline and at most 1 wide about x = 0."""
    text = import_extra("matplotlib.textpath", "plot")
    from matplotlib.font_manager import FontProperties
    from matplotlib.path import Path

    font = FontProperties(family="DejaVu Sans", weight="bold")
    glyph = text.TextPath((0, 0), letter, size=1, prop=font, usetex=False)
    drawn = glyph.vertices[glyph.codes != Path.CLOSEPOLY]
    (left, bottom), (right, top) = drawn.min(axis=0), drawn.max(axis=0)
    # Stretched to the full width, an I would be a block.
    size = max(right - left, 0.6), top - bottom
    return Path((glyph.vertices - ((left + right) / 2, bottom)) / size, glyph.codes)
