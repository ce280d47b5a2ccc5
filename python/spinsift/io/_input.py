"""Reading a file or standard input as bytes or text."""

import gzip
import sys
import zlib
from pathlib import Path

from spinsift.io._output import StrPath

_GZIP_MAGIC = b"\x1f\x8b"

# Offered every encoding it knows, a detector misreads Western European text.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def read_bytes(path: StrPath) -> bytes:
    """Return a file's content, unpacked if it is gzip. ``"-"`` is standard input."""
    data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    if not data.startswith(_GZIP_MAGIC):
        return data
    try:
        return gzip.decompress(data)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is a damaged or truncated gzip file: {error}") from error


def decode(data: bytes, path: StrPath, encoding: str | None = None) -> str:
    """Return ``data`` as text with ``\\n`` line ends; ``path`` names it in errors."""
    try:
        text = data.decode(encoding or _encoding_of(data))
    except LookupError:
        raise ValueError(f"{encoding!r} is not the name of a text encoding") from None
    except UnicodeError as error:
        raise ValueError(f"{path} is not a text file, or needs --encoding: {error}") from error
    if "\0" in text:
        raise ValueError(f"{path} is not a text file")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff")


def read_text(path: StrPath, encoding: str | None = None) -> str:
    """Return a text file's content, whatever its compression, encoding and line ends."""
    return decode(read_bytes(path), path, encoding)


def _encoding_of(data: bytes) -> str:
    if data.isascii() and b"\0" not in data:
        return "ascii"  # importing the detector takes longer than most commands' work
    import chardet

    found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
    return found["encoding"] or "utf-8"
