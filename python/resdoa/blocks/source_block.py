# SPDX-License-Identifier: GPL-3.0-or-later
"""The base of the blocks that make L streams."""

import time
from collections.abc import Sequence

import numpy as np
import pmt

from ..streams.tags import Chunk
from .base import WORK_DONE, Block

WAKE = pmt.intern("wake")
PACED_SECONDS = 0.02  # longest piece of a paced stream
LONGEST_WAIT = 0.05  # in one call, so that stopping is prompt


class SourceBlock(Block):
    """Sends the chunks that :meth:`next_chunk` gives, with their marks as tags on every output.

    With a ``pace`` in samples per second, it sends them no faster than that.
    """

    def __init__(self, channels: int, pace: float | None = None) -> None:
        super().__init__(None, [np.complex64] * channels)
        self.channels, self._pace = channels, pace
        self._chunk, self._sent, self._due = Chunk(np.zeros((channels, 0), np.complex64)), 0, 0.0
        self.listen(WAKE, lambda _: None)

    def next_chunk(self, patience: float) -> Chunk | None:
        """More samples; None if there are none within ``patience`` seconds. Raises StopIteration at the end."""
        raise NotImplementedError

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        room, made = min(map(len, outputs)), 0
        if self._pace:
            room = min(room, max(int(self._pace * PACED_SECONDS), 1))
        while made < room:
            if self._sent == self._chunk.samples.shape[1]:
                try:
                    chunk = self.next_chunk(0 if made else LONGEST_WAIT)
                except StopIteration:
                    return made or WORK_DONE
                if chunk is None:
                    break
                self._chunk, self._sent = chunk, 0
                self.tag_outputs(len(outputs), made, chunk.marks)
            piece = self._chunk.samples[:, self._sent : self._sent + room - made]
            for output, samples in zip(outputs, piece, strict=True):
                output[made : made + len(samples)] = samples
            made, self._sent = made + piece.shape[1], self._sent + piece.shape[1]
        if not made:
            self.insert_tail(WAKE, pmt.PMT_NIL)  # or the scheduler would sleep for a quarter of a second
        if self._pace:
            now = time.monotonic()
            self._due = max(self._due, now - 5 * PACED_SECONDS if self._due else now) + made / self._pace
            time.sleep(max(self._due - now, 0))
        return made
