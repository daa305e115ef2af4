# SPDX-License-Identifier: GPL-3.0-or-later
"""Drops a radio's samples while it retunes."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import replace
from threading import Lock

import numpy as np

from ..streams.tags import StreamTags, Time, Timeline
from .base import Block

EPOCHS = 2**52  # exact in JSON


class settling_gate(Block):
    """Passes L timed streams, except between :meth:`close` and the time given to :meth:`open_at`.

    gr-uhd tags a new frequency on the next samples that it reads, which were taken before the tune. So its frequency
    tags stop here, and the first sample through an opened gate gets the right one, with ``rx_gap``.

    Each opening and each start of the flowgraph begins a new ``phase_epoch``, unless the radio is ``repeatable``.
    """

    def __init__(self, channels: int, sample_rate: float, repeatable: bool) -> None:
        super().__init__([np.complex64] * channels, [np.complex64] * channels)
        self._rate, self._repeatable, self._lock = sample_rate, repeatable, Lock()
        self._timeline, self._position = Timeline(StreamTags(rx_rate=sample_rate)), 0
        self._passing = False
        self._opening: Time | None = None
        self._frequency: float | None = None
        self._epoch: int | None = None
        self.ask_for_long_calls()

    def start(self) -> bool:
        with self._lock:  # what is still buffered from before is dropped, up to the radio's first new time
            self._timeline, self._passing = Timeline(StreamTags(rx_rate=self._rate)), False
        return super().start()

    def close(self) -> None:
        with self._lock:
            self._passing, self._opening = False, None

    def open_at(self, time: Time, frequency: float) -> None:
        with self._lock:
            self._opening, self._frequency = time, frequency

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        available = min(map(len, (*inputs, *outputs)))
        tags = self.tags_ahead(available)
        available = next((index for index in tags if index), available)
        with self._lock:
            broken = 0 in tags and self._timeline.update(self._position, replace(tags[0], rx_freq=None))
            dropped = 0 if self._passing else min(self._samples_to_wait(), available)
            if dropped < available and (broken or not self._passing):
                self.tag_outputs(len(outputs), 0, self._resume(self._position + dropped))
        for source, output in zip(inputs, outputs, strict=True):
            output[: available - dropped] = source[dropped:available]
        self._position += available
        self.consume_each(available)
        return available - dropped

    def _resume(self, position: int) -> StreamTags:
        """The tags for the first sample after a break."""
        if not self._passing and not self._repeatable:
            self._epoch = 1 + secrets.randbelow(EPOCHS)  # random, so that no file's calibration can match it
        self._passing = True
        state = self._timeline.at(position)
        return replace(state, rx_freq=self._frequency, rx_gap=True, calibrated=False, phase_epoch=self._epoch)

    def _samples_to_wait(self) -> int:
        now = self._timeline.at(self._position)
        if self._opening is None or now.rx_time is None or not now.rx_rate:
            return 1 << 62
        return max(math.ceil(self._opening.since(now.rx_time) * now.rx_rate), 0)
