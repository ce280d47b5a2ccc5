import gzip

import numpy as np
import pytest
from Bio import motifs as biopython
from hypothesis import given
from hypothesis import strategies as st

from spinsift.io import read_motifs, write_motifs
from spinsift.motifs import Motif

MATRIX = [[0.5, 0.25, 0.25, 0], [0, 0, 0.125, 0.875]]
JASPAR = ">M1 AT\nA [ 4 0 ]\nC [ 2 0 ]\nG [ 2 1 ]\nT [ 0 7 ]\n"
MEME = """MEME version 4

ALPHABET= ACGT

strands: + -

Background letter frequencies (from a file):
A 0.3 C 0.2
G 0.2 T 0.3

MOTIF M1 AT
letter-probability matrix: alength= 4 w= 2 nsites= 8 E= 1e-5
 0.500 0.250 0.250 0.000
 0.000 0.000 0.125 0.875
URL https://example.org/M1
"""
LONG_OUTPUT = MEME.replace(
    "MOTIF M1 AT\n",
    "****\nMOTIF M1 AT\twidth =   2  sites =   8  llr = 9  E-value = 1.0e-005\n****\n"
    "log-odds matrix: alength= 4 w= 2 n= 99\n 74 32 32 -965\n -965 -965 -68 154\n----\n",
)


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "in.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_motifs(path)

    return read


def examples(alphabet):
    rng = np.random.default_rng(0)
    size = 20 if alphabet == "protein" else 4
    background = rng.uniform(1, 2, size)
    return [
        Motif(rng.dirichlet(np.ones(size), width), alphabet, background, **options)
        for width, options in [
            (9, {"name": "a", "description": "TF", "n_sites": 5000, "log10_pvalue": -1234.5}),
            (1, {"name": "b", "n_sites": 3000, "log10_pvalue": -0.000001}),
        ]
    ]


@pytest.mark.parametrize(
    "content",
    [
        MEME,
        MEME.replace("\n", " \r\n\r\n").encode("utf-16"),
        MEME.replace("alength= 4 w= 2 nsites= 8", "nsites=8").replace(" 0.", "\t0."),
        MEME.replace("ALPHABET= ACGT", 'ALPHABET "DNA" DNA-LIKE\nA ~ T\nC ~ G\nEND ALPHABET'),
        MEME.replace(" ", "\xa0"),
        LONG_OUTPUT,
        JASPAR,
        JASPAR.replace(" [ ", "\t").replace(" ]", ""),
        JASPAR.replace(" [ ", " |").replace(" ]", "").replace("\nT", "\nt"),
        "# comment\n\n>M1\tAT\n4.00 0.00\n2 0\n\n2 1\n0 7",
        ">M1 AT\nT [0 7]\nG [2 1]\nC [2 0]\nA [4 0]",
    ],
)
def test_variants_give_the_same_motif(read, content):
    (motif,) = read(content)
    assert (motif.name, motif.description, motif.n_sites) == ("M1", "AT", 8)
    assert (motif.alphabet, motif.strands, motif.matrix.tolist()) == ("ACGT", "both", MATRIX)


def test_a_meme_file_gives_its_background_and_strands(read):
    (motif,) = read(MEME.replace("+ -", "+"))
    assert (motif.background.tolist(), motif.strands) == ([0.3, 0.2, 0.2, 0.3], "forward")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no motifs"),
        (">peak\nACGTACGT\n", "holds sequences"),
        ("AC  M00001\nXX\n", "neither MEME nor JASPAR"),
        (">ACG homer\n" + "0.1 0.2 0.3 0.4\n" * 5, "5 rows"),
        (JASPAR[:-5], "unmatched bracket"),
        (JASPAR.replace("T [ 0 7 ]\n", ""), "3 rows"),
        (JASPAR.replace("0 7", "0"), "differ in length"),
        (JASPAR.replace("0 7", "0 -7"), "none negative"),
        (MEME[: MEME.index(" 0.000 0.000")], "cut short"),
        (MEME[: MEME.index("75\nURL")], "sums to 0.925"),
        (MEME[: MEME.index("letter-prob")], "cut short"),
        (MEME.replace("nsites= 8", "nsites= -8"), "motif M1: .*-8"),
        (MEME.replace(" 0.000\n", "\n").replace(" 0.000 0.125", " 0.125"), "for each letter"),
        (MEME.replace("A 0.3", "A: 0.3"), "background must have"),
        (MEME.replace("ACGT", "ACGTM"), "not DNA, RNA or protein"),
        ("<!DOCTYPE html>\n" + MEME, "give its text output"),
    ],
)
def test_damaged_and_foreign_files_are_named(read, content, message):
    with pytest.raises(ValueError, match=f"in.txt: .*{message}"):
        read(content)


