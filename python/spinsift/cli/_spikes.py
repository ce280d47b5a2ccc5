"""``spinsift motifs --sampler``: the published sampler and the figures of its spikes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from spinsift import io, motifs, plot
from spinsift._checks import check_integer
from spinsift.cli._motif_results import optional

if TYPE_CHECKING:
    from spinsift.motifs._sequences import Records

_STATISTICS = ("firing_rate", "cv", "lv")
_SITES = "spike_sites.tsv"
_FIGURES = [f"{name}.png" for name in ("raster", *_STATISTICS)]
FILES = [_SITES, *_FIGURES]


def sample(
    records: Records, *, raster: int | None, restarts: int | None, **options: Any
) -> tuple[motifs.SamplerRun, int]:
    """Run the sampler. Return the run and the sequence whose spikes are to be drawn."""
    if raster is not None:
        check_integer("--raster", raster, 0, len(records) - 1)
    if restarts is not None:
        options["restarts"] = restarts
    run = motifs.chaotic_sampler(records, **options)
    return run, int((run.positions >= 0).argmax()) if raster is None else raster


def write(run: motifs.SamplerRun, sequence: int, folder: Path) -> None:
    """Write the sites called from spikes, one sequence's spikes, and a map of each statistic."""
    from spinsift.plot._axes import new_figure, save_figure

    io.write_table(run.spike_sites(), folder / _SITES)
    with optional(folder, _FIGURES):
        figure = new_figure((8, 8))
        top, *below = figure.subplots(4, sharex=True, height_ratios=[3, 1, 1, 1])
        plot.spike_raster(run, sequence, ax=top).set_title(f"sequence {sequence}")
        for ax, statistic in zip(below, _STATISTICS, strict=True):
            plot.spike_statistics(run, statistic, sequence, ax=ax)
        for ax in figure.axes:
            ax.label_outer()
        save_figure(figure, folder / "raster.png")
        for statistic in _STATISTICS:
            figure = new_figure((8, 4.5))
            plot.spike_statistics(run, statistic, ax=figure.subplots())
            save_figure(figure, folder / f"{statistic}.png")
