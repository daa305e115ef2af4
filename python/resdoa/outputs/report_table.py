# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports as a table for people to read."""

import time
from datetime import datetime, timezone

import numpy as np

from ..streams.reports import Report, Reports

LONGEST_SILENCE = 5.0  # seconds on the clock, after which idle windows get their line, to show that it still runs
EARLIEST_DATE = 1e9  # an earlier rx_time counts from a radio's start, not from 1970
LATEST_DATE = 1e11


class ReportTable:
    """Gives a line for each window with a source, and folds idle windows in a row into one line.

    Args:
        sample_rate: In Hz. It times windows that have no ``rx_time``.
    """

    def __init__(self, sample_rate: float | None = None) -> None:
        self._sample_rate = sample_rate
        self._started = False
        self._idle: Report | None = None
        self._idle_windows, self._idle_since = 0, 0.0

    def lines(self, reports: Reports) -> str:
        """The lines that ``reports`` complete, after the heading if they are the first."""
        lines = []
        if not self._started and len(reports):
            self._started = True
            lines.append(self._heading(reports[0]))
        firsts = np.flatnonzero(_starts_a_line(reports))
        for report, windows in zip(reports[firsts], np.diff(firsts, append=len(reports)).tolist(), strict=True):
            if self._idle and (report.angles or _state(report) != _state(self._idle)):
                lines.append(self.finish())
            if report.angles:
                lines.append(self._line(report, _sources(report)))
                continue
            if not self._idle:
                self._idle, self._idle_since = report, time.monotonic()
            self._idle_windows += windows
        if time.monotonic() - self._idle_since > LONGEST_SILENCE:
            lines.append(self.finish())
        return "".join(lines)

    def finish(self) -> str:
        """The line of any idle windows that are being held back."""
        first, windows = self._idle, self._idle_windows
        self._idle, self._idle_windows = None, 0
        if first is None:
            return ""
        finding = "no source" if first.valid else "invalid"
        return self._line(first, finding if windows == 1 else f"{finding} in {windows:,} windows")

    def _heading(self, first: Report) -> str:
        dated = first.rx_time and EARLIEST_DATE < first.rx_time.seconds < LATEST_DATE
        clock = "time, UTC" if dated else "seconds" if first.rx_time or self._sample_rate else ""
        elevation = ", elevation +- sigma" * (first.elevations is not None)
        return f"{'offset':>12}  {clock:>{len(self._time(first))}}   fit  angles: degrees +- sigma{elevation} (SNR)\n"

    def _time(self, report: Report) -> str:
        if report.rx_time:
            seconds = float(report.rx_time)
        elif self._sample_rate:
            seconds = report.offset / self._sample_rate
        else:
            return ""
        if EARLIEST_DATE < seconds < LATEST_DATE:
            return datetime.fromtimestamp(seconds, timezone.utc).strftime("%H:%M:%S.%f")[:-2]
        return f"{seconds:10.4f}"

    def _line(self, report: Report, finding: str) -> str:
        notes = ["uncalibrated"] * (report.calibrated is False) + ["overdrive"] * bool(report.overdrive)
        notes += [f"channel {channel} is bad" for channel in report.bad_channels or ()]
        notes += ["stale fix"] * bool(report.stale_fix)
        return "  ".join([f"{report.offset:12d}", self._time(report), f"{report.fit:.2f}", finding, *notes]) + "\n"


_STATE = ("valid", "rx_freq", "calibrated", "overdrive", "bad_channels", "stale_fix")


def _state(report: Report) -> list[object]:
    """What idle windows must share to share a line."""
    return [getattr(report, name) for name in _STATE]


def _starts_a_line(reports: Reports) -> np.ndarray:
    """[N] false for an idle window that is like the one before."""
    starts = reports.counts > 0
    starts[1:] |= (reports.counts[:-1] > 0) | reports.changes(_STATE)
    starts[:1] = True
    return starts


def _sources(report: Report) -> str:
    texts = []
    for index, angle in enumerate(report.angles):
        text = f"{angle:7.2f} +- {report.sigmas[index]:.2f}"
        if report.aliases:
            text += "".join(f" or {alias:.2f}" for alias in report.aliases[index])
        if report.elevations and report.elevation_sigmas:
            text += f", {report.elevations[index]:5.2f} +- {report.elevation_sigmas[index]:.2f} up"
        texts.append(f"{text} ({report.snr_db[index]:.1f} dB)")
    return "  ".join(texts)
