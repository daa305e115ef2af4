# SPDX-License-Identifier: GPL-3.0-or-later
"""One decimating FIR filter for L streams.

GNU Radio's filters, one a stream, cannot change their taps at the same sample, and lose tags when their length changes.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..kernels.compiling import kernel

LANES = 16  # complex taps that the kernel's loop takes at once; the taps are padded to a multiple
PIECE = 16384  # samples of each stream that are filtered at a time, so that they stay in the cache


class ChannelFilter:
    """y[k] = sum_t taps[t] x[k D + len(taps) - 1 - t]: the first output comes once the filter is full."""

    def __init__(self, channels: int, taps: np.ndarray, decimation: int) -> None:
        self.length, self._decimation = len(taps), decimation
        # Padding goes before the taps, over samples that are no longer needed, so that it delays nothing.
        self._padding = -self.length % LANES
        backwards = np.pad(taps[::-1], (self._padding, 0)).astype(np.complex64)
        self._weights = np.stack([backwards.conj(), 1j * backwards.conj()]).view(np.float32)
        self._held = np.zeros((channels, len(backwards) + max(PIECE, len(backwards)) + decimation), np.complex64)
        self.restart()
        self.push(list(self._held[:, :0]), 1)  # compile before samples flow

    def restart(self) -> None:
        """Forget the samples so far."""
        self._first, self._end = 0, self._padding
        self._held[:, : self._padding] = 0

    def push(self, streams: Sequence[np.ndarray], most: int) -> tuple[int, np.ndarray]:
        """Take samples for up to ``most`` outputs. Returns how many it took of each stream, and the outputs [L, n]."""
        reach = self._padding + self.length
        if self._end == self._held.shape[1]:
            self._held[:, : self._end - self._first] = self._held[:, self._first : self._end]
            self._first, self._end = 0, self._end - self._first
        wanted = self._first + (most - 1) * self._decimation + reach
        taken = min(len(streams[0]), min(wanted, self._held.shape[1]) - self._end)
        for row, stream in zip(self._held, streams, strict=True):
            row[self._end : self._end + taken] = stream[:taken]
        self._end += taken
        count = max((self._end - self._first - reach) // self._decimation + 1, 0)
        out = np.empty((len(streams), count), np.complex64)
        _filter(self._held.view(np.float32), self._weights, 2 * self._first, 2 * self._decimation, out)
        self._first += count * self._decimation
        return taken, out


@partial(kernel, reorder_sums=True)
def _filter(floats: Any, weights: Any, first: int, step: int, out: Any) -> None:
    """With samples as pairs of floats, each output's real and imaginary parts are plain dot products.

    Two streams go at once, which halves the loads of the weights.
    """
    for_real, for_imag = weights[0], weights[1]
    for one in range(0, len(out), 2):
        two = min(one + 1, len(out) - 1)
        for k in range(out.shape[1]):
            x, y = floats[one, first + k * step :], floats[two, first + k * step :]
            x_real = x_imag = y_real = y_imag = np.float32(0)
            for t in range(len(for_real)):
                x_real, x_imag = x_real + x[t] * for_real[t], x_imag + x[t] * for_imag[t]
                y_real, y_imag = y_real + y[t] * for_real[t], y_imag + y[t] * for_imag[t]
            out[one, k], out[two, k] = complex(x_real, x_imag), complex(y_real, y_imag)
