# SPDX-License-Identifier: GPL-3.0-or-later
"""Streams to the covariances of one channel."""

from typing import Any

from ..errors import ParameterError
from ..streams.channel import Channel
from .base import Block, HierarchicalBlock, streams
from .covariance import covariance


class FrontEnd(HierarchicalBlock):
    """A hierarchical block whose L inputs lead to ``windows``, which selects a channel if there is a bandwidth.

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
        if bandwidth:
            windows.select(Channel(sample_rate or 0, offset or 0.0, bandwidth))
        super().__init__(type(self).__name__, streams(channels), outputs)
        self._windows = windows
        self.stages: list[Block] = [windows]
        for port in range(channels):
            self.connect((self, port), (windows, port))

    def set_frequency(self, frequency: float | None) -> None:
        self._windows.set_frequency(frequency)

    def set_offset(self, offset: float) -> None:
        self._windows.set_offset(offset)

    def set_bandwidth(self, bandwidth: float | None) -> None:
        self._windows.set_bandwidth(bandwidth)
