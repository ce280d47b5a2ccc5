"""Printing, such that users' text cannot steer the terminal."""

from collections.abc import Iterable, Sequence

import click


def printable(text: object) -> str:
    """Return ``text`` on one line, with control characters spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def say(line: str = "") -> None:
    """Print a line of results on standard output."""
    click.echo(printable(line))


def note(line: str) -> None:
    """Print a remark on standard error."""
    click.echo(printable(line), err=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns on standard output."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def describe(error: BaseException) -> str:
    """Return what went wrong, in one line."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError) and not str(error):
        return "not enough memory"
    return " ".join(str(error).splitlines())
