"""Scanning, motif files, pictures and the report, beside the libraries that do the same."""

import contextlib
import functools
import gzip
import io as streams
import shutil
import sys
import tempfile
import warnings
from bisect import bisect
from itertools import accumulate
from pathlib import Path

import numpy as np
import pandas as pd

from benches.peers._motif_sets import DNA, PROTEIN, as_text, jaspar, real
from benches.peers.harness import SPINSIFT, Unavailable, case, command, compare, data
from spinsift import io, plot
from spinsift.io._input import read_utf8
from spinsift.motifs import Motif, best_match, central_enrichment, chaotic_sampler, discover, scan

THRESHOLD = 1e-4
START_AND_EXIT = "import gc; gc.disable(); import numpy; gc.freeze()"
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def random_sequences(count, length, letters=DNA):
    codes = np.random.default_rng(12).integers(len(letters), size=(count, length), dtype=np.uint8)
    return as_text(codes, letters)


def random_motifs(count, letters=DNA, widths=(8, 21)):
    rng = np.random.default_rng(13)
    return [
        Motif(rng.dirichlet(np.full(len(letters), 0.25), width) + 0.005, name=f"M{number}")
        for number, width in enumerate(rng.integers(*widths, count))
    ]


def ctcf():
    return Motif(jaspar("CTCF") + 0.001)


def single(name, ours, peers, floor=None):
    compare(name, lambda _: ours(), peers, threads=False, floor=floor)


@contextlib.contextmanager
def scratch_file(name):
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, name)


def moods(motifs, text, threshold):
    """The (motif, strand, start, score) of each site in one text."""
    from MOODS import scan, tools

    flat = tools.flat_bg(4)
    matrices = [np.log2(motif.matrix.T / 0.25).tolist() for motif in motifs]
    scores = [tools.threshold_from_p(matrix, flat, threshold) for matrix in matrices]
    scanner = scan.Scanner(7)
    scanner.set_motifs([*matrices, *map(tools.reverse_complement, matrices)], flat, scores * 2)
    for which, hits in enumerate(scanner.scan(text)):
        strand, number = divmod(which, len(motifs))
        yield from [(number, strand, hit.pos, hit.score) for hit in hits]


def lightmotif(motifs, text, threshold):
    """As `moods`. For DNA it has a scanner that works in bytes, as ours does."""
    import lightmotif

    protein = motifs[0].alphabet == PROTEIN
    striped = lightmotif.stripe(text, protein=protein)
    for number, motif in enumerate(motifs):
        columns = np.log2(motif.matrix / motif.background).T.tolist()
        bits = dict(zip(motif.alphabet, columns, strict=True))
        unknown = {"X" if protein else "N": [-np.inf] * motif.width}
        forward = lightmotif.ScoringMatrix(bits | unknown, protein=protein)
        least = forward.score(threshold)
        if protein:
            scores = forward.calculate(striped)
            yield from [(number, 0, at, scores[at]) for at in scores.threshold(least)]
            continue
        for strand, matrix in enumerate([forward, forward.reverse_complement()]):
            hits = lightmotif.scan(matrix, striped, threshold=least)
            yield from [(number, strand, hit.position, hit.score) for hit in hits]


def table_from(peer, motifs, sequences, threshold):
    """What a user makes of a peer's sites in the joined sequences: our table, less its p-values."""
    joined = ("X" if motifs[0].alphabet == PROTEIN else "N").join(sequences)
    firsts = list(accumulate((len(text) + 1 for text in sequences), initial=0))
    widths, rows = [motif.width for motif in motifs], []
    for number, strand, at, score in peer(motifs, joined, threshold):
        index, text = bisect(firsts, at) - 1, joined[at : at + widths[number]]
        start, text = at - firsts[index], text.translate(COMPLEMENT)[::-1] if strand else text
        rows.append((number, index, start, start + len(text), "+-"[strand], score, text))
    columns = ["motif", "sequence", "start", "end", "strand", "score", "text"]
    return pd.DataFrame(rows, columns=columns)


