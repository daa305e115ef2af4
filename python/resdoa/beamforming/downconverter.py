# SPDX-License-Identifier: GPL-3.0-or-later
"""One channel of L streams, mixed to 0 Hz.

A band-pass filter decimates, one oscillator mixes all streams alike, and a low-pass filter sets the width. GNU Radio's
translating filters have an oscillator each and take a new offset at different samples, which would turn the streams'
phases against each other.
"""

from dataclasses import replace

import numpy as np

from .. import checks
from ..errors import ParameterError
from ..streams.channel import MAX_DECIMATION, Channel
from ..streams.channel_filter import ChannelFilter

USUAL_OVERSAMPLING = 2  # leaves room for both filters' skirts


class UnbrokenFilter:
    """A decimating filter that gives one output for every ``decimation`` samples, even across a change of taps."""

    def __init__(self, elements: int, decimation: int) -> None:
        self._decimation, self._unanswered = decimation, 0
        self._recent = np.zeros((elements, 0), np.complex64)

    @property
    def lag(self) -> int:
        """Samples by which the next output's moment lies before the next input's."""
        return self._filter.length // 2 - self._decimation + self._unanswered + 1

    def set_taps(self, taps: np.ndarray) -> None:
        self._filter = ChannelFilter(len(self._recent), taps, self._decimation)
        self._recent = np.pad(self._recent, ((0, 0), (len(taps), 0)))[:, -len(taps) :]
        self._push(self._recent[:, self._decimation - self._unanswered :])

    def process(self, samples: np.ndarray) -> np.ndarray:
        """The outputs [L, M] that the next ``samples`` [L, N] complete."""
        length = self._filter.length
        self._recent = np.hstack([self._recent, samples[:, -length:]])[:, -length:]
        self._unanswered = (self._unanswered + samples.shape[1]) % self._decimation
        return self._push(samples)

    def _push(self, samples: np.ndarray) -> np.ndarray:
        outputs = [samples[:, :0]]
        while samples.size:
            taken, output = self._filter.push(list(samples), samples.shape[1])
            outputs.append(output)
            samples = samples[:, taken:]
        return np.hstack(outputs)


class Downconverter:
    """Turns ``elements`` streams into ``channel`` alone, at a rate ``decimation`` times lower.

    Attributes:
        channel: The present one.
        decimation: Left out, it is the most that leaves twice the channel's width.
        output_rate: In Hz.
    """

    def __init__(self, elements: int, channel: Channel, decimation: int | None = None) -> None:
        usual = max(channel.decimation // USUAL_OVERSAMPLING, 1)
        self.decimation = checks.whole("decimation", usual if decimation is None else decimation, 1, MAX_DECIMATION)
        self.output_rate, self._turns = channel.sample_rate / self.decimation, 0.0
        self._band_pass, self._low_pass = UnbrokenFilter(elements, self.decimation), UnbrokenFilter(elements, 1)
        self.tune(channel)

    @property
    def lag(self) -> int:
        """Input samples by which the next output's moment lies before the next input's."""
        return self._band_pass.lag + self.decimation * self._low_pass.lag

    def tune(self, channel: Channel) -> None:
        """Move to another offset or width."""
        rate = self.output_rate
        if channel.bandwidth > rate:
            raise ParameterError(
                f"a bandwidth of {channel.bandwidth:g} Hz does not fit the output's {rate:g} S/s: lower the decimation"
            )
        self._band_pass.set_taps(replace(channel, bandwidth=rate).taps() if self.decimation > 1 else np.ones(1))
        self._low_pass.set_taps(Channel(rate, 0.0, channel.bandwidth).taps())
        self.channel = channel

    def process(self, samples: np.ndarray) -> np.ndarray:
        """The outputs [L, M] that the next ``samples`` [L, N] complete: one for every ``decimation`` of them."""
        decimated = self._band_pass.process(samples)
        decimated[~np.isfinite(decimated)] = 0
        turns = self._turns - self.channel.offset / self.output_rate * np.arange(decimated.shape[1] + 1)
        self._turns = turns[-1] % 1
        return self._low_pass.process(decimated * np.exp(2j * np.pi * turns[:-1]).astype(np.complex64))
