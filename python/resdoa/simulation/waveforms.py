# SPDX-License-Identifier: GPL-3.0-or-later
"""Endless unit-power waveforms. Frequencies are in cycles per sample."""

import numpy as np

from .physics import complex_normal, phasors

WAVEFORMS = ("noise", "tone", "qpsk", "fm")
USUAL_BANDWIDTH = 0.25
FILTER_ORDER = 6


class Waveform:
    """Band-limited Gaussian noise, a carrier, rectangular QPSK symbols, or a carrier whose frequency wanders."""

    def __init__(self, rng: np.random.Generator, kind: str, offset: float, bandwidth: float | None) -> None:
        self.shape = kind, offset, bandwidth
        self._rng, self._kind, self._offset = rng, kind, offset
        self._bandwidth = bandwidth or (1.0 if kind == "noise" else USUAL_BANDWIDTH)
        self._position, self._turns, self._symbol = 0, rng.random(), 0.125
        self._state = np.zeros((FILTER_ORDER // 2, 2), complex)

    def next(self, length: int) -> np.ndarray:
        """The next ``length`` samples, complex64."""
        turns = self._turns + self._offset * np.arange(1, length + 1)
        if self._kind == "fm":  # Carson's rule, with a deviation of 2.5 times the message's band
            turns += np.cumsum(self._noise(length, self._bandwidth / 4).real) * self._bandwidth / 5
        self._turns = turns[-1] % 1
        if self._kind == "qpsk":
            symbol = np.floor((self._position + np.arange(-1, length)) * self._bandwidth).astype(int)
            symbols = np.append(self._symbol, 0.125 + self._rng.integers(4, size=symbol[-1] - symbol[0]) / 4)
            turns += symbols[symbol[1:] - symbol[0]]
            self._symbol, self._position = symbols[-1], self._position + length
        if self._kind != "noise":
            return phasors(turns % 1)
        return self._noise(length, self._bandwidth) * (phasors(turns % 1) if self._offset else 1)

    def _noise(self, length: int, bandwidth: float) -> np.ndarray:
        white = complex_normal(self._rng, length)
        if bandwidth >= 1:
            return white
        from scipy import signal  # takes half a second, and most scenes do without

        if not hasattr(self, "_sections"):
            self._sections = signal.butter(FILTER_ORDER, bandwidth, output="sos")
        filtered, self._state = signal.sosfilt(self._sections, white, zi=self._state)
        return (filtered / np.sqrt(bandwidth)).astype(np.complex64)
