import math
import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spinsift.io import read_fasta
from spinsift.motifs import discover, scan
from tests.motifs.planting import (
    DNA,
    PROTEIN,
    mutated,
    plant,
    random_texts,
    reverse_complement,
    starts,
)
from tests.reference import motifs as reference
from tests.support import assert_same_everywhere

pytestmark = pytest.mark.filterwarnings("ignore:skipped")

WORD, OTHER = "TTGACGCATGCA", "GGATACCTAAGT"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def best(texts, **options):
    return discover(texts, max_motifs=1, **options)[0]


def spells(motif, pattern):
    return any(
        re.search(pattern, s) for s in (motif.consensus, reverse_complement(motif.consensus))
    )


@given(st.integers(0, 2**32), st.sampled_from(["oops", "zoops"]))
def test_a_clear_motifs_pvalue_follows_from_a_close_bound_on_the_bayes_factor(seed, site_model):
    rng = np.random.default_rng(seed)
    word = "".join(rng.permutation(list("AAACCGGTTT")))
    texts = ["AC" + word, "CA" + word, "A" + word + "C", word + "CA"]
    motif = best(texts, width=10, site_model=site_model, strands="forward", background_order=0)
    spread = 6 * len(texts) * 10
    exact = -math.log10(reference.bayes_factor(texts, 10, site_model) * spread)
    assert exact - 1e-6 <= motif.log10_pvalue <= exact + 1


@pytest.mark.parametrize(
    ("letters", "word"), [(DNA, WORD), ("ACGU", "UUGACGCAUGCA"), (PROTEIN, "WKDLGHEC")]
)
@pytest.mark.parametrize(("site_model", "every"), [("oops", 1), ("zoops", 2), ("anr", 2)])
def test_width_alphabet_and_sites_are_found(rng, letters, word, site_model, every):
    texts = random_texts(rng, 40, 100, letters)
    sites = plant(rng, texts, word, every=every)
    motif = best(texts, site_model=site_model, strands="forward")
    assert (motif.consensus, motif.alphabet, starts(motif.sites)) == (word, letters, sites)
    assert motif.log10_pvalue < -20
    assert not motif.low_complexity


def test_any_number_of_sites_takes_every_copy_even_in_one_sequence(rng):
    texts = random_texts(rng, 1, 6000)
    sites = {
        s for at in range(0, 6000, 300) for s in plant(rng, texts, WORD, within=(at, at + 300))
    }
    assert starts(best(texts, site_model="anr", width=12).sites) == sites


