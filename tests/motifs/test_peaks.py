import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spinsift.motifs import Motif, best_match, central_enrichment, discover
from tests.reference import scanning as reference

SITE = "GATGACTCATCC"


def peaks(place, flank=""):
    """200 sequences of unequal lengths; ``place(rng, room)`` says where the site goes."""
    rng = np.random.default_rng(1)
    sequences = []
    for length in rng.integers(60, 120, 200):
        text, start = "".join(rng.choice(list("ACGT"), length)), place(rng, length)
        sequences.append(flank + text[:start] + SITE + text[start:] + flank)
    return sequences


def centrality(sequences, **masks):
    motif = discover(sequences, width=len(SITE), max_motifs=1, **masks)[0]
    return central_enrichment(motif, sequences, **masks)


def test_central_sites_are_enriched():
    found = centrality(peaks(lambda rng, room: room // 2 + rng.integers(-5, 6)))
    assert found.log10_pvalue < -100
    assert 9 <= found.region <= 15
    assert found.observed > 5 * found.expected


@pytest.mark.parametrize(
    ("flank", "masks"),
    [("", {}), ("N" * 200, {}), ("-" * 50, {}), ("acgt" * 50, {"mask_lowercase": True})],
)
def test_scattered_sites_are_not_even_between_masked_flanks(flank, masks):
    sequences = peaks(lambda rng, room: rng.integers(room + 1), flank)
    assert centrality(sequences, **masks).log10_pvalue > -2


def test_centrality_needs_the_sequences_that_were_searched():
    sequences = peaks(lambda rng, room: room // 2)
    motif = discover(sequences, width=len(SITE), max_motifs=1)[0]
    for others in (sequences[:5], ["ACGT"] * 200):
        with pytest.raises(ValueError, match="sequence"):
            central_enrichment(motif, others)
    with pytest.raises(ValueError, match="discovered"):
        central_enrichment(Motif(motif.matrix), sequences)


@given(st.integers(0, 999), st.sampled_from([3, 15, 60]), st.sampled_from(["", "N", "-", "N-"]))
def test_centrality_is_the_references(seed, spread, others):
    rng = np.random.default_rng(seed)

    def flank():
        return "".join(rng.choice(list("ACGT" * 8 + others), 9 + rng.integers(spread)))

    sequences = [flank() + (SITE + flank()) * rng.choice([1, 1, 1, 2]) for _ in range(12)]
    (motif,) = discover(sequences, width=len(SITE), max_motifs=1, max_pvalue=1, site_model="anr")
    expected = reference.central_enrichment(motif.sites, sequences, motif.width)
    assert central_enrichment(motif, sequences) == pytest.approx(expected)


def correlation(query, target, offset):
    left = max(-offset, 0)
    frames = np.full((2, left + max(len(target), offset + len(query)), 4), 0.25)
    frames[0, left + offset :][: len(query)] = query
    frames[1, left:][: len(target)] = target
    return np.corrcoef(frames.reshape(2, -1))[0, 1]


@given(st.lists(st.integers(1, 9), min_size=2, max_size=5), st.integers(0, 999))
def test_the_best_match_is_the_highest_correlation(widths, seed):
    rng = np.random.default_rng(seed)
    motif, *known = (Motif(rng.dirichlet(np.ones(4), width)) for width in widths)
    similarity, index, offset, strand = max(
        (correlation(matrix, target.matrix, offset), index, offset, strand)
        for index, target in enumerate(known)
        for strand, matrix in [("+", motif.matrix), ("-", motif.matrix[::-1, ::-1])]
        for offset in range(1 - motif.width, target.width)
    )
    match = best_match(motif, known, min_similarity=-1)
    assert match == (known[index], pytest.approx(similarity), offset, strand)
    assert best_match(motif, known, min_similarity=min(similarity + 1e-6, 1)) is None


def test_matching_nothing_or_another_alphabet():
    motif = Motif(np.eye(4))
    assert best_match(motif, []) is None
    assert best_match(motif, [Motif(np.ones((3, 4)))]) is None
    with pytest.raises(ValueError, match="protein"):
        best_match(motif, [Motif(np.eye(20))])
