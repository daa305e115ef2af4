# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings to places."""

import math
import threading
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.array import Array
from ..arrays.directions import wrap
from ..arrays.text import as_array
from ..arrays.view import mirror_axis_of
from ..errors import ParameterError
from ..estimation.estimates import Estimates
from .bearings import BEARING, window_bearings
from .geodesy import METRES_PER_DEGREE, course
from .known_transmitter import turn_rates
from .posterior import Posterior
from .sightings import sightings_of
from .tally import Tally, group
from .transmitters import find_transmitters

CHUNK_ROWS = 100_000
LONGEST_BACKLOG, LARGEST_BACKLOG = 200, 20_000  # batches and rows that may wait to be tallied together
TURN_SECONDS = 1.0
LEARNED_DEGREES = 3.0  # a mounting error that is vaguer than this is mostly its prior
LOOSEST_RANGE = 5.0  # the 95% range over the 5% range, beyond which there is only a direction
FASTEST_METRES_A_SECOND, STATION_METRES, MOST_STATIONS = 150.0, 100.0, 64
DECIMALS = {
    "latitude": 7, "longitude": 7, "radius_m": 1, "bearing": 1, "distance_m": 0, "support": 1, "mounting_error": 1,
    "frequency": 0,
}  # fmt: skip


@dataclass(frozen=True)
class Fix:
    """Where one transmitter is.

    Attributes:
        latitude: Degrees north.
        longitude: Degrees east.
        radius_m: It lies within this distance 95 times in 100.
        has_range: False while the bearings give only its direction. Move across that direction.
        bearing: Degrees from true north, from where the latest bearing was taken.
        distance_m: From there.
        support: How many independent bearings point at it.
        mounting_error: Degrees to add to a moving array's heading, or None until the route has shown them.
        frequency: In Hz, if known.
    """

    latitude: float
    longitude: float
    radius_m: float
    has_range: bool
    bearing: float
    distance_m: float
    support: float
    mounting_error: float | None
    frequency: float | None
    posterior: Posterior = field(repr=False, compare=False)

    def as_json(self) -> dict[str, float | bool]:
        """What is known of it, without meaningless digits."""
        values = {name: getattr(self, name) for name in DECIMALS}
        rounded = {name: round(value, DECIMALS[name]) for name, value in values.items() if value is not None}
        return rounded | {"has_range": self.has_range}


