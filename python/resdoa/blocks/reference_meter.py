# SPDX-License-Identifier: GPL-3.0-or-later
"""The base of the blocks that measure a reference in the samples themselves."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .. import checks
from ..calibration.listening import Listener, Outcome, Request
from ..calibration.measuring import Measuring
from ..streams.channel import selected_channel
from ..streams.tags import StreamTags, Timeline
from .base import Block


class reference_meter(Block):
    """Takes L streams, follows their tags, and measures the next samples when asked. Arguments are the finder's."""

    def __init__(
        self,
        channels: int,
        sample_rate: float | None = None,
        frequency: float | None = None,
        offset: float = 0.0,
        bandwidth: float | None = None,
        remove_dc: bool = True,
    ) -> None:
        rate, tuned = checks.optional("sample_rate", sample_rate), checks.optional("frequency", frequency)
        super().__init__([np.complex64] * channels)
        self._timeline, self._position = Timeline(StreamTags(rx_rate=rate, rx_freq=tuned)), 0
        self._rate, self._remove_dc = rate, remove_dc
        self._listener = Listener()
        self._retuned: list[float] = []
        self.set_channel(offset, bandwidth)
        self.ask_for_long_calls()

    def set_frequency(self, frequency: float | None) -> None:
        if tuned := checks.optional("frequency", frequency):
            self._retuned.append(tuned)

    def set_channel(self, offset: float, bandwidth: float | None) -> None:
        self.channel = selected_channel(self._rate, offset, bandwidth)

    def measure(
        self,
        conclude: Callable[[Measuring], Outcome],
        tell: Callable[[Outcome], None],
        whole_band: bool = False,
        wait: float = 0.0,
    ) -> None:
        """After ``wait`` seconds, measure; then ``tell`` what ``conclude`` makes of it, or why it was refused."""
        self._listener.request = Request(Measuring(self.channel, self._remove_dc, whole_band), conclude, tell, wait)

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        count, start = min(map(len, inputs)), 0
        news = self.tags_ahead(count)
        while self._retuned:
            news[0] = replace(news.get(0, StreamTags()), rx_freq=self._retuned.pop(0))
        for end in (*sorted(index for index in news if index), count):
            if start in news:
                self._timeline.update(self._position + start, news[start])
            self._listener.hear([stream[start:end] for stream in inputs], self._timeline.at(self._position + start))
            start = end
        self._position += count
        self.consume_each(count)
        return count
