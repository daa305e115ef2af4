# SPDX-License-Identifier: GPL-3.0-or-later
"""A picture of a run's bearings over time."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..arrays.array import Array
from ..arrays.view import view_of
from ..storage import picture_path
from ..streams.reports import Reports

MAX_WINDOWS = 100_000


class BearingPlot:
    """Collects bearings, thinning them evenly so that a run of any length fits in the same memory."""

    def __init__(self, path: Path, array: Array, sample_rate: float | None) -> None:
        self._path, self._array, self._sample_rate = picture_path(path), array, sample_rate
        self._points = [np.zeros((0, 5))]  # the window's number, its time, and a source's angle, elevation and SNR
        self._seen, self._stride, self._end = 0, 1, -1.0
        self._first_time: float | None = None

    def add(self, reports: Reports) -> None:
        self._end = self._times(reports).max(initial=self._end)
        heard = reports[reports.counts > 0]
        numbers = self._seen + np.arange(len(heard))
        self._seen += len(heard)
        rows, sources = np.nonzero(np.isfinite(heard["angles"]) & (numbers % self._stride == 0)[:, None])
        if len(rows):
            found = (heard[name][rows, sources] for name in ("angles", "elevations", "snr_db"))
            self._points.append(np.column_stack([numbers[rows], self._times(heard)[rows], *found]))
        while self._seen > MAX_WINDOWS * self._stride:
            self._stride *= 2
            points = np.concatenate(self._points)
            self._points = [points[points[:, 0] % self._stride == 0]]

    def _times(self, reports: Reports) -> np.ndarray:
        """[N] seconds of samples; with no sample rate, seconds by the stream's clock, or else samples."""
        if self._sample_rate or not len(reports) or np.isnan(clock := reports.times()).any():
            return reports["offset"] / (self._sample_rate or 1)
        if self._first_time is None:
            self._first_time = float(clock[0])
        return clock - self._first_time

    def save(self) -> None:
        if self._end < 0:
            return
        _, times, angles, elevations, snr_db = np.concatenate(self._points).T
        panels = [(angles, view_of(angles, self._array.field_of_view), "degrees clockwise from forward")]
        if np.isfinite(elevations).any():
            panels.append((elevations, (0 if self._array.is_flat else -90, 90), "degrees up"))
        figure = Figure(figsize=(10, 2 + 2.5 * len(panels)), layout="constrained")
        column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for axes, (values, (low, high), label) in zip(column, panels, strict=True):
            size = 4 if len(values) > 500 else 20
            turned = low + (values - low) % 360  # a line's view may reach past 180
            dots = axes.scatter(times, turned, c=snr_db, s=size, linewidths=0, rasterized=True)
            axes.set(ylim=(low, high), yticks=np.linspace(low, high, 7), ylabel=label)
            axes.grid(alpha=0.3)
        column[0].set_title(textwrap.shorten(str(self._array).replace(";", "; "), 90), parse_math=False)
        counted = "seconds of samples" if self._sample_rate else "samples"
        column[-1].set_xlabel(counted if self._first_time is None else "seconds")
        column[-1].set_xlim(-0.02 * (self._end or 1), 1.02 * (self._end or 1))
        figure.colorbar(dots, ax=column, label="SNR, dB")
        figure.savefig(self._path)
