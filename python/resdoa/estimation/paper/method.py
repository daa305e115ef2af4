# SPDX-License-Identifier: GPL-3.0-or-later
"""The paper's method: its input, its network and its read-out, with no likelihood step."""

import numpy as np
from scipy.special import expit

from ...arrays.uniform import ULA, UniformArray
from ...errors import ModelError
from ..method import Batch, Directions, SpectralMethod
from ..network.card import PaperReadout
from ..network.runner import Runner
from .equations import PEAK, paper_logits, read_angles


class PaperNetwork(SpectralMethod):
    """A network trained as Liu (2020) describes. On another spacing, its angles convert through the phase step."""

    def __init__(self, array: UniformArray, name: str, readout: PaperReadout, runner: Runner) -> None:
        runner.expect(name, array.elements**2, readout.bins)
        self._array, self._name, self._readout, self._runner = array, name, readout, runner
        self._trained_on = ULA(array.elements, readout.spacing)

    def check(self, frequency: float | None, snapshots: float | None) -> None:
        size = 0.0 if self._array.in_metres and frequency is None else self._array.size(frequency)
        if min(size, 0.5) > self._readout.spacing:
            raise ModelError(
                f"model {self._name} knows spacings up to {self._readout.spacing} wavelengths, and {self._array} has "
                f"{size:.3g}: leave the model out to get the default one"
            )

    def logits(self, covariances: np.ndarray) -> np.ndarray:
        return paper_logits(self._runner, covariances, self._readout.both_ways)

    def locate(self, batch: Batch) -> Directions:
        most, spacing = self._array.elements - 1, self._readout.spacing
        sizes = self._array.size(batch.frequency) * batch.likelihood.stretch[:, None]
        found = read_angles(self.logits(batch.covariances), self._readout.threshold)[:, :most]
        angles = np.pad(found, ((0, 0), (0, most - found.shape[1])), constant_values=np.nan)
        errors = spacing / sizes * np.maximum(np.cos(np.radians(angles)), 1e-3) * np.radians(self._readout.sigma)
        vectors = self._array.directions(self._trained_on.coordinates(angles, spacing), sizes)
        directions = Directions.at(vectors)
        directions.errors[:, :, 0] = errors
        return directions

    def spectrum(self, batch: Batch, angles: np.ndarray) -> np.ndarray:
        bins, steps = self._readout.bins, self._array.coordinates(angles, self._array.size(batch.frequency))
        as_trained = np.degrees(np.arcsin(np.clip(steps / self._readout.spacing, -1, 1)))
        nearest = np.rint((as_trained + 90) * bins / 180).astype(int) % bins
        return np.minimum(expit(self.logits(batch.covariances)[:, nearest]) / PEAK, 1)
