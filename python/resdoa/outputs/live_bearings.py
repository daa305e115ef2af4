# SPDX-License-Identifier: GPL-3.0-or-later
"""The bearings of the moment, for tools that ask about once a second."""

import time
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..arrays.directions import wrap
from ..locating.hunt import channel_reach
from ..streams.fields import PerSource
from ..streams.reports import FIELDS, Report, Reports

FRESH_SECONDS = 1.5  # the tools must not miss a short burst
WORST_SIGMA, WORST_FIT = 20.0, 0.15  # beyond these, a line on a map misleads more than it tells
SAME_SOURCE_DEGREES = 10.0
MOST_REPORTS_AT_ONCE = 256
NOTHING = Report([], [], [], 0, True, 0.0, ids=[])
PER_SOURCE = [name for name, field in FIELDS.items() if isinstance(field, PerSource)]


class Heard(NamedTuple):
    """A report, and the Unix time at which it came."""

    report: Report
    time: float

    @property
    def bearings(self) -> list[float]:
        """Its angles from true north; none if its heading is unknown."""
        heading = self.report.heading
        return [] if heading is None else [(heading + angle) % 360 for angle in self.report.angles]


class Choice(NamedTuple):
    """Which bearings are wanted: on a ``frequency``, of a ``track``, or ``within`` some degrees of a ``bearing``."""

    frequency: float | None = None
    track: float | None = None
    bearing: float | None = None
    within: float = 20.0


class LiveBearings:
    """Holds each channel's trustworthy bearings for a moment after they were heard."""

    def __init__(self) -> None:
        self._held: list[Heard] = []

    def take(self, reports: Reports) -> None:
        """Take dwells or tracks, in one thread only."""
        now = time.time()
        sound = reports[(reports.counts > 0) & (reports["calibrated"] != 0) & (reports["fit"] >= WORST_FIT)]
        held = [heard for heard in self._held if now - heard.time <= FRESH_SECONDS]
        for report in sound[-MOST_REPORTS_AT_ONCE:]:
            if sure := [index for index, sigma in enumerate(report.sigmas) if sigma <= WORST_SIGMA]:
                newest = Heard(_sources(report, sure), now)
                held = [newest, *(heard for heard in held if not _is_replaced(heard, newest))]
        if len(reports) and not reports.counts[-1]:  # silence on another channel means a retune
            held = [heard for heard in held if heard.report.rx_freq == reports[-1].rx_freq]
        self._held = held

    def channels(self, choice: Choice, latest: Report) -> list[Heard]:
        """The chosen bearings as a report for each channel, the strongest first; with none, one empty report.

        A held bearing keeps its place, and its angle is from the ``latest`` heading, so that both agree in a turn.
        """
        now = time.time()
        by_frequency: dict[float | None, list[Heard]] = {}
        for heard in self._held:
            if now - heard.time <= FRESH_SECONDS:
                # Beside a newer report, an older one's weaker angles are more likely echoes than news.
                older = heard.report.rx_freq in by_frequency
                if chosen := _chosen(heard, choice)[: 1 if older else None]:
                    turned = _turned(_sources(heard.report, chosen), latest.heading)
                    by_frequency.setdefault(turned.rx_freq, []).append(Heard(turned, heard.time))
        found = [Heard(_joined([heard.report for heard in held]), held[0].time) for held in by_frequency.values()]
        silence = _sources(latest, [])._replace(ids=[])
        return sorted(found, key=lambda heard: -heard.report.snr_db[0]) or [Heard(silence, now)]


def _chosen(heard: Heard, choice: Choice) -> list[int]:
    report = heard.report
    wanted = np.ones(len(report.angles), bool)
    if choice.frequency is not None:
        wanted &= abs((report.rx_freq or 0) - choice.frequency) <= channel_reach(report.bandwidth or 0)
    if choice.track is not None:
        wanted &= np.equal(report.ids or 0, choice.track)
    if choice.bearing is not None:
        wanted &= np.abs(wrap(np.subtract(heard.bearings or np.nan, choice.bearing))) <= choice.within
    return np.flatnonzero(wanted).tolist()


def _is_replaced(old: Heard, new: Heard) -> bool:
    """Whether ``new`` has the strongest source of ``old`` too."""
    if old.report.rx_freq != new.report.rx_freq:
        return False
    if old.report.ids and old.report.ids[0] in (new.report.ids or ()):
        return True
    angle = _turned(old.report, new.report.heading).angles[0]
    return bool(np.abs(wrap(np.subtract(new.report.angles, angle))).min() <= SAME_SOURCE_DEGREES)


def _sources(report: Report, indices: Sequence[int]) -> Report:
    lists = {name: getattr(report, name) for name in PER_SOURCE}
    kept: dict[str, Any] = {name: [values[index] for index in indices] for name, values in lists.items() if values}
    return report._replace(**kept)


def _joined(reports: Sequence[Report]) -> Report:
    """The first report, with the sources of all."""
    lists = {name: [getattr(report, name) for report in reports] for name in PER_SOURCE}
    joined: dict[str, Any] = {name: None if None in parts else list(chain(*parts)) for name, parts in lists.items()}
    return reports[0]._replace(**joined)


def _turned(report: Report, heading: float | None) -> Report:
    """The same bearings, as an array that faces ``heading`` has them."""
    if heading is None or report.heading is None or heading == report.heading:
        return report
    turn = heading - report.heading

    def back(angles: Sequence[float]) -> list[float]:
        return wrap(np.subtract(angles, turn)).tolist()

    return report._replace(
        heading=heading,
        angles=back(report.angles),
        aliases=report.aliases and list(map(back, report.aliases)),
        mirror_axis=None if report.mirror_axis is None else back([report.mirror_axis])[0],
    )
