"""FASTA files."""

import re
import string

from spinsift._checks import check_integer
from spinsift.io._input import read_text
from spinsift.io._output import StrPath, write_text
from spinsift.motifs._sequences import Records, SequencesLike, as_sequences

_RESIDUES = string.ascii_letters + "*?-.~"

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
    text = read_text(path, encoding)
    return _read_tidy(text) or _read_by_line(text, path)


def write_fasta(sequences: SequencesLike, path: StrPath, *, line_length: int = 60) -> None:
    """Write sequences as FASTA, whole or not at all.

    Parameters
    ----------
    sequences : iterable of str or Biopython records, or mapping from names
        A sequence without a name is called by its index.
    path : str or path
        The file.
    line_length : int, default 60
        Letters a line.

    Examples
    --------
    >>> write_fasta({"one": "ACGT"}, "one.fa")
    >>> read_fasta("one.fa")[0]
    Record(description='one', seq='ACGT')
    """
    length = check_integer("line_length", line_length, 1)
    gathered = as_sequences(sequences)
    lines = []
    for index, text in enumerate(gathered.texts):
        if not _is_residues(text) and not _is_residues(text := "".join(text.split())):
            raise ValueError(
                f"sequence {index} holds {_first_foreign(text)!r}, which is no residue"
            )
        label = gathered.labels[index] if gathered.labels else ""
        lines.append(f">{' '.join(label.splitlines()) or index}")
        lines += [text[start : start + length] for start in range(0, len(text), length)]
    write_text(path, "\n".join([*lines, ""]))


def _read_tidy(text: str) -> Records | None:
    """Read a file of only headers and lines of residues, several times as fast as by line."""
    if not text.startswith(">"):
        return None
    headers, texts = [], []
    for entry in text[1:].split("\n>"):
        header, _, lines = entry.partition("\n")
        headers.append(header.strip())
        texts.append(lines.replace("\n", ""))
    return Records(headers, texts) if _is_residues("".join(texts)) else None


def _read_by_line(text: str, path: StrPath) -> Records:
    headers: list[str] = []
    pieces: list[list[str]] = []
    # Files that were joined keep their byte-order marks, and DOS ends a file with Ctrl-Z.
    for number, line in enumerate(text.replace("\ufeff", "").rstrip("\x1a").split("\n"), 1):
        line = line.strip()
        if line.startswith(">"):
            headers.append(line[1:].strip())
            pieces.append([])
        elif line and not line.startswith((";", "#")):
            if not headers:
                raise ValueError(f"{path} is not a FASTA file: {_what_it_is(line)}")
            pieces[-1].append(_residues_of(line, f"{path}, line {number}"))
    if not headers:
        raise ValueError(f"{path} holds no sequences")
    return Records(headers, list(map("".join, pieces)))


def _residues_of(line: str, place: str) -> str:
    residues = "".join(word for word in line.split() if not word.isdecimal())
    if _is_residues(residues):
        return residues
    if re.match(r"[ACGT]?\s*\[", line):
        raise ValueError(f"{place}: this is a matrix, so the file holds motifs, not sequences")
    if ">" in residues:
        raise ValueError(f"{place}: a header follows a sequence on the same line")
    raise ValueError(f"{place}: {_first_foreign(residues)!r} is not a letter of a sequence")


def _is_residues(text: str) -> bool:
    return text.isascii() and not text.encode().translate(None, _RESIDUES.encode())


def _first_foreign(text: str) -> str:
    return next(letter for letter in text if letter not in _RESIDUES)


def _what_it_is(first_line: str) -> str:
    for start, kind in _OTHER_FORMATS.items():
        if first_line.startswith(start):
            return f"it looks like {kind}"
    if re.match(r"\S+\s+\d+\s+\d+\b", first_line):
        return "it looks like a BED file; get the sequences with bedtools getfasta"
    return f"it begins with {first_line[:30]!r}, not with a '>' header"
