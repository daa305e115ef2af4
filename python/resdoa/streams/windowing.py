# SPDX-License-Identifier: GPL-3.0-or-later
"""Cuts tagged streams into windows that never span a retune or a gap, and says what is known about each."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from .. import checks
from ..errors import ParameterError
from .channel import Channel
from .channel_filter import ChannelFilter
from .covariance import CovarianceStream
from .oversampling import OversamplingMeter
from .tags import StreamTags, Timeline, WindowRun

LEAST_SNAPSHOTS = 8  # the fewest that the estimator takes
MOST_OVERSAMPLING = 8  # of a channel that has been narrowed; the filter's work grows with it
POSITIONS_KEPT = 256


class SampleStage(Protocol):
    """Sees every sample once, before anything else does."""

    def take(self, streams: Sequence[np.ndarray], tags: StreamTags, whole_band: bool) -> Sequence[np.ndarray]:
        """The samples to use for ``streams``, whose state is ``tags``. Only the ``whole_band`` may be altered."""

    def restart(self) -> None:
        """The next sample does not follow the last."""


class Windowing:
    """Takes samples through any channel filter to covariances. Offsets count the samples given to :meth:`push`.

    Args:
        channels: L.
        start: What is known before any tag.
        snapshots: Window length, after the channel filter. See :class:`CovarianceStream`, as for the next three.
        overlap: Samples that each window shares with the next.
        averaging: Windows in each covariance.
        remove_dc: Whether to remove the receivers' offsets.
        seconds: Window length in time, in place of ``snapshots``.
        channel: The band to use, if not all of it. One with no sample rate follows the ``rx_rate`` tags.

    Attributes:
        stage: What the samples pass through first, if anything.
    """

    def __init__(
        self,
        channels: int,
        start: StreamTags,
        snapshots: int = 500,
        overlap: int = 0,
        averaging: int = 1,
        remove_dc: bool = True,
        seconds: float | None = None,
        channel: Channel | None = None,
    ) -> None:
        self._seconds, self._overlap, self._remove_dc = seconds, overlap, remove_dc
        self._stream = CovarianceStream(channels, checks.whole("overlap", overlap) + 1 if seconds else snapshots, 0)
        self._averaging = averaging
        self._timeline, self._rate = Timeline(start), start.rx_rate
        self.channel: Channel | None = None
        self._stated = channel if channel and channel.sample_rate else None
        self.stage: SampleStage | None = None
        self._filter: ChannelFilter | None = None
        self._decimation = self._least_decimation = 1
        self.offset = 0
        # The offsets up to which samples were clipped, or were not calibrated.
        self._overdriven_until = self._uncalibrated_until = -math.inf
        self._positions: deque[tuple[int, tuple[float, ...]]] = deque(maxlen=POSITIONS_KEPT)
        if channel:
            self.select(channel)
        if not self._filter:
            self._rebuild()

    @property
    def channels(self) -> int:
        return self._stream.channels

    @property
    def snapshots(self) -> int | None:
        """The window length, or None while that waits for the sample rate."""
        return None if self._seconds and not self._rate else self._stream.snapshots

    def select(self, channel: Channel) -> None:
        """Filter the samples from here on to ``channel``.

        The first channel sets the decimation, so that windows keep their length in time. A wider one then aliases,
        which a covariance does not mind, and a narrower one is oversampled, which the estimator is told. Only a far
        narrower one is decimated further.
        """
        if not channel.sample_rate:
            self.channel = channel
            return
        if self.channel is None or self.channel.sample_rate != channel.sample_rate:
            self._least_decimation, self._rate = channel.decimation, channel.sample_rate
        self._decimation = max(self._least_decimation, channel.decimation // MOST_OVERSAMPLING)
        self.channel, self._filter = channel, ChannelFilter(self.channels, channel.taps(), self._decimation)
        self._rebuild()

    def take_tags(self, tags: StreamTags) -> None:
        """Take in the tags on the next sample."""
        if self._stated:
            self._stated.check_rate(tags.rx_rate)
        if tags.overdrive is not None:
            self._overdriven_until = math.inf if tags.overdrive else min(self._overdriven_until, self.offset)
        if tags.calibrated is not None:
            self._uncalibrated_until = min(self._uncalibrated_until, self.offset) if tags.calibrated else math.inf
        if tags.position is not None:
            self._positions.append((self.offset, tags.position))
        broken = self._timeline.update(self.offset, tags)
        new_rate = tags.rx_rate not in (None, self._rate) and not self._stated and (broken or not self._fed)
        if new_rate and self.channel:
            self.select(self.channel.at(tags.rx_rate))
        elif new_rate:
            self._rate = tags.rx_rate
            self._rebuild()
        elif broken:
            self.restart()

    def restart(self) -> None:
        """Drop the unfinished windows: the next sample does not follow the last."""
        self._stream.restart()
        self._meter.restart()
        for step in (self.stage, self._filter):
            if step:
                step.restart()
        self._origin, self._fed, self._made = self.offset, 0, 0

    def push(self, streams: Sequence[np.ndarray], out: np.ndarray) -> tuple[int, int, list[tuple[int, WindowRun]]]:
        """Take samples that carry no further tags, and write covariances to ``out`` [N, L, L].

        Returns:
            Samples taken, covariances written, and the index in ``out`` at which each run of them starts.
        """
        if not self._rate and (self.channel or self._seconds):
            what = "a channel" if self.channel else "a window in seconds"
            raise ParameterError(f"{what} needs the sample rate: give it, or tag the stream with rx_rate")
        taken = made = 0
        runs: list[tuple[int, WindowRun]] = []
        while taken < len(streams[0]) and made < len(out):
            to_fill_out = (self._made + len(out) - made - 1) * self._stream.step + self._stream.snapshots - self._fed
            most = min(to_fill_out, self._meter.room)
            piece: Sequence[np.ndarray]
            if self._filter:
                used, filtered = self._filter.push([stream[taken:] for stream in streams], most)
                self._staged(streams, taken, used)
                piece = list(filtered)
            else:
                piece = self._staged(streams, taken, most)
                used = len(piece[0])
            self._meter.add(piece)
            _, averaged = self._stream.push(piece, out[made:])
            runs += [(made + index, self._run(index, int(averaged[index]))) for index in self._run_starts(averaged)]
            self._fed, self._made = self._fed + len(piece[0]), self._made + len(averaged)
            taken, made = taken + used, made + len(averaged)
        self.offset += taken
        return taken, made, runs

    def _staged(self, streams: Sequence[np.ndarray], first: int, most: int) -> Sequence[np.ndarray]:
        piece = [stream[first : first + most] for stream in streams]
        return self.stage.take(piece, self._timeline.at(self.offset + first), not self.channel) if self.stage else piece

    def _rebuild(self) -> None:
        """Start anew, for another sample rate or channel."""
        rate = self._rate and self._rate / self._decimation
        snapshots = self._stream.snapshots
        if self._seconds and rate and (snapshots := round(self._seconds * rate)) < 1:
            raise ParameterError(f"a window of {self._seconds:g} s holds no sample at {rate:.9g} S/s: lengthen it")
        remove_dc = self._remove_dc and (self.channel is None or self.channel.passes_dc)
        self._stream = CovarianceStream(self.channels, snapshots, self._overlap, self._averaging, remove_dc, rate)
        self._meter = OversamplingMeter(self.channels, snapshots, self._stream.step, rate)
        self.restart()

    def _run_starts(self, averaged: np.ndarray) -> list[int]:
        """Where the description changes among the new covariances, each of ``averaged`` windows."""
        if not len(averaged):
            return []
        starts = {0}
        if self._stream.averaging > 1:
            starts.update((np.flatnonzero(np.diff(averaged)) + 1).tolist())
        for until in (self._overdriven_until, self._uncalibrated_until):
            if self._first_sample(0, int(averaged[0])) < until < math.inf:
                starts.add(int(np.searchsorted(self._first_sample(np.arange(len(averaged)), averaged), until)))
        if self._positions and self._middle(0) < self._positions[-1][0]:
            middles = self._middle(np.arange(len(averaged)))
            starts.update(np.searchsorted(middles, [offset for offset, _ in self._positions]).tolist())
        return sorted(starts - {len(averaged)})

    def _first_sample(self, index: Any, averaged: Any = 1) -> Any:
        """The offset of the earliest sample that has any part in the new covariance at ``index``."""
        return self._origin + (self._made + index - averaged + 1) * self._stream.step * self._decimation

    def _middle(self, index: Any) -> Any:
        return self._first_sample(index) + self._delay + self._stream.snapshots * self._decimation // 2

    @property
    def _delay(self) -> int:
        return self._filter.length // 2 if self._filter else 0

    def _run(self, index: int, averaged: int) -> WindowRun:
        stream, channel = self._stream, self.channel
        offset, earliest = self._first_sample(index) + self._delay, self._first_sample(index, averaged)
        tags = self._timeline.at(offset)
        if earliest < self._overdriven_until:
            tags = replace(tags, overdrive=True)
        if earliest < self._uncalibrated_until:
            tags = replace(tags, calibrated=False)
        if self._positions:
            middle = self._middle(index)
            earlier = (position for start, position in reversed(self._positions) if start <= middle)
            tags = replace(tags, position=next(earlier, self._positions[0][1]))
        share = min(self._meter.share, channel.bandwidth * self._decimation / channel.sample_rate if channel else 1.0)
        samples = stream.snapshots + (averaged - 1) * stream.step
        return WindowRun(
            offset,
            stream.step * self._decimation,
            max(round(samples * share), min(samples, LEAST_SNAPSHOTS)),
            tags,
            channel.offset if channel else 0.0,
            channel.bandwidth if channel else None,
            stream.snapshots * self._decimation,
            averaged,
        )
