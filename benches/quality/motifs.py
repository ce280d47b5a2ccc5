"""How well the chaotic sampler and `discover` recover known motifs, and how often they invent one.

Run ``python -m benches.quality.motifs [PART ...]``. MEME and STREME are compared when on PATH.
"""

import argparse
import warnings
from functools import partial
from itertools import product

import numpy as np
from sklearn.metrics import roc_auc_score

from benches.peers import _motif_finders as finders
from benches.peers import _motif_sets as sets
from benches.peers.harness import Unavailable, row
from spinsift.motifs import chaotic_sampler, discover

# Each set, and the JASPAR matrices that its motifs are compared with.
REAL_SETS = {
    "crp0": [],
    "lex0": [],
    "GCN4": ["GCN4"],
    "INO_up800": ["INO2"],
    "Puf3p": [],
    "lipocalin": [],
    "adh": [],
    "farntrans5": [],
    "Klf1": ["KLF1", "GATA1"],
}

F1_HEADER = "set", "instances", "F1", "solved", "and significant", "MEME F1", "MEME solved"

# Chance does best in small sets.
SHAPES = [
    ("dna", 2, 40), ("dna", 6, 70), ("rna", 14, 40), ("dna", 30, 30),
    ("protein", 2, 100), ("protein", 6, 150), ("protein", 16, 60),
]  # fmt: skip


def sampler(options):
    """The paper's sampler on the surrogate helix-turn-helix set, over 20 seeds."""
    planted, figures = sets.annotated("hth_surrogate.fa", 18), []
    for seed in range(options.seed, options.seed + 20):
        run = chaotic_sampler(planted.sequences, 18, record_spikes=True, random_state=seed)
        exact = sum(run.positions[index] == start for index, start in planted.sites)
        is_site = np.concatenate([np.arange(len(run.cv[i])) == at for i, at in planted.sites])
        areas = [
            roc_auc_score(is_site, np.nan_to_num(sign * np.concatenate(values), nan=-9))
            for sign, values in [(1, run.cv), (-1, run.lv)]
        ]
        doubled = sets.two_sites(np.random.default_rng(seed))
        second = chaotic_sampler(
            doubled.sequences, 18, theta=0.9, record_spikes=True, random_state=seed
        )
        one = planted.recall_and_precision(sets.spans(run.spike_sites()))
        two = doubled.recall_and_precision(sets.spans(second.spike_sites()))
        figures.append([exact, *areas, *one, *two])
    names = ["exact sites of 30", "AUC of CV", "AUC of LV"]
    names += [
        f"spike_sites {what}, {sites}"
        for sites in ("one site", "one or two")
        for what in ("recall", "precision")
    ]
    header("measure", "mean", "least")
    for name, values in zip(names, np.transpose(figures), strict=True):
        row(name, f"{values.mean():.3g}", f"{values.min():.3g}")


def known(options):
    """The motifs of real sets, with defaults."""
    crp = sets.annotated("crp0.fa", 22, width=22, site_model="oops", strands="forward")
    _, precision = crp.recall_and_precision(our_spans(crp, options.seed))
    print(f"crp0, width 22, one strand, oops: {precision * 18:.0f} of 18 calls right\n")
    header("set", "motif", "sites", "log10 p", "r")
    for name, factors in REAL_SETS.items():
        for rank, motif in enumerate(discover(sets.real(f"{name}.fa"), random_state=options.seed)):
            r = ""
            for factor in factors[rank : rank + 1]:
                r = f"{sets.correlation(motif.matrix, sets.jaspar(factor)):.3f} with {factor}"
            row(name, motif.consensus, motif.n_sites, f"{motif.log10_pvalue:.1f}", r)


def chip(options):
    """Correlation of the first motif with JASPAR's."""
    header("set", "spinsift", "STREME")
    for factor, sequences in sets.chip_sets():
        reference = sets.jaspar(factor)
        ours = discover(sequences, max_motifs=1, random_state=options.seed)[0].matrix
        theirs = optional(streme_correlation, sequences, reference)
        row(factor, f"{sets.correlation(ours, reference):.3f}", f"{theirs:.3f}")


def planted(options):
    """Site F1 on small planted sets."""
    header(*F1_HEADER)
    compare_f1("(15,4)", sets.fifteen_four, 50, options)
    compare_f1("weak protein", sets.weak_protein, 50, options)
    compare_f1("50 x 200, CTCF in half", partial(sets.peaks, "CTCF", 50, 200, 0.5), 20, options)


