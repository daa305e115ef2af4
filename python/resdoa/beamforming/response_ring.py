# SPDX-License-Identifier: GPL-3.0-or-later
"""An array's responses all round, against which measured signatures are compared."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays.array import Array
from ..arrays.directions import wrap

POINTS_A_BEAM = 16
AIM_ERROR_DEG = 4.0  # rms error allowed for in the angle that a user gives
# How far a signature's likeness at its true angle may fall under its best. The least suits phase errors of 12 degrees
# rms on five elements, and the most 35 degrees.
LEAST_SLACK, MOST_SLACK = 0.02, 0.15


def unit_columns(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-300)


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """|a^H b|^2 / (|a| |b|)^2 as [M, K], between the columns of [L, M] and [L, K]."""
    return np.abs(unit_columns(first).conj().T @ unit_columns(second)) ** 2


@dataclass(frozen=True)
class ResponseRing:
    """Responses on a ring of angles at the horizon, and on a second ring if the beam is raised.

    Attributes:
        angles: Degrees, [G].
        raised: Which of them lie at the beam's elevation, [G].
        responses: Of unit length, [L, G].
        slopes: Their derivatives by angle, up to a real factor, [L, G].
    """

    angles: np.ndarray
    raised: np.ndarray
    responses: np.ndarray
    slopes: np.ndarray

    @classmethod
    def of(cls, array: Array, frequency: float | None, elevation: float) -> "ResponseRing":
        points = int(max(POINTS_A_BEAM * 360 / array.beamwidth(frequency), 360))
        ring = np.linspace(-180, 180, points, endpoint=False)
        angles, elevations = (grid.ravel() for grid in np.meshgrid(ring, np.unique([0.0, elevation])))
        responses = unit_columns(array.steering(angles, frequency, elevations).T)
        return cls(angles, elevations == elevation, responses, array.slopes(angles, frequency, elevations)[0].T)

    def through(self, gains: np.ndarray) -> "ResponseRing":
        """As seen through channels with these complex ``gains`` [L]."""
        responses, slopes = gains[:, None] * self.responses, gains[:, None] * self.slopes
        return replace(self, responses=unit_columns(responses), slopes=slopes)

    def response(self, angle: float) -> np.ndarray:
        """The response [L] nearest ``angle`` at the beam's elevation."""
        return self.responses[:, np.argmin(np.where(self.raised, np.abs(wrap(self.angles - angle)), np.inf))]

    def likeness(self, signatures: np.ndarray) -> np.ndarray:
        """Of each response to each of ``signatures`` [L, K], as [K, G]."""
        return np.abs(unit_columns(signatures).conj().T @ self.responses) ** 2

    def doubts(self, signatures: np.ndarray, angle: float) -> np.ndarray:
        """How unlikely each of ``signatures`` [L, K] is to come from ``angle``, as a negative log likelihood [K].

        A signature that fits no direction well says less about its own, so it is allowed to lie further off.
        """
        fits = np.maximum(self.likeness(signatures), 1e-12)
        best = fits.max(axis=1, keepdims=True)
        slack = np.clip(3 * (1 / best - 1) / len(signatures), LEAST_SLACK, MOST_SLACK)
        misses = wrap(self.angles[self.raised] - angle) / AIM_ERROR_DEG
        return np.min(np.log(best / fits[:, self.raised]) / slack + misses**2 / 2, axis=1) - np.log(best[:, 0])
