# SPDX-License-Identifier: GPL-3.0-or-later
"""A picture of a run's bearings over time."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..arrays.array import Array
from ..errors import ParameterError
from ..streams.reports import Report

SUFFIXES = (".png", ".svg", ".pdf")
MAX_POINTS = 100_000


class BearingPlot:
    """Collects bearings, thinning them evenly so that a run of any length fits in the same memory."""

    def __init__(self, path: Path, array: Array, sample_rate: float | None) -> None:
        if path.suffix.lower() not in SUFFIXES or not path.parent.is_dir():
            raise ParameterError(f"cannot draw to {path}: give a {', '.join(SUFFIXES)} file in a folder that exists")
        self._path, self._array, self._sample_rate = path, array, sample_rate
        self._windows: list[list[tuple[float, float, float]]] = []
        self._seen, self._stride, self._end = 0, 1, -1

    def add(self, report: Report) -> None:
        self._end = report.offset
        if report.angles:
            if self._seen % self._stride == 0:
                self._windows.append(
                    [(report.offset, *source) for source in zip(report.angles, report.snr_db, strict=True)]
                )
            self._seen += 1
            if len(self._windows) >= MAX_POINTS:
                self._windows, self._stride = self._windows[::2], 2 * self._stride

    def save(self) -> None:
        if self._end < 0:
            return
        offsets, angles, snr_db = np.reshape([point for window in self._windows for point in window], (-1, 3)).T
        unit, limit = self._sample_rate or 1, 180 if self._array.surrounds else 90
        figure = Figure(figsize=(10, 4.5), layout="constrained")
        axes = figure.subplots()
        dots = axes.scatter(
            offsets / unit, angles, c=snr_db, s=4 if len(angles) > 500 else 20, linewidths=0, rasterized=True
        )
        axes.set(ylim=(-limit, limit), yticks=np.linspace(-limit, limit, 7), ylabel="degrees clockwise from forward")
        axes.set(xlabel="seconds of samples" if self._sample_rate else "samples", title=str(self._array))
        axes.set_xlim(-0.02 * max(self._end, 1) / unit, 1.02 * max(self._end, 1) / unit)
        axes.grid(alpha=0.3)
        figure.colorbar(dots, label="SNR, dB")
        figure.savefig(self._path)
