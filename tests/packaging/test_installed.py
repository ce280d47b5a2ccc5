"""What must hold for a bare installation. Extras that happen to be installed are hidden."""

import re
import subprocess
import sys
from importlib import resources

import pytest

EXTRAS = ["Bio", "dask", "jinja2", "matplotlib", "polars", "pyarrow"]
SCRIPT = f"""
import atexit, importlib.util, sys

class Hide:
    def find_spec(self, name, path, target=None):
        if name in {EXTRAS}:
            raise ModuleNotFoundError(f"No module named {{name!r}}", name=name)

sys.meta_path.insert(0, Hide())
atexit.register(lambda: print("imported:", *sys.modules))
from spinsift.__main__ import run
run()
"""


@pytest.fixture
def run(tmp_path, examples):
    def run(words):
        arguments = [word.replace("examples", str(examples)) for word in words.split()]
        command = [sys.executable, "-c", SCRIPT, *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        done.stdout, _, modules = done.stdout.partition("imported:")
        done.modules = set(modules.split())
        return done

    return run


def test_help_imports_no_library_of_any_job(run):
    done = run("--help")
    assert all(name in done.stdout for name in ("select", "motifs", "scan", "dither", "restore"))
    assert not done.modules & {"numpy", "pandas", "sklearn", "PIL", "rich"}


def test_select(run):
    done = run("select examples/breast_cancer.csv -t diagnosis --estimator lda -o out")
    assert (done.returncode, "Held-out accuracy" in done.stdout) == (0, True), done.stderr
    assert not done.modules & {"PIL", "spinsift.motifs", "spinsift.halftone"}


def test_motifs_and_scan(run):
    for words in "motifs examples/planted.fa -o out", "scan out/motifs.meme examples/planted.fa":
        done = run(words)
        assert done.returncode == 0, done.stderr
        assert re.search("TGA[CG]TCA", done.stdout)
        assert not done.modules & {"PIL", "sklearn", "spinsift.selection", "spinsift.halftone"}


def test_dither_and_restore(run, tmp_path):
    for words in "dither examples/astronaut.jpg -o dots.png", "restore dots.png -o grey.png":
        done = run(words)
        assert done.returncode == 0, done.stderr
        assert not done.modules & {"pandas", "sklearn", "spinsift.selection", "spinsift.motifs"}
    assert (tmp_path / "grey.png").stat().st_size > (tmp_path / "dots.png").stat().st_size


@pytest.mark.parametrize(("output", "extra"), [("out.png", "plot"), ("out.parquet", "parquet")])
def test_a_missing_extra_says_how_to_install_it(run, output, extra):
    done = run(f"select examples/breast_cancer.csv -t diagnosis -o {output}")
    assert done.returncode == 2
    assert f'pip install ".[{extra}]"' in done.stderr


def test_types_are_shipped():
    package = resources.files("spinsift")
    assert (package / "py.typed").is_file()
    assert (package / "_core.pyi").is_file()
