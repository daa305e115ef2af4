# SPDX-License-Identifier: GPL-3.0-or-later
"""The array's position and heading at any time, from positions at some times."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.directions import wrap
from ..errors import ParameterError
from .geodesy import course

PATIENCE_SECONDS = 30.0  # track loggers thin a straight road out to about this
EDGE_SECONDS = 2.0  # a position stays good this long with no other beyond it
STANDING_METRES = 20.0  # a GPS wanders this far while it stands
LEAST_SPEED = 1.0  # m/s, under which a course over ground is noise
COURSE_SECONDS, MOVING_SECONDS = 1.0, 4.0


class Positions(NamedTuple):
    """Where the array was at N times. Each is [N], in degrees, and NaN where unknown.

    Attributes:
        latitude: North.
        longitude: East.
        heading: The bearing of the array's forward direction, from true north.
        stale: True where the position is missing, or is only the last one known.
    """

    latitude: np.ndarray
    longitude: np.ndarray
    heading: np.ndarray
    stale: np.ndarray

    @classmethod
    def unknown(cls, count: int) -> "Positions":
        return cls(np.full(count, np.nan), np.full(count, np.nan), np.full(count, np.nan), np.ones(count, bool))


class PositionSource:
    """Anything that knows where the array is."""

    def at(self, times: ArrayLike) -> Positions:
        """The positions at ``times`` [N], in seconds. It never waits."""
        raise NotImplementedError

    def start(self) -> None:
        """Begin listening, if there is anything to listen to. A second call does nothing."""

    def stop(self) -> None:
        """Stop listening."""


class Route(PositionSource):
    """Positions at known times, interpolated in between.

    Args:
        times: [N] seconds, in any order.
        latitudes: [N] degrees north. NaN, or 0, 0, means a time with no fix.
        longitudes: [N] degrees east.
        headings: [N] degrees from true north; NaN holds the one before. Left out, the array faces the way that it
            moves, and keeps its heading while it stands.
        patience: The longest gap, in seconds, to interpolate across. With ``inf`` no position is ever stale.
    """

    def __init__(
        self,
        times: ArrayLike,
        latitudes: ArrayLike,
        longitudes: ArrayLike,
        headings: ArrayLike | None = None,
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        given = (times, latitudes, longitudes, np.nan if headings is None else headings)
        columns = np.array(np.broadcast_arrays(*map(np.atleast_1d, given)), float)
        columns = columns[:, np.isfinite(columns[0]) & is_fix(columns[1], columns[2])]
        self.times, self.latitudes, longitudes, given_headings = columns[:, np.unique(columns[0], True)[1]]
        self.longitudes = np.unwrap(longitudes, period=360)
        self._patience = patience
        self.headings = _held(self._courses() if headings is None and len(self.times) else given_headings)

    def at(self, times: ArrayLike) -> Positions:
        times = np.atleast_1d(np.asarray(times, float))
        if not len(self.times):
            return Positions.unknown(len(times))
        following = np.searchsorted(self.times, times, side="right")
        before, after = np.maximum(following - 1, 0), np.minimum(following, len(self.times) - 1)
        gaps = self.times[after] - self.times[before]
        bridged = (gaps > 0) & (gaps <= self._patience)
        if (long := gaps > self._patience).any():  # a logger writes nothing while the car stands
            ends = (values[index[long]] for index in (before, after) for values in (self.latitudes, self.longitudes))
            bridged[long] = course(*ends)[1] < STANDING_METRES
        shares = np.where(bridged, (times - self.times[before]) / np.maximum(gaps, 1e-9), 0.0)
        stale = ~bridged & (np.abs(times - self.times[before]) > EDGE_SECONDS) & np.isfinite(self._patience)

        def between(values: np.ndarray) -> np.ndarray:
            return values[before] + shares * wrap(values[after] - values[before])

        turned = np.where(gaps > self._patience, self.headings[before], between(self.headings))
        return Positions(between(self.latitudes), wrap(between(self.longitudes)), turned % 360, stale)

    def _courses(self) -> np.ndarray:
        """The course over ground at each fix, or NaN where the array stands."""

        def across(seconds: float) -> tuple[np.ndarray, np.ndarray]:
            ends = [np.clip(self.times + step, self.times[0], self.times[-1]) for step in (-seconds, seconds)]
            places = (np.interp(end, self.times, axis) for end in ends for axis in (self.latitudes, self.longitudes))
            bearings, distances = course(*places)
            return bearings, distances > LEAST_SPEED * (ends[1] - ends[0])

        bearings, moving = across(COURSE_SECONDS)
        return np.where(moving & across(MOVING_SECONDS)[1], bearings, np.nan)


class FixedHeading(PositionSource):
    """Another source's positions, for an array that always faces ``heading``."""

    def __init__(self, source: PositionSource, heading: float) -> None:
        self._source, self._heading = source, heading % 360

    def at(self, times: ArrayLike) -> Positions:
        positions = self._source.at(times)
        return positions._replace(heading=np.full(len(positions.stale), self._heading))

    def start(self) -> None:
        self._source.start()

    def stop(self) -> None:
        self._source.stop()


def is_fix(latitudes: np.ndarray, longitudes: np.ndarray) -> np.ndarray:
    """Which positions are known. Receivers and logs write 0, 0 when they have none."""
    known = np.isfinite(latitudes) & np.isfinite(longitudes) & ((latitudes != 0) | (longitudes != 0))
    for name, values, limit in (("latitude", latitudes, 90), ("longitude", longitudes, 360)):
        if (wild := known & (np.abs(values) > limit)).any():
            raise ParameterError(f"a {name} must be degrees from -{limit} to {limit}, not {values[wild][0]:.12g}")
    return known


def _held(values: np.ndarray) -> np.ndarray:
    """``values`` with each NaN replaced by the last number before it."""
    return values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]
