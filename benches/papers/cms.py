"""Matsuura and Ikeguchi, "Chaotic Motif Sampler": Figures 3 to 6, on a surrogate of their data."""

from pathlib import Path

import numpy as np

from benches.peers import _motif_sets as sets
from benches.peers.harness import row
from spinsift import plot
from spinsift.motifs import chaotic_sampler
from spinsift.plot._axes import new_figure, save_figure

STATISTICS = ["firing_rate", "cv", "lv"]
AS_PUBLISHED = {"restarts": 1, "shift_phase": False, "record_spikes": True}


def reproduce(out: Path):
    one, two = sets.annotated("hth_surrogate.fa", 18), sets.two_sites(np.random.default_rng(0))
    row("set", "measure", "median at sites", "of all", "a site leads its sequence")
    row(*["---"] * 5)
    for name, planted, theta, shown, figure in [("one", one, 1.0, 2, 3), ("two", two, 0.9, 12, 5)]:
        run = chaotic_sampler(planted.sequences, 18, theta=theta, **AS_PUBLISHED)
        draw_sequence(run, planted, shown, out / f"cms_figure_{figure}.png")
        draw_all(run, planted, out / f"cms_figure_{figure + 1}.png")
        for statistic in STATISTICS:
            row(name, statistic, *summarize(getattr(run, statistic), planted, statistic == "lv"))
        recall, precision = planted.recall_and_precision(sets.spans(run.spike_sites()))
        row(name, "spike_sites", f"recall {recall:.2f}", f"precision {precision:.2f}", "")


def summarize(values, planted, is_low_at_sites):
    """The medians, and in how many sequences the extreme is within half a width of a site."""
    at_sites = [values[index][start] for index, start in planted.sites]
    leaders = [np.nanargmin(row) if is_low_at_sites else np.nanargmax(row) for row in values]
    led = {index for index, start in planted.sites if abs(leaders[index] - start) <= 9}
    medians = np.nanmedian(at_sites), np.nanmedian(np.concatenate(values))
    return *(f"{median:.2f}" for median in medians), f"{len(led)} of {len(values)}"


def draw_sequence(run, planted, shown, path):
    """The raster and the statistics of one sequence. Dotted lines are its true sites."""
    figure = new_figure((9, 9))
    raster, *panels = figure.subplots(4, height_ratios=[2.5, 1, 1, 1])
    plot.spike_raster(run, shown, ax=raster)
    for ax, statistic in zip(panels, STATISTICS, strict=True):
        plot.spike_statistics(run, statistic, shown, ax=ax)
        for start in (start for index, start in planted.sites if index == shown):
            ax.axvline(start, color="black", linestyle=":")
    save_figure(figure, path)


def draw_all(run, planted, path):
    """The statistics of every neuron. Circles are the true sites."""
    figure = new_figure((9, 10))
    indexes, starts = np.transpose(planted.sites)
    for ax, statistic in zip(figure.subplots(3), STATISTICS, strict=True):
        plot.spike_statistics(run, statistic, ax=ax)
        ax.scatter(starts, indexes, facecolors="none", edgecolors="black", linewidths=0.7)
    save_figure(figure, path)
