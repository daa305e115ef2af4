# SPDX-License-Identifier: GPL-3.0-or-later
"""Stable identities and smoothed angles for several moving sources, on any number of channels."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from .. import checks
from ..arrays.directions import wrap
from ..streams.reports import Report, Reports
from .following import CHANNEL, DETECTION, MAX_TRACKS, SETTINGS, TRACK, UNPAIRED, WINDOW, follow
from .kalman import FILTER, standard_errors

LEAST_SIGMA = 0.01
MAX_CHANNELS = 1024  # beyond this, the one that was heard longest ago is forgotten
WINDOWS_AT_ONCE = 2048


class _Channel(NamedTuple):
    """What :func:`follow` keeps of one channel."""

    state: np.ndarray
    tracks: np.ndarray
    filters: np.ndarray


class Tracker:
    """Turns a report for every window into reports of tracks, at a steady rate on each channel.

    Where reports have a heading, tracks allow for the array's turning. A dwell needs no second one to confirm it.

    Args:
        rate: Reports per second of signal.
        agility: How fast a source's angular rate can change, in degrees per second over one second. Less smooths more.
        hold: Seconds of silence through which a source keeps its identity.
        sample_rate: In Hz. It times windows that have no ``rx_time``.
    """

    def __init__(self, rate: float = 10.0, agility: float = 2.0, hold: float = 3.0, sample_rate: float = 1e6) -> None:
        self.rate, self.agility = checks.positive("rate", rate), checks.positive("agility", agility)
        self.hold, self._sample_rate = checks.positive("hold", hold), checks.positive("sample_rate", sample_rate)
        self._settings = np.zeros(1, SETTINGS)
        self._channels: dict[tuple[float, int, int], _Channel] = {}
        self._follow(_new_channel(1), np.zeros(0, WINDOW), np.zeros((0, 1), DETECTION))  # compile before reports flow

    def take(self, reports: Reports) -> Reports:
        """Take windows, and return the reports that fall due: the tracks seen since the last, strongest first.

        Reports that have identities already come back as they are.
        """
        return reports if "ids" in reports.names else self._run(reports, np.zeros(reports["angles"].shape, np.int64))

    def update(self, report: Report) -> Report | None:
        """:meth:`take` for one window."""
        return next(iter(self.take(Reports.of([report]))), None)

    def label(self, reports: Reports) -> np.ndarray:
        """Take windows, and return [N, K] a serial number of the track, however brief, that each source fed; or 0."""
        if "ids" in reports.names:
            return reports["ids"].astype(np.int64)
        serials = np.zeros(reports["angles"].shape, np.int64)
        self._run(reports, serials)
        return serials

    def _run(self, reports: Reports, serials: np.ndarray) -> Reports:
        self._settings[["interval", "agility", "hold"]] = 1 / self.rate, self.agility, self.hold
        windows, detections = _windows(reports, self._sample_rate), _detections(reports)
        due_rows, batches = [], []
        for channel, all_rows in self._by_channel(reports):
            for first in range(0, len(all_rows), WINDOWS_AT_ONCE):
                rows = all_rows[first : first + WINDOWS_AT_ONCE]
                found = detections.take(rows, axis=0)
                due, tracks, filters = self._follow(channel, windows.take(rows), found)
                serials[rows] = found["serial"]
                if len(due):
                    due_rows.append(rows[due])
                    batches.append(_as_reports(reports[rows[due]], tracks, filters))
        return Reports.concatenate(batches)[np.argsort(np.concatenate(due_rows))] if batches else reports[:0]

    def _by_channel(self, reports: Reports) -> list[tuple[_Channel, np.ndarray]]:
        """Each channel and its rows. Angles from before a calibration do not compare with those after it."""
        axes = 2 if "elevations" in reports.names else 1
        keys, groups = np.fmax(reports["rx_freq"], -1) + 1j * reports["calibrated"], []
        for key in keys[:1] if (keys == keys[:1]).all() else np.unique(keys):
            name = key.real, int(key.imag), axes
            channel = self._channels.pop(name) if name in self._channels else _new_channel(axes)
            self._channels[name] = channel  # last, as the one heard most recently
            groups.append((channel, np.flatnonzero(keys == key)))
        while len(self._channels) > MAX_CHANNELS:
            del self._channels[next(iter(self._channels))]
        return groups

    def _follow(self, channel: _Channel, windows: np.ndarray, detections: np.ndarray) -> tuple[np.ndarray, ...]:
        """The windows at which reports fall due, with the tracks and filters of each."""
        rows, tracks = np.empty(len(windows), np.int64), np.empty((len(windows), MAX_TRACKS), TRACK)
        filters = np.empty((len(windows), *channel.filters.shape), FILTER)
        benefits = np.empty((detections.shape[1], MAX_TRACKS))
        row, reports, assigned = 0, 0, False
        while True:
            row, reports = follow(
                self._settings, *channel, windows, detections, benefits, row, assigned, rows, tracks, filters, reports
            )
            if row == len(windows):
                return rows[:reports], tracks[:reports], filters[:reports]
            sources, chosen = linear_sum_assignment(benefits[:, : channel.state["tracks"][0]], maximize=True)
            channel.tracks["detection"] = UNPAIRED
            channel.tracks["detection"][chosen] = np.where(benefits[sources, chosen] > 0, sources, UNPAIRED)
            assigned = True


def _new_channel(axes: int) -> _Channel:
    state = np.zeros(1, CHANNEL)
    state["time"] = np.inf  # the first window starts the clock
    return _Channel(state, np.zeros(MAX_TRACKS, TRACK), np.zeros((MAX_TRACKS, axes), FILTER))


def _windows(reports: Reports, sample_rate: float) -> np.ndarray:
    windows = np.empty(len(reports), WINDOW)
    windows["time"], windows["heading"] = reports.times(sample_rate), reports["heading"]
    windows["on_a_line"], windows["dwell"] = np.isfinite(reports["mirror_axis"]), reports["dwell"] > 0
    return windows


def _detections(reports: Reports) -> np.ndarray:
    detections = np.zeros(reports["angles"].shape, DETECTION)
    for axis, (angles, sigmas) in enumerate([("angles", "sigmas"), ("elevations", "elevation_sigmas")]):
        detections["angles"][..., axis] = reports[angles]
        detections["sigmas"][..., axis] = np.maximum(reports[sigmas], LEAST_SIGMA)
    detections["snr_db"], detections["aliases"] = reports["snr_db"], reports["aliases"]
    numbers = reports["angles"] + reports["sigmas"] + reports["snr_db"]
    if "elevations" in reports.names:
        numbers = numbers + reports["elevations"] + reports["elevation_sigmas"]
    detections["angles"][..., 0][~np.isfinite(numbers)] = np.nan
    return detections


def _as_reports(windows: Reports, tracks: np.ndarray, filters: np.ndarray) -> Reports:
    """The ``windows`` at which reports fell due, with their tracks in place of their sources."""
    live = np.logical_and.accumulate(tracks["identity"] != 0, axis=1)
    width = max(live.sum(axis=1).max(), 1)
    live, tracks, filters = live[:, :width], tracks[:, :width], filters[:, :width]
    for array in (tracks, filters):
        array[~live] = np.zeros((), array.dtype)
    order = np.arange(len(live))[:, None], np.argsort(np.where(live, -tracks["snr_db"], np.inf), axis=1, kind="stable")
    tracks, filters, padding = tracks[order], filters[order], np.where(live, 0, np.nan)
    angles, sigmas = filters["angle"] + padding[..., None], standard_errors(filters) + padding[..., None]
    aliases = wrap(angles[..., :1] + tracks["aliases"])
    return windows.with_fields(
        angles=angles[..., 0],
        sigmas=sigmas[..., 0],
        snr_db=tracks["snr_db"] + padding,
        ids=tracks["identity"],
        elevations=angles[..., 1].clip(-90, 90) if filters.shape[2] > 1 else None,
        elevation_sigmas=sigmas[..., 1] if filters.shape[2] > 1 else None,
        aliases=aliases if np.isfinite(aliases).any() else None,
    )
