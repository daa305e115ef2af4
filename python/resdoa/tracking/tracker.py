# SPDX-License-Identifier: GPL-3.0-or-later
"""Stable identities and smoothed angles for several moving sources."""

import math
from itertools import combinations, count

from .. import checks
from ..streams.reports import Report
from .kalman import Track, turn

GATE = 16.0  # squared standard scores
LEAST_SIGMA = 0.01
SNR_SIGMA_DB = 3.0
# A track persists after many hits, or after a few that span some time, as they do with long windows.
MANY_HITS, FEW_HITS, PERSISTENCE_SECONDS = 8, 3, 0.5
MAX_MISSES, MAX_TRACKS = 4, 32
STRAY_SIGMAS, STRAY_DEG = 10.0, 3.0
MERGING_DEG = 30.0  # two sources closer than this may show as one


class Tracker:
    """Turns a report for every window into reports of tracks, at a steady rate.

    Args:
        rate: Reports per second of signal.
        agility: How fast a source's angular rate can change, in degrees per second over one second. Less smooths more.
        hold: Seconds of silence through which a source keeps its identity.
        sample_rate: In Hz. It times windows that have no ``rx_time``.
    """

    def __init__(self, rate: float = 10.0, agility: float = 2.0, hold: float = 3.0, sample_rate: float = 1e6) -> None:
        self.rate, self.agility = checks.positive("rate", rate), checks.positive("agility", agility)
        self.hold, self._sample_rate = checks.positive("hold", hold), checks.positive("sample_rate", sample_rate)
        self._tracks: list[Track] = []
        self._identities = count(1)
        self._time = self._due = self._reported = math.inf  # the first window starts the clock
        self._tuning: tuple[float | None, bool | None] = None, None

    def update(self, report: Report) -> Report | None:
        """Take one window. When a report is due, return the tracks seen since the last, strongest first."""
        time = report.offset / self._sample_rate if report.rx_time is None else float(report.rx_time)
        if time < self._time or self._tuning != (report.rx_freq, report.calibrated):
            self._tracks, self._tuning = [], (report.rx_freq, report.calibrated)
            self._due, self._reported = time + 1 / self.rate, -math.inf
        for track in self._tracks:
            track.predict(time - self._time, self.agility)
        self._time = time
        self._tracks = [
            t for t in self._tracks if t.misses <= MAX_MISSES or (t.identity and time - t.seen <= self.hold)
        ]
        detections = zip(report.angles, report.sigmas, report.snr_db, strict=True)
        self._associate([(a, max(s, LEAST_SIGMA), snr) for a, s, snr in detections if math.isfinite(a + s + snr)])
        if time < self._due:
            return None
        live = sorted((t for t in self._tracks if t.identity and t.seen > self._reported), key=lambda t: -t.snr_db)
        self._due, self._reported = max(self._due + 1 / self.rate, time), time
        return report._replace(
            angles=[track.angle for track in live],
            sigmas=[track.sigma for track in live],
            snr_db=[track.snr_db for track in live],
            ids=[track.identity for track in live],
        )

    def _associate(self, detections: list[tuple[float, float, float]]) -> None:
        """Pair likeliest first, with established tracks ahead of new ones."""
        time, candidates = self._time, []
        for index, (angle, sigma, snr_db) in enumerate(detections):
            for order, track in enumerate(self._tracks):
                spread = track.variance + sigma**2
                if (distance := turn(angle - track.angle) ** 2 / spread) < GATE:
                    cost = distance + math.log(spread) + min(((snr_db - track.snr_db) / SNR_SIGMA_DB) ** 2, GATE)
                    candidates.append((not track.identity, cost, index, order))
        pairs: dict[Track, int] = {}
        for *_, index, order in sorted(candidates):
            if self._tracks[order] not in pairs and index not in pairs.values():
                pairs[self._tracks[order]] = index
        shared = self._shared(detections, pairs)
        for track, index in pairs.items():
            if index not in shared:
                track.update(time, *detections[index])
                if not track.identity and track.hits >= (
                    FEW_HITS if time - track.born > PERSISTENCE_SECONDS else MANY_HITS
                ):
                    self._identify(track, detections[index][1])
        for index, detection in enumerate(detections):
            if index not in shared and index not in pairs.values() and len(self._tracks) < MAX_TRACKS:
                self._tracks.append(Track(time, *detection))

    def _identify(self, track: Track, sigma: float) -> None:
        """Give a track that has persisted a new identity, or that of a lost one that drifted off it."""
        lost = [other for other in self._tracks if other.identity and other.misses > MAX_MISSES]
        nearest = min(lost, key=lambda other: abs(turn(other.angle - track.angle)), default=None)
        if nearest and abs(turn(nearest.angle - track.angle)) < max(STRAY_SIGMAS * sigma, STRAY_DEG):
            track.identity = nearest.identity
            self._tracks.remove(nearest)
        else:
            track.identity = next(self._identities)

    def _shared(self, detections: list[tuple[float, float, float]], pairs: dict[Track, int]) -> set[int]:
        """Detections that stand for two crossing tracks at once. Both coast, as either would be dragged off course."""
        shared: set[int] = set()
        recent = [
            t for t in self._tracks if t.identity and t.misses <= MAX_MISSES and self._time - t.updated < self.hold
        ]
        if all(track in pairs for track in recent):
            return shared
        for first, second in combinations(recent, 2):
            apart = turn(second.angle - first.angle)
            if abs(apart) > MERGING_DEG or (first in pairs and second in pairs):
                continue
            for index, (angle, sigma, _) in enumerate(detections):
                between = abs(turn(angle - first.angle - apart / 2)) < abs(apart) / 2 + 3 * sigma
                alone = any(abs(turn(angle - track.angle)) < 3 * sigma < abs(apart) / 2 for track in (first, second))
                claimed = any(
                    index == taken and track.identity and track not in (first, second) for track, taken in pairs.items()
                )
                if between and not alone and not claimed:
                    shared.add(index)
                    first.seen = second.seen = self._time
                    first.misses = second.misses = 0
        return shared
