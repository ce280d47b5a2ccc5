"""Scanning, motif files, logos and the report, beside the libraries that do the same."""

import functools
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benches.peers._motif_sets import DNA, PROTEIN, as_text, jaspar, real
from benches.peers.harness import SPINSIFT, Unavailable, case, command, compare, data
from spinsift import io, plot
from spinsift.motifs import Motif, best_match, central_enrichment, discover, scan

THRESHOLD = 1e-4
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def random_sequences(count, length, letters=DNA):
    codes = np.random.default_rng(2).integers(len(letters), size=(count, length), dtype=np.uint8)
    return as_text(codes, letters)


def random_motifs(count, letters=DNA, widths=(8, 21)):
    rng = np.random.default_rng(3)
    return [
        Motif(rng.dirichlet(np.full(len(letters), 0.25), width) + 0.005, name=f"M{number}")
        for number, width in enumerate(rng.integers(*widths, count))
    ]


def ctcf():
    return Motif(jaspar("CTCF") + 0.001)


def table(hits, motifs, sequences):
    """What a user makes of a peer's (motif, strand, sequence, start, score): all but p-values."""
    widths, rows = [motif.width for motif in motifs], []
    for motif, strand, index, start, score in hits:
        text = sequences[index][start : start + widths[motif]]
        text = text.translate(COMPLEMENT)[::-1] if strand else text
        rows.append((motif, index, start, start + len(text), "+-"[strand], score, text))
    columns = ["motif", "sequence", "start", "end", "strand", "score", "text"]
    return pd.DataFrame(rows, columns=columns)


