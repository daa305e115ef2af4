# SPDX-License-Identifier: GPL-3.0-or-later
"""Streams to covariances."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import RLock

import numpy as np

from .. import checks
from ..streams.covariance import CovarianceStream, sample_covariances
from ..streams.tags import StreamTags
from ..streams.windowing import Windowing
from .base import Block
from .messages import WINDOWS, run_to_pmt


def covariance_buffer(channels: int) -> int:
    """Items in a buffer of covariances: enough for long batches, and a whole number of memory pages."""
    return 16384 if channels <= 8 else 512


class covariance(Block):
    """One covariance matrix R = X X^H / T for each window of L coherent streams.

    The output is a vector of L x L complex values, row after row. ``windows`` tags give the estimator each window's
    position, time and frequency. No window spans a retune or a gap in ``rx_time``. Message input ``command`` takes
    ``freq``.

    Args:
        channels: Number of input streams, L.
        snapshots: Samples in a window, T.
        overlap: Samples that each window shares with the next.
        averaging: Each output is the mean of this many consecutive windows.
        remove_dc: Slowly remove each receiver's DC offset.
        sample_rate: In Hz, for streams with no ``rx_rate`` tag.
        frequency: Tuned frequency in Hz, until a tag or message gives another.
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
    ) -> None:
        stream = CovarianceStream(channels, snapshots, overlap, averaging, remove_dc)
        start = StreamTags(
            rx_rate=checks.optional("sample_rate", sample_rate), rx_freq=checks.optional("frequency", frequency)
        )
        self._channels = stream.channels
        super().__init__([np.complex64] * self._channels, [(np.complex64, (self._channels**2,))])
        self._windowing, self._lock = Windowing(stream, start), RLock()
        self.ask_for_long_calls()
        self.set_min_output_buffer(0, covariance_buffer(self._channels))
        self.accept_commands({"freq": self.set_frequency})
        sample_covariances(np.ones((2, 1)), 1)  # compile before samples flow

    def set_frequency(self, frequency: float | None) -> None:
        with self._lock:
            self._windowing.mark(StreamTags(rx_freq=checks.optional("frequency", frequency)))

    @contextmanager
    def paused(self) -> Iterator[Windowing]:
        """Hold the stream still, so that the filters upstream can change."""
        with self._lock:
            yield self._windowing

    def start(self) -> bool:
        with self._lock:
            if self._windowing.position and not self.nitems_read(0):  # new buffers: what was in the old ones is lost
                self._windowing.restart()
        return super().start()

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        available, taken, made = min(map(len, inputs)), 0, 0
        matrices = outputs[0].reshape(-1, self._channels, self._channels)
        marks = self.tags_ahead(available)
        with self._lock:
            for end in (*(index for index in marks if index), available):
                if made == len(matrices):
                    break
                if taken in marks:
                    self._windowing.mark(marks[taken])
                used, count, runs = self._windowing.push([stream[taken:end] for stream in inputs], matrices[made:])
                for index, run in runs:
                    self.add_item_tag(0, self.nitems_written(0) + made + index, WINDOWS, run_to_pmt(run))
                taken, made = taken + used, made + count
            self.consume_each(taken)
        return made
