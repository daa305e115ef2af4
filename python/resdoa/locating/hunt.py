# SPDX-License-Identifier: GPL-3.0-or-later
"""All that some stations have heard: a locator for each channel, and where each station has been."""

import math
import threading
from dataclasses import dataclass, field

import numpy as np

from ..streams.reports import Reports
from .bearings import report_bearings
from .fixes import MOST_STATIONS, STATION_METRES, Fix, Locator, infer_stations
from .geodesy import METRES_PER_DEGREE, course
from .route import is_fix

MOST_CHANNELS = 128  # beyond this, the one with the fewest bearings is forgotten
CHANNEL_HERTZ = 3e3  # frequencies this close are one channel: just under half of the narrowest raster, 6.25 kHz
CAR_METRES_A_SECOND = 60.0
MOST_TRAIL_POINTS, FINEST_TRAIL_METRES = 2000, 5.0


@dataclass
class Trail:
    """Where one station has been, thinned so that it stays small.

    Attributes:
        name: The station's.
        points: [N, 2] latitudes and longitudes, of which the last is its latest.
        heading: Its latest, or NaN.
        time: Of its latest report, in seconds, for a station that has no name of its own.
    """

    name: str
    points: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    heading: float = math.nan
    time: float = math.nan
    step_metres: float = FINEST_TRAIL_METRES

    def extend(self, latitudes: np.ndarray, longitudes: np.ndarray, headings: np.ndarray) -> None:
        if not len(latitudes):
            return
        # The old points are thinned already, but for the last.
        points = np.r_[self.points[:-2], self._thinned(np.r_[self.points[-2:], np.c_[latitudes, longitudes]])]
        while len(points) > MOST_TRAIL_POINTS:
            self.step_metres *= 2
            points = self._thinned(points)
        self.points, self.heading = points, float(headings[-1])

    def _thinned(self, points: np.ndarray) -> np.ndarray:
        cells = np.floor(points * (METRES_PER_DEGREE / self.step_metres))
        kept = np.r_[True, np.diff(cells, axis=0).any(axis=1)]
        kept[-1] = True
        return points[kept]


class Hunt:
    """Sorts bearings by station and by channel. Any thread may call it.

    Args:
        only: The frequency in Hz of the one channel to keep. Bearings with no frequency count as on it.

    Attributes:
        count: Rises with every bearing that is kept, and at a reset.
    """

    def __init__(self, only: float | None = None) -> None:
        self._only, self.count = only, 0
        self._locators: list[Locator] = []
        self._trails: dict[str, Trail] = {}
        self._lock = threading.Lock()

    @property
    def locators(self) -> list[Locator]:
        """One for each channel, the busiest first."""
        return sorted(self._locators, key=lambda locator: -locator.count)

    @property
    def trails(self) -> list[Trail]:
        return [trail for trail in list(self._trails.values()) if len(trail.points)]

    def take(self, reports: Reports, station: str = "", sample_rate: float | None = None) -> int:
        """Take one station's reports, and return how many usable bearings they held. Empty ones draw its trail."""
        placed = _placed(reports)
        return self._add(report_bearings(placed, sample_rate), station, placed)

    def take_unnamed(self, reports: Reports, sample_rate: float) -> None:
        """Take reports from any of several stations. Each belongs to the nearest one that could have got there."""
        placed = _placed(reports)
        times = placed.times(sample_rate)
        groups = infer_stations(times, placed["latitude"], placed["longitude"], np.arange(len(placed)))
        for group in np.unique(groups):
            own, own_times = placed[groups == group], times[groups == group]
            trails = self.trails
            latitudes, longitudes = np.reshape([trail.points[-1] for trail in trails], (-1, 2)).T
            distances = course(latitudes, longitudes, own[0].latitude, own[0].longitude)[1]
            reaches = STATION_METRES + CAR_METRES_A_SECOND * np.abs([own_times[0] - t.time for t in trails])
            reachable = np.flatnonzero((distances <= reaches) | (len(trails) >= MOST_STATIONS))
            name = trails[min(reachable, key=distances.__getitem__)].name if len(reachable) else None
            name = name or f"station {len(trails) + 1}"
            self.take(own, name, sample_rate)
            self._trails[name].time = own_times[-1]

    def add(self, bearings: np.ndarray, station: str = "") -> int:
        """Take one station's ``BEARING`` rows, and return their number."""
        return self._add(bearings, station, bearings)

    def channel(self, frequency: float | None, bandwidth: float = 0.0) -> Locator | None:
        """The locator nearest ``frequency``, if it is within the channel. With None, the busiest."""
        if frequency is None:
            return next(iter(self.locators), None)
        return self._nearest(frequency, bandwidth)

    def fixes(self) -> list[Fix]:
        """The transmitters on every channel: the busiest channel's first, and each channel's best first."""
        return [fix for locator in self.locators for fix in locator.fixes()]

    def reset(self) -> None:
        """Forget everything, as when the transmitter has moved."""
        with self._lock:
            self._locators, self._trails, self.count = [], {}, self.count + 1

    def _add(self, bearings: np.ndarray, station: str, places: Reports | np.ndarray) -> int:
        offered = len(bearings)
        if self._only:
            bearings = bearings[~(np.abs(bearings["frequency"] - self._only) > channel_reach(bearings["bandwidth"]))]
        with self._lock:
            trail = self._trails.setdefault(station, Trail(station))
            trail.extend(places["latitude"], places["longitude"], places["heading"])
            bearings["station"] = list(self._trails).index(station)
            frequencies, groups = np.unique(np.nan_to_num(bearings["frequency"]), return_inverse=True)
            order = np.argsort(groups, kind="stable")
            ends = np.cumsum(np.bincount(groups))
            for frequency, rows in zip(frequencies.tolist(), np.split(bearings[order], ends), strict=False):
                self._locator(frequency, float(np.nan_to_num(rows["bandwidth"][0]))).add_bearings(rows)
            self.count += len(bearings)
        return offered

    def _locator(self, frequency: float, bandwidth: float) -> Locator:
        """Bearings with no frequency, such as a table's, are of the same transmitter as the busiest channel."""
        locator = self.channel(frequency or None, bandwidth) or self._nearest(0.0, 0.0)
        if not locator:
            locator = Locator()
            self._locators = [*self.locators[: MOST_CHANNELS - 1], locator]
        locator.frequency = locator.frequency or frequency or None
        return locator

    def _nearest(self, frequency: float, bandwidth: float) -> Locator | None:
        def distance(locator: Locator) -> float:
            return abs((locator.frequency or 0.0) - frequency)

        nearest = min(self._locators, key=distance, default=None)
        return nearest if nearest and distance(nearest) <= channel_reach(bandwidth) else None


def channel_reach(bandwidth: float | np.ndarray) -> np.ndarray:
    """How many Hz apart two frequencies may be and still be one channel."""
    return np.fmax(np.divide(bandwidth, 4), CHANNEL_HERTZ)


def _placed(reports: Reports) -> Reports:
    return reports[is_fix(reports["latitude"], reports["longitude"]) & (reports["stale_fix"] != 1)]
