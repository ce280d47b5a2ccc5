import gzip
import warnings

import numpy as np
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given
from hypothesis import strategies as st

from spinsift.io import read_fasta, write_bed
from spinsift.motifs import Motif, scan
from tests.reference.scanning import reverse_complement

GENOME = "".join(np.random.default_rng(0).choice(list("ACGT"), 1500))
FORWARD = GENOME[1000:1200]
REVERSE = reverse_complement(FORWARD)
MOTIF = Motif([[9, 1, 1, 1], [1, 9, 1, 1], [1, 1, 9, 1], [1, 1, 9, 1]])


@pytest.fixture
def bed(tmp_path):
    """Scans sequences; returns the sites, the lines of their BED file, and its warnings."""

    def bed(sequences):
        sites = scan(MOTIF, sequences, max_site_pvalue=0.06)
        with warnings.catch_warnings(record=True, action="always") as caught:
            write_bed(sites, sequences, tmp_path / "sites.bed")
        lines = [line.split("\t") for line in (tmp_path / "sites.bed").read_text().splitlines()]
        assert len(lines) == len(sites) > 0
        return sites, lines, " ".join(str(warning.message) for warning in caught)

    return bed


def cut(text, line):
    _, start, end, _, score, strand = line
    assert 0 <= int(score) <= 1000
    piece = text[int(start) : int(end)]
    return piece if strand == "+" else reverse_complement(piece)


@pytest.mark.parametrize(
    ("header", "text"),
    [
        ("chr2:1000-1200", FORWARD),
        ("chr2:1001-1200 a-gene - 1", FORWARD),
        ("chr2:1,001-1,200", FORWARD),
        ("chr2:1000-1200(+)", "--" + FORWARD[:77] + ".-" + FORWARD[77:].replace("C", "C-")),
        ("chr2:1000-1200(-)_Fmo2", REVERSE),
        ("peak_7::chr2:1000-1200(-)", REVERSE.replace("G", "G--")),
        ("chr2:1000-1200(.)", FORWARD),
        ("chr2:1000-1200 -1.5 kb, /rcs", FORWARD),
        ("chr2:1000-1200|-1|Fmo2", REVERSE),
        ("é id:7 chr2:1000-1200 strand: -", REVERSE),
        ("hg38_chr2:1000-1200:-", REVERSE),
        ("chr2:1001-1200/rc", REVERSE),
        ("chr2:c1200-1001 Homo sapiens", REVERSE),
        ("sacCer3_chr2_1000_1200_+", FORWARD),
        ("mm9_chr2_1001_1200_-", REVERSE),
        ("hg18_x range=chr2:1001-1200 5'pad=0 3'pad=0 strand=- repeatMasking=none", REVERSE),
        ("2 dna:chromosome chromosome:GRCh38:chr2:1001:1200:-1", REVERSE),
        ("2 dna:chromosome chromosome:GRCh38:chr2:1001:1200:1 REF", FORWARD),
    ],
    ids=lambda value: value[:24],
)
def test_sites_cut_back_out_of_the_genome(bed, header, text):
    sites, lines, warning = bed({header: text})
    assert {line[0] for line in lines} == {"chr2"}
    assert [cut(GENOME, line) for line in lines] == list(sites.text)
    assert not warning


@pytest.mark.parametrize(
    "name",
    ["peak1", "chr2:1000-1100", "chr2:0-199", "chr2:1200-1000", f"chr2:{10**19}-{10**19 + 200}"],
)
def test_other_sites_cut_out_of_their_sequence_with_a_warning(bed, name):
    sites, lines, warning = bed({name: FORWARD})
    assert {line[0] for line in lines} == {name}
    assert [cut(FORWARD, line) for line in lines] == list(sites.text)
    assert "relative to the sequence" in warning


@given(st.text("chr2:-_,10 (/é", max_size=30))
def test_any_header_gives_six_fields(bed, header):
    assert {len(line) for line in bed({header: "ACGG"})[1]} == {6}


def test_a_gz_name_is_compressed(tmp_path):
    sequences = {"chr1:5-9": "ACGG"}
    write_bed(scan(MOTIF, sequences, max_site_pvalue=0.01), sequences, tmp_path / "sites.bed.gz")
    assert gzip.decompress((tmp_path / "sites.bed.gz").read_bytes()).startswith(b"chr1\t5\t9\t")


def test_names_stay_one_field_and_stay_apart(bed):
    names = ["a b\tc\n", "#hidden", "track1", "=1+1"]
    _, lines, _ = bed(dict.fromkeys(names, "ACGG"))
    assert [line[0] for line in lines] == ["a%20b%09c%0A", "%23hidden", "%74rack1", "%3D1+1"]
    _, lines, warning = bed([SeqRecord(Seq("ACGG"), id="twin")] * 2)
    assert [line[0] for line in lines] == ["twin.0", "twin.1"]
    assert "repeated names" in warning


@pytest.mark.parametrize("name", ["CTCF.fa", "Puf3p.fa", "CEBPA.fa.gz", "mouse_promoters.fa.gz"])
def test_real_headers_are_understood(bed, data, name):
    _, lines, warning = bed(read_fasta(data / "sequences" / name)[:60])
    assert not warning
    assert all(line[0].startswith("chr") and ":" not in line[0] for line in lines)


def test_many_sites_keep_their_rows(bed):
    rng = np.random.default_rng(1)
    texts = {
        f"s{n}": rng.choice(list(b"ACGT"), 400_000).astype("u1").tobytes().decode() for n in "ab"
    }
    sites, lines, _ = bed(texts)
    assert len(lines) > 1 << 16
    assert [line[3] for line in lines] == list(sites.text)
    assert [cut(texts[line[0]], line) for line in lines] == list(sites.text)


def test_sites_must_belong_to_the_sequences(tmp_path):
    sites = scan(MOTIF, ["CCCC", "ACGG"], max_site_pvalue=0.01)
    with pytest.raises(ValueError, match="not there"):
        write_bed(sites, ["CCCC"], tmp_path / "sites.bed")
    with pytest.raises(ValueError, match="lacks the columns end"):
        write_bed(sites.drop(columns="end"), ["CCCC", "ACGG"], tmp_path / "sites.bed")
    write_bed(sites[:0], [], tmp_path / "sites.bed")
    assert (tmp_path / "sites.bed").read_text() == ""