def large(options):
    """Site F1 on large planted sets. MEME takes about a minute on each."""
    header(*F1_HEADER)
    for name, make in sets.LARGE_PLANTED.items():
        compare_f1(name, make, options.large_sets, options)


def null(options):
    """How many sets without a motif yield one at the default threshold."""
    promoters, proteins = sets.real("mouse_promoters.fa.gz"), sets.real("adh.fa")
    proteins += [
        text for name in ("hth_surrogate", "farntrans5") for text in sets.real(f"{name}.fa")
    ]
    kinds = {
        "uniform DNA": lambda n, length, rng: sets.uniform(n, length, sets.DNA, rng),
        "dinucleotide-shuffled promoters": lambda n, length, rng: [
            sets.dinucleotide_shuffled(promoters[at][-length:], rng)
            for at in rng.permutation(1000)[:n]
        ],
        "shuffled proteins": lambda n, length, rng: [
            sets.shuffled(proteins[at][:length], rng) for at in rng.integers(len(proteins), size=n)
        ],
    }
    header("null sets", "count", "with a motif", "of 10-46 sequences", "47-215", "216-1,000")
    for name, make in kinds.items():
        rng, found = np.random.default_rng(options.seed), []
        for count in np.geomspace(10, 1000, options.null_sets).round().astype(int):
            sequences = make(count, rng.choice([100, 200, 500]), rng)
            found.append(has_motif(sequences, random_state=rng))
        shares = [f"{np.mean(part):.1%}" for part in [found, *np.array_split(found, 3)]]
        row(name, len(found), *shares)


def calibration(options):
    """How many uniform sets of each shape yield a motif at the default threshold."""
    rng, widths = np.random.default_rng(options.seed), [None, 3, 6, 10, 25]
    header("sets", "site model", *(f"width {width or 'found'}" for width in widths))
    for (kind, count, length), site_model in product(SHAPES, ["oops", "zoops", "anr"]):
        letters = sets.PROTEIN if kind == "protein" else sets.DNA
        settings = {"alphabet": kind, "site_model": site_model, "random_state": rng}
        shares = [
            np.mean(
                [
                    has_motif(sets.uniform(count, length, letters, rng), width=width, **settings)
                    for _ in range(options.null_sets // 5)
                ]
            )
            for width in widths
        ]
        row(f"{count} x {length} {kind}", site_model, *(f"{share:.1%}" for share in shares))


def has_motif(sequences, **options):
    return bool(discover(sequences, max_motifs=1, n_jobs=1, **options))


def compare_f1(name, make, instances, options):
    ours, significant, theirs = [], [], []
    for seed in range(options.seed, options.seed + instances):
        instance = make(np.random.default_rng(seed))
        motif = discover(instance.sequences, max_motifs=1, max_pvalue=1, **instance.options)[0]
        ours.append(instance.f1(sets.spans(motif.sites)))
        significant.append(ours[-1] >= 0.5 and motif.log10_pvalue <= np.log10(0.05))
        theirs.append(optional(meme_f1, instance))
    figures = [np.mean(ours), np.mean(np.array(ours) >= 0.5), np.mean(significant)]
    figures += [np.mean(theirs), np.mean(np.heaviside(np.subtract(theirs, 0.5), 1))]
    row(name, instances, *(f"{figure:.3f}" for figure in figures))


def our_spans(instance, seed):
    found = discover(instance.sequences, max_motifs=1, random_state=seed, **instance.options)
    return sets.spans(found[0].sites)


def meme_f1(instance):
    with finders.fasta_file(instance.sequences) as path:
        output = finders.meme(path, **{"width": instance.width} | instance.options)
    return instance.f1(finders.meme_spans(output))


def streme_correlation(sequences, reference):
    with finders.fasta_file(sequences) as path:
        return sets.correlation(finders.first_matrix(finders.streme(path)), reference)


def optional(measure, *arguments):
    """A peer's figure, or NaN if the peer is not installed."""
    try:
        return measure(*arguments)
    except Unavailable:
        return np.nan


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def main():
    parts = {
        part.__name__: part for part in (sampler, known, chip, planted, large, null, calibration)
    }
    parser = argparse.ArgumentParser(prog="python -m benches.quality.motifs", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--seed", type=int, default=50_000)
    parser.add_argument("--null-sets", type=int, default=1000)
    parser.add_argument("--large-sets", type=int, default=1)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "skipped")
    for name in options.parts or parts:
        print(f"\n{parts[name].__doc__}\n")
        parts[name](options)


if __name__ == "__main__":
    main()
