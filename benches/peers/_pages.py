"""Recording tables in docs/benchmarks, a page a module."""

import re

from benches.peers.harness import CASES, ROOT

_BLOCK = re.compile(r"(?<=<!-- timings -->\n).*?(?=<!-- /timings -->)", re.DOTALL)
_SECTION = re.compile(r"^<!-- (\w+\.\w+) -->\n(.*?)\s*(?=^<!-- |\Z)", re.DOTALL | re.MULTILINE)


def record(name, section):
    """Put a case's section in its module's page, and keep those of the other cases."""
    page = ROOT / "docs" / "benchmarks" / f"{name.partition('.')[0]}.md"
    text = page.read_text(encoding="utf-8")
    block = _BLOCK.search(text)
    if block is None:
        raise ValueError(f"{page} lacks the lines <!-- timings --> and <!-- /timings -->")
    sections = dict(_SECTION.findall(block[0])) | {name: section.strip()}
    body = "".join(f"<!-- {case} -->\n{sections[case]}\n\n" for case in CASES if case in sections)
    page.write_text(text[: block.start()] + body + text[block.end() :], encoding="utf-8")
