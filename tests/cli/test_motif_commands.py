import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from spinsift.io import read_fasta, read_motifs, write_fasta, write_motifs
from spinsift.motifs import Motif, chaotic_sampler, discover, scan
from tests.reference.scanning import reverse_complement

RESULTS = {"motifs.meme", "motifs.jaspar", "sites.tsv", "sites.bed"}


@pytest.fixture(scope="module")
def fasta(tmp_path_factory, examples):
    path = tmp_path_factory.mktemp("input") / "peaks.fa"
    write_fasta(read_fasta(examples / "planted.fa")[:120], path)
    return path


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "known.jaspar"
    words = {"M1": ("GATA", "CAGATAAGGA"), "M2": ("AP1", "GATGACTCATCC")}
    write_motifs(
        [
            Motif(np.eye(4)[list(map("ACGT".index, word))] * 20 + 1, name=name, description=factor)
            for name, (factor, word) in words.items()
        ],
        path,
    )
    return path


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_motifs_prints_and_writes_what_discover_finds(spinsift, fasta, known, tmp_path):
    result = spinsift("motifs", fasta, "--known", known, "-o", tmp_path)
    records = read_fasta(fasta)
    found = discover(records)
    assert result.exit_code == 0
    assert names_in(tmp_path) == {*RESULTS, "report.html"}
    _, first, second, *_ = result.stdout.splitlines()
    assert found[0].consensus in first
    assert "M2 (r = " in first
    assert "motif_2_GATA" in second
    for name in ("motifs.meme", "motifs.jaspar"):
        written = read_motifs(tmp_path / name)
        assert written[0].name == "motif_1_AP1"
        np.testing.assert_allclose(written[0].matrix, found[0].matrix, atol=1e-6)
    table = pd.read_csv(tmp_path / "sites.tsv", sep="\t")
    expected = pd.concat([motif.sites for motif in found], ignore_index=True)
    pd.testing.assert_frame_equal(table.drop(columns="motif"), expected, check_dtype=False)
    texts = {record.id: record.seq for record in records}
    bed = pd.read_csv(tmp_path / "sites.bed", sep="\t", header=None)
    for (name, start, end, _, _, strand), text in zip(bed.values, table.text, strict=True):
        assert texts[name][start:end] == (text if strand == "+" else reverse_complement(text))
    assert "relative to the sequence" in result.stderr
    assert "relative to the sequence" in (tmp_path / "report.html").read_text()

    again = spinsift("scan", tmp_path / "motifs.meme", fasta, "-p", 0.01).stdout
    both = table.merge(pd.read_csv(io.StringIO(again), sep="\t"), on=list(table.columns[:6]))
    assert len(both) == len(table)
    np.testing.assert_allclose(both.score_x, both.score_y, atol=1e-4)


def test_options_reach_discover(spinsift, fasta, tmp_path):
    control = tmp_path / "control.fa"
    write_fasta([record.seq[::-1] for record in read_fasta(fasta)], control)
    words = "-w 8-10 -n 1 --strands forward --center 100 --site-model anr --mask-lowercase --seed 4"
    piped = gzip.compress(fasta.read_bytes())
    result = spinsift(
        "motifs", "-", *words.split(), "--control", control, "-o", tmp_path, stdin=piped
    )
    table = pd.read_csv(tmp_path / "sites.tsv", sep="\t")
    assert len(result.stdout.splitlines()) == 2
    assert set(table.strand) == {"+"}
    assert table.text.str.len().between(8, 10).all()
    assert table.start.min() >= 50
    assert table.end.max() <= 150


def test_finding_nothing_is_a_normal_result(spinsift, tmp_path):
    letters = np.random.default_rng(0).choice(list("ACGT"), (20, 60))
    write_fasta(map("".join, letters), tmp_path / "null.fa")
    result = spinsift("motifs", tmp_path / "null.fa", "--max-pvalue", 1e-4, "-o", tmp_path / "out")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "no motif" in result.stderr
    assert read_motifs(tmp_path / "out" / "motifs.meme") == []
    assert pd.read_csv(tmp_path / "out" / "sites.tsv", sep="\t").empty


