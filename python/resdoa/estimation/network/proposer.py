# SPDX-License-Identifier: GPL-3.0-or-later
"""The residual network of one line or circle proposes how many sources a window holds, and where."""

from typing import NamedTuple

import numpy as np

from ...arrays.uniform import UniformArray
from ..likelihood.batch import Likelihood
from .card import ProposerReadout
from .features import feature_count, features
from .runner import Runner
from .spectrum import output_count, read_peaks


class Proposals(NamedTuple):
    """For each of a batch's N windows.

    Attributes:
        counts: [N] number of sources.
        vectors: [N, L - 1, 3] their directions; the rest is unset.
        errors: [N, L - 1] standard errors along the first tangent.
        presence: [N] log-odds of any source, over those that noise rarely reaches; NaN where no network was asked.
    """

    counts: np.ndarray
    vectors: np.ndarray
    errors: np.ndarray
    presence: np.ndarray

    @classmethod
    def none(cls, windows: int, elements: int) -> "Proposals":
        shape = (windows, elements - 1)
        return cls(np.zeros(windows, np.intp), np.empty((*shape, 3)), np.empty(shape), np.full(windows, np.nan))


class Proposer:
    """A network for ``array``, called ``name`` in messages."""

    def __init__(self, array: UniformArray, name: str, readout: ProposerReadout, runner: Runner) -> None:
        runner.expect(name, feature_count(array.elements), output_count(readout.bins, array.elements))
        self._array, self._readout, self._runner = array, readout, runner
        lengths, self._gates = np.transpose(readout.gates)
        self._log_lengths = np.log(lengths)

    def propose(self, likelihood: Likelihood, windows: np.ndarray, frequency: float | None) -> Proposals:
        """Proposals for those of ``windows`` whose size and length the network was trained on."""
        array, readout = self._array, self._readout
        proposals = Proposals.none(len(likelihood.snapshots), array.elements)
        sizes, snapshots = array.size(frequency) * likelihood.stretch[windows], likelihood.snapshots[windows]
        trained_on = array.serves(readout.sizes, sizes) & (snapshots >= readout.snapshots[0])
        windows, sizes, snapshots = windows[trained_on], sizes[trained_on], snapshots[trained_on]

        # A line's spacing only tells where scatter can lie, and a longer window is only cleaner: both saturate.
        known_sizes, known_lengths = np.clip(sizes, *readout.sizes), np.minimum(snapshots, readout.snapshots[1])
        vectors, frames = features(likelihood.eigen, windows, array.surrounds, known_sizes, known_lengths)
        coordinates, errors, presence = read_peaks(self._runner(vectors), frames, readout.bins)
        proposals.presence[windows] = presence - np.interp(np.log(snapshots), self._log_lengths, self._gates)
        rows, slots = np.nonzero(coordinates == coordinates)
        proposals.counts[windows] = np.bincount(rows, minlength=len(windows))
        proposals.vectors[windows[rows], slots] = array.directions(coordinates[rows, slots], sizes[rows])
        proposals.errors[windows[rows], slots] = errors[rows, slots] * array.tangent_per_turn(sizes[rows])
        return proposals
