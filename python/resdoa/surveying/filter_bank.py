# SPDX-License-Identifier: GPL-3.0-or-later
"""Cuts L streams into cells of time and frequency, with a critically sampled polyphase filter bank.

    X[m, l, k] = sum_n h[n] x_l[m N + n] exp(-2j pi (k - N / 2) n / N),   n < 4 N

h is the root-Nyquist prototype of Bellanger's PHYDYAS filter bank. Unlike a windowed FFT of the same cost, it uses
every sample, leaves the cells of white noise nearly independent, and is 60 dB down two bins from a carrier.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import fft

from ..kernels.compiling import kernel

TAPS = 4
PROTOTYPE = (0.97196, 0.5**0.5, 0.235147)  # its response at a quarter, a half and three quarters of a bin
INDEPENDENCE = 1 / 1.2  # independent samples in a cell: the inverse of its squared correlations' sum, measured
FRAMES_AT_ONCE = 16  # so that the samples are still in the cache for the FFT
ROW_PADDING = 8  # rows a power of two apart would compete for the same cache lines


class FilterBank:
    """Fills a slab of ``frames`` by ``bins`` cells for each of ``channels``. Frame m is centred on sample (m + 2) N."""

    def __init__(self, channels: int, bins: int, frames: int) -> None:
        self.bins, self.frames, self.filled = bins, frames, 0
        turns = (np.arange(TAPS * bins) + 0.5) / (TAPS * bins) - 0.5
        taps = 1 + 2 * sum(gain * np.cos(2 * np.pi * order * turns) for order, gain in enumerate(PROTOTYPE, 1))
        taps *= (-1) ** np.arange(TAPS * bins) / np.linalg.norm(taps)  # the signs put 0 Hz in the middle
        self._taps = np.repeat(taps, 2).astype(np.float32).reshape(TAPS, -1)
        self._samples = np.zeros((channels, (FRAMES_AT_ONCE + TAPS - 1) * bins), np.complex64)
        self._cells, self._spare = np.zeros((2, frames, channels, bins + ROW_PADDING), np.complex64)
        self._held = 0

    def push(self, streams: Sequence[np.ndarray] | np.ndarray, first: int) -> int:
        """Take samples from index ``first`` until they end or the slab is full. Returns the index reached."""
        while first < len(streams[0]) and self.filled < self.frames:
            count = min(len(streams[0]) - first, self._samples.shape[1] - self._held)
            for row, stream in zip(self._samples, streams, strict=True):
                row[self._held : self._held + count] = stream[first : first + count]
            first, self._held = first + count, self._held + count
            if self._held == self._samples.shape[1]:
                self._transform()
        return first

    def take(self) -> np.ndarray:
        """The cells so far, [frames, L, N + padding], valid until the next take. A new slab follows on."""
        if self.filled < self.frames:
            self._transform()
        cells, self.filled = self._cells[: self.filled], 0
        self._cells, self._spare = self._spare, self._cells
        return cells

    def _transform(self) -> None:
        frames = self._held // self.bins - TAPS + 1
        if frames <= 0:
            return
        cells = self._cells[self.filled : self.filled + frames]
        _fold(self._samples.view(np.float32), self._taps, cells.view(np.float32))
        folded = cells[:, :, : self.bins]
        spectra = fft.fft(folded, overwrite_x=True)
        if not np.may_share_memory(spectra, folded):
            folded[:] = spectra
        used = frames * self.bins
        self._samples[:, : self._held - used] = self._samples[:, used : self._held]
        self._held, self.filled = self._held - used, self.filled + frames

    def restart(self) -> None:
        """Forget the samples that are held: the next do not follow them."""
        self._held = self.filled = 0


@kernel
def _fold(samples: Any, taps: Any, folded: Any) -> None:
    """Weight four blocks of samples and add them. Real and imaginary parts alternate in all three arrays."""
    width = taps.shape[1]
    for channel in range(folded.shape[1]):
        for frame in range(folded.shape[0]):
            row, out = samples[channel, frame * width :], folded[frame, channel]
            first, second, third, fourth = row, row[width:], row[2 * width :], row[3 * width :]
            for n in range(width):
                out[n] = taps[0, n] * first[n] + taps[1, n] * second[n] + taps[2, n] * third[n] + taps[3, n] * fourth[n]
