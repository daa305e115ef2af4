# SPDX-License-Identifier: GPL-3.0-or-later
"""What real antennas add to a plane wave's response."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ParameterError

# Radians rms by which the gains move for a change of frequency as large as the frequency. It is what half a wavelength
# of unequal cable does, or an echo 15 dB down that has come three wavelengths further.
DRIFT = 3.0
UNKNOWN = 1.0  # radians rms, at which the gains say nothing


class Pattern:
    """Each element's complex gain against angle, g_k(t) = sum_m c_km exp(j m t) for m = -H .. H.

    The gains multiply the plane wave's response, and their mean power over the elements is near one at every angle.
    Between two measured frequencies they are interpolated, and beyond the last they are held.

    Args:
        coefficients: c, as [L, 2 H + 1], or [F, L, 2 H + 1] for F ``frequencies``.
        error: Rms error of the gains as a share of them, and so in radians of phase: one number, or [A] or [F, A] for
            A angles evenly spaced clockwise from 0.
        frequencies: Where it was measured, in Hz and rising. Left out, it holds at any frequency.
        sector: The measured angles, clockwise from the first to the second, if they do not go all round.
        includes_receivers: Whether the receivers' own gains were measured along with the antennas'.
    """

    def __init__(
        self,
        coefficients: ArrayLike,
        error: ArrayLike = 0.0,
        frequencies: Sequence[float] = (),
        sector: tuple[float, float] | None = None,
        includes_receivers: bool = False,
    ) -> None:
        self.coefficients = np.array(coefficients, complex, ndmin=3)
        self.frequencies = tuple(map(float, frequencies))
        self.sector, self.includes_receivers = sector, includes_receivers
        count, _, terms = self.coefficients.shape
        if count != max(len(self.frequencies), 1) or terms % 2 == 0 or not np.isfinite(self.coefficients).all():
            raise ParameterError("a pattern needs an odd number of finite harmonics for each element and frequency")
        if np.any(np.diff([0, *self.frequencies]) <= 0):
            raise ParameterError("a pattern's frequencies must be above zero, and rise")
        errors = np.array(error, float, ndmin=2)
        self.errors = np.broadcast_to(errors, (count, errors.shape[1])).copy()

    def harmonics(self, frequency: float | None = None) -> np.ndarray:
        """The coefficients [L, 2 H + 1] that hold at ``frequency`` in Hz."""
        below, share = self._bracket(frequency)
        if not share:
            return self.coefficients[below]
        low, high, turns = self._aligned(below)
        mixed = ((1 - share) * low + share * high) * np.exp(1j * share * turns)
        return mixed * np.sqrt(len(mixed)) / np.linalg.norm(mixed)

    def uncertainty(self, angles: ArrayLike, frequency: float | None = None) -> np.ndarray:
        """Rms error of the gains at ``angles`` [...] in degrees, in radians. It grows away from what was measured."""
        below, share = self._bracket(frequency)
        table, unmeasured = self.errors[below], 0.0
        if share:
            table = (1 - share) * table + share * self.errors[below + 1]
            low, high, turns = self._aligned(below)
            # The gains move along an arc. The chord misses its middle by about a quarter of its own length.
            chord = np.linalg.norm(high - low) / np.linalg.norm(low)
            doubt = np.mean((turns / np.pi) ** 4)  # near half a turn, a cable's phase may have gone the other way round
            unmeasured = 4 * share * (1 - share) * (chord / 4 + doubt)
        elif frequency and self.frequencies:
            unmeasured = self._drift(below) * abs(np.log(frequency / self.frequencies[below]))
        places = np.linspace(0, 360, len(table), endpoint=False)
        return np.minimum(
            np.hypot(np.interp(np.asarray(angles, float), places, table, period=360), unmeasured), UNKNOWN
        )

    def gains(self, angles: ArrayLike, frequency: float | None = None, derivative: int = 0) -> np.ndarray:
        """g(t) as [..., L] for ``angles`` [...] in degrees, or its ``derivative`` by t in radians."""
        harmonics = self.harmonics(frequency)
        orders = np.arange(harmonics.shape[1]) - harmonics.shape[1] // 2
        terms = np.exp(1j * np.radians(angles)[..., None] * orders) * (1j * orders) ** derivative
        return terms @ harmonics.T

    def _bracket(self, frequency: float | None) -> tuple[int, float]:
        """The measured frequency at or below this one, else the lowest, and the share of the way to the next."""
        if len(self.frequencies) < 2:
            return 0, 0.0
        if frequency is None:
            raise ParameterError("these antennas were measured at several frequencies: give the frequency in Hz")
        below, share = divmod(float(np.interp(frequency, self.frequencies, range(len(self.frequencies)))), 1)
        return int(below), share

    def _aligned(self, below: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Two neighbouring frequencies' coefficients, and the phases [L, 1] that were taken out of the upper one.

        An unequal cable turns a whole element's gain as the frequency rises, and a straight mix would cancel it.
        """
        low, high = self.coefficients[below : below + 2]
        overlaps = np.sum(high * low.conj(), axis=1, keepdims=True)
        turns = np.angle(overlaps * overlaps.sum().conj())
        return low, high * np.exp(-1j * np.angle(overlaps)), turns

    def _drift(self, nearest: int) -> float:
        """:data:`DRIFT`, or the rate at which these antennas were seen to change at that end, if it is higher."""
        if len(self.frequencies) < 2:
            return DRIFT
        below = min(nearest, len(self.frequencies) - 2)
        low, high, turns = self._aligned(below)
        change = np.linalg.norm(high * np.exp(1j * turns) - low) / np.linalg.norm(low)
        beyond_errors = change - 2 * self.errors[below : below + 2].min()
        return max(DRIFT, float(beyond_errors / np.log(self.frequencies[below + 1] / self.frequencies[below])))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pattern) and all(
            np.array_equal(mine, vars(other)[name]) for name, mine in vars(self).items()
        )

    def __hash__(self) -> int:
        return hash((self.coefficients.shape, self.frequencies))
