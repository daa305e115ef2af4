# SPDX-License-Identifier: GPL-3.0-or-later
"""Streams to the covariances of one channel."""

from typing import Any

from ..errors import ParameterError
from ..streams.channel import Channel
from .base import Block, HierarchicalBlock, streams
from .covariance import covariance


class FrontEnd(HierarchicalBlock):
    """A hierarchical block whose L inputs lead, through channel filters if it has a bandwidth, to ``windows``.

    Attributes:
        stages: Its Python blocks, in order.
    """

    def __init__(
        self,
        channels: int,
        outputs: Any,
        windows: covariance,
        sample_rate: float | None,
        offset: float,
        bandwidth: float | None,
    ) -> None:
        if offset and not bandwidth:
            raise ParameterError("an offset selects a channel, so it needs a bandwidth too")
        super().__init__(type(self).__name__, streams(channels), outputs)
        self._windows, self._filters = windows, None
        self.stages: list[Block] = [windows]
        if bandwidth:
            from .channel_filters import ChannelFilters

            self._filters = ChannelFilters(channels, Channel(sample_rate or 0, offset, bandwidth), windows)
        for port in range(channels):
            self.connect((self, port), *([self._filters.filters[port]] if self._filters else []), (windows, port))
        windows.setters.update(offset=self.set_offset, bandwidth=self.set_bandwidth)

    def set_frequency(self, frequency: float | None) -> None:
        self._windows.set_frequency(frequency)

    def set_offset(self, offset: float) -> None:
        if self._filters:
            self._filters.set_offset(offset)
        elif offset:
            raise ParameterError("there is no channel to move: give a bandwidth from the start")

    def set_bandwidth(self, bandwidth: float) -> None:
        if self._filters:
            self._filters.set_bandwidth(bandwidth)
        elif bandwidth:
            raise ParameterError("there is no channel to change: give a bandwidth from the start")
