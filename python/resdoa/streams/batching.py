# SPDX-License-Identifier: GPL-3.0-or-later
"""When a stream's windows are estimated: a trickle waits for company, and a backlog is estimated ahead.

Reports need the interpreter and estimates mostly do not, so other threads estimate the next pieces of a backlog while
one is reported.
"""

import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..estimation.estimates import Estimates
from ..estimation.estimator import LONGEST_CHUNK
from ..kernels.threads import in_threads
from .tags import WindowRun

MOST_UNDER_WAY = 3 * LONGEST_CHUNK  # windows: a piece to report, and two to estimate meanwhile
# A call to the estimator costs as much as a hundred windows, so fewer than these wait up to this long for company.
WORTHWHILE_ENTRIES, GATHERING_SECONDS = 1 << 15, 0.01
# After a dearer call, as when windows need the search, the pause is this many times its cost, up to the longest.
PAUSE_PER_COST, LONGEST_PAUSE_SECONDS = 15, 0.05

Span = tuple[int, int, WindowRun]  # a run's first window, and the one after its last


class Piece(NamedTuple):
    """Windows [n, L, L] that can be estimated together, and the runs among them with their rows."""

    matrices: np.ndarray
    runs: list[tuple[slice, WindowRun]]


def cut_into_pieces(
    matrices: np.ndarray, spans: list[Span], kind_of: Callable[[WindowRun], Hashable]
) -> Iterator[Piece]:
    """``matrices`` in order, cut wherever their runs change kind, and into lengths that the estimator takes at once."""
    for _, group in groupby(spans, lambda span: kind_of(span[2])):
        alike = list(group)
        for first in range(alike[0][0], alike[-1][1], LONGEST_CHUNK):
            last = min(first + LONGEST_CHUNK, alike[-1][1])
            runs = [
                (slice(max(start - first, 0), min(stop, last) - first), run.after(max(first - start, 0)))
                for start, stop, run in alike
                if start < last and stop > first
            ]
            yield Piece(matrices[first:last], runs)


class Batching:
    """Paces one block's calls. Each asks :meth:`quota`, may :meth:`start` that many windows, and takes :meth:`due`."""

    def __init__(self) -> None:
        self._under_way: deque[tuple[Piece, Iterator[Estimates]]] = deque()
        self._backlog, self._next_call = False, 0.0

    def gathers(self, items: np.ndarray) -> bool:
        """Pause if there are few ``items`` and the last call was a moment ago."""
        wait = self._next_call - time.monotonic()
        if wait > 0 and items.size < WORTHWHILE_ENTRIES and not self._under_way:
            time.sleep(min(wait, GATHERING_SECONDS / 2))
            return True
        return False

    def quota(self, waiting: int, output_room: int) -> int:
        """How many of the ``waiting`` windows to take, so that all that is under way fits the output.

        A backlog's last window is left, which makes sure of a further call to deliver the rest.
        """
        room = min(output_room, MOST_UNDER_WAY) - sum(len(piece.matrices) for piece, _ in self._under_way)
        # A backlog lasts while any of it is under way: the input is refilled only after a call has returned.
        self._backlog = bool(self._under_way) or (waiting > LONGEST_CHUNK and room >= LONGEST_CHUNK)
        if self._backlog:
            return max(min(waiting - 1, room), 0) // LONGEST_CHUNK * LONGEST_CHUNK
        return min(waiting, room)

    def start(self, estimate: Callable[[Piece], Estimates], pieces: list[Piece]) -> None:
        """The ``pieces`` must own their memory, since they may outlast the call."""
        results = in_threads(estimate, pieces, worthwhile=self._backlog)
        self._under_way += [(piece, results) for piece in pieces]

    def due(self) -> Iterator[tuple[Piece, Estimates]]:
        """The oldest results: a piece's length of a backlog, and otherwise all."""
        started, windows = time.thread_time(), 0
        while self._under_way and not (self._backlog and windows >= LONGEST_CHUNK):
            piece, results = self._under_way.popleft()
            yield piece, next(results)
            windows += len(piece.matrices)
        # A stream so slow that it gives one window a call has nothing to gather.
        pause = min(PAUSE_PER_COST * (time.thread_time() - started), LONGEST_PAUSE_SECONDS) * (windows > 1)
        self._next_call = time.monotonic() + max(pause, GATHERING_SECONDS)

    def rest(self) -> Iterator[tuple[Piece, Estimates]]:
        """All that is under way. None of it is left behind, even if the result goes unread."""
        under_way, self._under_way = self._under_way, deque()
        return ((piece, next(results)) for piece, results in under_way)
