# SPDX-License-Identifier: GPL-3.0-or-later
"""What the stream's tags said while a transmission lasted: whether a receiver clipped, and where the array was."""

import math
import time
from collections import deque

import numpy as np

from ..streams.stamping import KnowsPositions
from ..streams.tags import StreamTags
from .records import Transmission

REMEMBERED = 1024  # changes of each kind


class History:
    """Follows the tags. ``positions`` takes the place of the ``position`` tags."""

    def __init__(self, positions: KnowsPositions | None) -> None:
        self._positions = positions
        self._clipping: deque[list[float]] = deque(maxlen=REMEMBERED)  # first sample, and the one after the last
        self._places: deque[tuple[int, tuple[float, ...]]] = deque(maxlen=REMEMBERED)

    def follow(self, offset: int, tags: StreamTags) -> None:
        """Take in the tags on the sample at ``offset``."""
        clipping = bool(self._clipping) and self._clipping[-1][1] == math.inf
        if tags.overdrive and not clipping:
            self._clipping.append([offset, math.inf])
        elif tags.overdrive is False and clipping:
            self._clipping[-1][1] = offset
        if tags.position is not None:
            self._places.append((offset, tags.position))

    def stamp(self, line: Transmission) -> Transmission:
        """``line`` with ``overdrive``, and with the position at its middle."""
        end = line.offset + line.samples
        line = line._replace(overdrive=any(first < end and last > line.offset for first, last in self._clipping))
        if self._positions:
            moment = time.time() if line.time is None else line.time + line.duration / 2
            *place, stale = (values[0] for values in self._positions.at(np.array([moment])))
        elif self._places:
            earlier = (place for offset, place in reversed(self._places) if 2 * offset <= line.offset + end)
            place = list(next(earlier, self._places[0][1]))
            stale = math.isnan(place[0])
        else:
            return line
        latitude, longitude, heading = (None if math.isnan(value) else float(value) for value in place)
        return line._replace(latitude=latitude, longitude=longitude, heading=heading, stale_fix=bool(stale))
