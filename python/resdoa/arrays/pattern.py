# SPDX-License-Identifier: GPL-3.0-or-later
"""What real antennas add to a plane wave's response."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Pattern:
    """Each element's complex gain against angle, g_k(t) = sum_m c_km exp(j m t) for m = -H .. H.

    The gains multiply the plane wave's response, and their mean power over the elements is near one at every angle.

    Attributes:
        coefficients: c, as [L, 2 H + 1].
        error: Rms error of the gains, as a share of them, and so in radians of phase.
    """

    coefficients: np.ndarray
    error: float = 0.0

    def harmonics(self, frequency: float | None = None) -> np.ndarray:
        """The coefficients [L, 2 H + 1] that hold at ``frequency`` in Hz."""
        return self.coefficients

    def uncertainty(self, angles: ArrayLike, frequency: float | None = None) -> np.ndarray:
        """Rms error of the gains at ``angles`` [...] in degrees, in radians. It grows away from what was measured."""
        return np.full(np.shape(angles), self.error)

    def gains(self, angles: ArrayLike, frequency: float | None = None, derivative: int = 0) -> np.ndarray:
        """g(t) as [..., L] for ``angles`` [...] in degrees, or its ``derivative`` by t in radians."""
        harmonics = self.harmonics(frequency)
        orders = np.arange(harmonics.shape[1]) - harmonics.shape[1] // 2
        terms = np.exp(1j * np.radians(angles)[..., None] * orders) * (1j * orders) ** derivative
        return terms @ harmonics.T
