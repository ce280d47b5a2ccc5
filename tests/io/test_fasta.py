import gzip
import pickle

import pytest
from Bio import SeqIO
from hypothesis import given
from hypothesis import strategies as st

from spinsift.io import read_fasta, write_fasta

CLEAN = ">one café crème\nACGTAC\nGTnn-A\n>empty\n>one\nMKV*\n"
RECORDS = [("one café crème", "ACGTACGTnn-A"), ("empty", ""), ("one", "MKV*")]


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "in.fa"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_fasta(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n") + "\x1a",
        CLEAN.replace("\n", "\r"),
        "\n \n" + CLEAN.replace("\n", " \t\n\n"),
        "; a comment\n# another\n" + CLEAN.replace("GTnn", ";more\nGTnn"),
        CLEAN.replace(">", "  > "),
        CLEAN.replace("ACGTAC\n", "1 ACG\xa0TAC 6\n  7 "),
        CLEAN.replace(">", "\ufeff>"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        gzip.compress(CLEAN.encode()[:20]) + gzip.compress(CLEAN.encode()[20:]),
    ],
)
def test_variants_give_the_clean_files_records(read, content):
    assert list(read(content)) == RECORDS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no sequences"),
        ("ACGT\nACGT\n", "not with a '>' header"),
        ("@read\nACGT\n+\nIIII\n", "FASTQ"),
        ("LOCUS  AB1 12 bp\n", "GenBank"),
        ("chr1\t100\t200\n", "BED file"),
        (">MA1\nA [ 1 2 ]\n", "holds motifs"),
        (">a\nACGT>b\nACGT\n", "line 2: a header follows"),
        (">a\nACGT\nACGT\nACGT\nA,GT\n", "line 5: ',' is not"),
        (">a\nACGT\nAC,GT\n", "line 3: ',' is not"),
        (gzip.compress(CLEAN.encode())[:-9], "truncated"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
    ],
)
def test_other_files_are_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_records_are_biopythons(examples):
    ours, theirs = (
        read_fasta(examples / "planted.fa"),
        SeqIO.parse(examples / "planted.fa", "fasta"),
    )
    assert [(r.id, r.description, r.seq) for r in ours] == [
        (r.id, r.description, str(r.seq)) for r in theirs
    ]
    assert list(ours[-2:]) == [ours[-2], ours[-1]]


@given(
    st.dictionaries(st.from_regex(r"[!-~]+", fullmatch=True), st.text("ACGTn-*"), min_size=1),
    st.integers(1, 9),
)
def test_written_sequences_read_back(tmp_path, sequences, line_length):
    write_fasta(sequences, tmp_path / "out.fa", line_length=line_length)
    assert dict(read_fasta(tmp_path / "out.fa")) == sequences


@pytest.mark.parametrize("line_length", [1, 61, 10**6])
def test_long_sequences_are_wrapped_evenly(tmp_path, line_length):
    texts = ["ACG-T" * 120_000, "", "ACGTT" * 70_000 + " \nAC"]
    write_fasta(texts, tmp_path / "out.fa", line_length=line_length)
    expected = []
    for index, text in enumerate("".join(text.split()) for text in texts):
        starts = range(0, len(text), line_length)
        expected += [f">{index}", *(text[at : at + line_length] for at in starts)]
    assert (tmp_path / "out.fa").read_text().splitlines() == expected


def test_records_slice_compare_and_pickle(read):
    records = read(CLEAN)
    assert pickle.loads(pickle.dumps(records)) == records == records[:] != records[1:]
    assert list(records[::-2]) == RECORDS[::-2]
    assert records[0].seq is records[0].seq


def test_a_gz_name_is_compressed(tmp_path):
    write_fasta(["ACGT"], tmp_path / "out.fa.gz")
    assert gzip.decompress((tmp_path / "out.fa.gz").read_bytes()) == b">0\nACGT\n"


def test_text_cannot_start_another_record(tmp_path):
    write_fasta({"a\n>b": "AC GT"}, tmp_path / "out.fa")
    assert list(read_fasta(tmp_path / "out.fa")) == [("a >b", "ACGT")]
    with pytest.raises(ValueError, match="'>', which is no residue"):
        write_fasta(["AC\n>b"], tmp_path / "out.fa")


@given(st.binary() | st.text(">;ACgt 1-\n\r\té"))
def test_any_content_gives_records_or_a_clear_error(read, content):
    try:
        records = read(content)
    except ValueError:
        return
    assert all(record.seq.isascii() and " " not in record.seq for record in records)


def test_a_loop_over_many_records_gives_each_once_and_can_be_repeated(read):
    expected = [(f"read{at}", "ACGT"[: at % 5]) for at in range(2_500)]
    records = read("".join(f">{name}\n{text}\n" for name, text in expected))
    assert list(records) == list(records) == expected
    assert records[2_499] == expected[-1]
    assert list(records) == expected