def test_a_faint_motif_once_in_each_sequence_is_found_as_any_number_too(rng):
    texts = random_texts(rng, 20, 160)
    word = "TTGACGCA"
    for index, text in enumerate(texts):  # Each site differs from the word in one letter.
        at, site = index % len(word), list(word)
        site[at] = DNA[(DNA.index(word[at]) + 1 + index // len(word)) % 4]
        texts[index] = text[: 2 * index] + "".join(site) + text[2 * index + len(word) :]
    motif = best(texts, site_model="anr")
    assert spells(motif, word)
    assert motif.log10_pvalue == pytest.approx(best(texts).log10_pvalue + math.log10(2), abs=0.1)


def test_a_faint_motifs_pvalue_does_not_depend_on_the_seed(rng):
    texts = random_texts(rng, 4, 60)
    plant(rng, texts, WORD[:7])
    logs = [best(texts, max_pvalue=1, random_state=seed).log10_pvalue for seed in range(8)]
    assert -4 < min(logs) <= max(logs) < min(logs) + 0.01 < -2


def test_sites_on_both_strands_score_as_a_scan_does(rng):
    texts = random_texts(rng, 60, 100)
    plant(rng, texts, WORD, rate=0.05)
    texts[::2] = map(reverse_complement, texts[::2])
    motif = best({f"peak{index}": text for index, text in enumerate(texts)})
    assert motif.sites["strand"].value_counts().min() >= 25
    assert motif.sites["name"].tolist() == [f"peak{index}" for index in motif.sites["sequence"]]
    for site in motif.sites.itertuples():
        cut = texts[site.sequence][site.start : site.end]
        assert site.text == (cut if site.strand == "+" else reverse_complement(cut))
    scanned = scan(motif, texts, max_site_pvalue=0.01)
    both = motif.sites.merge(scanned, on=["sequence", "start", "strand"])
    assert both["score_x"].tolist() == both["score_y"].tolist() == motif.sites["score"].tolist()


def test_distinct_motifs_come_best_first_and_nothing_else(rng):
    texts = random_texts(rng, 400, 150)
    plant(rng, texts, OTHER, every=4, within=(0, 75), rate=0.1)
    plant(rng, texts, WORD, within=(75, 150), rate=0.1)
    found = discover(texts, max_motifs=5)
    assert [spells(*pair) for pair in zip(found, [WORD, OTHER], strict=True)] == [True, True]
    assert found[0].log10_pvalue < found[1].log10_pvalue
    assert found.background_order == 0
    assert pickle.loads(pickle.dumps(found))[1].sites.equals(found[1].sites)


@pytest.mark.parametrize(
    ("count", "length", "word", "every", "letters"),
    [
        pytest.param(1000, 100, "CGG...........CCG", 3, DNA, id="two half-sites"),
        pytest.param(5000, 100, WORD, 100, DNA, id="rare"),
        pytest.param(20, 30_000, WORD + OTHER, 1, DNA, id="long sequences"),
        pytest.param(1000, 200, "C..C...F....L..H...H", 5, PROTEIN, id="spaced residues"),
    ],
)
def test_hard_motifs_are_found_in_large_sets(rng, count, length, word, every, letters):
    texts = random_texts(rng, count, length, letters)
    sites = plant(rng, texts, word, every=every, letters=letters)
    motif = best(texts, strands="forward")
    assert motif.width == len(word)
    assert len(starts(motif.sites) & sites) >= 0.9 * len(sites)


def test_a_fifteen_mer_with_four_changes_is_significant(rng):
    texts, word = random_texts(rng, 20, 600), "ACGTTGCAAGTCCGA"
    for index, text in enumerate(texts):
        site = list(word)
        for at in rng.permutation(15)[:4]:
            site[at] = rng.choice([letter for letter in DNA if letter != word[at]])
        texts[index] = text[: 25 * index] + "".join(site) + text[25 * index + 15 :]
    assert word[1:-1] in best(texts, width=15, site_model="oops", strands="forward").consensus


@pytest.mark.parametrize(
    ("word", "letters"), [("A" * 15, DNA), ("CA" * 9, DNA), ("Q" * 9, PROTEIN)]
)
def test_runs_and_repeats_are_flagged(rng, word, letters):
    texts = random_texts(rng, 50, 150, letters)
    plant(rng, texts, word)
    assert best(texts).low_complexity


def test_patches_of_biased_composition_are_flagged(rng):
    rich, poor = (random_texts(rng, 400, 40, mix) for mix in ("AAAATTTTCG", "CCCCGGGGAT"))
    patches = rng.permutation(rich + poor).reshape(-1, 5)
    texts = list(map("".join, patches))
    plant(rng, texts, WORD, every=2)
    planted, patch = discover(texts, max_motifs=2)
    assert spells(planted, WORD)
    assert (planted.low_complexity, patch.low_complexity) == (False, True)


def test_a_word_that_the_background_could_learn_is_still_found(rng):
    texts = random_texts(rng, 200, 20)
    plant(rng, texts, "GATC")
    assert best(texts, width=4).consensus == "GATC"


@pytest.mark.parametrize("repeats", [["CA" * 20], ["CA" * 15, "A" * 20], ["CAG" * 6]])
def test_repeats_do_not_make_ordinary_sequence_a_motif(rng, repeats):
    texts = random_texts(rng, 150, 120)
    for every, repeat in enumerate(repeats, 1):
        plant(rng, texts, repeat, every=every, within=(40, 120))
    assert all(motif.low_complexity for motif in discover(texts, max_pvalue=1e-3))
    plant(rng, texts, WORD, every=12, within=(0, 40))
    (motif,) = (motif for motif in discover(texts, max_pvalue=1e-3) if not motif.low_complexity)
    assert spells(motif, WORD)


@pytest.mark.parametrize("length", [14, 16, 20, 24])
def test_short_sequences_give_every_site_and_no_blank_edges(rng, length):
    for word in ("TGACTCAG", "CCAAAGTT", "GTGGATGA"):
        texts = random_texts(rng, 400, length)
        plant(rng, texts, word)
        motif = best(texts)
        assert (motif.consensus, len(motif.sites)) == (word, 400)


def test_a_motif_faces_the_way_of_most_of_its_sites(rng):
    texts = random_texts(rng, 30, 80)
    plant(rng, texts, WORD)
    for seed in range(6):
        motif = best(texts, width=len(WORD), random_state=seed)
        assert (motif.consensus, set(motif.sites.strand)) == (WORD, {"+"})


def test_a_pvalue_of_one_keeps_even_what_the_control_shares(rng):
    texts = random_texts(rng, 30, 80)
    plant(rng, texts, WORD)
    assert not discover(texts, control=texts)
    motif = best(texts, control=texts, max_pvalue=1)
    assert spells(motif, WORD)
    assert motif.log10_pvalue == 0


def test_results_compare_by_value(rng):
    texts = random_texts(rng, 20, 60)
    plant(rng, texts, WORD)
    found = discover(texts, width=(8, 14))
    assert found == pickle.loads(pickle.dumps(found)) == discover(texts, width=np.array([8, 14]))
    assert len({found[0], pickle.loads(pickle.dumps(found[0]))}) == 1
    assert found != discover(texts[1:], width=(8, 14))


def test_finding_nothing_scans_to_no_sites(rng):
    texts = random_texts(rng, 5, 40)
    sites = scan(discover(texts, max_pvalue=1e-9), texts)
    assert sites.empty
    assert sites.dtypes.equals(scan(discover(texts, max_pvalue=1), texts, max_site_pvalue=1).dtypes)


def test_sets_without_a_motif_rarely_yield_one(rng):
    found = [
        discover(random_texts(rng, 8, 50), width=8, max_motifs=1, random_state=rng)
        for _ in range(40)
    ]
    assert sum(map(bool, found)) <= 4
    assert min(found, key=len) == []
    assert len(discover(random_texts(rng, 8, 50), max_pvalue=1)) == 3


def test_differences_in_composition_are_no_motif(rng):
    texts = [text for mix in ("ACGTAT", "ACGTCG") for text in random_texts(rng, 200, 200, mix)]
    assert not discover(texts)


@pytest.mark.parametrize(
    "copies",
    [
        pytest.param(lambda rng: random_texts(rng, 6, 150) * 5, id="duplicates"),
        pytest.param(lambda rng: random_texts(rng, 300, 14) * 4, id="short"),
        pytest.param(lambda rng: random_texts(rng, 800, 100) * 3, id="many"),
        pytest.param(lambda rng: random_texts(rng, 3, 150, PROTEIN) * 5, id="protein"),
        pytest.param(
            lambda rng: [mutated(rng, t, 0.04) for t in random_texts(rng, 4, 200) * 6], id="near"
        ),
        pytest.param(
            lambda rng: [c for t in random_texts(rng, 6, 99) for c in (t, reverse_complement(t))],
            id="other strand",
        ),
        pytest.param(
            lambda rng: [
                t[at : at + 40] for t in random_texts(rng, 1, 900) for at in range(0, 860, 10)
            ],
            id="overlaps",
        ),
    ],
)
def test_copies_are_no_evidence(rng, copies):
    texts = copies(rng)
    found = discover(texts)
    assert not found
    assert found.redundant >= len(texts) // 2


def test_copies_keep_their_sites_but_add_no_significance(rng):
    texts = random_texts(rng, 20, 100)
    plant(rng, texts, WORD)
    once, thrice = best(texts), best(texts * 3)
    assert len(thrice.sites) == 3 * len(once.sites) == 60
    assert thrice.log10_pvalue == pytest.approx(once.log10_pvalue, abs=1.5)


def test_a_control_gives_the_background_and_sets_shared_motifs_aside(rng):
    texts, control = random_texts(rng, 120, 150, "AACGTT"), random_texts(rng, 200, 150, "AACGTT")
    for both in (texts, control):
        plant(rng, both, WORD, within=(0, 75))
    plant(rng, texts, OTHER, every=3, within=(75, 150))
    assert spells(best(texts), WORD)
    motif = best(texts, control=control)
    assert spells(motif, OTHER)
    share_of_at = sum(map("".join(control).count, "AT")) / (200 * 150)
    assert motif.background[0] == pytest.approx(share_of_at / 2, abs=1e-4)


def test_sequences_as_they_come_keep_their_indexes_and_positions(rng):
    texts = random_texts(rng, 20, 60)
    sites = plant(rng, texts, WORD)
    untidy = ["", "NNNNNNNNNNNN", "acg", *(f"n-R.{text.lower()}*" for text in texts)]
    with pytest.warns(UserWarning, match="skipped 3 of 23"):
        found = discover(untidy, max_motifs=1)
    assert found.skipped == (0, 1, 2)
    assert starts(found[0].sites) == {(index + 3, start + 4) for index, start in sites}


def test_masking_and_the_centre_hide_what_lies_outside(rng):
    texts = random_texts(rng, 30, 200)
    plant(rng, texts, WORD.lower(), within=(0, 60))
    sites = plant(rng, texts, OTHER, every=2, within=(80, 120))
    assert spells(best(texts), WORD)
    assert starts(best(texts, mask_lowercase=True).sites) == sites
    assert starts(best(texts, center=50).sites) == sites


@pytest.mark.parametrize(
    ("count", "letters", "site_model", "word"),
    [(8, DNA, "zoops", "."), (25, PROTEIN, "oops", "WKDLGH"), (500, DNA, "anr", WORD)],
)
def test_one_seed_gives_one_result_everywhere(rng, count, letters, site_model, word):
    texts = random_texts(rng, count, 90, letters * 20 + "X")
    plant(rng, texts, word, rate=0.2, letters=letters)

    def outcome(n_jobs):
        motif = best(texts, site_model=site_model, max_pvalue=1, n_jobs=n_jobs)
        return motif.matrix, motif.log10_pvalue, starts(motif.sites)

    assert_same_everywhere(outcome)


@pytest.mark.parametrize(
    ("name", "patterns"),
    [
        ("crp0", ["TGA.{6}TCACA"]),
        ("lex0", ["CTG.{10}CAG"]),
        ("GCN4", ["TGA[CG]TCA"]),
        ("INO_up800", ["CATGTGAA"]),
        ("Puf3p", ["UGUA.AUA"]),
        ("Klf1", ["CCACACCC", "GATAA"]),
        ("lipocalin", ["G.W", "TDY"]),
        ("adh", ["G...G.G", "Y...K"]),
        ("farntrans5", ["GGF"]),
    ],
)
def test_real_sets_give_their_known_motifs(data, name, patterns):
    found = discover(read_fasta(data / "sequences" / f"{name}.fa"))
    assert any(spells(found[0], pattern) for pattern in patterns)
    assert all(any(spells(motif, pattern) for motif in found) for pattern in patterns)
    assert max(motif.width for motif in found) < 40


def test_the_crp_site_is_found_in_any_number(data):
    sequences = read_fasta(data / "sequences" / "crp0.fa")
    for seed in range(4):
        assert spells(best(sequences, site_model="anr", random_state=seed), "TGA.{6}TCA")


hostile_texts = st.lists(
    st.text("ACGTN-a", max_size=60)
    | st.text("ACDWX*", max_size=30)
    | st.builds(str.__mul__, st.text("ACGT", max_size=3), st.integers(0, 150)),
    max_size=5,
)


@given(
    hostile_texts,
    st.fixed_dictionaries(
        {"site_model": st.sampled_from(["oops", "zoops", "anr"])},
        optional={
            "width": st.integers(1, 12) | st.sampled_from([(1, 128), (2, 3), 128]),
            "control": hostile_texts,
            "background_order": st.integers(0, 6),
            "strands": st.sampled_from(["forward", "both"]),
            "center": st.integers(1, 30),
        },
    ),
)
def test_hostile_input_gives_sound_motifs_or_a_value_error(texts, options):
    try:
        found = discover(texts, max_motifs=2, max_pvalue=1, **options)
    except ValueError:
        return
    for motif in found:
        assert -math.inf < motif.log10_pvalue <= 0
        assert motif.matrix.min() > 0
        assert np.isfinite(motif.sites["score"]).all()
        assert options["site_model"] == "anr" or motif.sites["sequence"].is_unique


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"width": (9, 8)}, ValueError, "width"),
        ({"width": (1, 2, 3)}, ValueError, "width"),
        ({"width": 129}, ValueError, "at most 128"),
        ({"width": 13}, ValueError, "13 letters in a row"),
        ({"width": "8"}, TypeError, "width"),
        ({"max_motifs": 0}, ValueError, "max_motifs"),
        ({"max_pvalue": 0}, ValueError, "max_pvalue"),
        ({"site_model": "many"}, ValueError, "site_model"),
        ({"background_order": 6}, ValueError, "background_order"),
        ({"control": []}, ValueError, "control"),
        ({"control": ["PEPTIDE"]}, ValueError, "control"),
        ({"sequences": []}, ValueError, "no sequences"),
    ],
)
def test_misuse_is_named(options, error, words):
    with pytest.raises(error, match=words):
        discover(**{"sequences": [WORD, OTHER]} | options)
