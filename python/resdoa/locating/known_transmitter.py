# SPDX-License-Identifier: GPL-3.0-or-later
"""A drive round a transmitter at a known place, as a sweep of known angles."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.directions import wrap
from .geodesy import course
from .route import Positions

NEAREST_METRES = 100.0  # nearer, a GPS's 4 m is over 2 degrees
FASTEST_TURN = 8.0  # degrees a second; a GPS's course is up to a second late
LEAST_STEP_METRES = 2.0


def angles_towards(
    latitude: float, longitude: float, positions: Positions, times: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """The angle [N] of a transmitter from the array's forward direction, and which of the N takes to use.

    It leaves out a take with no fresh position, in a sharp turn or too near the transmitter. A standing car hears
    the same reflections again and again, so of its takes only the first is kept.
    """
    bearings, distances = course(positions.latitude, positions.longitude, latitude, longitude)
    angles = wrap(bearings - positions.heading)
    usable = ~positions.stale & np.isfinite(angles) & (distances >= NEAREST_METRES)
    usable &= np.abs(turn_rates(np.asarray(times, float), positions.heading)).max(axis=0) <= FASTEST_TURN
    kept = np.flatnonzero(usable)
    latitudes, longitudes = positions.latitude[kept], positions.longitude[kept]
    steps = course(latitudes[:-1], longitudes[:-1], latitudes[1:], longitudes[1:])[1]
    stretches = np.cumsum(steps) // LEAST_STEP_METRES
    usable[kept[1:]] = np.diff(stretches, prepend=0) > 0
    return angles, usable


def turn_rates(times: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """Degrees turned in the second before and in the second after each of ``times`` [N], which ascend: [2, N]."""
    known = np.isfinite(headings)
    if not known.any():
        return np.zeros((2, len(times)))
    unwrapped = np.unwrap(headings[known], period=360)
    return np.diff([np.interp(times + step, times[known], unwrapped) for step in (-1, 0, 1)], axis=0)
