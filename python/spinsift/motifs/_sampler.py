"""The chaotic motif sampler of Matsuura and Ikeguchi."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from spinsift import _core
from spinsift._checks import check_integer, check_number
from spinsift._runtime import Progress, RandomState, Run
from spinsift.motifs._motif import Motif
from spinsift.motifs._sequences import Sequences, SequencesLike, as_sequences, warn_of_skipped
from spinsift.motifs._sites import SiteTable

if TYPE_CHECKING:
    import pandas as pd

    from spinsift._core import _Spikes

_LARGEST_PARAMETER = 1e6


@dataclass(frozen=True, eq=False)
class SamplerRun:
    """What `chaotic_sampler` found, and how its neurons fired.

    A sequence has a neuron for each window, with any alignment gaps taken out.

    Attributes
    ----------
    positions : ndarray of shape (sequences,)
        Where each sequence's site starts in the best state visited; -1 if it was skipped.
    score : float
        That state's relative entropy to the background, in bits a column.
    width : int
        The width of the sites.
    motif : Motif
        That state as a matrix, with its sites.
    firing_rate : list of ndarray or None
        For each sequence, each neuron's spikes per sweep. None without ``record_spikes``.
    cv, lv : list of ndarray or None
        Likewise `cv` and `lv` of each neuron's intervals; NaN for fewer than three spikes.
    """

    positions: NDArray[np.int64] = field(repr=False)
    score: float
    width: int
    motif: Motif
    firing_rate: list[NDArray[np.float64]] | None = field(default=None, repr=False)
    cv: list[NDArray[np.float64]] | None = field(default=None, repr=False)
    lv: list[NDArray[np.float64]] | None = field(default=None, repr=False)
    _spikes: _SpikeRecord | None = field(default=None, repr=False)

    def spike_train(self, sequence: int) -> NDArray[np.bool_]:
        """Return whether each neuron of a sequence fired in each sweep, as (sweeps, neurons)."""
        spikes, count = self._recorded("spike_train"), len(self.positions)
        index = check_integer("sequence", sequence, -count, count - 1) % count
        neurons = spikes.neurons[index]
        packed = spikes.trains[:, neurons.start // 8 : (neurons.stop + 7) // 8]
        bits = np.unpackbits(packed, axis=1, count=neurons.stop - neurons.start, bitorder="little")
        return bits.view(np.bool_)

    def spike_sites(self, *, threshold: float = 0.45) -> pd.DataFrame:
        """Return the sites that the spike trains point to, any number in a sequence.

        The neurons at and beside a site fire in bursts, which gives them a high CV and a low LV.

        Parameters
        ----------
        threshold : float, default 0.45
            The least ``burstiness`` of a site, which is 0 for an ordinary neuron and 1 for the
            burstiest of a typical sequence.

        Returns
        -------
        DataFrame
            The columns of `Motif.sites`, then the neuron's ``cv``, ``lv`` and ``burstiness``.
        """
        spikes, threshold = self._recorded("spike_sites"), check_number("threshold", threshold)
        table = spikes.peaks.frame().assign(**spikes.peak_statistics)
        return table[spikes.peak_statistics["burstiness"] >= threshold].reset_index(drop=True)

    def _recorded(self, method: str) -> _SpikeRecord:
        if self._spikes is None:
            raise ValueError(f"{method} needs a run with record_spikes=True")
        return self._spikes


@dataclass(frozen=True, eq=False)
class _SpikeRecord:
    """``trains`` has a row of packed bits for each sweep, and ``neurons`` each sequence's bits."""

    trains: NDArray[np.uint8]
    neurons: list[slice]
    peaks: SiteTable
    peak_statistics: dict[str, NDArray[np.float64]]

    @classmethod
    def from_core(
        cls, spikes: _Spikes, sequences: Sequences, width: int, sweeps: int
    ) -> _SpikeRecord:
        trains = spikes["trains"].astype("<u8", copy=False).view(np.uint8).reshape(sweeps, -1)
        neurons = [slice(*bounds) for bounds in spikes["neurons"]]
        statistics = {
            "cv": spikes["cv"][spikes["peak_neurons"]],
            "lv": spikes["lv"][spikes["peak_neurons"]],
            "burstiness": np.array(spikes["peak_burstiness"]),
        }
        return cls(
            trains, neurons, SiteTable.from_core(spikes["peaks"], sequences, width), statistics
        )


