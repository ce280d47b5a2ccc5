"""Saika, "Inverse-Halftoning for Error Diffusion": Figures 4 to 7, and the error against sweeps."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
from PIL import Image

from benches.peers.harness import data, row
from spinsift.halftone import dither, edge_statistics, mean_square_error, mpm, sample_q_ising
from spinsift.plot._axes import new_figure, save_figure

SHAPE, SAMPLES, PAPERS_BEST = (100, 100), 10, 0.875

# The paper does not say how long its prior ran, and its edge count is far from equilibrium's.
PRIORS = {"prior at equilibrium": 2000, "prior after 3 sweeps": 3}

EDGE_MEASURES = {
    "length_gh": "$L^{GH}$",
    "gradient_gh": r"$|\delta z^{GH}|$",
    "length_gho": "$L^{GHO}$",
    "gradient_gho": r"$|\delta z^{GHO}|$",
}


def reproduce(out: Path):
    snapshots = {
        name: [sample_q_ising(SHAPE, sweeps=sweeps, random_state=seed) for seed in range(SAMPLES)]
        for name, sweeps in PRIORS.items()
    }
    # "girl" is not freely available, so another portrait stands in for it.
    portrait = Image.open(data("images/man.png")).resize(SHAPE, Image.Resampling.LANCZOS)
    figure = new_figure((11, 10))
    axes = figure.subplots(3, 2)
    four_levels(snapshots, axes[0])
    photograph(np.asarray(portrait), axes[1])
    dynamics(snapshots["prior after 3 sweeps"][0], axes[2])
    for ax in axes.flat:
        ax.legend(frameon=False, fontsize="small")
    save_figure(figure, out / "saika.png")


def curves(originals, couplings, levels, temperature):
    """Each measure against J, averaged over the originals."""

    def measure(original, coupling):
        halftone = dither(original, input_levels=levels)
        options = {"levels": levels, "coupling": coupling, "temperature": temperature}
        estimate = mpm(halftone, periodic=True, **options).estimate
        edges = asdict(edge_statistics(original, halftone, estimate, periodic=True))
        return edges | {"error": mean_square_error(original, estimate, levels=levels)}

    found = [[measure(original, coupling) for original in originals] for coupling in couplings]
    return {key: np.mean([[m[key] for m in at] for at in found], axis=1) for key in found[0][0]}


def four_levels(snapshots, axes):
    couplings = np.arange(1, 61, 2) / 40
    at_papers = np.argmin(np.abs(couplings - PAPERS_BEST))
    row("Q = 4", "edges in ξ", "edges in τ", "best J, T = 0.1", "L_GH at J = 0.875")
    row("---", *["--:"] * 4)
    row("paper", 6021, 12050, PAPERS_BEST, 4096)
    for name, originals in snapshots.items():
        cold, warm = (curves(originals, couplings, 4, temperature) for temperature in (0.1, 1))
        axes[0].plot(couplings, cold["error"], ".-", label=name)
        counts = (f"{warm[key][at_papers]:.0f}" for key in ("length_o", "length_h"))
        row(name, *counts, couplings[cold["error"].argmin()], f"{warm['length_gh'][at_papers]:.0f}")
    axes[0].axvline(PAPERS_BEST, color="grey", linestyle=":", label="the paper's best J")
    axes[0].set(title="Figure 4: Q = 4, T = 0.1", xlabel="J", ylabel="mean square error")
    plot_edges(axes[1], couplings, warm, f"Figure 5: Q = 4, T = 1, {name}")


def photograph(original, axes):
    couplings = np.arange(1, 81) / 20
    found = curves([original], couplings, 256, 1)
    best = found["error"].argmin()
    print(f"\nQ = 256: best J {couplings[best]} (paper 1.45), error {found['error'][best]:.5f}\n")
    axes[0].semilogy(couplings, found["error"], label='"man" at 100 x 100')
    axes[0].axvline(1.45, color="grey", linestyle=":", label='the paper\'s best J, for "girl"')
    axes[0].set(title="Figure 6: Q = 256, T = 1", xlabel="J", ylabel="mean square error")
    plot_edges(axes[1], couplings, found, "Figure 7: Q = 256, T = 1")
    axes[1].set_yscale("log")


def plot_edges(ax, couplings, found, title):
    for (key, label), style in zip(EDGE_MEASURES.items(), ["-", "--"] * 2, strict=True):
        ax.plot(couplings, found[key], style, label=label)
    ax.set(title=title, xlabel="J", ylabel="edge length, or summed gradient")


def dynamics(original, axes):
    halftone, lengths = dither(original, input_levels=4), 2 ** np.arange(11)
    starts = {
        "from the halftone": None,
        "from the original": original,
        "from black": np.zeros(SHAPE, int),
        "from noise": np.random.default_rng(0).integers(4, size=SHAPE),
    }
    row("error after 1,024 sweeps, T = 0.1", *starts)
    row("---", *["--:"] * len(starts))
    for ax, coupling in zip(axes, (0.4, 2.0), strict=True):
        options = {"levels": 4, "coupling": coupling, "temperature": 0.1, "periodic": True}
        last = []
        for name, start in starts.items():
            runs = (mpm(halftone, sweeps=sweeps, initial=start, **options) for sweeps in lengths)
            errors = [mean_square_error(original, run.estimate, levels=4) for run in runs]
            ax.loglog(lengths, errors, ".-", label=name)
            last.append(f"{errors[-1]:.4f}")
        ax.set(title=f"Q = 4, T = 0.1, J = {coupling}", xlabel="sweeps", ylabel="mean square error")
        row(f"J = {coupling}", *last)
