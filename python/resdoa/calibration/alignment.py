# SPDX-License-Identifier: GPL-3.0-or-later
"""Takes unequal delays out of the samples, for a finder that hears the whole band at once.

A covariance can be corrected at one frequency only, and a signal may lie anywhere in the band.
"""

from collections.abc import Sequence

import numpy as np

from ..errors import ParameterError
from ..kernels.compiling import kernel

NEGLIGIBLE = 0.005  # samples between channels: under one degree at the band's edge
LONGEST = 1000  # samples
REACH, KAISER_BETA = 12, 4.0  # taps each side, and their window: within a degree over 88% of the band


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
        self._taps = (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32)
        self._history = np.zeros((len(late), taps.shape[1] - 1), np.complex64)

    def apply(self, streams: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
        """Filter L complex64 ``streams`` into ``outputs`` of the same length."""
        for stream, output, taps, history in zip(streams, outputs, self._taps, self._history, strict=True):
            joined = np.concatenate([history, stream])
            _filter(joined.view(np.float32), taps, output.view(np.float32))
            history[:] = joined[len(stream) :]


@kernel
def _filter(pairs: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    """Real taps on interleaved real and imaginary parts, a cache-sized stretch at a time."""
    for start in range(0, len(out), 2048):
        sums = out[start : start + 2048]
        for index in range(len(sums)):
            sums[index] = 0
        for age in range(len(taps)):
            tap, shifted = taps[age], pairs[start + 2 * age :]
            for index in range(len(sums)):
                sums[index] += tap * shifted[index]
