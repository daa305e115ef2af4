# SPDX-License-Identifier: GPL-3.0-or-later
"""The paper's method: its input, its network and its read-out, with no likelihood step."""

import numpy as np
from scipy.special import expit

from ...arrays.array import Array
from ...arrays.uniform import ULA
from ...errors import ModelError
from ..classical.subspace import eigendecomposition
from ..likelihood.batch import Likelihood
from ..method import Directions, Method
from ..network.card import PaperReadout
from ..network.runner import Runner
from .equations import PEAK, paper_features, read_angles


class PaperNetwork(Method):
    """A network trained as Liu (2020) describes. On another spacing, its angles convert through the phase step."""

    def __init__(self, array: Array, name: str, readout: PaperReadout, runner: Runner) -> None:
        runner.expect(name, array.elements**2, readout.bins)
        self._array, self._name, self._readout, self._runner = array, name, readout, runner
        self._trained_on = ULA(array.elements, readout.spacing)

    def check(self, size: float | None, snapshots: int | None) -> None:
        if size is not None and min(size, 0.5) > self._readout.spacing:
            raise ModelError(
                f"model {self._name} knows spacings up to {self._readout.spacing} wavelengths, and {self._array} has "
                f"{size:.3g}: leave the model out to get the default one"
            )

    def locate(self, covariances: np.ndarray, likelihood: Likelihood, size: float) -> Directions:
        most, spacing = self._array.elements - 1, self._readout.spacing
        found = read_angles(self._runner(paper_features(covariances)), self._readout.threshold)[:, :most]
        angles = np.pad(found, ((0, 0), (0, most - found.shape[1])), constant_values=np.nan)
        errors = spacing * np.maximum(np.cos(np.radians(angles)), 1e-3) * np.radians(self._readout.sigma)
        return Directions(self._trained_on.coordinates(angles, spacing), errors, eigendecomposition(covariances)[0])

    def spectrum(self, covariances: np.ndarray, snapshots: int, size: float, angles: np.ndarray) -> np.ndarray:
        bins = self._readout.bins
        as_trained = self._trained_on.angles(self._array.coordinates(angles, size), self._readout.spacing)
        nearest = np.rint((as_trained + 90) * bins / 180).astype(int) % bins
        return np.minimum(expit(self._runner(paper_features(covariances))[:, nearest]) / PEAK, 1)