def scanning(name, motifs, sequences, threshold=THRESHOLD):
    def ours(n_jobs):
        return scan(motifs, sequences, max_site_pvalue=threshold, n_jobs=n_jobs)

    peers = {"lightmotif": lightmotif} | ({"MOODS": moods} if motifs[0].alphabet == DNA else {})
    for label, peer in peers.items():
        peers[label] = functools.partial(table_from, peer, motifs, sequences, threshold)
        # The peers round scores to find their thresholds, so a few sites differ.
        expected = len(ours(1))
        assert abs(len(peers[label]()) - expected) <= 0.15 * expected + 2, label
    compare(name, ours, peers)


@case("motifs.scan")
def calls():
    """`scan`

    From matrices and a list of strings to a DataFrame. The peers scan the sequences joined into
    one, which is their fastest way, and their tables have no p-values.
    """
    warnings.simplefilter("ignore")
    one, peaks = random_motifs(1, widths=(15, 16)), random_sequences(12_000, 180)
    scanning("CTCF, 20 x 180", [ctcf()], peaks[:20])
    scanning("CTCF, 500 real peaks", [ctcf()], real("CTCF.fa"))
    scanning("CTCF, 12,000 x 180", [ctcf()], peaks)
    scanning("the same at p = 0.01", [ctcf()], peaks, 0.01)
    scanning("width 15, 300,000 reads of 40", one, random_sequences(300_000, 40))
    genome = random_sequences(3, 9_000_000)
    scanning("width 15, 3 x 9,000,000", one, genome)
    scanning("width 60, 1 x 9,000,000", random_motifs(1, widths=(60, 61)), genome[:1])
    scanning("300 motifs, 1 x 2,000", random_motifs(300), random_sequences(1, 2000))
    scanning("150 motifs, 1,000 promoters", random_motifs(150), real("mouse_promoters.fa.gz"))
    scanning("60 motifs, 1 x 9,000,000", random_motifs(60), genome[:1])
    protein, proteins = random_motifs(1, PROTEIN, (14, 15)), random_sequences(15_000, 350, PROTEIN)
    scanning("protein, 30 x 350", protein, proteins[:30])
    scanning("protein, 15,000 x 350", protein, proteins)


@case()
def growth():
    """`scan` at ten times the size"""
    motif = ctcf()
    for count in (100_000, 1_000_000):
        sequences = random_sequences(count, 200)
        compare(f"CTCF, {count:,} x 200", lambda n, s=sequences: scan(motif, s, n_jobs=n), {})


@case("spinsift scan")
def commands():
    """`spinsift scan`

    Whole processes that read FASTA and print every site.
    """
    if not shutil.which("yamtk"):
        raise Unavailable("yamtk is not on PATH")
    start = ("Python with NumPy", lambda: command(sys.executable, "-c", START_AND_EXIT))
    with scratch_file("in.meme") as matrices:
        for motifs, count, length, name in [
            (1, 400, 250, "in.fa"),
            (1, 150_000, 250, "in.fa"),
            (1, 2, 15_000_000, "in.fa.gz"),
            (100, 6000, 250, "in.fa"),
        ]:
            io.write_fasta(random_sequences(count, length), fasta := matrices.with_name(name))
            io.write_motifs(random_motifs(motifs) if motifs > 1 else ctcf(), matrices)
            compare(
                f"{motifs} motif{'s' * (motifs > 1)}, {count:,} x {length:,}"
                + ", gzip" * name.endswith(".gz"),
                lambda n, fasta=fasta: command(SPINSIFT, "scan", matrices, fasta, "-j", n),
                {
                    "yamtk": lambda fasta=fasta: command(
                        "yamtk", "scan", "-m", matrices, "-s", fasta
                    )
                },
                floor=start,
            )


