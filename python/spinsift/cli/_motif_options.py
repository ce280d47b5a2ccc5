"""Options that the commands ``motifs`` and ``scan`` share."""

from pathlib import Path

import click

strands = click.option(
    "--strands",
    type=click.Choice(["forward", "both"]),
    help="Where sites may lie.  [default: both for DNA, or as a motif file says]",
)
mask_lowercase = click.option(
    "--mask-lowercase", is_flag=True, help="Keep sites out of lower case, which marks repeats."
)
output = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write motifs.meme, motifs.jaspar, sites.tsv, sites.bed and report.html in this folder.",
)
