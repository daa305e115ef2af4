# SPDX-License-Identifier: GPL-3.0-or-later
"""Streams to covariances."""

from collections.abc import Sequence
from dataclasses import replace
from threading import RLock
from typing import Any

import numpy as np

from .. import checks
from ..errors import ParameterError
from ..streams.channel import Channel, selected_channel
from ..streams.channel_filter import ChannelFilter
from ..streams.covariance import sample_covariances
from ..streams.tags import StreamTags
from ..streams.windowing import SampleStage, Windowing
from .base import Block
from .messages import WINDOWS, run_to_pmt


def covariance_buffer(channels: int) -> int:
    """Items in a buffer of covariances: enough for long batches, and a whole number of memory pages."""
    return 16384 if channels <= 8 else 512


class covariance(Block):
    """One covariance matrix R = X X^H / T for each window of L coherent streams.

    The output is a vector of L x L complex values, row after row. ``windows`` tags give the estimator each window's
    place, time, frequency and independent samples. No window spans a retune or a gap in ``rx_time``. Message input
    ``command`` takes ``freq``, ``offset`` and ``bandwidth``.

    Args:
        channels: Number of input streams, L.
        snapshots: Samples in a window, T, counted after any channel filter.
        overlap: Samples that each window shares with the next.
        averaging: Each output is the mean of this many consecutive windows.
        remove_dc: Slowly remove each receiver's DC offset.
        sample_rate: In Hz, for streams with no ``rx_rate`` tag.
        frequency: Tuned frequency in Hz, until a tag or message gives another.
        offset: Hz from the tuned frequency to the channel's centre.
        bandwidth: The channel's width in Hz. Left out, the whole stream is used.
        window_seconds: A window's length in time, in place of ``snapshots``. It needs the sample rate or its tag.
    """

    def __init__(
        self,
        channels: int,
        snapshots: int = 500,
        overlap: int = 0,
        averaging: int = 1,
        remove_dc: bool = True,
        sample_rate: float | None = None,
        frequency: float | None = None,
        *,
        offset: float = 0.0,
        bandwidth: float | None = None,
        window_seconds: float | None = None,
    ) -> None:
        start = StreamTags(
            rx_rate=checks.optional("sample_rate", sample_rate), rx_freq=checks.optional("frequency", frequency)
        )
        channel = selected_channel(start.rx_rate, offset, bandwidth)
        seconds = checks.optional("window_seconds", window_seconds)
        self._windowing = Windowing(channels, start, snapshots, overlap, averaging, remove_dc, seconds, channel)
        self._channels, self.remove_dc = self._windowing.channels, remove_dc
        super().__init__([np.complex64] * self._channels, [(np.complex64, (self._channels**2,))])
        self._lock = RLock()
        self.ask_for_long_calls()
        self.set_min_output_buffer(0, covariance_buffer(self._channels))
        self.accept_commands({"freq": self.set_frequency, "offset": self.set_offset, "bandwidth": self.set_bandwidth})
        sample_covariances(np.ones((2, 1)), 1)  # compile before samples flow
        if channel:
            ChannelFilter(2, np.ones(1), 1)

    def prepare_samples(self, stage: SampleStage) -> None:
        """Pass the samples through ``stage`` first. As a block of its own, it would have to copy them all."""
        self._windowing.stage = stage

    def set_frequency(self, frequency: float | None) -> None:
        with self._lock:
            self._windowing.take_tags(StreamTags(rx_freq=checks.optional("frequency", frequency)))

    @property
    def snapshots(self) -> int | None:
        """Samples in a window, or None while that waits for the sample rate."""
        return self._windowing.snapshots

    @property
    def channel(self) -> Channel | None:
        return self._windowing.channel

    def set_offset(self, offset: float) -> None:
        self._change_channel(offset=offset)

    def set_bandwidth(self, bandwidth: float | None) -> None:
        self._change_channel(bandwidth=bandwidth)

    def _change_channel(self, **changes: Any) -> None:
        with self._lock:
            if self.channel and (channel := replace(self.channel, **changes)) != self.channel:
                self._windowing.select(channel)
            elif not self.channel and any(changes.values()):
                raise ParameterError("there is no channel to change: give a bandwidth from the start")

    def start(self) -> bool:
        with self._lock:
            if self._windowing.offset and not self.nitems_read(0):  # new buffers: what was in the old ones is lost
                self._windowing.restart()
        return super().start()

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        available, taken, made = min(map(len, inputs)), 0, 0
        matrices = outputs[0].reshape(-1, self._channels, self._channels)
        tags = self.tags_ahead(available)
        with self._lock:
            for end in (*(index for index in tags if index), available):
                if made == len(matrices):
                    break
                if taken in tags:
                    self._windowing.take_tags(tags[taken])
                used, count, runs = self._windowing.push([stream[taken:end] for stream in inputs], matrices[made:])
                for index, run in runs:
                    self.add_item_tag(0, self.nitems_written(0) + made + index, WINDOWS, run_to_pmt(run))
                taken, made = taken + used, made + count
            self.consume_each(taken)
        return made
