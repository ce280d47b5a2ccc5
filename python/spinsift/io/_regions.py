"""Where a sequence lies in its genome, as far as its FASTA header settles that."""

import re

_NUMBER = r"\d[\d,]{0,17}(?!\d)"

# Ranges as bedtools, samtools, UCSC and NCBI write them; as Galaxy and RSAT do; as Ensembl does.
_RANGES = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"(?<![\w.-])([\w.-]++):(c?)({_NUMBER})-({_NUMBER})(.*)",
        r"^(?:[^\s_]+_)?(chr\S+)_()(\d{1,18})_(\d{1,18})(_[+-](?!\S).*)",
        r"\b[a-z_]++:[^\s:]++:([^\s:]++):()(\d{1,18}):(\d{1,18})(:-?1\b)",
    )
]
_REVERSE = re.compile(r"^[\s:_|]?-1?(?![^\s_|:;,])|\(-\)|/rc\b|strand\s*[=:]\s*-")
# A gene or an assembly may be joined to the front of a chromosome, as in "hg38_chr1".
_PREFIX = re.compile(r"^.+?[_.-](?=chr)")


def region_of(header: str, length: int) -> tuple[str, int, bool] | None:
    """Return a header's chromosome, 0-based start and whether it is of the reverse strand.

    The range in the header must be as long as the sequence. Ranges are written either 0-based and
    half-open or 1-based and inclusive. The two differ in length by one, so the sequence's length
    tells which this is.
    """
    for pattern in _RANGES:
        if found := pattern.search(header):
            break
    else:
        return None
    chromosome, complement, first, last, rest = found.groups()
    start, end = int(first.replace(",", "")), int(last.replace(",", ""))
    if complement:
        start, end = end, start
    if length not in (end - start, end - start + 1) or end < length:
        return None
    if not chromosome.startswith("chr"):
        chromosome = _PREFIX.sub("", chromosome)
    reverse = bool(complement) or (("-" in rest or "/" in rest) and bool(_REVERSE.search(rest)))
    return chromosome, end - length, reverse
