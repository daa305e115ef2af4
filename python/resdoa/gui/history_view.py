# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings against time."""

from collections import deque

import numpy as np
import pyqtgraph as pg

from ..streams.reports import Report
from . import style

MAX_POINTS = 6000  # of each colour


class HistoryView(pg.PlotWidget):
    """The last ``seconds`` of bearings, over the true angles where they are known."""

    def __init__(self, surrounds: bool, seconds: float) -> None:
        super().__init__(background=style.BACKGROUND, enableMenu=False)
        limit, step = (180, 60) if surrounds else (90, 30)
        self._seconds = seconds
        self._series: dict[str, tuple[deque[tuple[float, float]], pg.PlotCurveItem]] = {}
        self.setRange(xRange=(-seconds, 0), yRange=(-limit, limit), padding=0.02)
        self.setMouseEnabled(False, True)
        self.hideButtons()
        self.showGrid(True, True, 0.25)
        self.getAxis("left").setTickSpacing(levels=[(step, 0)])
        for side, label in (("left", "degrees"), ("bottom", "seconds")):
            self.setLabel(side, label, color=style.TEXT)
            self.getAxis(side).setTextPen(style.TEXT)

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
            # Short dashes draw many times faster than scatter symbols.
            curve.setData(times - now + np.resize([0, self._seconds / 500], len(times)), angles, skipFiniteCheck=True)

    def _points(self, colour: str, width: int) -> deque[tuple[float, float]]:
        if colour not in self._series:
            curve = pg.PlotCurveItem(connect="pairs", pen=pg.mkPen(colour, width=width))
            curve.setZValue(-width)
            self.addItem(curve)
            self._series[colour] = deque(maxlen=MAX_POINTS), curve
        return self._series[colour][0]
