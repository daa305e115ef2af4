# SPDX-License-Identifier: GPL-3.0-or-later
"""What the dial shows: the sources heard now, and the last bearings of those that have stopped."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..arrays.directions import wrap
from ..streams.reports import Report, Reports

LINGER_SECONDS = 0.4  # long enough to see a burst
SAME_DIRECTION_DEG = 5.0
MOST_STOPPED = 4
DOUBTFUL_SNR_DB = 0.0  # a bearing this weak that shows in one window only may be chance, and is not kept


@dataclass
class Bearing:
    """One source as it was last reported. ``heard`` and ``fresh_until`` are seconds on the display's clock."""

    angle: float
    sigma: float
    snr_db: float
    identity: int | None
    elevation: float | None
    elevation_sigma: float
    aliases: list[float]
    frequency: float | None
    heard: float
    fresh_until: float
    is_confirmed: bool

    def is_fresh(self, now: float) -> bool:
        return now <= self.fresh_until


class Bearings:
    """Follows batches of reports, of which it reads only the few that change the picture.

    A stopped source stays for ``seconds``, and the last one of all until another is heard.

    Attributes:
        latest: The newest report.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._current: list[Bearing] = []
        self._stopped: list[Bearing] = []
        self.latest: Report | None = None

    def take(self, reports: Reports, now: float) -> list[Report]:
        """Take in a batch that is not empty, and return the reports that were read."""
        counts = reports.counts
        agreed = int(np.minimum(counts[1:], counts[:-1]).max(initial=0))  # most sources in two reports running
        if "ids" in reports.names:
            rows = _last_of_each_identity(reports)
        else:  # the fullest report may hold a burst that is over by the batch's end
            rows = np.flatnonzero(counts == agreed if agreed else counts > 0)[-1:]
        read = list(reports[np.union1d(rows, [len(reports) - 1]).astype(int)])
        for report in read:
            self._take_report(report, now, is_repeated=len(report.angles) <= agreed)
        return read

    def shown(self, now: float) -> list[Bearing]:
        """The bearings to draw, newest first."""
        everything = sorted(self._current + self._stopped, key=lambda bearing: -bearing.heard)
        fresh = [bearing for bearing in everything if bearing.is_fresh(now)]
        old = [bearing for bearing in everything if not bearing.is_fresh(now) and bearing.is_confirmed]
        recent = [bearing for bearing in old if now - bearing.heard < self._seconds]
        shown = fresh + recent[:MOST_STOPPED] or old[:1]
        kept = set(map(id, shown))
        self._current = [bearing for bearing in self._current if id(bearing) in kept]
        self._stopped = [bearing for bearing in self._stopped if id(bearing) in kept]
        return shown

    def _take_report(self, report: Report, now: float, is_repeated: bool) -> None:
        found = [_bearing(report, index, now, is_repeated) for index in range(len(report.angles))]
        self.latest = report
        if report.ids is not None:
            self._current = [bearing for bearing in self._current if bearing.identity not in report.ids] + found
            return
        known = [bearing for bearing in self._current + self._stopped if bearing.frequency == report.rx_freq]
        known = [bearing for bearing in known if bearing.identity is None or not found]
        self._stopped = self._unmatched(known, found)
        self._current = found

    def _unmatched(self, known: list[Bearing], found: list[Bearing]) -> list[Bearing]:
        """Those of ``known`` that none of ``found`` carries on. One that was in the last report may have jumped."""
        current = set(map(id, self._current))
        apart = np.abs(wrap(np.subtract.outer([old.angle for old in known], [new.angle for new in found])))
        reach = SAME_DIRECTION_DEG + 3 * np.add.outer([old.sigma for old in known], [new.sigma for new in found])
        is_near = apart <= reach
        may_match = is_near | np.array([id(old) in current for old in known], bool)[:, None]
        costs = np.where(may_match, apart + 360 * ~is_near, 1e6)
        gone = set(np.flatnonzero(is_near.any(axis=1)))
        for old, new in zip(*linear_sum_assignment(costs), strict=True):
            found[new].is_confirmed |= bool(is_near[old, new])
            if may_match[old, new]:
                gone.add(old)
        return [bearing for index, bearing in enumerate(known) if index not in gone]


def _bearing(report: Report, index: int, now: float, is_repeated: bool) -> Bearing:
    elevation = report.elevations[index] if report.elevations else np.nan
    return Bearing(
        angle=report.angles[index],
        sigma=float(np.nan_to_num(report.sigmas[index], nan=90, posinf=90)),
        snr_db=report.snr_db[index],
        identity=(report.ids and report.ids[index]) or None,
        elevation=elevation if np.isfinite(elevation) else None,
        elevation_sigma=float(np.nan_to_num(report.elevation_sigmas[index])) if report.elevation_sigmas else 0.0,
        aliases=report.aliases[index] if report.aliases else [],
        frequency=report.rx_freq,
        heard=now,
        fresh_until=now + LINGER_SECONDS + 2 * (report.duration or 0),
        is_confirmed=is_repeated or bool(report.ids) or report.snr_db[index] > DOUBTFUL_SNR_DB,
    )


def _last_of_each_identity(reports: Reports) -> np.ndarray:
    rows, columns = (indices[::-1] for indices in np.nonzero(reports["ids"]))
    return rows[np.unique(reports["ids"][rows, columns], return_index=True)[1]]
