"""What the commands ``motifs`` and ``scan`` print and write."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from spinsift.cli._terminal import describe, note, say_table
from spinsift.io._output import check_outputs, write_pieces, write_text

if TYPE_CHECKING:
    from spinsift.motifs._motif import Motif
    from spinsift.motifs._sequences import Sequences
    from spinsift.motifs._sites import Column, SiteTable

_MEME, _JASPAR, _SITES, _BED = "motifs.meme", "motifs.jaspar", "sites.tsv", "sites.bed"
_REPORT = "report.html"


class Results(NamedTuple):
    """Motifs, each with its sites and what to say of it."""

    motifs: Sequence[Motif]
    tables: Sequence[SiteTable]
    facts: Sequence[Mapping[str, str]]
    sequences: Sequences

    def say(self) -> None:
        """Print a line for each motif."""
        labels = list(dict.fromkeys(label for facts in self.facts for label in facts))
        rows = [
            [motif.name, *(facts.get(label, "") for label in labels)]
            for motif, facts in zip(self.motifs, self.facts, strict=True)
        ]
        if rows:
            say_table(["motif", *labels], rows)

    def write(
        self, folder: Path, columns: Mapping[str, Column], title: str, notes: Sequence[str]
    ) -> None:
        """Write the motifs, the ``columns`` of all their sites, and last the report."""
        from spinsift.io._motifs import write_motifs
        from spinsift.io._report import render_report
        from spinsift.io._sites import bed_rows, table_rows

        write_motifs(self.motifs, folder / _MEME)
        write_motifs(self.motifs, folder / _JASPAR)
        write_pieces(folder / _SITES, table_rows(columns))
        write_pieces(folder / _BED, bed_rows(columns, self.sequences))
        with optional(folder, [_REPORT]):
            page = render_report(self.motifs, self.tables, self.facts, self.sequences, title, notes)
            write_text(folder / _REPORT, page)


def check_folder(
    folder: Path | None, inputs: Iterable[str | None], force: bool, others: Sequence[str] = ()
) -> None:
    """Fail now if the results, or ``others`` beside them, could not be written later."""
    paths = [path for path in inputs if path is not None]
    if paths.count("-") > 1:
        raise ValueError("only one input can come from standard input")
    if folder is not None:
        names = [_MEME, _JASPAR, _SITES, _BED, _REPORT, *others]
        check_outputs([folder / name for name in names], inputs=paths, force=force)


@contextmanager
def optional(folder: Path, names: Sequence[str]) -> Iterator[None]:
    """Make pictures whose failure costs no result. Older ones, of other results, are removed."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
    try:
        yield
    except Exception as error:
        missing = ", ".join(name for name in names if not (folder / name).exists())
        note(f"note: the results are written, but not {missing}: {describe(error)}")


@contextmanager
def noting() -> Iterator[list[str]]:
    """Collect the warnings that are shown, for the report."""
    notes: list[str] = []

    def show(message: Warning | str, *_: object, **__: object) -> None:
        notes.append(str(message))
        note(f"note: {message}")

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield notes


def file_name(path: str) -> str:
    """Return how a report's title calls an input."""
    return "standard input" if path == "-" else Path(path).name.encode(errors="replace").decode()
