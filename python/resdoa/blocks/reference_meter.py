# SPDX-License-Identifier: GPL-3.0-or-later
"""The base of the blocks that measure a reference in the samples themselves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import checks
from ..calibration.measuring import Measuring
from ..errors import ResdoaError
from ..streams.channel import selected_channel
from ..streams.tags import StreamTags, Timeline
from .base import Block

Outcome = dict[str, Any]


@dataclass
class _Request:
    measuring: Measuring
    conclude: Callable[[Measuring], Outcome]
    tell: Callable[[Outcome], None]
    wait: float  # seconds of samples still to let pass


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
        passes_samples: bool = False,
    ) -> None:
        rate, tuned = checks.optional("sample_rate", sample_rate), checks.optional("frequency", frequency)
        super().__init__([np.complex64] * channels, [np.complex64] * channels if passes_samples else None)
        self._timeline, self._position = Timeline(StreamTags(rx_rate=rate, rx_freq=tuned)), 0
        self._rate, self._remove_dc = rate, remove_dc
        self._request: _Request | None = None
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
        self._request = _Request(Measuring(self.channel, self._remove_dc, whole_band), conclude, tell, wait)

    def pass_on(
        self, streams: Sequence[np.ndarray], outputs: Sequence[np.ndarray], tags: StreamTags, broken: bool
    ) -> None:
        """What to do with samples in the state ``tags``, which follow those before unless ``broken``."""

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        count, start = min(map(len, [*inputs, *outputs])), 0
        news = self.tags_ahead(count)
        while self._retuned:
            news[0] = replace(news.get(0, StreamTags()), rx_freq=self._retuned.pop(0))
        for end in (*sorted(index for index in news if index), count):
            broken = start in news and self._timeline.update(self._position + start, news[start])
            streams, tags = [stream[start:end] for stream in inputs], self._timeline.at(self._position + start)
            if self._request:
                self._listen(self._request, streams, tags)
            self.pass_on(streams, [output[start:end] for output in outputs], tags, broken)
            start = end
        for tag in self.get_tags_in_window(0, 0, count) if outputs else ():
            self.add_item_tag(0, tag.offset - self.nitems_read(0) + self.nitems_written(0), tag.key, tag.value)
        self._position += count
        self.consume_each(count)
        return count

    def _listen(self, request: _Request, streams: Sequence[np.ndarray], tags: StreamTags) -> None:
        if request.wait > 0 and tags.rx_rate:
            request.wait -= len(streams[0]) / tags.rx_rate
            return
        try:
            request.measuring.add_samples(streams, tags)
            if not request.measuring.is_complete:
                return
            outcome = request.conclude(request.measuring)
        except (ResdoaError, OSError) as error:
            outcome = {"ok": False, "message": str(error)}
        if self._request is request:
            self._request = None
        request.tell(outcome)
