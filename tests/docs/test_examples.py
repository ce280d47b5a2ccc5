"""Runs the examples in the README, the manual and the docstrings."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from matplotlib import pyplot

import spinsift as package

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MODULES = [
    module.name
    for module in pkgutil.walk_packages(package.__path__, "spinsift.")
    if not module.name.startswith(("spinsift._core", "spinsift.__main__"))
]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def steps(page):
    """Each Python block of a page, and each of its ``spinsift`` commands as a list of words."""
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield code
        else:
            pattern = r"(?:^|\.venv/bin/)spinsift ([^|>\n]*)"
            for words in re.findall(pattern, code.replace("\\\n", " "), re.MULTILINE):
                yield shlex.split(words, comments=True)


@pytest.fixture
def _beside_the_examples(tmp_path, monkeypatch, examples):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.mark.usefixtures("_beside_the_examples")
@pytest.mark.parametrize("page", [p for p in PAGES if any(steps(p))], ids=lambda page: page.name)
def test_page_runs(page, spinsift):
    names = {"__name__": "__main__"}
    for step in steps(page):
        if isinstance(step, str):
            exec(compile(step, page.name, "exec"), names)
        else:
            words = [str(m) for w in step for m in (sorted(Path().glob(w)) if "*" in w else [w])]
            result = spinsift(*words)
            assert result.exit_code == 0, f"{step}: {result.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.usefixtures("_beside_the_examples")
def test_docstring_examples():
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    results = {n: doctest.testmod(importlib.import_module(n), optionflags=flags) for n in MODULES}
    assert [name for name, result in results.items() if result.failed] == []
    assert sum(result.attempted for result in results.values()) > 0


@pytest.mark.parametrize("page", ["api", "commands"])
def test_the_reference_names_everything_there_is(page):
    """Compares headings and options only, as libraries differ in how they print defaults."""
    fresh = "\n".join(runpy.run_path(ROOT / "docs" / "make_reference.py")[page]())
    written = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    names = re.compile(r"^#+ .*|^- `\w+`|^  (?:-\w, )?--(?!help)[\w-]+", re.MULTILINE)
    assert names.findall(written) == names.findall(fresh), "run python docs/make_reference.py"