def test_the_sampler_writes_its_spikes(spinsift, tmp_path, fasta):
    write_fasta(records := read_fasta(fasta)[:8], small := tmp_path / "small.fa")
    words = ["--sampler", "--width", 12, "--sweeps", 60, "--restarts", 2, "--raster", 3]
    result = spinsift("motifs", small, *words, "-o", tmp_path / "out")
    assert chaotic_sampler(records, 12, sweeps=60, restarts=2).motif.consensus in result.stdout
    figures = {"raster.png", "firing_rate.png", "cv.png", "lv.png"}
    assert names_in(tmp_path / "out") == {*RESULTS, *figures, "spike_sites.tsv", "report.html"}


def test_scan_prints_the_table_or_writes_the_files(spinsift, fasta, known, tmp_path):
    printed = spinsift("scan", known, fasta, "--motif", "ap1", "--background", "sequences").stdout
    expected = scan(read_motifs(known)[1:], read_fasta(fasta), background="sequences")
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(printed), sep="\t"), expected, rtol=1e-3, check_dtype=False
    )
    assert "M2" in spinsift("scan", known, fasta, "-o", tmp_path).stdout
    assert names_in(tmp_path) == {*RESULTS, "report.html"}


def test_names_stay_text_in_the_table(spinsift, known):
    result = spinsift("scan", known, "-", stdin=">=cmd()\nCAGATAAGGA\n>a\x1b[2J\nCAGATAAGGA\n")
    assert [line.split("\t")[2] for line in result.stdout.splitlines()[1:]] == [
        "'=cmd()",
        "a\\x1b[2J",
    ]


def test_a_failed_report_loses_no_result(spinsift, fasta, known, tmp_path, monkeypatch):
    (tmp_path / "report.html").write_text("of an earlier run")
    monkeypatch.setitem(sys.modules, "jinja2", None)
    result = spinsift("scan", known, fasta, "-o", tmp_path, "--force")
    assert result.exit_code == 0
    assert names_in(tmp_path) == RESULTS
    assert "not report.html" in result.stderr
    assert "[plot]" in result.stderr


def test_outputs_never_replace_inputs_or_unforced_files(spinsift, fasta, known, tmp_path):
    write_motifs(read_motifs(known), own := tmp_path / "motifs.meme")
    before = own.read_text()
    assert "is an input" in spinsift("scan", own, fasta, "-o", tmp_path, "--force").stderr
    assert "--force" in spinsift("motifs", fasta, "-o", tmp_path).stderr
    assert "cannot write" in spinsift("motifs", fasta, "-o", own / "below").stderr
    assert (names_in(tmp_path), own.read_text()) == ({"motifs.meme"}, before)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("motifs missing.fa", "No such file"),
        ("motifs {known}", "holds motifs"),
        ("motifs {fasta} -w wide", "not a width"),
        ("motifs {fasta} -w 0", "width must be at least"),
        ("motifs {fasta} --sampler", "needs one width"),
        ("motifs {fasta} --sampler -w 8 --center 50", "--center does not apply"),
        ("motifs {fasta} --sampler -w 8 --raster 120", "--raster must be at most 119"),
        ("motifs {fasta} --sweeps 5", "--sweeps needs --sampler"),
        ("motifs {fasta} --alphabet protein --known {known}", "protein"),
        ("motifs - --control -", "only one input"),
        ("scan {fasta} {known}", "holds sequences"),
        ("scan {known} {fasta} --motif CTCF", "no motif called 'CTCF'"),
    ],
)
def test_bad_input_exits_2_with_its_cause(spinsift, fasta, known, words, message):
    result = spinsift(*(word.format(fasta=fasta, known=known) for word in words.split()))
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_commands_import_no_heavy_library(fasta, tmp_path):
    words = ["motifs", str(fasta), "-n", "1", "-o", str(tmp_path)]
    call = f"main({words}, standalone_mode=False)"
    code = f"import sys; from spinsift.cli import main; {call}; print(*sys.modules)"
    output = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"pandas", "matplotlib", "Bio", "scipy", "sklearn"} & set(output.stdout.split())
