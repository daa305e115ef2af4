# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a recording's array was, and which way it faced, at each of its samples."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.directions import wrap
from ..locating.geodesy import course
from ..locating.route import Positions, Route
from .waypoints import Waypoint

# Nothing that carries an array is faster, in m/s and degrees a second. Such a step parts two takes.
FASTEST_SPEED, FASTEST_TURN = 400.0, 360.0


class Placement:
    """Waypoints, interpolated in between, but held up to a gap or a jump.

    With no heading stated, an array that moves faces the way that it goes.
    """

    def __init__(self, waypoints: Sequence[Waypoint], sample_rate: float) -> None:
        self.sample_rate = sample_rate
        places = np.array(
            [(point.sample, point.run, *point.place) for point in waypoints if point.place] or [(0, 0, np.nan, np.nan)]
        )
        seconds = np.diff(places[:, 0]) / sample_rate
        metres = course(*places[:-1, 2:].T, *places[1:, 2:].T)[1]
        self._places = _Series(places, metres <= FASTEST_SPEED * seconds)

        headings = np.array(
            [(point.sample, point.run, point.heading) for point in waypoints if point.heading is not None]
        )
        if not len(headings) or np.isnan(headings[:, 2]).all():
            headings = np.column_stack([places[:, :2], self._courses(places)])
        turns = np.abs(wrap(np.diff(headings[:, 2])))
        self._headings = _Series(headings, turns <= FASTEST_TURN * np.diff(headings[:, 0]) / sample_rate)

    def face(self, heading: float) -> None:
        """Have the array face ``heading`` degrees from true north throughout, whatever is stated."""
        self._headings = _Series(np.array([[0, 0, heading]]), np.zeros(0, bool))

    @property
    def moves(self) -> bool:
        return self._places.changes or self._headings.changes

    def at(self, indices: ArrayLike) -> Positions:
        """The positions at samples [N] of the files."""
        latitude, longitude = self._places.at(indices).T
        return Positions(latitude, wrap(longitude), self._headings.at(indices)[:, 0] % 360, np.isnan(latitude))

    def _courses(self, places: np.ndarray) -> np.ndarray:
        if 2 * self._places.joined.sum() < len(places):  # separate takes, between which the way says nothing
            return np.full(len(places), np.nan)
        times = places[:, 0] / self.sample_rate
        return Route(times, places[:, 2], places[:, 3], patience=np.inf).at(times).heading


class _Series:
    """Rows of a sample index, a run and angles. Neighbours of one run are joined where ``plausible``."""

    def __init__(self, rows: np.ndarray, plausible: np.ndarray) -> None:
        self._indices, self._angles = rows[:, 0], rows[:, 2:]
        self.joined = plausible & (np.diff(rows[:, 1]) == 0) & (np.diff(self._indices) > 0)
        self.changes = not np.array_equal(self._angles[1:], self._angles[:-1], equal_nan=True)
        self._slopes = np.zeros_like(self._angles)
        steps = wrap(np.diff(self._angles, axis=0)) / np.maximum(np.diff(self._indices), 1e-9)[:, None]
        self._slopes[:-1][self.joined] = steps[self.joined]

    def at(self, indices: ArrayLike) -> np.ndarray:
        indices = np.maximum(np.atleast_1d(indices), self._indices[0])
        before = np.searchsorted(self._indices, indices, side="right") - 1
        return self._angles[before] + self._slopes[before] * (indices - self._indices[before])[:, None]