def fasta_readers(path):
    """For each peer, a function that iterates over the file's records."""
    import dnaio
    import needletail
    import pyfastx
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    def with_dnaio():
        with dnaio.open(path) as records:
            yield from records

    def with_biopython():
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as lines:
            yield from SimpleFastaParser(lines)

    return {
        "needletail": lambda: needletail.parse_fastx_file(path),
        "pyfastx": lambda: pyfastx.Fastx(str(path)),
        "dnaio": with_dnaio,
        "Biopython": with_biopython,
    }


def reading_fasta(name, path):
    peers = {peer: lambda read=read: list(read()) for peer, read in fasta_readers(path).items()}
    floor = ("getting the file's text", lambda: read_utf8(path))
    single(f"read_fasta, {name}", lambda: io.read_fasta(path), peers, floor)


def reading_strings(path, texts):
    read = fasta_readers(path)
    single(
        "the same, and each sequence as a string",
        lambda: [record.seq for record in io.read_fasta(path)],
        {
            "needletail": lambda: [record.seq for record in read["needletail"]()],
            "pyfastx": lambda: [text for _, text in read["pyfastx"]()],
            "dnaio": lambda: [record.sequence for record in read["dnaio"]()],
        },
        ("making the strings", lambda: [text[1:] for text in texts]),
    )


def writing_fasta(name, texts, path):
    import dnaio
    from Bio import SeqIO
    from Bio.Seq import Seq
    from Bio.SeqRecord import SeqRecord

    def with_dnaio():
        with dnaio.open(path, mode="w", fileformat="fasta") as file:
            for index, text in enumerate(texts):
                file.write(str(index), text)

    peers = {"dnaio, unwrapped": with_dnaio}
    if path.suffix != ".gz":
        records = [SeqRecord(Seq(text), id=str(index)) for index, text in enumerate(texts)]
        peers["Biopython"] = lambda: SeqIO.write(records, path, "fasta")
    io.write_fasta(texts, path)
    floor = ("writing the bytes", functools.partial(write_whole, path, path.read_bytes()))
    single(f"write_fasta, {name}", lambda: io.write_fasta(texts, path), peers, floor)


def write_whole(path, content):
    """Write a file in such a way that a failure leaves the old one."""
    path.with_suffix(".part").write_bytes(content)
    path.with_suffix(".part").replace(path)


@case("io.read_fasta", "io.write_fasta")
def fasta():
    """FASTA files

    Each reader keeps all its records. Ours can be searched as they are, and become Python strings
    only when one is asked for, which one row does for all.
    """
    with scratch_file("in.fa") as path:
        peaks, packed = random_sequences(120_000, 180), path.with_suffix(".fa.gz")
        for name, texts, line in [
            ("400 x 180", peaks[:400], 60),
            ("3 x 9,000,000", random_sequences(3, 9_000_000), 70),
            ("120,000 x 180", peaks, 180),
        ]:
            io.write_fasta(texts, path, line_length=line)
            reading_fasta(name, path)
        reading_strings(path, peaks)
        io.write_fasta(peaks[:40_000], packed)
        reading_fasta("40,000 x 180, gzip", packed)
        writing_fasta("400 x 180", peaks[:400], path)
        writing_fasta("40,000 x 180", peaks[:40_000], path)
        writing_fasta("10,000 x 180, gzip", peaks[:10_000], packed)


def motif_files(count, path):
    from Bio import motifs
    from pymemesuite.common import MotifFile

    def with_biopython(form):
        with path.open() as file:
            return list(motifs.parse(file, form))

    def with_meme():
        with MotifFile(str(path)) as file:
            return list(file)

    def write(form):
        io.write_motifs(library, path, format=form)

    library = random_motifs(count)
    write("meme")
    peers = {"Biopython": lambda: with_biopython("minimal"), "pymemesuite": with_meme}
    single(f"read_motifs, {count:,}, MEME", lambda: io.read_motifs(path), peers)
    write("jaspar")
    peers = {"Biopython": lambda: with_biopython("jaspar")}
    single(f"read_motifs, {count:,}, JASPAR", lambda: io.read_motifs(path), peers)
    known = with_biopython("jaspar")
    peers = {"Biopython's JASPAR": lambda: path.write_text(motifs.write(known, "jaspar"))}
    for form in ("meme", "jaspar"):
        write(form)
        floor = ("writing the bytes", functools.partial(write_whole, path, path.read_bytes()))
        single(
            f"write_motifs, {count:,}, {form.upper()}", functools.partial(write, form), peers, floor
        )