def moods(motifs):
    """MOODS prepared for these motifs, as a function from sequences to hits."""
    from MOODS import scan, tools

    flat = tools.flat_bg(4)
    matrices = [np.log2(motif.matrix.T / 0.25).tolist() for motif in motifs]
    thresholds = [tools.threshold_from_p(matrix, flat, THRESHOLD) for matrix in matrices]
    scanner = scan.Scanner(7)
    scanner.set_motifs([*matrices, *map(tools.reverse_complement, matrices)], flat, thresholds * 2)
    return lambda sequences: [
        (which % len(motifs), which // len(motifs), index, hit.pos, hit.score)
        for index, text in enumerate(sequences)
        for which, hits in enumerate(scanner.scan(text))
        for hit in hits
    ]


def lightmotif(motifs):
    """lightmotif prepared for these motifs, as a function from sequences to hits."""
    import lightmotif

    protein, matrices = motifs[0].alphabet == PROTEIN, []
    for number, motif in enumerate(motifs):
        bits = dict(
            zip(motif.alphabet, np.log2(motif.matrix / motif.background).T.tolist(), strict=True)
        )
        unknown = {"X" if protein else "N": [-np.inf] * motif.width}
        forward = lightmotif.ScoringMatrix(bits | unknown, protein=protein)
        threshold = forward.score(THRESHOLD)
        strands = [forward] if protein else [forward, forward.reverse_complement()]
        matrices += [(number, strand, matrix, threshold) for strand, matrix in enumerate(strands)]

    def search(sequences):
        hits = []
        for index, text in enumerate(sequences):
            striped = lightmotif.stripe(text, protein=protein)
            for number, strand, matrix, threshold in matrices:
                scores = matrix.calculate(striped)
                hits += [
                    (number, strand, index, at, scores[at]) for at in scores.threshold(threshold)
                ]
        return hits

    return search


def scanning(name, motifs, sequences, prepared=False):
    """``prepared`` peers are timed with their thresholds known and without making a table."""
    expected, peers = len(scan(motifs, sequences)), {}
    for peer in [lightmotif] if motifs[0].alphabet == PROTEIN else [moods, lightmotif]:
        search = peer(motifs)
        # The peers round scores to find their thresholds, so a few sites differ.
        assert abs(len(search(sequences)) - expected) <= 0.15 * expected + 2, peer.__name__

        def whole(peer=peer):
            return table(peer(motifs)(sequences), motifs, sequences)

        label = "MOODS" if peer is moods else "lightmotif"
        peers[label] = functools.partial(search, sequences) if prepared else whole
    compare(f"scan, {name}", lambda n_jobs: scan(motifs, sequences, n_jobs=n_jobs), peers)


@case
def calls():
    warnings.simplefilter("ignore")
    peaks = random_sequences(10_000, 200)
    scanning("CTCF, 10,000 x 200", [ctcf()], peaks)
    scanning("the same, peers' search alone", [ctcf()], peaks, prepared=True)
    scanning("CTCF, 20 x 200", [ctcf()], peaks[:20])
    scanning("CTCF, 500 real peaks", [ctcf()], real("CTCF.fa"))
    scanning("CTCF, 100,000 x 36", [ctcf()], random_sequences(100_000, 36))
    scanning("CTCF, 1 x 20,000,000", [ctcf()], random_sequences(1, 20_000_000))
    scanning("200 motifs, 1,000 promoters", random_motifs(200), real("mouse_promoters.fa.gz"))
    proteins = random_sequences(10_000, 400, PROTEIN)
    scanning("protein, 10,000 x 400", random_motifs(1, PROTEIN, (16, 17)), proteins)


@case
def growth():
    motif = ctcf()
    for count in (100_000, 1_000_000):
        sequences = random_sequences(count, 200)
        compare(f"scan, CTCF, {count:,} x 200", lambda n, s=sequences: scan(motif, s, n_jobs=n), {})


@case
def commands():
    if not shutil.which("yamtk"):
        raise Unavailable("yamtk is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        fasta, matrices = Path(folder, "in.fa"), Path(folder, "in.meme")
        for motifs, count in [(1, 500), (1, 100_000), (200, 10_000)]:
            io.write_fasta(random_sequences(count, 200), fasta)
            io.write_motifs(random_motifs(motifs) if motifs > 1 else ctcf(), matrices)
            compare(
                f"spinsift scan, {motifs} motif{'s' * (motifs > 1)}, {count:,} x 200",
                lambda n_jobs: command(SPINSIFT, "scan", matrices, fasta, "-j", n_jobs),
                {"yamtk": lambda: command("yamtk", "scan", "-m", matrices, "-s", fasta)},
            )


def single(name, ours, peers):
    compare(name, lambda _: ours(), peers, threads=False)


@case
def files():
    from Bio import SeqIO, motifs
    from Bio.Seq import Seq
    from Bio.SeqIO.FastaIO import SimpleFastaParser
    from Bio.SeqRecord import SeqRecord

    def parsed(parser):
        with path.open() as file:
            return list(parser(file))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        for count, length, line in [(500, 200, 60), (100_000, 200, 200), (4, 5_000_000, 60)]:
            io.write_fasta(random_sequences(count, length), path, line_length=line)
            peers = {"Biopython": lambda: parsed(SimpleFastaParser)}
            single(f"read_fasta, {count:,} x {length:,}", lambda: io.read_fasta(path), peers)
        texts = random_sequences(20_000, 200)
        records = [SeqRecord(Seq(text), id=str(index)) for index, text in enumerate(texts)]
        peers = {"Biopython": lambda: SeqIO.write(records, path, "fasta")}
        single("write_fasta, 20,000 x 200", lambda: io.write_fasta(texts, path), peers)

        library = random_motifs(1000)
        for form, theirs in [("meme", "minimal"), ("jaspar", "jaspar")]:
            io.write_motifs(library, path, format=form)
            read = functools.partial(parsed, functools.partial(motifs.parse, fmt=theirs))
            single(f"read_motifs, 1,000, {form}", lambda: io.read_motifs(path), {"Biopython": read})
        known = read()
        peers = {"Biopython": lambda: path.write_text(motifs.write(known, "jaspar"))}
        single(
            "write_motifs, 1,000", lambda: io.write_motifs(library, path, format="jaspar"), peers
        )


@case
def results():
    import logomaker

    from spinsift.plot._axes import new_figure

    def drawn(draw):
        figure = new_figure((6, 2))
        draw(ax=figure.subplots())
        figure.savefig(path, format="png")

    def with_logomaker(ax):
        frame = pd.DataFrame(motif.matrix, columns=list(DNA))
        logomaker.Logo(
            logomaker.transform_matrix(frame, from_type="probability", to_type="information"), ax=ax
        )

    peaks = io.read_fasta(data("sequences/CEBPA.fa.gz"))
    found, library = discover(peaks, center=100), random_motifs(2000)
    motif = ctcf()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        ours = functools.partial(plot.logo, motif)
        single("logo, saved", lambda: drawn(ours), {"logomaker": lambda: drawn(with_logomaker)})
        single("write_report, CEBPA", lambda: io.write_report(found, peaks, path), {})
        single("write_bed, CEBPA", lambda: io.write_bed(found, peaks, path), {})
        single("central_enrichment, CEBPA", lambda: central_enrichment(found[0], peaks), {})
        single("best_match in 2,000", lambda: best_match(motif, library), {})
