# SPDX-License-Identifier: GPL-3.0-or-later
"""Takes unequal delays out of the samples, for a finder that hears the whole band at once.

A covariance can be corrected at one frequency only, and a signal may lie anywhere in the band.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..errors import ParameterError
from ..kernels.compiling import kernel
from ..streams.tags import StreamTags
from .corrector import Corrector
from .files import Entry
from .listening import Listener

NEGLIGIBLE = 0.005  # samples between channels: under one degree at the band's edge
LONGEST = 1000  # samples
REACH, KAISER_BETA = 12, 4.0  # taps each side, and their window: within a degree over 88% of the band
TAPS_AT_ONCE = 4


class Aligner:
    """A finder's first step: lets ``listener`` hear the samples, and takes ``corrector``'s delays out of them."""

    def __init__(self, corrector: Corrector, listener: Listener) -> None:
        self._corrector, self._listener = corrector, listener
        self._aligned = np.empty((corrector.array.elements, 0), np.complex64)
        self.restart()
        Alignment(np.zeros(1)).apply(*np.zeros((2, 1, 1), np.complex64))  # compile before samples flow

    def restart(self) -> None:
        self._aligned_for: tuple[Entry | None, float | None] = None, None
        self._alignment: Alignment | None = None

    def take(self, streams: Sequence[np.ndarray], tags: StreamTags, whole_band: bool) -> Sequence[np.ndarray]:
        """A selected channel needs no filter, since the delays are applied at its centre."""
        self._listener.hear(streams, tags)
        entry = self._corrector.entry_for(tags) if whole_band else None
        if (entry, tags.rx_rate) != self._aligned_for:
            late = entry.delays() * (tags.rx_rate or 0) if entry else np.zeros(1)
            self._aligned_for = entry, tags.rx_rate
            self._alignment = Alignment(late) if np.ptp(late) > NEGLIGIBLE else None
        if not self._alignment:
            return streams
        if self._aligned.shape[1] < len(streams[0]):
            self._aligned = np.empty((len(streams), len(streams[0])), np.complex64)
        aligned = list(self._aligned[:, : len(streams[0])])
        self._alignment.apply(streams, aligned)
        return aligned


class Alignment:
    """Windowed-sinc filters that make channels which are ``late`` [L] by so many samples equally late.

    They leave the phases at the tuned frequency as they are.
    """

    def __init__(self, late: np.ndarray) -> None:
        if np.ptp(late) > LONGEST:
            raise ParameterError(f"the calibration's delays span {np.ptp(late):.0f} samples: correct its delay_ns")
        shifts = late.max() - late
        # Tap i meets the sample that is (length - 1 - i) old.
        ages = np.arange(2 * REACH + int(np.ceil(shifts.max())), -1, -1) - REACH - shifts[:, None]
        window = np.i0(KAISER_BETA * np.sqrt(np.maximum(1 - (ages / (REACH + 1)) ** 2, 0))) - 1
        taps = np.sinc(ages) * window
        taps = np.pad(taps / taps.sum(axis=1, keepdims=True), ((0, 0), (-taps.shape[1] % TAPS_AT_ONCE, 0)))
        self._taps = taps.astype(np.float32)
        self._history = np.zeros((len(late), taps.shape[1] - 1), np.complex64)

    def apply(self, streams: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
        """Filter L complex64 ``streams`` into ``outputs`` of the same length."""
        for stream, output, taps, history in zip(streams, outputs, self._taps, self._history, strict=True):
            # Only the first few outputs reach back before these samples, so only those are copied.
            head = np.concatenate([history, stream[: len(history)]])
            _filter(head.view(np.float32), taps, output[: len(history)].view(np.float32))
            _filter(stream.view(np.float32), taps, output[len(history) :].view(np.float32))
            history[:] = (stream if len(stream) > len(history) else head)[-len(history) :]


@partial(kernel, reorder_sums=True)
def _filter(pairs: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    """Real taps on interleaved real and imaginary parts, a cache-sized stretch at a time."""
    for start in range(0, len(out), 2048):
        sums = out[start : start + 2048]
        for index in range(len(sums)):
            sums[index] = 0
        for age in range(0, len(taps), TAPS_AT_ONCE):
            (a, b, c, d), shifted = taps[age : age + TAPS_AT_ONCE], pairs[start + 2 * age :]
            for t in range(len(sums)):
                sums[t] += a * shifted[t] + b * shifted[t + 2] + c * shifted[t + 4] + d * shifted[t + 6]
