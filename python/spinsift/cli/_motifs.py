"""``spinsift motifs``."""

from __future__ import annotations

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spinsift.cli import _motif_options, _options

if TYPE_CHECKING:
    from spinsift.cli._motif_results import Results
    from spinsift.motifs import Motif
    from spinsift.motifs._sequences import Records

_ONLY_FOR_DISCOVERY = (
    *("max_motifs", "max_pvalue", "site_model", "strands", "control", "background_order"),
    *("mask_lowercase", "center"),
)
_ONLY_FOR_THE_SAMPLER = ("sweeps", "restarts", "raster")


def _parse_width(_: click.Context, __: click.Parameter, text: str | None) -> object:
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d{1,9})(?:[-:,](\d{1,9}))?", text)):
        raise click.BadParameter(f"{text!r} is not a width, such as 12, or a range, such as 8-20")
    return (int(found[1]), int(found[2])) if found[2] else int(found[1])


@click.command()
@click.argument("fasta")
@click.option(
    "-w",
    "--width",
    metavar="W|MIN-MAX",
    callback=_parse_width,
    help="The width of the motifs, or a range.  [default: found]",
)
@click.option("-n", "--max-motifs", default=3, show_default=True, help="Most motifs to report.")
@click.option(
    "--max-pvalue", default=0.05, show_default=True, help="Significance a motif needs; 1 keeps all."
)
@click.option(
    "--site-model",
    type=click.Choice(["oops", "zoops", "anr"]),
    default="zoops",
    show_default=True,
    help="Sites in a sequence: one, zero or one, or any number.",
)
@click.option(
    "--alphabet",
    type=click.Choice(["dna", "rna", "protein"], case_sensitive=False),
    help="The kind of sequence.  [default: detected]",
)
@_motif_options.strands
@click.option("--control", metavar="FASTA", help="Sequences that lack the motifs, as background.")
@click.option(
    "--background-order", type=int, metavar="K", help="Markov order.  [default: from the data]"
)
@_motif_options.mask_lowercase
@click.option("--center", type=int, metavar="N", help="Search only the central N letters.")
@click.option("--known", metavar="MOTIFS", help="Name motifs after their best match in this file.")
@click.option(
    "--sampler",
    is_flag=True,
    help="Run the chaotic motif sampler as published: one motif of --width W, one site a sequence. "
    "With -o, also write spike_sites.tsv and plots of spikes, firing rate, CV and LV.",
)
@click.option("--sweeps", default=1000, show_default=True, help="With --sampler: sweeps a restart.")
@click.option("--restarts", type=int, metavar="N", help="With --sampler: independent starts.")
@click.option(
    "--raster",
    type=int,
    metavar="INDEX",
    help="With --sampler: the sequence, from 0, whose spikes are drawn.  [default: the first]",
)
@_motif_options.output
@_options.force
@_options.encoding
@_options.seed
@_options.jobs
@_options.progress
def motifs(
    fasta: str,
    known: str | None,
    sampler: bool,
    output: Path | None,
    force: bool,
    encoding: str | None,
    **options: Any,
) -> None:
    """Discover motifs in DNA, RNA or protein sequences.

    FASTA may be gzipped, or - for standard input. A line is printed for each motif, best first.
    Finding none is not an error.
    """
    _drop_unused(options, sampler)
    from spinsift import io
    from spinsift.cli import _spikes
    from spinsift.cli._motif_results import check_folder, file_name, noting
    from spinsift.motifs import discover
    from spinsift.motifs._sequences import PROTEIN, as_sequences

    inputs = [fasta, options.get("control"), known]
    check_folder(output, inputs, force, _spikes.FILES if sampler else ())
    records = io.read_fasta(fasta, encoding=encoding)
    library = None if known is None else io.read_motifs(known, encoding=encoding)
    if library:
        alphabet = as_sequences(records, options["alphabet"]).alphabet
        if (library[0].alphabet == PROTEIN) != (alphabet == PROTEIN):
            raise ValueError(f"only one of {fasta} and {known} is of protein, so none can match")
    if options.get("control") is not None:
        options["control"] = io.read_fasta(options["control"], encoding=encoding)
    with noting() as notes:
        if sampler:
            run, raster = _spikes.sample(records, record_spikes=output is not None, **options)
            found = [run.motif]
        else:
            found = list(discover(records, **options))
        if not found:
            warnings.warn(
                f"no motif has a p-value of {options['max_pvalue']:g} or less; "
                "--max-pvalue 1 shows the best candidates",
                stacklevel=1,
            )
        results = _described(found, records, library, options)
        try:
            if output is not None:
                from spinsift.io._sites import motif_columns

                title = f"Motifs in {file_name(fasta)}"
                results.write(output, motif_columns(results.motifs), title, notes)
                if sampler:
                    _spikes.write(run, raster, output)
        finally:
            results.say()


def _drop_unused(options: dict[str, Any], sampler: bool) -> None:
    """Remove the options of the other method, refusing any that were given."""
    context = click.get_current_context()
    for name in _ONLY_FOR_DISCOVERY if sampler else _ONLY_FOR_THE_SAMPLER:
        if context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE:
            verdict = "does not apply to" if sampler else "needs"
            raise ValueError(f"--{name.replace('_', '-')} {verdict} --sampler")
        del options[name]
    if sampler and not isinstance(options["width"], int):
        raise ValueError("--sampler needs one width, such as --width 18")


def _described(
    found: list[Motif], records: Records, library: list[Motif] | None, options: dict[str, Any]
) -> Results:
    """Number and name the motifs, and measure how central those of nucleic acids are."""
    from spinsift.cli._motif_results import Results
    from spinsift.io._meme import format_power
    from spinsift.io._report import summary
    from spinsift.motifs._peaks import best_match, central_enrichment
    from spinsift.motifs._sequences import PROTEIN, as_sequences

    masks = {name: options[name] for name in ("mask_lowercase", "center") if name in options}
    named, described = [], []
    for number, motif in enumerate(found, 1):
        facts = summary(motif, motif._site_table)
        name = f"motif_{number}"
        if motif.alphabet != PROTEIN and len(motif._site_table):
            central = central_enrichment(motif, records, **masks)
            facts["central p"] = format_power(central.log10_pvalue)
        if library is not None:
            facts["match"] = "none"
            if match := best_match(motif, library):
                name += f"_{match.motif.description or match.motif.name}"
                facts["match"] = f"{match.motif.name} (r = {match.similarity:.2f})"
        named.append(replace(motif, name="_".join(name.split()), description=motif.consensus))
        described.append(facts)
    sequences = as_sequences(records, found[0].alphabet if found else None)
    return Results(named, [motif._site_table for motif in found], described, sequences)
