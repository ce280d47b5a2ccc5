"""``spinsift scan``."""

from __future__ import annotations

from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spinsift.cli import _motif_options, _options

if TYPE_CHECKING:
    from spinsift.motifs import Motif


@click.command()
@click.argument("motif_file", metavar="MOTIFS")
@click.argument("fasta")
@click.option(
    "-p",
    "--max-site-pvalue",
    default=1e-4,
    show_default=True,
    help="Report windows that chance matches at most this often.",
)
@click.option(
    "--motif",
    "names",
    multiple=True,
    metavar="NAME",
    help="Scan only for this motif, by either of its names. May be repeated.",
)
@click.option(
    "--background",
    type=click.Choice(["motif", "uniform", "sequences"]),
    default="motif",
    show_default=True,
    help="Letter frequencies: those in the motif file, equal ones, or those of FASTA.",
)
@_motif_options.strands
@_motif_options.mask_lowercase
@_motif_options.output
@_options.force
@_options.encoding
@_options.jobs
@_options.progress
def scan(
    motif_file: str,
    fasta: str,
    max_site_pvalue: float,
    names: tuple[str, ...],
    background: str,
    strands: str | None,
    mask_lowercase: bool,
    output: Path | None,
    force: bool,
    encoding: str | None,
    n_jobs: int | None,
    progress: bool,
) -> None:
    """Find the sites of known motifs in sequences.

    MOTIFS is a MEME or JASPAR file. Either file may be gzipped, or - for standard input. The sites
    are printed as a tab-separated table; with -o they are written and a summary is printed.
    """
    from spinsift._runtime import Run
    from spinsift.cli._motif_results import Results, check_folder, file_name, noting
    from spinsift.io import read_fasta, read_motifs
    from spinsift.io._sites import table_rows
    from spinsift.motifs._scan import scan_motifs
    from spinsift.motifs._sequences import as_sequences
    from spinsift.motifs._sites import repeated

    check_folder(output, [motif_file, fasta], force)
    motifs = _chosen(read_motifs(motif_file, encoding=encoding), names, motif_file)
    records = read_fasta(fasta, encoding=encoding)
    sequences = as_sequences(records, motifs[0].alphabet, mask_lowercase=mask_lowercase)
    with noting() as notes:
        sites, counts = scan_motifs(
            motifs,
            sequences,
            max_site_pvalue=max_site_pvalue,
            background=None if background == "motif" else background,
            strands=strands,
            run=Run("scanning", n_jobs=n_jobs, progress=progress),
        )
        columns = sites.columns(repeated([motif.name for motif in motifs], counts))
        if output is None:
            for rows in table_rows(columns):
                click.echo(rows, nl=False)
            return
        from spinsift.io._report import summary

        tables = [sites[start:end] for start, end in pairwise(accumulate(counts, initial=0))]
        results = Results(motifs, tables, list(map(summary, motifs, tables)), sequences)
        title = f"Sites of {file_name(motif_file)} in {file_name(fasta)}"
        results.write(output, columns, title, notes)
    results.say()


def _chosen(motifs: list[Motif], names: tuple[str, ...], path: str) -> list[Motif]:
    if not motifs:
        raise ValueError(f"{path} holds no motifs")
    known = [{motif.name.casefold(), motif.description.casefold()} for motif in motifs]
    for name in names:
        if not any(name.casefold() in own for own in known):
            raise ValueError(f"{path} has no motif called {name!r}; its first is {motifs[0].name}")
    wanted = {name.casefold() for name in names}
    return [motif for motif, own in zip(motifs, known, strict=True) if own & wanted or not names]
