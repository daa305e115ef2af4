# SPDX-License-Identifier: GPL-3.0-or-later
"""The base of the blocks that take covariances."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..streams.tags import WindowRun
from .base import Block
from .messages import decode, run_from_pmt


class WindowBlock(Block):
    """Takes L x L covariances, and keeps track of what their tags say. ``untagged`` serves a stream with none."""

    def __init__(self, elements: int, out_sig: Any, untagged: WindowRun) -> None:
        super().__init__([(np.complex64, (elements**2,))], out_sig)
        self._elements, self._run = elements, untagged

    def runs(self, items: np.ndarray) -> Iterator[tuple[int, np.ndarray, WindowRun]]:
        """Split input ``items`` wherever their description changes: (first index, [n, L, L], description)."""
        matrices, first, start = items.reshape(-1, self._elements, self._elements), self.nitems_read(0), 0
        for tag in sorted(self.get_tags_in_window(0, 0, len(items)), key=lambda tag: tag.offset):
            index = tag.offset - first
            expected = self._run.after(index - start)
            told = self._told(tag, expected)
            if not told.continues(expected):
                if index > start:
                    yield start, matrices[start:index], self._run
                start, self._run = index, told
        yield start, matrices[start:], self._run
        self._run = self._run.after(len(items) - start)

    def _told(self, tag: Any, expected: WindowRun) -> WindowRun:
        key = str(tag.key)
        try:
            if key == "windows":
                return run_from_pmt(tag.value)
            if key == "rx_freq":
                return expected.with_tags(rx_freq=decode(key, tag.value))
        except (ValueError, TypeError, RuntimeError):
            self.complain(f"ignored the malformed tag {key} = {tag.value}")
        return expected
