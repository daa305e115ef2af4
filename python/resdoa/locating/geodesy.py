# SPDX-License-Identifier: GPL-3.0-or-later
"""Distances and bearings on WGS 84, and a flat map on which lines of bearing are straight."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Geod, Proj

METRES_PER_DEGREE = 111_195.0  # of a great circle, on the mean sphere: for sizing cells, not for placing anything
_EARTH = Geod(ellps="WGS84")


def course(
    latitudes: ArrayLike, longitudes: ArrayLike, to_latitudes: ArrayLike, to_longitudes: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """The bearing in degrees from true north, and the distance in metres, from each place to another."""
    bearings, _, distances = _call(_EARTH.inv, longitudes, latitudes, to_longitudes, to_latitudes)
    return bearings % 360, distances


def travel(
    latitudes: ArrayLike, longitudes: ArrayLike, bearings: ArrayLike, distances: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """The latitudes and longitudes that lie ``distances`` metres along ``bearings``."""
    to_longitudes, to_latitudes, _ = _call(_EARTH.fwd, longitudes, latitudes, bearings, distances)
    return to_latitudes, to_longitudes


class Plane:
    """The gnomonic projection about the middle of some places, on which great circles are straight.

    A point is metres north + 1j * metres east, so that ``np.angle`` of a step is its bearing from the plane's north.
    """

    def __init__(self, latitudes: np.ndarray, longitudes: np.ndarray) -> None:
        middle = np.angle(np.exp(1j * np.radians(longitudes)).sum(), deg=True)  # also across the date line
        self._projection = Proj(proj="gnom", lat_0=np.mean(latitudes), lon_0=middle, ellps="WGS84")

    def points(self, latitudes: ArrayLike, longitudes: ArrayLike) -> np.ndarray:
        east, north = _call(self._projection, longitudes, latitudes)
        return north + 1j * east

    def degrees(self, points: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The latitudes and longitudes of ``points``."""
        longitudes, latitudes = _call(partial(self._projection, inverse=True), np.imag(points), np.real(points))
        return latitudes, longitudes

    def bearings(self, latitudes: np.ndarray, longitudes: np.ndarray, true_bearings: np.ndarray) -> np.ndarray:
        """Bearings from true north as bearings from the plane's north, in degrees. Meridians converge."""
        ahead = self.points(*travel(latitudes, longitudes, true_bearings, 100.0))
        return np.angle(ahead - self.points(latitudes, longitudes), deg=True)


def _call(function: Callable[..., Any], *values: ArrayLike) -> list[np.ndarray]:
    """Call pyproj, which does not broadcast, and mistakes an array of one element for a scalar."""
    arrays = np.broadcast_arrays(*(np.asarray(value, float) for value in values))
    results = function(*(array.item() if array.size == 1 else array for array in arrays))
    return [np.reshape(result, arrays[0].shape) for result in results]
