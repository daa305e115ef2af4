# SPDX-License-Identifier: GPL-3.0-or-later
"""Gives one identity to a channel's repeats from one direction, and to a hopper's hops."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count

from .clusters import turn
from .records import Emitter, Transmission

MOST_EMITTERS, MOST_CHANNELS = 1000, 256  # beyond these, the longest unheard are forgotten
SAME_DEG, MOST_SIGMAS_DEG = 4.0, 20.0
DRIFT_DEG_PER_SECOND, MOST_DRIFT_DEG = 2.0, 8.0
WIDTH_RATIO = 4.0  # between a voice channel's pause and its loudest word
LONGEST_HOP, HOP_PATIENCE, HOP_RATIO, HOP_DB = 0.5, 2.0, 2.0, 8.0  # seconds, seconds; of lengths and widths; of SNRs

Channel = tuple[float, float]  # centre and width in Hz


@dataclass(eq=False)
class _Record:
    """What is known of one emitter. The channel that it used last is the last of ``channels``."""

    identity: int
    latest: Transmission
    first_heard: float
    watched: float
    channels: list[Channel] = field(default_factory=list)
    count: int = 0
    airtime: float = 0.0

    @property
    def last_heard(self) -> float:
        return self.latest.start + self.latest.duration


class Emitters:
    """The emitters heard so far, at every tuning."""

    def __init__(self) -> None:
        self._records: dict[int, _Record] = {}
        self._identities, self._now = count(1), 0.0

    def watch(self, low: float, high: float, seconds: float, now: float) -> None:
        """Note that the band from ``low`` to ``high`` Hz has been watched for ``seconds`` more, until ``now``."""
        self._now = now
        for record in self._records.values():
            if low <= record.latest.frequency <= high:
                record.watched += seconds

    def hear(self, stretch: Transmission, busy: Collection[int]) -> Transmission:
        """Take a stretch of a transmission, and return it with its emitter's identity and channel.

        The first stretch of each has no ``emitter`` yet. It cannot be one of those that are ``busy`` with another.
        """
        record = self._records.pop(stretch.emitter, None)
        if record is None:
            record = self._identify(stretch, busy)
            record.count += 1
            channel = _channel_of(stretch, record.channels) or (round(stretch.frequency), round(stretch.bandwidth))
            record.channels = [other for other in record.channels if other != channel][-MOST_CHANNELS:] + [channel]
        record.latest, record.airtime = stretch, record.airtime + stretch.duration
        self._records[record.identity] = record  # so that they stay in the order last heard
        if len(self._records) > MOST_EMITTERS:
            del self._records[next(iter(self._records))]
        frequency, bandwidth = record.channels[-1]
        return stretch._replace(emitter=record.identity, frequency=float(frequency), bandwidth=float(bandwidth))

    def table(self, active: Collection[int]) -> list[Emitter]:
        """By frequency. ``active`` are the identities that are on the air."""
        rows = []
        for identity, record in self._records.items():
            latest, silence = record.latest, max(self._now - record.last_heard, 0.0)
            on_air = identity in active
            duty = min((record.airtime + silence * on_air) / max(record.watched, 1e-9), 1.0)
            age = 0.0 if on_air else silence
            frequency, bandwidth = map(float, record.channels[-1])
            rows.append(
                Emitter(
                    identity, frequency, bandwidth, latest.angle, latest.sigma, latest.snr_db, record.first_heard,
                    self._now - age, record.count, duty, len(record.channels), on_air, age,
                )
            )  # fmt: skip
        return sorted(rows, key=lambda emitter: emitter.frequency)

    def _identify(self, stretch: Transmission, busy: Collection[int]) -> _Record:
        """Take out the record that it fits best, on a known channel before as a new hop; or make one."""
        options = []
        for identity, record in self._records.items():
            if identity not in busy and (miss := _miss(stretch, record)) < 1:
                if _channel_of(stretch, record.channels):
                    options.append((miss, identity))
                elif _is_next_hop(stretch, record):
                    options.append((1 + miss, identity))
        if options:
            return self._records.pop(min(options)[1])
        return _Record(next(self._identities), stretch, stretch.start, self._now - stretch.start)


def _miss(stretch: Transmission, record: _Record) -> float:
    """Under one if it comes from the emitter's direction. The array's own turning is allowed for, where known."""
    latest = record.latest
    drift = min(DRIFT_DEG_PER_SECOND * max(stretch.start - record.last_heard, 0), MOST_DRIFT_DEG)
    allowed = SAME_DEG + drift + min(3 * math.hypot(stretch.sigma, latest.sigma), MOST_SIGMAS_DEG)
    turned = 0.0 if stretch.heading is None or latest.heading is None else stretch.heading - latest.heading
    return abs(turn(latest.angle, stretch.angle + turned)) / allowed


def _channel_of(stretch: Transmission, channels: list[Channel]) -> Channel | None:
    for centre, width in reversed(channels):
        if abs(stretch.frequency - centre) <= max(stretch.bandwidth, width) / 2 and _within(
            stretch.bandwidth, width, WIDTH_RATIO
        ):
            return centre, width
    return None


def _is_next_hop(stretch: Transmission, record: _Record) -> bool:
    """Whether it is short, and follows soon on one of the same length, width and strength."""
    latest = record.latest
    pause = stretch.start - record.last_heard
    return (
        max(stretch.duration, latest.duration) < LONGEST_HOP
        and -0.2 * stretch.duration < pause < HOP_PATIENCE
        and _within(stretch.duration, latest.duration, HOP_RATIO)
        and _within(stretch.bandwidth, latest.bandwidth, HOP_RATIO)
        and abs(stretch.snr_db - latest.snr_db) < HOP_DB
    )


def _within(first: float, second: float, ratio: float) -> bool:
    return max(first, second) <= ratio * min(first, second)
