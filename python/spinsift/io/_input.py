"""Reading a file or standard input as bytes or text."""

import gzip
import sys
import zlib
from pathlib import Path

from spinsift.io._output import StrPath

_GZIP_MAGIC = b"\x1f\x8b"

# Offered every encoding it knows, charset_normalizer misreads Western European text.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp932", "gb18030"]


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
    from charset_normalizer import from_bytes

    # A high threshold, as sequences and columns of figures look like noise beside prose.
    match = from_bytes(
        data, cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=1
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise ValueError(f"{path} is not a text file" + (f" in {encoding}" if encoding else ""))
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: StrPath, encoding: str | None = None) -> str:
    """Return a text file's content, whatever its compression, encoding and line ends."""
    return decode(read_bytes(path), path, encoding)
