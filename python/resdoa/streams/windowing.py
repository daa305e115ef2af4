# SPDX-License-Identifier: GPL-3.0-or-later
"""Cuts marked streams into windows that never span a retune or a gap, and says what is known about each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import ParameterError
from .covariance import CovarianceStream
from .tags import StreamTags, Timeline, WindowRun


@dataclass(frozen=True)
class Filtering:
    """What a channel filter upstream does to the stream.

    Attributes:
        sample_rate: The input rate that the filter was designed for.
        decimation: Input samples for each filtered one.
        delay: Input samples by which a filtered sample lags its position.
        settling: Filtered samples that are spoilt after a break.
        independence: Independent samples for each filtered one.
        offset: Hz from the tuned frequency to the channel.
        width: The channel's width in Hz.
        passes_dc: Whether the receiver's DC offset gets through.
    """

    sample_rate: float | None = None
    decimation: int = 1
    delay: int = 0
    settling: int = 0
    independence: float = 1.0
    offset: float = 0.0
    width: float | None = None
    passes_dc: bool = True


class Windowing:
    """Feeds a :class:`CovarianceStream`. Positions count the samples given to :meth:`push`, from zero."""

    def __init__(self, stream: CovarianceStream, start: StreamTags) -> None:
        self._stream, self._remove_dc = stream, stream.remove_dc
        self._timeline, self._filtering = Timeline(start), Filtering()
        self.position = 0
        self._next_window: float = 0  # samples before this are dropped if no window is open
        self._overdriven_until = 0.0

    def mark(self, marks: StreamTags) -> None:
        """Take in the marks on the next sample. Offsets, times and rates are those before any channel filter."""
        decimation, designed_for = self._filtering.decimation, self._filtering.sample_rate
        if marks.rx_rate and designed_for and not math.isclose(marks.rx_rate, designed_for, rel_tol=1e-3):
            raise ParameterError(
                f"the stream runs at {marks.rx_rate:.9g} S/s, not {designed_for:.9g}: correct the sample rate"
            )
        if marks.overdrive is not None and (marks.overdrive or self._overdriven_until == math.inf):
            self._overdriven_until = math.inf if marks.overdrive else self.position
        if self._timeline.update(self.position * decimation, marks, 0.5 if decimation == 1 else decimation):
            self.restart()

    def restart(self, position: float = 0) -> None:
        """Drop the unfinished windows, and all samples until ``position`` or until the filter has settled."""
        self._stream.restart()
        self._next_window = max(position, self._next_window, self.position + self._filtering.settling)

    def refilter(self, filtering: Filtering, position: int) -> None:
        """Samples from ``position`` on come through ``filtering``."""
        self._filtering, self._stream.remove_dc = filtering, self._remove_dc and filtering.passes_dc
        self._next_window = 0
        self.restart(position)

    def push(self, streams: Sequence[np.ndarray], out: np.ndarray) -> tuple[int, int, list[tuple[int, WindowRun]]]:
        """Take samples that carry no further marks, and write covariances to ``out`` [N, L, L].

        Returns:
            Samples taken, covariances written, and the index in ``out`` at which each run of them starts.
        """
        dropped = int(min(max(self._next_window - self.position, 0), len(streams[0])))
        taken, spans = self._stream.push([stream[dropped:] for stream in streams] if dropped else streams, out)
        self.position += dropped + taken
        runs: list[tuple[int, WindowRun]] = []
        if len(spans):
            firsts = {0, *((np.flatnonzero(np.diff(spans)) + 1).tolist() if self._stream.averaging > 1 else ())}
            if 0 < (clipped := (self._overdriven_until - self._next_window) / self._stream.step) <= len(spans) - 1:
                firsts.add(math.ceil(clipped))
            runs = [(index, self._run(index, int(spans[index]))) for index in sorted(firsts)]
            self._next_window += len(spans) * self._stream.step
        return dropped + taken, len(spans), runs

    def _run(self, index: int, span: int) -> WindowRun:
        filtering, step = self._filtering, self._stream.step
        start = int(self._next_window) + index * step
        offset = start * filtering.decimation - filtering.delay
        marks = self._timeline.at(offset)
        if start < self._overdriven_until:
            marks = replace(marks, overdrive=True)
        snapshots = max(round(span * filtering.independence), min(span, 16))
        step, span = step * filtering.decimation, span * filtering.decimation
        return WindowRun(offset, step, snapshots, marks, filtering.offset, filtering.width, span)