@pytest.mark.parametrize("alphabet", ["dna", "rna", "protein"])
@pytest.mark.parametrize("suffix", ["meme", "jaspar"])
def test_written_motifs_read_back(tmp_path, alphabet, suffix):
    write_motifs(written := examples(alphabet), path := tmp_path / f"out.{suffix}")
    for ours, back in zip(written, read_motifs(path), strict=True):
        assert (back.name, back.description) == (ours.name, ours.description)
        assert back.n_sites == ours.n_sites
        np.testing.assert_allclose(back.matrix, ours.matrix, atol=1e-9)
        if suffix == "meme":
            assert (back.alphabet, back.strands) == (ours.alphabet, ours.strands)
            assert back.log10_pvalue == pytest.approx(ours.log10_pvalue, abs=1e-3)
            np.testing.assert_allclose(back.background, ours.background, atol=1e-9)


def test_the_suffix_before_gz_chooses_the_format(tmp_path):
    write_motifs(Motif(MATRIX, name="M1"), path := tmp_path / "out.JASPAR.gz")
    assert gzip.decompress(path.read_bytes()).startswith(b">M1\nA [   10.000000    0.000000 ]\n")


def test_each_motif_of_a_file_has_its_own_values(read):
    first, second = read(
        MEME + MEME[MEME.index("MOTIF") :].replace("M1 AT", "").replace("nsites= 8", "")
    )
    assert first == Motif(MATRIX, None, [3, 2, 2, 3], name="M1", description="AT", n_sites=8)
    assert second == Motif(MATRIX, None, [3, 2, 2, 3])
    assert not second.matrix.flags.writeable


@pytest.mark.parametrize("alphabet", ["dna", "rna"])
@pytest.mark.parametrize(("suffix", "parser"), [("meme", "minimal"), ("jaspar", "jaspar")])
def test_biopython_reads_our_files(tmp_path, alphabet, suffix, parser):
    write_motifs(written := examples(alphabet), path := tmp_path / f"out.{suffix}")
    with path.open() as file:
        parsed = biopython.parse(file, parser)
    for ours, theirs in zip(written, parsed, strict=True):
        np.testing.assert_allclose(np.transpose([*theirs.pwm.values()]), ours.matrix, atol=1e-3)


@pytest.mark.parametrize("alphabet", ["dna", "rna", "protein"])
def test_the_meme_suite_reads_our_files(tmp_path, alphabet):
    suite = pytest.importorskip("pymemesuite.common")
    write_motifs(written := examples(alphabet), path := tmp_path / "out.meme")
    with suite.MotifFile(str(path)) as file:
        for ours, theirs in zip(written, file, strict=True):
            assert theirs.accession.decode() == ours.name
            np.testing.assert_allclose([*map(list, theirs.frequencies)], ours.matrix, atol=1e-4)


@pytest.mark.parametrize("suffix", ["meme", "jaspar"])
def test_names_become_single_distinct_words(tmp_path, suffix):
    names = ["a b\nMOTIF c=1", "same", "same"]
    write_motifs([Motif(MATRIX, name=name) for name in names], tmp_path / f"out.{suffix}")
    read_back = [motif.name for motif in read_motifs(tmp_path / f"out.{suffix}")]
    assert read_back == ["a_b_MOTIF_c_1", "same", "same_3"]


@given(st.sampled_from([MEME, JASPAR]), st.data())
def test_any_damage_gives_motifs_or_a_clear_error(read, content, data):
    start = data.draw(st.integers(0, len(content)))
    patch = data.draw(st.text("019.-e[]>= \nA", max_size=5) | st.sampled_from(["nan", "1e999"]))
    try:
        motifs = read(content[:start] + patch + content[start + data.draw(st.integers(0, 20)) :])
    except ValueError:
        return
    for motif in motifs:
        np.testing.assert_allclose(motif.matrix.sum(axis=1), 1)
