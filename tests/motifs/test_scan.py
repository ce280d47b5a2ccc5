import pickle
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from spinsift.io import read_fasta
from spinsift.motifs import Motif, discover, scan
from tests.reference import scanning as reference
from tests.support import assert_same_everywhere

PROTEIN = "ACDEFGHIKLMNPQRSTVWY"
COLUMNS = ["sequence", "name", "start", "end", "strand", "score", "text", "pvalue"]

pytestmark = pytest.mark.filterwarnings("ignore:skipped", "ignore:.*too short to reach")


def spelled(consensus, letters="ACGT", **options):
    counts = [[1 + 19 * (letter == wanted) for letter in letters] for wanted in consensus]
    return Motif(counts, letters, **options)


def random_texts(rng, letters, count, length):
    return ["".join(row) for row in rng.choice(list(letters), (count, length))]


@st.composite
def problems(draw):
    """A motif with tied and untied scores, and sequences in every spelling."""
    letters, others, widest = draw(st.sampled_from([("ACGT", "NRy-", 7), (PROTEIN, "XB*-", 3)]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    levels = draw(st.sampled_from([2, 5, 1000]))
    matrix = rng.integers(1, levels + 1, (draw(st.integers(1, widest)), len(letters))) ** 2
    background = rng.integers(1, draw(st.sampled_from([1, 3, 100])) + 1, len(letters))
    symbols = list(letters * 4 + letters.lower() + others * draw(st.booleans()))
    lengths = draw(st.lists(st.integers(0, 150), max_size=3))
    return Motif(matrix, letters, background), ["".join(rng.choice(symbols, n)) for n in lengths]


@given(problems(), st.sampled_from([1, 0.25, 0.03, 1e-3]))
def test_sites_scores_and_pvalues_are_the_references(problem, threshold):
    motif, sequences = problem
    sites = scan(motif, sequences, max_site_pvalue=threshold)
    model = motif.matrix, motif.background, motif.alphabet
    expected = reference.scan(*model, sequences, threshold, motif.strands == "both")
    places = sites[["sequence", "start", "end", "strand", "text"]].itertuples(index=False)
    assert list(map(tuple, places)) == [row[:5] for row in expected]
    np.testing.assert_allclose(sites.score, [row[5] for row in expected], atol=1e-9)
    np.testing.assert_allclose(sites.pvalue, [row[6] for row in expected], rtol=1e-9)


@pytest.mark.parametrize(("letters", "width"), [("ACGT", 12), ("ACGT", 16), (PROTEIN, 7)])
def test_pvalues_of_wide_motifs_are_within_a_hundredth(letters, width):
    rng = np.random.default_rng(width)
    matrix = rng.dirichlet(np.full(len(letters), 0.6), width) + 0.002
    motif = Motif(matrix, letters, rng.uniform(1, 2, len(letters)), strands="forward")
    words = np.transpose([rng.choice(list(letters), 60, p=row) for row in motif.matrix])
    sequences = [motif.consensus, *map("".join, words), *random_texts(rng, letters, 20, width)]
    scores = [reference.score(s, motif.matrix, motif.background, letters) for s in sequences]
    exact = np.array(reference.pvalues_by_halves(motif.matrix, motif.background, scores))
    for threshold in (1e-5, 1e-3, 1):
        sites = scan(motif, sequences, max_site_pvalue=threshold)
        np.testing.assert_allclose(sites.pvalue, exact[sites.sequence], rtol=0.01)
        assert set(np.flatnonzero(exact < 0.99 * threshold)) <= set(sites.sequence)
        assert sites.sort_values("score").pvalue.is_monotonic_decreasing


def test_a_wide_motif_of_ties_has_binomial_pvalues():
    from scipy.stats import binom

    words = ["A" * (40 - wrong) + "C" * wrong for wrong in range(25)]
    sites = scan(spelled("A" * 40), words, max_site_pvalue=0.1, strands="forward")
    np.testing.assert_allclose(sites.pvalue, binom.cdf(np.arange(25), 40, 0.75), rtol=1e-9)


def test_sites_across_pieces_of_work_are_the_same_everywhere():
    rng = np.random.default_rng(0)
    word = "ACGGTCATTGCA"
    long = "".join(word + flank for flank in random_texts(rng, "ACGT", 40_000, 3))
    sequences = [long, "", *random_texts(rng, "ACGTN", 300, 70)]
    motifs = [spelled(word), spelled("GATTACAGATTACA")]
    assert_same_everywhere(lambda n_jobs: scan(motifs, sequences[1:], n_jobs=n_jobs).to_dict())

    def starts(n_jobs):
        return scan(motifs[0], sequences, max_site_pvalue=1e-7, n_jobs=n_jobs).start.to_numpy()

    assert_same_everywhere(starts)
    np.testing.assert_array_equal(starts(2), np.arange(0, len(long), 15))


@pytest.mark.parametrize("width", [9, 30, 79, 80, 81, 1000])
def test_no_window_above_the_weakest_site_is_lost(width):
    rng = np.random.default_rng(width)
    motif = Motif(rng.dirichlet(np.ones(4), width) + 0.01)
    codes = rng.integers(4, size=20_000)
    sequences = ["".join(np.array(list("ACGT"))[codes])]
    assert_same_everywhere(
        lambda n_jobs: scan(motif, sequences, max_site_pvalue=3e-3, n_jobs=n_jobs).start.to_numpy()
    )
    sites, bits = scan(motif, sequences, max_site_pvalue=3e-3), np.log2(motif.matrix / 0.25)
    assert 60 < len(sites) < 200
    for strand, matrix in [("+", bits), ("-", bits[::-1, ::-1])]:
        scores = sum(row[codes[at:][: len(codes) - width + 1]] for at, row in enumerate(matrix))
        expected = np.flatnonzero(scores > sites.score.min() - 1e-9)
        np.testing.assert_array_equal(sites.start[sites.strand == strand], expected)


def test_the_thousand_best_scores_of_a_wide_motif_have_exact_pvalues():
    rng = np.random.default_rng(0)
    for counts in (rng.dirichlet(np.ones(4), 16) + 0.01, rng.integers(1, 6, (16, 4))):
        motif = Motif(counts, background=[4, 1, 1, 4], strands="forward")
        best = (motif.matrix / motif.background).argsort(axis=1)[:, ::-1]
        ranks = np.eye(16, dtype=int)[
            np.argsort(np.diff(np.sort(motif.matrix / motif.background))[:, -1])[:3]
        ]
        words = [
            "".join("ACGT"[row[rank]] for row, rank in zip(best, word, strict=True))
            for word in ranks
        ]
        sites = scan(motif, words)
        exact = reference.pvalues_by_halves(motif.matrix, motif.background, sites.score)
        assert len(sites) == 3
        np.testing.assert_allclose(sites.pvalue, exact, rtol=1e-9)


@pytest.mark.parametrize("storage", ["python", "pyarrow"])
def test_text_columns_use_pandas_own_storage(storage):
    motifs = [spelled("GATTACA", name="é"), spelled("CCCCCCCC"), spelled("ATTACAGG")]
    with pd.option_context("mode.string_storage", storage):
        sites = scan(motifs, {"ß": "GATTACAGG", "b": "TGTAATC"}, max_site_pvalue=7e-5)
    assert {sites[label].dtype.storage for label in ("motif", "name", "strand", "text")} == {
        storage
    }
    assert sites[["motif", "name", "strand", "text"]].values.tolist() == [
        ["é", "ß", "+", "GATTACA"],
        ["é", "b", "-", "GATTACA"],
        ["ATTACAGG", "ß", "+", "ATTACAGG"],
    ]


@pytest.mark.parametrize("options", [{}, {"site_model": "anr"}, {"strands": "forward"}])
def test_a_discovered_motif_gives_its_sites_the_same_scores(examples, options):
    records = read_fasta(examples / "planted.fa")[:80]
    motif = discover(records, max_motifs=1, **options)[0]
    both = motif.sites.merge(scan(motif, records, max_site_pvalue=1), on=COLUMNS[:-1])
    assert len(both) == len(motif.sites) > 10


def test_a_motif_too_short_for_the_threshold_says_so():
    with pytest.warns(UserWarning, match=r"GATA is too short .* p = 0.003906"):
        sites = scan(spelled("GATA"), ["GATAGATA"])
    assert sites.empty
    assert list(sites.columns) == COLUMNS
    with warnings.catch_warnings(action="error"):
        assert len(scan(spelled("GATA"), ["GATAGATA"], max_site_pvalue=4**-4)) == 2


def test_skipped_sequences_are_counted_and_keep_their_indexes():
    with pytest.warns(UserWarning, match="skipped 3 of 4 sequences"):
        sites = scan(spelled("GATTACA"), ["", "GAT", "N" * 30, "..GAT-TACA"])
    assert sites[["sequence", "start", "end", "text"]].values.tolist() == [[3, 2, 10, "GATTACA"]]


@pytest.mark.parametrize(
    ("sequences", "name"),
    [
        (iter(["CC", "gattaca"]), "1"),
        (np.array(["CC", "GATTACA"]), "1"),
        ([b"CC", Seq("GATTACA")], "1"),
        ({"a": "CC", 7: "GATTACA"}, "7"),
        (pd.Series(["CC", "GAUUACA"], index=["a", "b c"]), "b c"),
        ([SeqRecord(Seq("CC")), SeqRecord(Seq("GATTACA"), id="b", description="more")], "b"),
        ([SeqRecord(Seq("CC"), id="a"), SeqRecord(Seq("GATTACA"))], "1"),
    ],
)
def test_sequences_come_in_many_containers(sequences, name):
    sites = scan(spelled("GATTACA"), sequences)
    assert sites[["sequence", "name", "text"]].values.tolist() == [[1, name, "GATTACA"]]


def test_options():
    motif, sequences = spelled("GATTACA"), ["gattacaTGTAATC" + "A" * 100]
    assert list(scan(motif, sequences).strand) == ["+", "-"]
    assert list(scan(motif, sequences, strands="forward").strand) == ["+"]
    assert list(scan(motif, sequences, mask_lowercase=True).strand) == ["-"]
    assert list(scan(motif, ["GAUUACAUGUAAUC"]).strand) == ["+"]
    assert list(scan([motif, spelled("TGTAATC", name="other")], sequences).motif) == [
        *["GATTACA"] * 2,
        *["other"] * 2,
    ]
    counted = scan(motif, sequences, background="sequences", max_site_pvalue=1e-3)
    given = scan(motif, sequences, background={"A": 56, "C": 3, "G": 3, "T": 56})
    assert counted.score[0] == pytest.approx(given.score[0])


def test_values_by_letter_may_come_in_any_order():
    counts = {"T": [4, 1], "A": [1, 2], "G": [3, 3], "C": [2, 4]}
    background = pd.Series({"G": 3, "A": 1, "T": 4, "C": 2})
    for motif in (Motif(counts, None, background), Motif(pd.DataFrame(counts), "dna", background)):
        assert motif.matrix.tolist() == [[0.1, 0.2, 0.3, 0.4], [0.2, 0.4, 0.3, 0.1]]
        assert motif.background.tolist() == [0.1, 0.2, 0.3, 0.4]


def test_protein_that_looks_like_dna_is_scanned_as_protein():
    assert len(scan(spelled("GAGS", PROTEIN), ["GAGAGS" * 50])) == 50


def test_zeros_get_a_pseudocount():
    sites = scan(Motif([[10, 0, 0, 0]], n_sites=10), ["AC"], max_site_pvalue=1, strands="forward")
    np.testing.assert_allclose(sites.score, np.log2(np.array([10.025, 0.025]) / 10.1 / 0.25))


@pytest.mark.parametrize(
    ("motif", "sequences", "options", "error", "message"),
    [
        ("ctcf.meme", ["ACGT"], {}, TypeError, "read_motifs"),
        ([], ["ACGT"], {}, ValueError, "empty list"),
        (np.ones((4, 7)), ["ACGT"], {}, ValueError, r"a row for each position.*\(4, 7\)"),
        (np.ones((1001, 4)), ["ACGT"], {}, ValueError, "at most 1000"),
        (spelled("AC"), "ACGT", {}, TypeError, "put a single sequence in a list"),
        (spelled("AC"), ["ACGT", None], {}, TypeError, r"sequences\[1\]"),
        (
            spelled("AC"),
            ["AC", "A" * 80 + "é"],
            {},
            ValueError,
            "sequence 1 has 'é' at position 80",
        ),
        (spelled("AC"), ["MKLE"], {}, ValueError, "'L' .* not a letter of DNA"),
        (spelled("AC", PROTEIN), ["ACGT" * 99], {}, ValueError, "sequences are DNA"),
        (spelled("AC", PROTEIN), ["MKLE"], {"strands": "both"}, ValueError, "no reverse strand"),
        ([spelled("AC"), spelled("AC", PROTEIN)], ["AC"], {}, ValueError, "one alphabet"),
        (spelled("AC"), ["AC"], {"max_site_pvalue": 0}, ValueError, "max_site_pvalue"),
        (spelled("AC"), ["AC"], {"background": [1, 1, 1, 0]}, ValueError, "above 0"),
    ],
)
def test_bad_input_is_named(motif, sequences, options, error, message):
    with pytest.raises(error, match=message):
        scan(motif, sequences, **options)


@given(
    arrays(float, st.tuples(st.integers(0, 14), st.sampled_from([4, 4, 20])), elements=st.floats(0))
    | arrays(float, array_shapes(min_dims=0, min_side=0)),
    st.lists(st.text("ACGTacgtN-", max_size=90) | st.text(max_size=4), max_size=3),
    st.floats(0, 1),
    st.none() | st.lists(st.floats(0, 1e300), min_size=4, max_size=4),
)
def test_hostile_input_gives_sites_or_a_clear_error(matrix, sequences, threshold, background):
    matrix.flags.writeable = False
    try:
        sites = scan(matrix, sequences, max_site_pvalue=threshold, background=background)
    except (ValueError, TypeError):
        return
    assert np.isfinite(sites.score).all()
    assert sites.pvalue.between(0, threshold * (1 + 1e-9)).all()


def test_progress_ends_at_its_total_and_can_stop_the_scan():
    calls, motifs = [], [spelled("GATTACA"), spelled("GATTACAT")]
    scan(motifs, ["ACGT" * 50_000], progress=lambda *state: calls.append(state))
    assert calls[-1][0] == calls[-1][1] > 0
    with pytest.raises(ZeroDivisionError):
        scan(motifs, ["ACGT"], progress=lambda *_: 1 / 0)


def test_a_motif_is_frozen_and_pickles(examples):
    motif = discover(read_fasta(examples / "planted.fa")[:60], max_motifs=1)[0]
    copy = pickle.loads(pickle.dumps(motif))
    np.testing.assert_array_equal(copy.matrix, motif.matrix)
    pd.testing.assert_frame_equal(copy.sites, motif.sites)
    # Version 0.1.0 kept the sites' letters as an array of byte strings.
    earlier = replace(motif._site_table, text=motif.sites.text.to_numpy().astype(bytes))
    assert pickle.loads(pickle.dumps(replace(motif, _site_table=earlier))).sites.equals(motif.sites)
    with pytest.raises(AttributeError):
        motif.name = "other"
    with pytest.raises(ValueError, match="read-only"):
        motif.matrix[0, 0] = 1


@pytest.mark.parametrize(
    ("sequences", "letters"),
    [
        (["acgtnnnnnnnnnnnnnnnn", "AC-GT"], "ACGT"),
        (["ACGTRYACGTKM"], "ACGT"),
        (["ACGU", "uuNa"], "ACGU"),
        (["MKTAYIAKQR*"], PROTEIN),
        (["GATCAGLEGATCAF"], PROTEIN),
    ],
)
def test_the_alphabet_is_detected(sequences, letters):
    from spinsift.motifs._sequences import as_sequences

    assert as_sequences(sequences).alphabet == letters
