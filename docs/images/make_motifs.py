"""Draws motifs.png: the motifs of examples/planted.fa and where their sites lie."""

from pathlib import Path

from spinsift import plot
from spinsift.io import read_fasta
from spinsift.motifs import discover
from spinsift.plot._axes import new_figure, save_figure

HERE = Path(__file__).parent

peaks = read_fasta(HERE.parents[1] / "examples" / "planted.fa")
found = discover(peaks)
figure = new_figure((7.5, 1.7 * len(found)))
rows = figure.subplots(len(found), 2, squeeze=False, width_ratios=[3, 2])
for motif, (left, right) in zip(found, rows, strict=True):
    title = f"{len(motif.sites)} sites, log10 p = {motif.log10_pvalue:.0f}"
    plot.logo(motif, ax=left).set_title(title, loc="left", fontsize=10)
    plot.site_positions(motif, peaks, ax=right)
save_figure(figure, HERE / "motifs.png")
