"""Where a sequence lies in its genome, as far as its FASTA header settles that."""

import re
from typing import NamedTuple

_NUMBER = r"\d[\d,]{0,18}(?![\d])"

# The headers of Ensembl, of Galaxy and RSAT, and of bedtools, samtools, UCSC and NCBI.
_RANGES = [
    re.compile(pattern)
    for pattern in (
        r"\b[a-z_]+:[^\s:]+:(?P<chrom>[^\s:]+):(?P<a>\d{1,15}):(?P<b>\d{1,15})(?P<rest>:-?1\b)",
        rf"(?<![\w.-])(?P<chrom>[\w.-]+):(?P<c>c)?(?P<a>{_NUMBER})-(?P<b>{_NUMBER})(?P<rest>.*)",
        r"^(?:[^\s_]+_)?(?P<chrom>chr\S+)_(?P<a>\d{1,15})_(?P<b>\d{1,15})(?P<rest>_[+-](?!\S).*)",
    )
]
_REVERSE = re.compile(r"^[\s:_|]?-1?(?![^\s_|:;,])|\(-\)|/rc\b|\bstrand\s*[=:]\s*-", re.IGNORECASE)


class Region(NamedTuple):
    """A 0-based, half-open range. A reverse sequence reads from ``end`` back to ``start``."""

    chromosome: str
    start: int
    end: int
    reverse: bool


def region_of(header: str, length: int) -> Region | None:
    """Return the range in a header, if it is as long as the sequence.

    Ranges are written either 0-based and half-open or 1-based and inclusive. The two differ in
    length by one, so the sequence's length tells which this is.
    """
    found = next(filter(None, (pattern.search(header) for pattern in _RANGES)), None)
    if found is None:
        return None
    start, end = (int(found[group].replace(",", "")) for group in "ab")
    complemented = bool(found.groupdict().get("c"))
    if complemented:
        start, end = end, start
    if length not in (end - start, end - start + 1) or end < length:
        return None
    # A gene or an assembly may be joined to the front, as in "hg38_chr1".
    chromosome = re.sub(r"^.+?[_.-](?=chr)", "", found["chrom"])
    reverse = complemented or _REVERSE.search(found["rest"]) is not None
    return Region(chromosome, end - length, end, reverse)
