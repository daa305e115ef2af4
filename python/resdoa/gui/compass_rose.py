# SPDX-License-Identifier: GPL-3.0-or-later
"""What the dial and the sky plot share: a view from above, with forward up and angles running clockwise."""

from collections.abc import Sequence
from itertools import chain, product

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PyQt5 import QtCore, QtGui, QtWidgets

from ..arrays.directions import wrap
from . import style
from .recent_sources import Bearing

SPOKE_DEG = 30
MARGIN_X, MARGIN_Y, TICK_GAP = 48, 28, 6  # pixels round the rim, for its numbers
LABEL_PADDING = 4
LABEL_SHIFTS = sorted(product(range(-200, 201, 50), range(-160, 161, 20)), key=lambda pixels: np.hypot(*pixels))
FADED = 110  # opacity of a source that has stopped, of 255


def tinted(colour: str, opacity: int) -> QtGui.QColor:
    tint = QtGui.QColor(colour)
    tint.setAlpha(opacity)
    return tint


class CompassRose(QtWidgets.QWidget):
    """Draws the grid of a ``field_of_view``, and lays labels out on it. A radius of 1 is the rim.

    Attributes:
        bearings: What it shows.
        labels: The text and place of each label, as last drawn.
        backdrop: The grid, or None if it is to be drawn anew.
    """

    def __init__(self, field_of_view: tuple[float, float]) -> None:
        super().__init__()
        self.bearings: Sequence[Bearing] = ()
        self.labels: list[tuple[str, QtCore.QRectF]] = []
        self.backdrop: QtGui.QPixmap | None = None
        self.cover(field_of_view)
        self.now, self.centre, self.radius = 0.0, QtCore.QPointF(), 1.0
        self.setSizePolicy(QtWidgets.QSizePolicy.Expanding, QtWidgets.QSizePolicy.Expanding)
        self.setMinimumSize(340, 250)

    def cover(self, field_of_view: tuple[float, float]) -> None:
        self.field_of_view, self.backdrop = field_of_view, None
        self.around = np.linspace(*field_of_view, round(np.ptp(field_of_view)) + 1)

    def show_bearings(self, bearings: Sequence[Bearing], now: float) -> None:
        self.bearings, self.now = bearings, now
        self.update()

    def draw(self, painter: QtGui.QPainter) -> None:
        """Draw what lies over the grid."""
        raise NotImplementedError

    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        self.labels, scale = [], self.devicePixelRatioF()
        if self.backdrop is None or self.backdrop.size() != self.size() * scale:
            self._fit()
            self.backdrop = QtGui.QPixmap(self.size() * scale)
            self.backdrop.setDevicePixelRatio(scale)
            self.backdrop.fill(QtGui.QColor(style.BACKGROUND))
            with QtGui.QPainter(self.backdrop) as painter:
                painter.setRenderHint(QtGui.QPainter.Antialiasing)
                painter.setFont(self.font())
                self.draw_backdrop(painter)
        with QtGui.QPainter(self) as painter:
            painter.drawPixmap(0, 0, self.backdrop)
            painter.setRenderHint(QtGui.QPainter.Antialiasing)
            self.draw(painter)

    def point(self, angle: float, radius: float) -> QtCore.QPointF:
        turn = np.radians(angle)
        return self.centre + QtCore.QPointF(np.sin(turn), -np.cos(turn)) * (radius * self.radius)

    def polygon(self, angles: ArrayLike, radii: ArrayLike) -> QtGui.QPolygonF:
        turns, pixels = np.radians(angles), np.multiply(radii, self.radius)
        return pg.functions.arrayToQPolygonF(np.sin(turns) * pixels, -np.cos(turns) * pixels).translated(self.centre)

    def draw_label(
        self, painter: QtGui.QPainter, text: str, colour: str, target: QtCore.QPointF, rise: int = 0
    ) -> None:
        """Write ``text`` on a dark plate ``rise`` pixels above ``target``, or at the nearest free place."""
        size = QtCore.QSizeF(self.fontMetrics().size(0, text)) + QtCore.QSizeF(2 * LABEL_PADDING, LABEL_PADDING)
        plates = (self._plate_at(target + QtCore.QPointF(x, y - rise), size) for x, y in LABEL_SHIFTS)
        first = next(plates)
        plate = next(filter(self._is_free, chain([first], plates)), first)
        painter.setPen(tinted(colour, FADED))
        painter.drawLine(target, plate.center())
        painter.setBrush(QtGui.QColor(style.BACKGROUND))
        painter.drawRoundedRect(plate, 3, 3)
        painter.setPen(QtGui.QColor(colour))
        painter.drawText(plate, QtCore.Qt.AlignCenter, text)
        self.labels.append((text, plate))

    def _plate_at(self, middle: QtCore.QPointF, size: QtCore.QSizeF) -> QtCore.QRectF:
        left = min(max(middle.x() - size.width() / 2, 1), self.width() - size.width() - 1)
        top = min(max(middle.y() - size.height() / 2, 1), self.height() - size.height() - 1)
        return QtCore.QRectF(QtCore.QPointF(round(left), round(top)), size)

    def _is_free(self, plate: QtCore.QRectF) -> bool:
        return not any(plate.intersects(other) for _, other in self.labels)

    def _fit(self) -> None:
        turns = np.radians(self.around)
        across, down = np.append(np.sin(turns), 0), np.append(-np.cos(turns), 0)
        room = (self.width() - 2 * MARGIN_X) / np.ptp(across), (self.height() - 2 * MARGIN_Y) / np.ptp(down)
        self.radius = max(min(room), 1)
        middle = QtCore.QPointF(across.min() + across.max(), down.min() + down.max()) / 2
        self.centre = QtCore.QPointF(self.width(), self.height()) / 2 - middle * self.radius

    def draw_backdrop(self, painter: QtGui.QPainter) -> None:
        """Draw what stays the same from frame to frame."""
        low, high = self.field_of_view
        ticks = np.arange(np.ceil(low / SPOKE_DEG), high // SPOKE_DEG + 1) * SPOKE_DEG
        ticks = ticks[1:] if high - low >= 360 else ticks
        painter.setPen(QtGui.QColor(style.GRID))
        for radius in (1 / 3, 2 / 3, 1):
            painter.drawPolyline(self.polygon(self.around, radius))
        for angle in {*ticks, low, high}:
            painter.drawLine(self.centre, self.point(angle, 1))
        painter.setPen(QtGui.QColor(style.TEXT))
        for angle in ticks:
            text, turn = f"{round(float(wrap(angle)))}°", np.radians(angle)
            box = QtCore.QRectF(QtCore.QPointF(), QtCore.QSizeF(self.fontMetrics().size(0, text)))
            clearance = QtCore.QPointF(np.sin(turn) * box.width(), -np.cos(turn) * box.height()) / 2
            box.moveCenter(self.point(angle, 1 + TICK_GAP / self.radius) + clearance)
            painter.drawText(box, QtCore.Qt.AlignCenter | QtCore.Qt.TextDontClip, text)
