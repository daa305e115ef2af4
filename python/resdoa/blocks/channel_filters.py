# SPDX-License-Identifier: GPL-3.0-or-later
"""GNU Radio's FIR filters, one a stream, kept alike."""

from dataclasses import replace

import numpy as np
from gnuradio import filter as gr_filter

from ..errors import ParameterError
from ..streams.channel import MAX_NARROWING, Channel
from ..streams.windowing import Filtering
from .covariance import covariance

# Bounds what a filter can have computed with its old taps and not yet counted as written.
LONGEST_CALL = 512


class ChannelFilters:
    """The ``filters`` in front of a covariance block.

    The decimation stays as it starts. A wider channel then aliases, which a covariance does not mind, and a narrower
    one is oversampled, which the estimator is told.
    """

    def __init__(self, streams: int, channel: Channel, downstream: covariance) -> None:
        self._first, self._channel, self._downstream = channel, channel, downstream
        self._longest = channel.length * MAX_NARROWING
        # Buffers are sized for the taps that a filter is built with, so it is built with room for the narrowest.
        room = np.zeros(self._longest, np.complex64)
        self.filters = [gr_filter.fir_filter_ccc(channel.decimation, room) for _ in range(streams)]
        for fir in self.filters:
            fir.set_max_noutput_items(LONGEST_CALL)
        self._tune(channel)

    def set_offset(self, offset: float) -> None:
        self._tune(replace(self._channel, offset=offset))

    def set_bandwidth(self, bandwidth: float) -> None:
        channel = replace(self._channel, bandwidth=bandwidth)
        if channel.length > self._longest:
            narrowest = self._first.bandwidth / MAX_NARROWING
            raise ParameterError(f"a running channel narrows to {narrowest:g} Hz at most: start with less bandwidth")
        self._tune(channel)

    def _tune(self, channel: Channel) -> None:
        decimation, taps = self._first.decimation, channel.taps()
        filtering = Filtering(
            sample_rate=channel.sample_rate,
            decimation=decimation,
            delay=self._longest - 1 - channel.length // 2,
            settling=self._longest // decimation + 2,
            independence=min(channel.bandwidth * decimation / channel.sample_rate, 1.0),
            offset=channel.offset,
            width=channel.bandwidth,
            passes_dc=channel.passes_dc,
        )
        with self._downstream.paused() as windowing:
            for fir in self.filters:
                fir.set_taps(taps)
            ahead = 0
            if self._downstream.detail():
                written = max(fir.nitems_written(0) for fir in self.filters)
                ahead = written + LONGEST_CALL - self._downstream.nitems_read(0)
            windowing.refilter(filtering, windowing.position + ahead)
            self._channel = channel
