# SPDX-License-Identifier: GPL-3.0-or-later
"""How many of a stream's samples are independent, measured from its noise.

Noise with the spectrum N(f) makes the entries of a covariance of T samples vary as those of T s white samples do,

    s = mean(N)^2 / mean(N^2).

Signals must not count, however narrow. So the channels are combined into their two quietest mixtures, and N(f) is the
lesser eigenvalue of those two's spectral matrix, from which any one signal that is left at f drops out.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SHORTEST_STRETCH, LONGEST_STRETCH = 256, 4096  # samples; a stretch is one window where it can be
STRETCHES = 8  # in a probe; their median ignores one in which a source came, went or moved
SEGMENTS = 7  # half-overlapping, in a stretch
# For white noise, mean(N^2) / mean(N)^2 of one stretch has this median and this spread, by simulation.
WHITE_RATIO, WHITE_SPREAD = 1.15, 0.02
SIGNAL_EFFECT = 0.06  # the most that a signal lowers s: where one is, the lesser eigenvalue is less biased
BLUR_BINS = 2.4  # the width that the taper gives a line, by simulation; it adds to the noise's width in quadrature
PAUSE_SECONDS, PAUSE_SAMPLES = 0.5, 1 << 22  # between probes; the second serves when the sample rate is unknown
LEAST_PAUSE_PROBES = 8
ROUNDING = 1e-11  # of the strongest eigenvalue; below it lies no noise but that of single precision


def independent_share(stretches: np.ndarray) -> float:
    """s, from ``stretches`` [L, n, samples]. It is exactly 1 unless the noise is plainly not white."""
    samples = stretches.reshape(len(stretches), -1).astype(complex)
    if not np.isfinite(samples.view(float)).all():
        return math.nan
    samples -= samples.mean(axis=1, keepdims=True)
    covariance = samples @ samples.conj().T
    live = np.flatnonzero(covariance.diagonal().real > 0)
    if len(live) < 2:
        return math.nan
    powers, mixtures = np.linalg.eigh(covariance[np.ix_(live, live)])
    if powers[0] < ROUNDING * powers[-1]:
        return math.nan
    weights = np.zeros((2, len(samples)), complex)
    weights[:, live] = mixtures[:, :2].conj().T
    noise = _noise_spectra((weights @ samples).reshape(2, *stretches.shape[1:]))
    noise = noise[noise.any(axis=1)]
    if not len(noise):
        return math.nan
    share = WHITE_RATIO * float(np.median(noise.mean(axis=1) ** 2 / (noise**2).mean(axis=1)))
    if share > 1 - SIGNAL_EFFECT - 3 * WHITE_SPREAD * math.sqrt(128 / noise.size):
        return 1.0
    return math.sqrt(max(share**2 - (BLUR_BINS / noise.shape[1]) ** 2, stretches.shape[2] ** -2))


def _noise_spectra(pair: np.ndarray) -> np.ndarray:
    """N(f) [n, bins] in each stretch of two streams [2, n, samples]."""
    hop = pair.shape[2] // (SEGMENTS + 1)
    segments = sliding_window_view(pair, 2 * hop, axis=2)[:, :, : SEGMENTS * hop : hop]
    first, second = np.fft.fft(segments * np.hanning(2 * hop + 1)[:-1])
    a, b = ((spectra.real**2 + spectra.imag**2).sum(axis=1) for spectra in (first, second))
    cross = np.abs((first * second.conj()).sum(axis=1))
    return np.maximum((a + b) / 2 - np.hypot((a - b) / 2, cross), 0)


class OversamplingMeter:
    """Probes a stream now and then, at fixed places, so that the result does not depend on how the samples arrive.

    The first probe is read as it fills, so that even the first window has a value.

    Attributes:
        share: Independent samples for each sample.
    """

    def __init__(self, channels: int, snapshots: int, step: int, sample_rate: float | None) -> None:
        self.share = 1.0
        stretch = snapshots * -(-SHORTEST_STRETCH // snapshots)
        self._probe = np.empty((channels, STRETCHES, min(stretch, LONGEST_STRETCH)), np.complex64)
        length = self._probe[0].size
        pause = max(PAUSE_SECONDS * sample_rate if sample_rate else PAUSE_SAMPLES, LEAST_PAUSE_PROBES * length)
        self._pause = math.ceil((pause + length) / step) * step - length  # each probe starts with a window
        self._stretches, self._filled = 1, 0  # a negative fill counts the pause down

    def restart(self) -> None:
        """The next sample does not follow the last. The receiver's noise is taken to stay as it was."""
        self._filled = min(self._filled, 0)

    @property
    def room(self) -> int:
        """The most samples to add at once. The one that changes ``share`` comes alone."""
        return max(self._stretches * self._probe.shape[2] - self._filled - 1, 1)

    def add(self, streams: Sequence[np.ndarray]) -> None:
        start, self._filled = self._filled, self._filled + len(streams[0])
        if self._filled <= 0:
            return
        for row, stream in zip(self._probe.reshape(len(streams), -1), streams, strict=True):
            row[max(start, 0) : self._filled] = stream[max(-start, 0) :]
        if self._filled < self._stretches * self._probe.shape[2]:
            return
        share = independent_share(self._probe[:, : self._stretches])
        self.share = self.share if math.isnan(share) else share
        if self._stretches < STRETCHES:
            self._stretches *= 2
        else:
            self._filled = -self._pause
