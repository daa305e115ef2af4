# SPDX-License-Identifier: GPL-3.0-or-later
"""The sky plot: straight up is the centre, and the horizon the rim."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PyQt5 import QtGui

from . import style
from .compass_rose import FADED, CompassRose, tinted
from .recent_sources import Bearing

MOST_TRAIL_POINTS = 1500
LABEL_RISE = 26  # pixels
RING_LABEL_DEG = 15  # between two spokes


def _radius(elevations: ArrayLike) -> np.ndarray:
    """A source under the horizon is drawn where its mirror image would be."""
    return np.clip(1 - np.abs(elevations) / 90, 0, 1)


class SkyView(CompassRose):
    """Each source as a dot in its two-sigma region, with its trail of the last ``seconds``."""

    def __init__(self, seconds: float) -> None:
        super().__init__((-180.0, 180.0))
        self._seconds = seconds
        self._trail: deque[Bearing] = deque(maxlen=MOST_TRAIL_POINTS)

    def show_bearings(self, bearings: Sequence[Bearing], now: float) -> None:
        raised = [bearing for bearing in bearings if bearing.elevation is not None]
        self._trail.extend(bearing for bearing in raised if bearing.heard == now)
        while self._trail and self._trail[0].heard < now - self._seconds:
            self._trail.popleft()
        super().show_bearings(raised, now)

    def draw_backdrop(self, painter: QtGui.QPainter) -> None:
        super().draw_backdrop(painter)
        painter.setPen(QtGui.QColor(style.IDLE))
        for elevation in (30, 60):
            painter.drawText(self.point(RING_LABEL_DEG, float(_radius(elevation))), f"{elevation}° up")

    def draw(self, painter: QtGui.QPainter) -> None:
        self._draw_trails(painter)
        for bearing in self.bearings:
            self._draw_source(painter, bearing, bearing.elevation or 0.0)

    def _draw_trails(self, painter: QtGui.QPainter) -> None:
        trail = np.array([(past.angle, past.elevation, past.identity or 0) for past in self._trail]).reshape(-1, 3)
        for identity in np.unique(trail[:, 2]):
            angles, elevations, _ = trail[trail[:, 2] == identity].T
            painter.setPen(QtGui.QPen(tinted(style.colour_of(int(identity)), FADED), 2.5))
            painter.drawPoints(self.polygon(angles, _radius(elevations)))

    def _draw_source(self, painter: QtGui.QPainter, bearing: Bearing, elevation: float) -> None:
        is_fresh = bearing.is_fresh(self.now)
        colour = style.colour_of(bearing.identity) if is_fresh else style.IDLE
        around = np.linspace(0, 2 * np.pi, 25)
        angles = bearing.angle + min(2 * bearing.sigma, 180) * np.cos(around)
        radii = _radius(np.maximum(abs(elevation) + 2 * bearing.elevation_sigma * np.sin(around), 0))
        place = self.point(bearing.angle, float(_radius(elevation)))
        painter.setPen(QtGui.QColor(colour))
        painter.setBrush(tinted(colour, 60))
        painter.drawPolygon(self.polygon(angles, radii))
        painter.setBrush(QtGui.QColor(colour if elevation >= 0 else style.BACKGROUND))
        painter.drawEllipse(place, 4, 4)
        name = f"#{bearing.identity}  " if bearing.identity else ""
        text = (
            f"{name}{style.degrees_text(abs(elevation), bearing.elevation_sigma)} {'up' if elevation >= 0 else 'down'}"
        )
        self.draw_label(painter, text, colour, place, LABEL_RISE)
