# SPDX-License-Identifier: GPL-3.0-or-later
"""What is known about samples and windows as they pass from a source to a report. No GNU Radio here."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np


class Time(NamedTuple):
    """A time as UHD gives it. One float would lose single samples at today's Unix time."""

    seconds: int
    fraction: float

    def plus(self, seconds: float) -> "Time":
        whole, fraction = divmod(self.fraction + seconds, 1)
        return Time(self.seconds + int(whole), fraction)

    def since(self, earlier: "Time") -> float:
        return (self.seconds - earlier.seconds) + (self.fraction - earlier.fraction)

    def __float__(self) -> float:
        return self.seconds + self.fraction


@dataclass(frozen=True)
class StreamTags:
    """What a stream's tags say at one sample. Field names are the tag keys, and None is unknown or unchanged.

    Attributes:
        rx_time: Time of this sample.
        rx_rate: Samples per second.
        rx_freq: Tuned frequency in Hz.
        rx_gap: This sample does not follow the one before.
        calibrated: Whether the channels' phases are aligned.
        overdrive: Whether a receiver is clipping.
        truth: A simulation's true angles in degrees.
        phase_epoch: Changes whenever the channels' phases may have. A receiver whose phases repeat gives none.
        position: The array's latitude, longitude and heading in degrees, each NaN if unknown.
    """

    rx_time: Time | None = None
    rx_rate: float | None = None
    rx_freq: float | None = None
    rx_gap: bool | None = None
    calibrated: bool | None = None
    overdrive: bool | None = None
    truth: tuple[float, ...] | None = None
    phase_epoch: int | None = None
    position: tuple[float, ...] | None = None

    def known(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if value is not None}

    def news_since(self, before: "StreamTags") -> "StreamTags":
        """Only what differs from ``before``."""
        return StreamTags(**{key: value for key, value in vars(self).items() if value != getattr(before, key)})


TAG_KEYS = frozenset(field.name for field in fields(StreamTags))


class Chunk(NamedTuple):
    """``samples`` [L, n] complex64, and the ``tags`` on the first of them."""

    samples: np.ndarray
    tags: StreamTags = StreamTags()


class Timeline:
    """Follows a stream's tags, to tell the state at any later sample and where the stream breaks."""

    def __init__(self, start: StreamTags) -> None:
        self._state, self._timed_at = start, 0

    def at(self, offset: float) -> StreamTags:
        """Everything known about the sample at ``offset``."""
        state = self._state
        if state.rx_time is None or offset == self._timed_at:
            return state
        time = state.rx_time.plus((offset - self._timed_at) / state.rx_rate) if state.rx_rate else None
        return replace(state, rx_time=time)

    def update(self, offset: int, tags: StreamTags, tolerance: float = 0.5) -> bool:
        """Take in the tags at ``offset``. True if that sample does not continue the ones before it.

        A time within ``tolerance`` samples of the expected one is no gap. Without a rate, any new time may be one.
        """
        before = self.at(offset)
        after = replace(before, **{**tags.known(), "rx_gap": None})  # type: ignore[arg-type]
        jumped = tags.rx_time is not None and self._state.rx_time is not None
        if tags.rx_time and before.rx_time and before.rx_rate:
            jumped = abs(tags.rx_time.since(before.rx_time)) * before.rx_rate > tolerance
        if after.rx_time is None:
            after, offset = replace(after, rx_time=self._state.rx_time), self._timed_at
        self._state, self._timed_at = after, offset
        changed = any(
            getattr(before, key) not in (None, getattr(after, key)) for key in ("rx_freq", "rx_rate", "phase_epoch")
        )
        return bool(tags.rx_gap) or jumped or changed


@dataclass(frozen=True)
class WindowRun:
    """Evenly spaced windows that share everything else.

    Attributes:
        offset: First sample of the first window, counted at the finder's input.
        step: Samples from each window's start to the next.
        snapshots: Independent samples in each covariance.
        tags: The state at the first window's start.
        channel_offset: Hz from the tuned frequency to the selected channel.
        channel_width: The selected channel's width in Hz, or None for the whole stream.
        span: Samples from each window's start to its end, counted as ``offset`` is; None if unknown.
        averaged: Each covariance is the mean of this many windows, its own being the last.
    """

    offset: int
    step: int
    snapshots: int
    tags: StreamTags = StreamTags()
    channel_offset: float = 0.0
    channel_width: float | None = None
    span: int | None = None
    averaged: int = 1

    def with_tags(self, **changes: Any) -> "WindowRun":
        return replace(self, tags=replace(self.tags, **changes))

    @property
    def duration(self) -> float | None:
        """Of each window, in seconds."""
        return self.span / self.tags.rx_rate if self.span and self.tags.rx_rate else None

    @property
    def fresh_snapshots(self) -> float:
        """Independent samples in each covariance that the one before did not have."""
        return self.snapshots * self.step / ((self.span or self.step) + (self.averaged - 1) * self.step)

    @property
    def frequency(self) -> float | None:
        """Of the signal, in Hz."""
        return None if self.tags.rx_freq is None else self.tags.rx_freq + self.channel_offset

    def describe(self, windows: int) -> dict[str, Any]:
        """The report fields that it gives its first ``windows``, each as an array or as one value for all."""
        tags, starts, times = self.tags, np.arange(windows) * self.step, None
        if tags.rx_time and tags.rx_rate:
            times = np.stack(np.divmod(tags.rx_time.fraction + starts / tags.rx_rate, 1), axis=1)
            times[:, 0] += tags.rx_time.seconds
        place: dict[str, Any] = {}
        if tags.position:
            place = dict(zip(("latitude", "longitude", "heading"), tags.position, strict=True))
            place["stale_fix"] = bool(np.isnan(tags.position[0]))
        return place | {
            "offset": self.offset + starts,
            "rx_time": times,
            "rx_freq": self.frequency,
            "calibrated": tags.calibrated,
            "overdrive": tags.overdrive or None,
            "truth": None if tags.truth is None else tags.truth or (np.nan,),
            "duration": self.duration,
            "bandwidth": self.channel_width,
        }

    def after(self, windows: int) -> "WindowRun":
        """The rest of the run."""
        if not windows:
            return self
        start, rate, samples = self.tags.rx_time, self.tags.rx_rate, windows * self.step
        tags = self.tags if start is None else replace(self.tags, rx_time=start.plus(samples / rate) if rate else None)
        return replace(self, offset=self.offset + samples, tags=tags)

    def continues(self, expected: "WindowRun") -> bool:
        """Whether this is the ``expected`` run, but for rounding in its time."""
        mine, theirs = self.tags.rx_time, expected.tags.rx_time
        if mine and theirs and abs(mine.since(theirs)) < 1e-9:
            return replace(self, tags=replace(self.tags, rx_time=theirs)) == expected
        return self == expected