class Locator:
    """Takes bearings on one channel for as long as they come, in bounded memory. Any thread may call it.

    Attributes:
        frequency: The channel's, in Hz, if known.
        count: The bearings taken so far.
    """

    def __init__(self, frequency: float | None = None) -> None:
        self.frequency, self.count = frequency, 0
        self._tally, self._lock = Tally(), threading.Lock()
        # A bearing is tallied only once the next second has shown whether the array was turning.
        self._recent, self._waiting = np.zeros(0, BEARING), [np.zeros(0, BEARING)]
        self._latest = math.nan, math.nan
        self._tallied, self._solving = 0, threading.Lock()
        self._solved: tuple[int, list[Fix]] = 0, []

    def add(
        self,
        array: Array | str,
        estimates: Estimates,
        *,
        times: ArrayLike,
        latitudes: ArrayLike,
        longitudes: ArrayLike,
        headings: ArrayLike,
        stations: ArrayLike | None = None,
    ) -> None:
        """Take N windows. The arguments are those of :func:`locate`."""
        array, count = as_array(array), len(estimates)
        given = {"time": times, "latitude": latitudes, "longitude": longitudes, "heading": headings}
        columns = {name: _column(f"{name}s", values, count) for name, values in given.items()}
        order = np.argsort(columns["time"], kind="stable")
        if stations is None:
            columns["station"] = infer_stations(columns["time"], columns["latitude"], columns["longitude"], order)
        else:
            columns["station"] = np.unique(_column("stations", stations, count, None), return_inverse=True)[1]
        columns |= {"fit": estimates.fit, "angles": estimates.angles, "sigmas": estimates.sigmas}
        columns |= {"snr_db": estimates.snr_db} | ({} if estimates.aliases is None else {"aliases": estimates.aliases})
        for start in range(0, count, CHUNK_ROWS):
            chunk = {name: values[order[start : start + CHUNK_ROWS]] for name, values in columns.items()}
            self.add_bearings(window_bearings(mirror_axis=mirror_axis_of(array), **chunk))

    def add_bearings(self, bearings: np.ndarray) -> None:
        """Take ``BEARING`` rows."""
        if not len(bearings):
            return
        with self._lock:
            self._latest = float(bearings["latitude"][-1]), float(bearings["longitude"][-1])
            self._waiting.append(bearings)
            self.count += len(bearings)
            if len(self._waiting) > LONGEST_BACKLOG or self.count - self._tallied >= LARGEST_BACKLOG:
                self._tally_waiting()

    def fixes(self) -> list[Fix]:
        """The transmitters, best first."""
        with self._solving:
            with self._lock:
                if self.count == self._solved[0]:
                    return list(self._solved[1])
                self._tally_waiting()
                count, tally, newest, latest = self.count, self._tally, self._waiting[0], self._latest
            transmitters = find_transmitters(sightings_of(tally.plus(newest)))
            self._solved = count, [self._fix(posterior, radius, latest) for posterior, radius in transmitters]
            return list(self._solved[1])

    def _tally_waiting(self) -> None:
        rows, self._tallied = np.concatenate([self._recent, *self._waiting]), self.count
        ages = np.full(len(rows), np.inf)
        for station in np.unique(rows["station"]):
            own = np.flatnonzero((rows["station"] == station) & np.isfinite(rows["time"] + rows["heading"]))
            if len(own):
                own = own[np.argsort(rows["time"][own], kind="stable")]
                rates = turn_rates(rows["time"][own], rows["heading"][own].astype(float))
                rows["turn"][own], rows["swing"][own] = np.abs(rates).max(axis=0), rates[1]
                ages[own] = np.abs(rows["time"][own.max()] - rows["time"][own])
        if np.count_nonzero(ages < 3 * TURN_SECONDS) > CHUNK_ROWS // 2:  # the clock stands still
            ages[:] = np.inf
        due, fresh = ages >= TURN_SECONDS, np.arange(len(rows)) >= len(self._recent)
        self._tally = self._tally.plus(rows[due & fresh])
        self._recent, self._waiting = rows[(due | ~fresh) & (ages < 3 * TURN_SECONDS)], [rows[~due & fresh]]

    def _fix(self, posterior: Posterior, radius: float, latest: tuple[float, float]) -> Fix:
        best, sightings = posterior.best, posterior.best.problem.sightings
        latitude, longitude = map(float, sightings.plane.degrees(posterior.point))
        bearing, distance = map(float, course(*latest, latitude, longitude))
        ranges = np.abs(posterior.points - sightings.middle) + sightings.span
        has_range = posterior.quantile(ranges, 0.95) < LOOSEST_RANGE * posterior.quantile(ranges, 0.05)
        # Of several moving arrays, that of the one that shows its own best.
        mounted = best.problem.repeated.mounted
        arrays = np.isin(mounted, sightings.stations[sightings.headings != 0])
        learned = np.flatnonzero(arrays & (best.bias_sigmas < np.radians(LEARNED_DEGREES)))
        surest = min(learned, key=best.bias_sigmas.__getitem__, default=None)
        mounting = None if surest is None else float(wrap(np.degrees(best.biases[surest])))
        return Fix(
            latitude, longitude, radius, has_range, bearing, distance, best.support, mounting, self.frequency, posterior
        )


def locate(
    array: Array | str,
    estimates: Estimates,
    *,
    times: ArrayLike,
    latitudes: ArrayLike,
    longitudes: ArrayLike,
    headings: ArrayLike,
    stations: ArrayLike | None = None,
) -> list[Fix]:
    """The transmitters that N windows' angles point at, best first.

    Args:
        array: The array that the angles are from.
        estimates: Its windows, from a drive or from several stations.
        times: [N] seconds. Like the next three, it may be one number for all.
        latitudes: [N] degrees north. A window with NaN here, or at 0, 0, is left out.
        longitudes: [N] degrees east.
        headings: [N] degrees from true north to the array's forward direction.
        stations: [N] names or numbers, where the windows come from several arrays. Left out, windows that hop between
            places faster than any car are taken to be from a station at each.
    """
    locator = Locator()
    locator.add(
        array, estimates, times=times, latitudes=latitudes, longitudes=longitudes, headings=headings, stations=stations
    )
    return locator.fixes()


def _column(name: str, values: ArrayLike, count: int, kind: type | None = float) -> np.ndarray:
    try:
        return np.broadcast_to(np.asarray(values, kind), count)
    except (TypeError, ValueError):
        raise ParameterError(f"{name} must be one number, or one for each of the {count} windows") from None


def infer_stations(times: np.ndarray, latitudes: np.ndarray, longitudes: np.ndarray, order: np.ndarray) -> np.ndarray:
    """A number for each window's station: one for all, unless the windows keep hopping between a few places."""
    metres = METRES_PER_DEGREE * np.nan_to_num([latitudes, longitudes * np.cos(np.radians(latitudes))])
    steps = np.hypot(*np.diff(metres[:, order]))
    hops = (steps > STATION_METRES) & (steps > FASTEST_METRES_A_SECOND * np.diff(times[order]))
    if hops.sum() > 0.3 * len(hops):
        places, stations = group(np.rint(metres / STATION_METRES).astype(np.int64))
        if places.shape[1] <= MOST_STATIONS:
            return stations
    return np.zeros(len(times), int)
