# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings against time."""

from collections import deque

import numpy as np
import pyqtgraph as pg

from ..arrays.directions import wrap
from ..streams.reports import Report
from . import style

MAX_POINTS = 6000  # of each colour


class HistoryView(pg.PlotWidget):
    """The last ``seconds`` of bearings, over the true angles where they are known."""

    def __init__(self, field_of_view: tuple[float, float], seconds: float) -> None:
        super().__init__(background=style.BACKGROUND, enableMenu=False)
        self._seconds = seconds
        self._series: dict[str, tuple[deque[tuple[float, float]], pg.PlotCurveItem]] = {}
        self.setMouseEnabled(False, True)
        self.hideButtons()
        self.showGrid(True, True, 0.25)
        style.label_axes(self, "degrees", "seconds")
        self.cover(field_of_view)

    def cover(self, field_of_view: tuple[float, float]) -> None:
        low, high = field_of_view
        self._ahead = (low + high) / 2
        self.setRange(xRange=(-self._seconds, 0), yRange=field_of_view, padding=0.04)
        ticks = np.arange(-360, 360, 60 if high - low >= 360 else 30)
        self.getAxis("left").setTicks([[(tick, f"{wrap(tick):.0f}") for tick in ticks.tolist()]])

    def add(self, time: float, report: Report) -> None:
        for angle in report.truth or ():
            self._points(style.TRUTH, 1).append((time, angle))
        for index, angle in enumerate(report.angles):
            self._points(style.colour_of(report.ids[index] if report.ids else None), 3).append((time, angle))

    def redraw(self, now: float) -> None:
        for points, curve in self._series.values():
            while points and points[0][0] < now - self._seconds:
                points.popleft()
            times, angles = np.repeat(np.array(points).reshape(-1, 2), 2, axis=0).T
            angles = self._ahead + wrap(angles - self._ahead)  # a line's view may reach past 180
            # Short dashes draw many times faster than scatter symbols.
            curve.setData(times - now + np.resize([0, self._seconds / 500], len(times)), angles, skipFiniteCheck=True)

    def _points(self, colour: str, width: int) -> deque[tuple[float, float]]:
        if colour not in self._series:
            curve = pg.PlotCurveItem(connect="pairs", pen=pg.mkPen(colour, width=width))
            curve.setZValue(-width)
            self.addItem(curve)
            self._series[colour] = deque(maxlen=MAX_POINTS), curve
        return self._series[colour][0]
