# SPDX-License-Identifier: GPL-3.0-or-later
"""The dial: the spectrum, and each bearing as a wedge two sigmas to either side."""

from collections.abc import Sequence

import numpy as np
from PyQt5 import QtCore, QtGui

from ..arrays.directions import wrap
from ..surveying.colours import bearing_colours
from . import style
from .compass_rose import FADED, CompassRose, tinted
from .recent_sources import Bearing

HUB = 0.06  # radius of a zero in the spectrum
LEAST_WEDGE_DEG, WIDEST_WEDGE_DEG = 0.5, 45
LABEL_RADIUS, MOST_LABELS = 0.6, 10
TEXT_SECONDS = 0.3  # digits that change at every frame cannot be read
SNAP_DEG = 8.0  # a click this near a bearing means that bearing
HUE_STEP_DEG = 5


class DialView(CompassRose):
    """A whole dial for an array that sees all round, and the front half for a line.

    Attributes:
        spectrum: 360 levels from 0 to 1, or None.
        truth: A simulation's true angles.
        aim: The angle last clicked, or None.
    """

    clicked = QtCore.pyqtSignal(float, object)  # the angle, and the Bearing there or None

    def __init__(self, field_of_view: tuple[float, float]) -> None:
        super().__init__(field_of_view)
        self.spectrum: np.ndarray | None = None
        self.truth: Sequence[float] = ()
        self.aim: float | None = None
        self._shows_hues = False
        self._texts: list[tuple[float, str]] = []
        self._written = 0.0

    def show_hues(self) -> None:
        """Make the rim the key to a waterfall's colours."""
        self._shows_hues, self.backdrop = True, None

    def draw_backdrop(self, painter: QtGui.QPainter) -> None:
        super().draw_backdrop(painter)
        if self._shows_hues:
            self._draw_hues(painter)

    def draw(self, painter: QtGui.QPainter) -> None:
        if self.spectrum is not None:
            radii = HUB + (1 - HUB) * self.spectrum[np.rint(self.around).astype(int) % 360]
            painter.setPen(QtGui.QColor(style.SPECTRUM))
            painter.setBrush(tinted(style.SPECTRUM, 110))
            painter.drawPolygon(self.polygon(self.around, radii))
        for bearing in reversed(self.bearings):
            self._draw_wedge(painter, bearing)
        painter.setPen(QtGui.QPen(QtGui.QColor(style.TRUTH), 3))
        for angle in self.truth:
            painter.drawLine(self.point(angle, 0.96), self.point(angle, 1.02))
        if self.aim is not None:
            painter.setPen(QtCore.Qt.NoPen)
            painter.setBrush(QtGui.QColor("white"))
            painter.drawPolygon(self.polygon(self.aim + np.array([0, -2.5, 2.5]), [0.9, 1, 1]))
        self._draw_labels(painter)

    def mousePressEvent(self, event: QtGui.QMouseEvent) -> None:
        away = event.localPos() - self.centre
        angle = float(np.degrees(np.arctan2(away.x(), -away.y())))
        nearest = min(self.bearings, key=lambda bearing: abs(wrap(bearing.angle - angle)), default=None)
        if nearest and abs(wrap(nearest.angle - angle)) <= SNAP_DEG:
            self.clicked.emit(nearest.angle, nearest)
        elif abs(wrap(angle - np.mean(self.field_of_view))) <= np.ptp(self.field_of_view) / 2:
            self.clicked.emit(angle, None)

    def _draw_labels(self, painter: QtGui.QPainter) -> None:
        foremost = sorted(self.bearings, key=lambda bearing: (not bearing.is_fresh(self.now), -bearing.snr_db))
        # In a steady order, or labels would swap places whenever their strengths do.
        ordered = sorted(foremost[:MOST_LABELS], key=lambda bearing: (not bearing.is_fresh(self.now), bearing.angle))
        angles, written_angles = [bearing.angle for bearing in ordered], [angle for angle, _ in self._texts]
        has_moved = len(angles) != len(written_angles) or not np.allclose(angles, written_angles, 0, SNAP_DEG)
        if has_moved or self.now - self._written > TEXT_SECONDS:
            self._texts, self._written = [(bearing.angle, self._text_of(bearing)) for bearing in ordered], self.now
        for bearing, (_, text) in zip(ordered, self._texts, strict=True):
            colour = style.colour_of(bearing.identity) if bearing.is_fresh(self.now) else style.IDLE
            self.draw_label(painter, text, colour, self.point(bearing.angle, LABEL_RADIUS))

    def _text_of(self, bearing: Bearing) -> str:
        details = [f"#{bearing.identity}"] if bearing.identity else []
        if not bearing.is_fresh(self.now):
            details.append(style.age_text(self.now - bearing.heard))
        elif np.isfinite(bearing.snr_db):
            details.append(f"{round(bearing.snr_db)} dB")
        lines = [style.degrees_text(bearing.angle, bearing.sigma), "  ".join(details)]
        if bearing.aliases:
            lines.append("or " + ", ".join(f"{round(alias)}°" for alias in bearing.aliases))
        return "\n".join(filter(None, lines))

    def _draw_wedge(self, painter: QtGui.QPainter, bearing: Bearing) -> None:
        colour, is_fresh = style.colour_of(bearing.identity), bearing.is_fresh(self.now)
        reach = np.clip(2 * bearing.sigma, LEAST_WEDGE_DEG, WIDEST_WEDGE_DEG)
        outline = tinted(colour, 255 if is_fresh else FADED)
        painter.setPen(outline)
        painter.setBrush(tinted(colour, 120 if is_fresh else FADED // 3))
        painter.drawPolygon(self.polygon(bearing.angle + np.r_[0, np.linspace(-reach, reach, 12)], np.r_[0, [1] * 12]))
        if reach > SNAP_DEG:
            painter.drawLine(self.centre, self.point(bearing.angle, 1))
        painter.setPen(QtGui.QPen(outline, 1.5, QtCore.Qt.DashLine))
        for alias in bearing.aliases:
            painter.drawLine(self.centre, self.point(alias, 1))

    def _draw_hues(self, painter: QtGui.QPainter) -> None:
        starts = np.arange(*self.field_of_view, HUE_STEP_DEG)
        hues = bearing_colours(starts + HUE_STEP_DEG / 2, field_of_view=self.field_of_view).tolist()
        for start, hue in zip(starts, hues, strict=True):
            painter.setPen(QtGui.QPen(QtGui.QColor(*hue), 5))
            painter.drawLine(self.point(start, 1), self.point(start + HUE_STEP_DEG, 1))
