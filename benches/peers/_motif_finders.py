"""MEME, STREME and yamtk, run as programs when they are on PATH.

Each takes the path of a FASTA file and those options of `discover` that it has a word for.
"""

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


def meme(path, *, alphabet="dna", max_motifs=1, width=None, site_model="zoops", strands="both"):
    """MEME's text output. Without a width it searches its default range."""
    words = [f"-{alphabet}", "-mod", site_model, "-nmotifs", max_motifs]
    words += ["-revcomp"] * (strands == "both" and alphabet == "dna")
    words += ["-w", width] if width else []
    return _run("meme", path, *words, "-text", "-nostatus", "-brief", 10**6)


def streme(path, *, alphabet="dna", max_motifs=1, control=None, **_):
    words = [f"--{alphabet}", "--nmotifs", max_motifs] + (["--n", control] if control else [])
    return _run("streme", "--p", path, *words, "--text", "--verbosity", 1)


def yamtk(path, *, alphabet="dna", max_motifs=1, control=None, **_):
    if alphabet == "protein":
        raise Unavailable("yamtk takes no protein")
    words = ["-N", max_motifs, "-K", 20, "-s", 1] + ["-R"] * (alphabet == "rna")
    words += ["-n", control] if control else []
    return _run("yamtk", "me", "-i", path, *words, "-o", "/dev/null", "-O", "-")


PROGRAMS = {"MEME": meme, "STREME": streme, "yamtk": yamtk}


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
