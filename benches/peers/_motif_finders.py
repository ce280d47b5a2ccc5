"""MEME, STREME and yamtk, run as programs when they are on PATH."""

import contextlib
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np

from benches.peers.harness import Unavailable, command


@contextlib.contextmanager
def fasta_file(sequences):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sequences.fa")
        path.write_text("".join(f">s{index}\n{text}\n" for index, text in enumerate(sequences)))
        yield path


def meme(path, width, *, site_model="zoops", strands="both", protein=False, motifs=1):
    """MEME's text output. Without a width it searches its default range."""
    words = ["-protein" if protein else "-dna", "-mod", site_model, "-nmotifs", motifs]
    words += ["-revcomp"] * (strands == "both" and not protein) + (["-w", width] if width else [])
    return _run("meme", path, *words, "-text", "-nostatus", "-brief", 10**6)


def meme_on(path, planted):
    """MEME on a planted set, told its width and what spinsift is told."""
    is_protein = not set(planted.sequences[0]) <= set("ACGT")
    return meme(path, protein=is_protein, **{"width": planted.width} | planted.options)


def streme(path, *, protein=False, motifs=1):
    alphabet = "--protein" if protein else "--dna"
    return _run("streme", "--p", path, alphabet, "--nmotifs", motifs, "--text", "--verbosity", 1)


def yamtk(path):
    return _run("yamtk", "me", "-i", path, "-N", 1, "-K", 20, "-s", 1, "-o", "/dev/null", "-O", "-")


def first_matrix(output):
    """The first motif's probabilities in any of the three programs' output."""
    width, rows = re.search(r"letter-probability.* w= *(\d+).*\n((?s:.*))", output).groups()
    return np.loadtxt(rows.splitlines()[: int(width)])


def meme_spans(output):
    """The (sequence, start, end) of each site of MEME's first motif."""
    width = len(first_matrix(output))
    table = output.split("sites sorted by position p-value")[1].split("block diagrams")[0]
    sites = re.findall(r"^s(\d+) +(?:[+-] +)?(\d+) ", table, re.MULTILINE)
    return [(int(index), int(start) - 1, int(start) - 1 + width) for index, start in sites]


def _run(program, *words):
    if shutil.which(program) is None:
        raise Unavailable(f"{program} is not on PATH")
    return command(program, *words).decode()
