"""Motif files in the MEME and JASPAR formats."""

from collections.abc import Iterable
from pathlib import Path

from spinsift._checks import check_choice
from spinsift.io._input import read_text
from spinsift.io._jaspar import format_jaspar, parse_jaspar
from spinsift.io._meme import format_meme, is_meme, parse_meme
from spinsift.io._output import StrPath, write_text
from spinsift.motifs._motif import Motif, check_motifs

_FORMATTERS = {"meme": format_meme, "jaspar": format_jaspar}


def read_motifs(path: StrPath, *, encoding: str | None = None) -> list[Motif]:
    """Read the motifs of a MEME or JASPAR file.

    Parameters
    ----------
    path : str or path
        MEME's minimal format, the text output of MEME or STREME, or JASPAR counts with or without
        letters and brackets. The content tells which. It may be gzipped; ``"-"`` is standard input.
    encoding : str, optional
        Detected by default.

    Returns
    -------
    list of Motif
        With the file's background, which is uniform for JASPAR.

    Examples
    --------
    >>> _ = Path("ag.jaspar").write_text(">M1 AG\\nA [9 0]\\nC [0 0]\\nG [1 10]\\nT [0 0]\\n")
    >>> read_motifs("ag.jaspar")
    [Motif('M1', consensus='AG', n_sites=10)]
    """
    text = read_text(path, encoding).replace("\ufeff", "").replace("\xa0", " ").rstrip("\x1a")
    try:
        return parse_meme(text) if is_meme(text) else parse_jaspar(text)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def write_motifs(
    motifs: Motif | Iterable[Motif], path: StrPath, *, format: str | None = None
) -> None:
    """Write motifs in MEME's minimal format or JASPAR's, whole or not at all.

    Parameters
    ----------
    motifs : Motif or iterable of Motif
        Spaces in a name become underscores, and a repeated name gets a number.
    path : str or path
        The file, gzipped if its name ends in ``.gz``.
    format : {"meme", "jaspar"}, optional
        By default JASPAR for the suffixes ``.jaspar`` and ``.pfm``, otherwise MEME. A MEME file
        holds one background, the first motif's. A JASPAR file holds none, and spells U as T.

    Examples
    --------
    >>> write_motifs(Motif([[9, 0, 1, 0], [0, 0, 10, 0]], name="M1"), "ag.meme")
    >>> read_motifs("ag.meme")[0].matrix[0].tolist()
    [0.9, 0.0, 0.1, 0.0]
    """
    if format is None:
        name = Path(path).name.lower().removesuffix(".gz")
        format = "jaspar" if name.endswith((".jaspar", ".pfm")) else "meme"
    formatter = _FORMATTERS[check_choice("format", format, _FORMATTERS)]
    items = check_motifs("motifs", motifs)
    if len({item.alphabet for item in items}) > 1:
        raise ValueError("motifs in one file must share one alphabet")
    write_text(path, formatter(dict(zip(_titles(items), items, strict=True))))


def _titles(motifs: list[Motif]) -> list[str]:
    """Return each motif's identifier, made unique, and its second name. Each is one word."""
    titles: dict[str, str] = {}
    for number, motif in enumerate(motifs, 1):
        name = _one_word(motif.name) or motif.consensus
        while name in titles:
            name += f"_{number}"
        titles[name] = f"{name} {_one_word(motif.description)}".rstrip()
    return list(titles.values())


def _one_word(text: str) -> str:
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else " " for letter in text)
    return "_".join(text.replace("=", " ").split())
