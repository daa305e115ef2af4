# SPDX-License-Identifier: GPL-3.0-or-later
"""The default method: the network proposes, the likelihood confirms."""

import numpy as np

from ...arrays.array import Array
from ...errors import ModelError
from ...kernels.matrices import LOADING
from ..confirmation import confirm
from ..likelihood.batch import Likelihood
from ..method import Directions, Method
from .card import ProposerReadout
from .catalogue import remedies
from .features import Features, feature_count, features
from .runner import Runner
from .spectrum import output_count, read_proposals, sample_spectrum


class FieldNetwork(Method):
    """A network trained on field conditions, called ``name`` in messages."""

    def __init__(self, array: Array, name: str, readout: ProposerReadout, runner: Runner) -> None:
        runner.expect(name, feature_count(array.elements), output_count(readout.bins, array.elements))
        self._array, self._name, self._readout, self._runner = array, name, readout, runner
        lengths, self._gates = np.transpose(readout.gates)
        self._log_lengths = np.log(lengths)

    def check(self, size: float | None, snapshots: int | None) -> None:
        (low, high), shortest = self._readout.sizes, self._readout.snapshots[0]
        if self._array.circular and size is not None and not low <= size <= high:
            raise ModelError(
                f"model {self._name} serves radii of {low} to {high} wavelengths, and {self._array} has {size:.3g}: "
                + remedies(self._array, size)
            )
        if snapshots is not None and snapshots < shortest:
            raise ModelError(
                f"model {self._name} needs at least {shortest} snapshots, not {snapshots}: use longer windows, run "
                "`python train_model.py` with a recipe that lowers scenes.snapshots, or use the method music"
            )

    def locate(self, covariances: np.ndarray, likelihood: Likelihood, size: float) -> Directions:
        described = self._features(covariances, likelihood.snapshots, size)
        coordinates, errors, presence = read_proposals(
            self._runner(described.vectors), described.frames, self._readout.bins
        )
        present = presence > np.interp(np.log(likelihood.snapshots), self._log_lengths, self._gates)
        if not present.all():
            present |= _plainly_correlated(covariances, described.eigenvalues, likelihood.snapshots)
            coordinates[~present] = np.nan
        return Directions(*confirm(likelihood, np.flatnonzero(present), coordinates, errors), described.eigenvalues)

    def spectrum(self, covariances: np.ndarray, snapshots: int, size: float, angles: np.ndarray) -> np.ndarray:
        vectors, frames, _ = self._features(covariances, snapshots, size)
        return sample_spectrum(self._runner(vectors), frames, self._readout.bins, self._array.coordinates(angles, size))

    def _features(self, covariances: np.ndarray, snapshots: float, size: float) -> Features:
        """A line's spacing only tells where scatter can lie, and a longer window is only cleaner: both saturate."""
        (low, high), longest = self._readout.sizes, self._readout.snapshots[1]
        return features(covariances, self._array.circular, min(max(size, low), high), min(snapshots, longest))


def _plainly_correlated(covariances: np.ndarray, eigenvalues: np.ndarray, snapshots: float) -> np.ndarray:
    """Whether -log det of the correlation matrix is beyond any noise, however uneven, ambient or oversampled.

    The network's odds stop growing once a case is clear, so on strong signals they can fall short of a strict gate.
    """
    elements = eigenvalues.shape[1]
    powers = covariances.diagonal(axis1=1, axis2=2).real + LOADING
    return np.log(powers / eigenvalues).sum(axis=1) > elements * (0.5 + 20 * max(elements, 4) / snapshots)