def numpy_match(motif, known):
    """The highest correlation, from one product with every window of the known motifs in a row."""

    def unit(matrix):
        return (matrix - 0.25) / np.linalg.norm(matrix - 0.25)

    query, gap = unit(motif.matrix), np.zeros((motif.width - 1, 4))
    row = np.concatenate([*(part for item in known for part in (gap, unit(item.matrix))), gap])
    windows = np.lib.stride_tricks.sliding_window_view(row.ravel(), query.size)[::4]
    return (windows @ np.transpose([query.ravel(), query.ravel()[::-1]])).max()


def matching(motif, known):
    assert abs(numpy_match(motif, known) - best_match(motif, known, min_similarity=0)[1]) < 1e-9
    peers = {"NumPy": lambda: numpy_match(motif, known)}
    single(f"best_match in {len(known):,}", lambda: best_match(motif, known), peers)


@case("io.read_motifs", "io.write_motifs", "motifs.Motif", "motifs.best_match", "motifs.Match")
def matrices():
    """Motifs and their files"""
    from Bio import motifs

    with scratch_file("motifs.txt") as path:
        motif_files(5, path)
        motif_files(1500, path)

    def described(motif, information):
        return motif.consensus, getattr(motif, information)

    for letters, width in [(DNA, 12), (PROTEIN, 40)]:
        counts = (random_motifs(1, letters, (width, width + 1))[0].matrix * 500).round()
        by_letter = dict(zip(letters, counts.T.tolist(), strict=True))
        single(
            f"Motif, its consensus and information, {width} x {len(letters)}",
            lambda counts=counts: described(Motif(counts), "information"),
            {
                "Biopython": lambda letters=letters, counts=by_letter: described(
                    motifs.Motif(letters, counts=counts), "relative_entropy"
                )
            },
        )
    matching(ctcf(), random_motifs(20))
    matching(ctcf(), random_motifs(2500))


def scipy_centrality(sites, lengths, width):
    """The least binomial tail among central regions, with no regard to unknown letters."""
    from scipy.stats import binom

    best = sites.sort_values("score").drop_duplicates("sequence", keep="last")
    length = lengths[best.sequence]
    distances = abs(2 * best.start.to_numpy() + width - length) // 2
    reaches = (1.4 ** np.arange(np.log(length.max()) / np.log(1.4))).astype(int)[:, np.newaxis]
    chances = np.minimum((2 * reaches + 1) / (length - width + 1), 1).mean(axis=1)
    return binom.logsf((distances <= reaches).sum(axis=1) - 1, len(best), chances).min()


def pandas_bed(sites, path):
    """BED from headers of one form, all on the forward strand."""
    place = sites.name.str.extract(r"(chr[^:_]+)[:_](\d+)")
    first, score = place[1].astype(int), (sites.score * 10).round().astype(int)
    columns = [place[0], first + sites.start, first + sites.end, sites.text, score, sites.strand]
    pd.concat(columns, axis=1).to_csv(path, sep="\t", header=False, index=False)


def drawn(draw, form="png"):
    """A figure's file, as bytes."""
    from matplotlib.figure import Figure

    figure, file = Figure(figsize=(6, 2), layout="constrained"), streams.BytesIO()
    draw(ax=figure.subplots())
    figure.savefig(file, format=form)
    return file.getvalue()


