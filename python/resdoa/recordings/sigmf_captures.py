# SPDX-License-Identifier: GPL-3.0-or-later
"""The captures of a recording that is being written: one at each retune, gap, change of flag and move."""

import math
from bisect import bisect_right
from collections import deque

from msgspec.structs import replace

from ..arrays.array import Array
from ..streams.tags import StreamTags, Time, Timeline
from .geometry import geometry_of
from .sigmf_meta import Capture, format_datetime
from .waypoints import GeoPoint

YEAR_2000 = 946_684_800  # a time before it counts from a radio's start, and is no date
MAX_OVERDRIVE_CAPTURES = 40_000  # a receiver at the edge of clipping would otherwise start one with every frame
FIX_SECONDS, TURN_DEG = 1.0, 2.0  # a moving array's position is stored this often, and sooner in a turn

Position = tuple[float | None, float | None, float | None]  # latitude, longitude and heading
NOWHERE: Position = (None, None, None)


class CaptureList:
    """Follows a stream's tags and positions.

    Attributes:
        captures: In order.
        timeline: The stream's state.
        stored: How many captures, from the first, the owner has written out.
        revised: Whether one of those has changed since.
    """

    def __init__(self, array: Array, start: StreamTags) -> None:
        self.captures: list[Capture] = []
        self.timeline, self.stored, self.revised = Timeline(start), 0, False
        self._array, self._captured = array, start
        self._broken, self._tagged = False, True
        self._fixes: deque[tuple[int, Position]] = deque()
        self._last_fix: tuple[int, Position] | None = None
        self._position = NOWHERE

    def tag(self, index: int, tags: StreamTags) -> None:
        """Take in the tags on the next sample, which is number ``index``."""
        self._broken |= self.timeline.update(index, tags) and bool(self.captures)
        self._tagged = True

    def locate(self, index: int, position: tuple[float, ...]) -> None:
        """Take in the latitude, longitude and heading, NaN if unknown, at a sample that is past or still to come."""
        latitude, longitude, heading = (
            round(value, digits) if math.isfinite(value) else None
            for value, digits in zip(position, (7, 7, 2), strict=True)
        )
        fix = (None, None, heading) if latitude is None or longitude is None else (latitude, longitude, heading)
        if self._last_fix is None or self._is_news(index, fix, *self._last_fix):
            self._last_fix = index if self._last_fix else 0, fix
            self._fixes.append(self._last_fix)

    def advance(self, start: int, end: int) -> None:
        """Make the captures that the samples from ``start`` to ``end`` need."""
        if self._tagged and start < end:
            state = self.timeline.at(start)
            if not self.captures or self._broken or self._differs(state):
                self.captures.append(_placed(self._capture(start, state), self._position))
                self._captured = state
            self._broken = self._tagged = False
        while self.captures and self._fixes and self._fixes[0][0] < end:
            self._place(*self._fixes.popleft())

    def _differs(self, state: StreamTags) -> bool:
        news = state.news_since(self._captured)
        return (
            any(value is not None for value in (news.rx_freq, news.rx_rate, news.calibrated, news.phase_epoch))
            or bool(state.rx_time and not self._captured.rx_time)
            or bool(news.overdrive)
            or (
                news.overdrive is False
                and bool(self._captured.overdrive)
                and len(self.captures) < MAX_OVERDRIVE_CAPTURES
            )
        )

    def _capture(self, index: int, state: StreamTags) -> Capture:
        capture = Capture(
            sample_start=index,
            frequency=state.rx_freq,
            geometry=None if self.captures else geometry_of(self._array, state.rx_freq),
            sample_rate=state.rx_rate,
            gap=self._broken or None,
            calibrated=state.calibrated,
            overdrive=state.overdrive,
            phase_epoch=state.phase_epoch,
        )
        return _timed(capture, state.rx_time)

    def _is_news(self, index: int, fix: Position, last_index: int, last: Position) -> bool:
        if fix == last or index <= last_index:
            return False
        if self._broken or [value is None for value in fix] != [value is None for value in last]:
            return True
        turn = abs(((fix[2] or 0) - (last[2] or 0) + 180) % 360 - 180)
        return turn > TURN_DEG or index - last_index >= FIX_SECONDS * (self._captured.rx_rate or 0) - 1

    def _place(self, index: int, position: Position) -> None:
        """Give ``position`` to all samples from ``index`` on, splitting the capture that holds it."""
        number = bisect_right(self.captures, index, key=lambda capture: capture.sample_start) - 1
        if (whole := self.captures[number]).sample_start < index:
            rate, number = whole.sample_rate, number + 1
            time = Time(*whole.time).plus((index - whole.sample_start) / rate) if whole.time and rate else None
            self.captures.insert(number, _timed(replace(whole, sample_start=index, gap=None, geometry=None), time))
            self.stored += number < self.stored
        self.captures[number:] = [_placed(capture, position) for capture in self.captures[number:]]
        self.revised |= number < self.stored
        self._position = position


def _timed(capture: Capture, time: Time | None) -> Capture:
    date = format_datetime(time) if time and time.seconds > YEAR_2000 else None
    return replace(capture, time=time and (time.seconds, time.fraction), datetime=date)


def _placed(capture: Capture, position: Position) -> Capture:
    latitude, longitude, heading = position
    point = None if latitude is None or longitude is None else GeoPoint(coordinates=[longitude, latitude])
    return replace(capture, geolocation=point, azimuth=heading)
