"""FASTA files."""

import re
from collections.abc import Iterator

from spinsift import _core
from spinsift._checks import check_integer
from spinsift._runtime import Run
from spinsift._strings import Strings, packed
from spinsift.io._input import read_utf8
from spinsift.io._output import StrPath, write_pieces
from spinsift.motifs._sequences import DNA, Records, Sequences, SequencesLike, as_sequences

_NO_RESIDUE = re.compile(r"[^A-Za-z*?.~\s-]")

# How files that are mistaken for FASTA begin.
_OTHER_FORMATS = {
    "@": "a FASTQ or SAM file",
    "LOCUS": "a GenBank file",
    "ID  ": "an EMBL or UniProt file",
    "CLUSTAL": "a Clustal alignment",
    "MEME version": "a motif file",
    "{\\rtf": "rich text",
    "<": "a web page or XML",
}


def read_fasta(path: StrPath, *, encoding: str | None = None) -> Records:
    """Read the sequences of a FASTA file.

    Parameters
    ----------
    path : str or path
        The file, which may be gzipped. ``"-"`` is standard input. Blank lines, comment lines
        (``;`` or ``#``), spaces and position numbers are left out; case and gaps are kept.
    encoding : str, optional
        Detected by default.

    Returns
    -------
    sequence of Record
        What `discover` and `scan` take. Each record is the pair ``(description, seq)`` and has an
        ``id``, the first word of its header. Empty records and repeated names are kept.

    Examples
    --------
    >>> records = read_fasta("examples/planted.fa")
    >>> len(records), records[0].id, len(records[0].seq)
    (300, 'peak1', 200)
    """
    text = read_utf8(path, encoding)
    headers, bounds, stray = _core.parse_fasta(text, Run("reading", progress=False))
    records = Records(Strings(*headers), Strings(text[: bounds[-1]], bounds))
    if stray is not None:
        number, line = stray
        if records:
            raise ValueError(f"{path}, line {number}: {_what_is_wrong(line)}")
        raise ValueError(f"{path} is not a FASTA file: {_what_it_is(line)}")
    if not records:
        raise ValueError(f"{path} holds no sequences")
    return records


def write_fasta(sequences: SequencesLike, path: StrPath, *, line_length: int = 60) -> None:
    """Write sequences as FASTA, whole or not at all.

    Parameters
    ----------
    sequences : iterable of str or Biopython records, or mapping from names
        A sequence without a name is called by its index.
    path : str or path
        The file, gzipped if its name ends in ``.gz``.
    line_length : int, default 60
        Letters a line.

    Examples
    --------
    >>> write_fasta({"one": "ACGT"}, "one.fa")
    >>> read_fasta("one.fa")[0]
    Record(description='one', seq='ACGT')
    """
    length = check_integer("line_length", line_length, 1)
    write_pieces(path, _pieces(as_sequences(sequences, DNA), length))


def _pieces(sequences: Sequences, line_length: int) -> Iterator[bytes]:
    # Packed once, or each piece would borrow every string of a list anew.
    texts = packed(sequences.texts) if isinstance(sequences.texts, list) else sequences.texts
    cursor, run = (0, 0), Run("writing", progress=False)
    while cursor[0] < len(texts):
        piece, cursor = _core.format_fasta(sequences.labels, texts, line_length, cursor, run)
        yield piece


def _what_is_wrong(line: str) -> str:
    if re.match(r"[ACGT]?\s*\[", line):
        return "this is a matrix, so the file holds motifs, not sequences"
    if ">" in line:
        return "a header follows a sequence on the same line"
    foreign = _NO_RESIDUE.search(re.sub(r"(?<!\S)[0-9]+(?!\S)", "", line))
    return f"{foreign[0] if foreign else line[:30]!r} is not a letter of a sequence"


def _what_it_is(first_line: str) -> str:
    for start, kind in _OTHER_FORMATS.items():
        if first_line.startswith(start):
            return f"it looks like {kind}"
    if re.match(r"\S+\s+\d+\s+\d+\b", first_line):
        return "it looks like a BED file; get the sequences with bedtools getfasta"
    return f"it begins with {first_line[:30]!r}, not with a '>' header"
