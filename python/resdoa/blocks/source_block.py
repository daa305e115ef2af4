# SPDX-License-Identifier: GPL-3.0-or-later
"""The base of the blocks that make L streams."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pmt

from ..streams.tags import Chunk, StreamTags, Timeline
from .base import WORK_DONE, Block

WAKE = pmt.intern("wake")
PACED_SECONDS = 0.02  # longest piece of a paced stream
LONGEST_WAIT = 0.05  # in one call, so that stopping is prompt


class SourceBlock(Block):
    """Sends the chunks that :meth:`next_chunk` gives, with their tags on every output.

    With a ``pace`` in samples per second, it sends them no faster than that. When a flowgraph is restarted or
    unlocked, samples and tags may have been dropped and blocks added, so the next sample says everything again.
    """

    def __init__(self, channels: int, pace: float | None = None) -> None:
        super().__init__(None, [np.complex64] * channels)
        self.channels, self._pace, self._due = channels, pace, 0.0
        self._unsent = np.zeros((channels, 0), np.complex64)
        self._timeline, self._position, self._restarted = Timeline(StreamTags()), 0, False
        self.listen(WAKE, lambda _: None)

    def start(self) -> bool:
        self._restarted = self._position > 0
        return super().start()

    def drop_unsent(self) -> None:
        """Forget the rest of the current chunk. The next must carry its own time."""
        self._unsent = self._unsent[:, :0]

    def next_chunk(self, patience: float) -> Chunk | None:
        """More samples; None if there are none within ``patience`` seconds. Raises StopIteration at the end."""
        raise NotImplementedError

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        room, made = min(map(len, outputs)), 0
        if self._pace:
            room = min(room, max(int(self._pace * PACED_SECONDS), 1))
        while made < room:
            tags = None
            if not self._unsent.shape[1]:
                try:
                    chunk = self.next_chunk(0 if made else LONGEST_WAIT)
                except StopIteration:
                    return made or WORK_DONE
                if chunk is None:
                    break
                self._unsent, tags = chunk
            self._tag(made, tags)
            piece, self._unsent = self._unsent[:, : room - made], self._unsent[:, room - made :]
            for output, samples in zip(outputs, piece, strict=True):
                output[made : made + len(samples)] = samples
            made += piece.shape[1]
            self._position += piece.shape[1]
        if not made:
            self.insert_tail(WAKE, pmt.PMT_NIL)  # or the scheduler would sleep for a quarter of a second
        if self._pace:
            now = time.monotonic()
            self._due = max(self._due, now - 5 * PACED_SECONDS if self._due else now) + made / self._pace
            time.sleep(max(self._due - now, 0))
        return made

    def _tag(self, index: int, tags: StreamTags | None) -> None:
        if tags and tags.known():
            self._timeline.update(self._position, tags)
        if self._restarted:
            tags, self._restarted = replace(self._timeline.at(self._position), rx_gap=True), False
        if tags:
            self.tag_outputs(self.channels, index, tags)