def chaotic_sampler(
    sequences: SequencesLike,
    width: int,
    *,
    sweeps: int = 1000,
    restarts: int = 8,
    record_spikes: bool = False,
    shift_phase: bool = True,
    alphabet: str | None = None,
    beta: float | None = None,
    theta: float = 1.0,
    alpha: float = 0.25,
    decay: float = 0.8,
    epsilon: float = 0.01,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: Progress = True,
) -> SamplerRun:
    """Align one site of a given width in each sequence, by chaotic neurodynamics.

    This is the published method, on the forward strand and with its parameters. `discover` builds
    on it and is the better choice for finding motifs.

    Parameters
    ----------
    sequences : iterable of str or Biopython records, or mapping from names
        DNA, RNA or protein. Those without `width` known letters in a row are skipped.
    width : int
        The width of the motif, up to 128.
    sweeps : int, default 1000
        How many times each sequence takes its turn in a restart.
    restarts : int, default 8
        Independent runs from random states. They run in parallel.
    record_spikes : bool, default False
        Keep the spikes of the best restart, with their firing rate, CV and LV.
    shift_phase : bool, default True
        End each restart by moving all the sites together if that raises the score. The paper does
        not, and on a strong motif its sampler often stays a few letters out of phase.
    alphabet : {"dna", "rna", "protein"}, optional
        Detected by default.
    beta : float, optional
        The scale of the gain effect. By default the number of sequences.
    theta : float, default 1.0
        The threshold, which a rested neuron's refractory effect returns to.
    alpha : float, default 0.25
        The strength of the refractory effect.
    decay : float, default 0.8
        The share of the refractory effect that lasts a sweep: the paper's k_r.
    epsilon : float, default 0.01
        The width of a neuron's rise from rest to firing.
    n_jobs : int, optional
        Threads; by default all that this process may use. The result is the same for any number.
    random_state : int, Generator, RandomState or None, default 0
        The seed; None takes a fresh one.
    progress : bool or callable, default True
        Show a bar on a terminal, or call ``progress(done, total)``.

    Returns
    -------
    SamplerRun

    References
    ----------
    T. Matsuura and T. Ikeguchi, "Chaotic Motif Sampler for Motif Discovery Using Statistical
    Values of Spike Time-Series", ICONIP 2007, LNCS 4984, 673-682.

    Examples
    --------
    >>> from spinsift.motifs import chaotic_sampler
    >>> run = chaotic_sampler(["ATGGCTGAGTAAG", "CTGAGTACTATCC", "AGACTGAGTAGCC"], 7)
    >>> run.positions.tolist(), run.motif.consensus
    ([4, 0, 3], 'CTGAGTA')
    """
    sampled = as_sequences(sequences, alphabet)
    width = check_integer("width", width, 1, _core.MAX_MOTIF_WIDTH)
    sweeps, largest = check_integer("sweeps", sweeps, 1, 10**9), _LARGEST_PARAMETER
    options = {
        "width": width,
        "sweeps": sweeps,
        "restarts": check_integer("restarts", restarts, 1, 10**9),
        "record_spikes": bool(record_spikes),
        "shift_phase": bool(shift_phase),
        "beta": None if beta is None else check_number("beta", beta, 0, largest),
        "theta": check_number("theta", theta, -largest, largest),
        "alpha": check_number("alpha", alpha, 0, largest),
        "decay": check_number("decay", decay, 0, 1),
        "epsilon": check_number("epsilon", epsilon, 1e-12, largest),
    }
    with Run("Sampling", n_jobs=n_jobs, random_state=random_state, progress=progress) as run:
        score, probabilities, background, columns, spikes = _core.sample_motif(
            sampled, options, run
        )

    sites = SiteTable.from_core(columns, sampled, width)
    warn_of_skipped(len(sampled) - len(sites), len(sampled), width)
    positions = np.full(len(sampled), -1, np.int64)
    positions[sites.sequence] = sites.start
    motif = Motif(
        np.reshape(probabilities, (width, -1)),
        sampled.alphabet,
        background,
        strands="forward",
        site_model="oops",
        _site_table=sites,
    )
    if spikes is None:
        return SamplerRun(positions, score, width, motif)
    record = _SpikeRecord.from_core(spikes, sampled, width, sweeps)
    rates, cvs, lvs = (
        [values[neurons] for neurons in record.neurons]
        for values in (spikes["firing_rate"], spikes["cv"], spikes["lv"])
    )
    return SamplerRun(positions, score, width, motif, rates, cvs, lvs, record)