def logomaker_logo(motif, ax):
    import logomaker

    frame = pd.DataFrame(motif.matrix, columns=list(motif.alphabet))
    bits = logomaker.transform_matrix(frame, from_type="probability", to_type="information")
    logomaker.Logo(bits, ax=ax, color_scheme="chemistry" if motif.alphabet == PROTEIN else None)


def results_of(name, peaks, path):
    (motif,) = discover(peaks, max_motifs=1, center=100)
    sites, texts = motif.sites, [peak.seq for peak in peaks]

    def with_scipy():
        return scipy_centrality(sites, np.array(list(map(len, texts))), motif.width)

    def with_logomaker():
        logo = drawn(functools.partial(logomaker_logo, motif), "svg")
        positions = drawn(lambda ax: ax.hist(sites.start, 41), "svg")
        path.write_bytes(logo + positions + sites.nlargest(20, "score").to_html().encode())

    for function, ours, peers in [
        ("central_enrichment", lambda: central_enrichment(motif, peaks), {"SciPy": with_scipy}),
        (
            "write_bed",
            lambda: io.write_bed(motif, peaks, path),
            {"pandas": lambda: pandas_bed(sites, path)},
        ),
        (
            "write_report",
            lambda: io.write_report(motif, peaks, path),
            {"logomaker and pandas": with_logomaker},
        ),
    ]:
        single(f"{function}, {name}, {len(sites):,} sites", ours, peers)


@case("motifs.central_enrichment", "motifs.Centrality", "io.write_bed", "io.write_report")
def results():
    """What is made of a discovered motif

    The baselines are a few lines each and do less: they know of no masked letters, gaps or
    reverse strands, and of one form of header.
    """
    with scratch_file("result") as path:
        results_of("CTCF", io.read_fasta(data("sequences/CTCF.fa")), path)
        results_of("CEBPA", io.read_fasta(data("sequences/CEBPA.fa.gz")), path)


def picture(name, ours, peer, theirs, frame=lambda ax: None):
    floor = ("the frame alone", lambda: drawn(frame))
    single(name, lambda: drawn(ours), {peer: lambda: drawn(theirs)}, floor)


def site_and_spike_pictures(count, length, sweeps):
    texts = random_sequences(count * 100, length)
    sites = scan(ctcf(), texts, max_site_pvalue=1e-3)
    picture(
        f"site_positions, {len(sites):,} sites",
        functools.partial(plot.site_positions, sites, texts),
        "Axes.hist",
        lambda ax: ax.hist((sites.start + sites.end - length) / 2, 41),
    )
    run = chaotic_sampler(texts[:count], 12, sweeps=sweeps, restarts=1, record_spikes=True)
    picture(
        f"spike_raster, {length:,} letters, {sweeps:,} sweeps",
        functools.partial(plot.spike_raster, run),
        "Axes.scatter",
        lambda ax: ax.scatter(*np.nonzero(run.spike_train(0).T), s=1, linewidths=0),
    )
    picture(
        f"spike_statistics, {count} x {length:,}",
        functools.partial(plot.spike_statistics, run),
        "Axes.imshow",
        lambda ax: ax.figure.colorbar(ax.imshow(np.array(run.cv), aspect="auto")),
        lambda ax: ax.figure.colorbar(ax.imshow([[0, 1]], aspect="auto")),
    )


@case("plot.logo", "plot.site_positions", "plot.spike_raster", "plot.spike_statistics")
def pictures():
    """Pictures

    From a new figure to a PNG file in memory. The baselines from matplotlib have no labels.
    """
    for name, motif in [("CTCF", ctcf()), ("protein", random_motifs(1, PROTEIN, (30, 31))[0])]:
        theirs = functools.partial(logomaker_logo, motif)
        picture(f"logo, {name}", functools.partial(plot.logo, motif), "logomaker", theirs)
    site_and_spike_pictures(10, 150, 200)
    site_and_spike_pictures(60, 1500, 2000)
