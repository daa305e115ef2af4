# SPDX-License-Identifier: GPL-3.0-or-later
"""The band-pass filter that selects one channel.

A covariance does not change when every stream is shifted in frequency alike, so the channel is filtered where it
lies and never mixed down. With no oscillator in each stream, there is no phase to lose when the channel changes.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from .. import checks
from ..errors import ParameterError

STOPBAND_DB = 70.0
TRANSITION = 0.3  # of the bandwidth, centred on each edge
MAX_DECIMATION = 20_000


@dataclass(frozen=True)
class Channel:
    """A band of ``bandwidth`` Hz centred ``offset`` Hz from the tuned frequency, in a stream at ``sample_rate``.

    The rate is 0 while it waits for the stream to tell it, and the channel has no filter until then.
    """

    sample_rate: float
    offset: float
    bandwidth: float

    def __post_init__(self) -> None:
        checks.positive("bandwidth", self.bandwidth)
        checks.number("offset", self.offset)
        if rate := self.sample_rate:
            checks.number(f"at {rate:.9g} S/s, bandwidth", self.bandwidth, rate / MAX_DECIMATION, rate)
            checks.number(f"at {rate:.9g} S/s, offset", self.offset, -rate / 2, rate / 2)

    def at(self, sample_rate: float | None) -> "Channel":
        """The same band in a stream at ``sample_rate``, or at its own if that is None. One of them must be known."""
        if not (rate := sample_rate or self.sample_rate):
            raise ParameterError("a bandwidth needs the sample rate: give it too")
        return replace(self, sample_rate=rate)

    def check_rate(self, tagged: float | None) -> None:
        """Refuse a tag that contradicts the stated rate. Either may be wrong: a resampler leaves the old tag on."""
        if tagged and not math.isclose(tagged, self.sample_rate, rel_tol=1e-3):
            raise ParameterError(
                f"the stream runs at {tagged:.9g} S/s, not {self.sample_rate:.9g}: correct the sample rate"
            )

    @property
    def decimation(self) -> int:
        """The most that leaves as many samples as the band has independent ones."""
        return int(self.sample_rate / self.bandwidth)

    @property
    def length(self) -> int:
        """Number of taps, by Kaiser's formula; odd."""
        return math.ceil((STOPBAND_DB - 8) / (14.36 * TRANSITION) * self.sample_rate / self.bandwidth) | 1

    @property
    def passes_dc(self) -> bool:
        return abs(self.offset) < self.bandwidth * (1 + TRANSITION) / 2

    def taps(self) -> np.ndarray:
        """A Kaiser-windowed band-pass with unit gain, complex64."""
        times = (np.arange(self.length) - self.length // 2) / self.sample_rate
        low_pass = np.sinc(self.bandwidth * times) * np.kaiser(self.length, 0.1102 * (STOPBAND_DB - 8.7))
        return (low_pass / low_pass.sum() * np.exp(2j * np.pi * self.offset * times)).astype(np.complex64)


def selected_channel(sample_rate: float | None, offset: float | None, bandwidth: float | None) -> Channel | None:
    """The channel that these settings select, or None for the whole stream."""
    if offset and not bandwidth:
        raise ParameterError("an offset selects a channel, so it needs a bandwidth too")
    return Channel(sample_rate or 0, offset or 0.0, bandwidth) if bandwidth else None
