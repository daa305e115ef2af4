# SPDX-License-Identifier: GPL-3.0-or-later
"""Dwells: the summed covariance of the windows that hold a signal, over half a second or a whole burst.

In a moving car each ray has its own Doppler shift, so one short window sees a single fade and points astray. In the
sum the rays come apart. Idle windows are left out, so that a short burst keeps its SNR.
"""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import gammainccinv

from ..arrays.directions import wrap
from .reports import Reports
from .tags import WindowRun

DWELL_SECONDS = 0.5
BURST_GAP_SECONDS = 0.1  # longer than a fade at driving speed, or the pauses within a remote control's message
MOST_TURN_DEG = 10.0  # a dwell ends once the array has turned this far, which would smear its sources
CHANCE = 1e-11  # that one window of noise makes a dwell: less than once in 200 days at a KrakenSDR's full rate


@dataclass
class Dwell:
    """The windows that have been summed so far.

    Attributes:
        first: The first of them, as a run.
        start: Its time in seconds.
        end: The time at which the last of them ends.
        heading: The array's at the start, or NaN.
        total: [L, L] the sum of their covariances.
        snapshots: Independent samples in the sum.
        overdrive: Whether any of them was clipped.
        positions: The time and ``position`` tag of each piece that was added.
    """

    first: WindowRun
    start: float
    end: float
    heading: float
    total: np.ndarray
    snapshots: float
    overdrive: bool = False
    positions: tuple[tuple[float, tuple[float, ...] | None], ...] = ()

    def as_window(self) -> WindowRun:
        """The run that describes the sum as one long window."""
        middle = (self.start + self.end) / 2
        _, position = min(self.positions, key=lambda entry: abs(entry[0] - middle))
        run = self.first.with_tags(overdrive=self.overdrive or None, position=position)
        span = round((self.end - self.start) * (run.tags.rx_rate or 0))
        return replace(run, snapshots=max(round(self.snapshots), 1), span=span, averaged=1)

    def after(self, earlier: "Dwell") -> "Dwell":
        """Both as one."""
        return replace(
            earlier,
            end=self.end,
            total=earlier.total + self.total,
            snapshots=earlier.snapshots + self.snapshots,
            overdrive=earlier.overdrive or self.overdrive,
            positions=earlier.positions + self.positions,
        )


class Dwelling:
    """Cuts a stream of windows into dwells of at most ``seconds``."""

    def __init__(self, seconds: float = DWELL_SECONDS) -> None:
        self._seconds = seconds
        self._open: Dwell | None = None
        self._previous: Dwell | None = None  # the last one, while the signal that filled it goes on
        self._tuning: tuple[object, ...] = ()
        self._time = self._told_until = math.inf

    def add(self, covariances: np.ndarray, reports: Reports, run: WindowRun) -> list[Dwell | Reports]:
        """Take a run of windows, whose sample rate must be known, and their reports.

        Returns:
            In order, each dwell that has ended and, for each dwell's length of silence, the report of an idle window.
        """
        assert run.tags.rx_rate
        times, step = reports.times(run.tags.rx_rate), run.step / run.tags.rx_rate
        ends, heard, headings = times + (run.duration or step), reports.counts > 0, reports["heading"]
        ended: list[Dwell | Reports] = []
        tuning = run.frequency, run.channel_width, run.tags.calibrated, run.tags.phase_epoch
        if tuning != self._tuning or times[0] < self._time:
            ended += self.finish()
            self._tuning, self._told_until = tuning, times[0]
        self._time, index = times[-1], 0
        while index < len(times):
            if self._open and times[index] >= self._open.start + self._seconds:  # samples were lost
                ended += self.finish()
            if not self._open:
                onset = index + int(heard[index:].argmax()) if heard[index:].any() else len(times)
                ended += [reports[idle : idle + 1] for idle in self._silences(ends, index, onset)]
                if onset == len(times):
                    break
                index, total = onset, np.zeros(covariances.shape[1:], complex)
                first = run.after(index)
                shared = first.snapshots - first.fresh_snapshots  # with windows before it, which are not in the sum
                self._open = Dwell(first, times[index], ends[index], headings[index], total, shared)
            dwell = self._open
            stop = max(int(np.searchsorted(ends, dwell.start + self._seconds + step / 2)), index + 1)
            last_heard = np.maximum.accumulate(np.where(heard[index:stop], ends[index:stop], dwell.end))
            silent = ends[index:stop] - last_heard >= min(BURST_GAP_SECONDS, self._seconds)
            over = silent | (np.abs(wrap(headings[index:stop] - dwell.heading)) > MOST_TURN_DEG)
            stop = index + int(over.argmax()) + 1 if over.any() else stop
            if count := np.count_nonzero(heard[index:stop]):
                summed = (
                    covariances[index:stop] if count == stop - index else covariances[index:stop][heard[index:stop]]
                )
                dwell.total += summed.sum(axis=0, dtype=complex)
                dwell.end, dwell.snapshots = last_heard[stop - index - 1], dwell.snapshots + count * run.fresh_snapshots
                dwell.overdrive |= bool(run.tags.overdrive)
                if not dwell.positions or dwell.positions[-1][1] != run.tags.position:
                    dwell.positions += (((times[index] + ends[stop - 1]) / 2, run.tags.position),)
            if over.any() or ends[stop - 1] >= dwell.start + self._seconds - step / 2:
                ended += self._close(goes_on=not over.any(), may_join=bool(silent[stop - index - 1]))
            index = stop
        return ended

    def finish(self) -> list[Dwell]:
        """End any open dwell."""
        return self._close(goes_on=False, may_join=True)

    def _close(self, goes_on: bool, may_join: bool) -> list[Dwell]:
        """The short remainder of a transmission would follow the fades, so it joins the dwell before it."""
        dwell, previous = self._open, self._previous
        self._open = self._previous = None
        if dwell is None or not is_certain(dwell.total, dwell.snapshots):
            return []
        follows = previous is not None and dwell.start - previous.end < BURST_GAP_SECONDS
        if previous and follows and may_join and dwell.end - dwell.start < self._seconds / 2:
            dwell = dwell.after(previous)
        self._previous, self._told_until = dwell if goes_on else None, dwell.end
        return [dwell]

    def _silences(self, ends: np.ndarray, first: int, stop: int) -> list[int]:
        """The idle windows from ``first`` to ``stop`` at which another dwell's length has passed in silence."""
        found = []
        while (first := max(int(np.searchsorted(ends, self._told_until + self._seconds)), first)) < stop:
            found.append(first)
            self._told_until, first = ends[first], first + 1
        return found


def is_certain(covariance: np.ndarray, snapshots: float) -> bool:
    """Whether the channels are more coherent than noise ever makes them, so that one dwell is proof enough.

    For independent channels, -(T - 1) log(1 - |r|^2) of each pair is exponential, and the sum is about gamma.
    """
    powers = covariance.diagonal().real
    coherences = np.abs(covariance) ** 2 / np.maximum(np.outer(powers, powers), np.finfo(float).tiny)
    np.fill_diagonal(coherences, 0)
    return -(snapshots - 1) * np.log(np.maximum(1 - coherences, 1e-9)).sum() / 2 > _least_evidence(len(powers))


@cache
def _least_evidence(channels: int) -> float:
    return float(gammainccinv(channels * (channels - 1) / 2, CHANCE))
