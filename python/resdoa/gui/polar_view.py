# SPDX-License-Identifier: GPL-3.0-or-later
"""The view from above: forward is up and angles run clockwise."""

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PyQt5 import QtWidgets

from ..streams.reports import Report
from . import style

HUB = 0.06  # radius of a zero in the spectrum
LEAST_WEDGE_DEG, WIDEST_WEDGE_DEG = 0.5, 45


def _points(angles: ArrayLike, radii: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    return np.sin(np.radians(angles)) * radii, np.cos(np.radians(angles)) * radii


def _rays(angles: ArrayLike, inner: float, outer: float) -> tuple[np.ndarray, np.ndarray]:
    """Points that draw a radial line at each angle when connected in pairs."""
    doubled = np.repeat(angles, 2)
    return _points(doubled, np.resize([inner, outer], len(doubled)))


class PolarView(pg.PlotWidget):
    """A whole dial for a circle and the front half for a line, with the spectrum, bearings and true angles."""

    def __init__(self, surrounds: bool) -> None:
        super().__init__(background=style.BACKGROUND, enableMenu=False)
        self._limit = limit = 180 if surrounds else 90
        self.setAspectLocked(True)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        for side in ("left", "bottom"):
            self.hideAxis(side)
        self.setRange(xRange=(-1.2, 1.2), yRange=(-1.17 if surrounds else -0.08, 1.17), padding=0)
        self._around = np.arange(-limit, limit + 1)
        for radius in (1 / 3, 2 / 3, 1):
            self.addItem(pg.PlotCurveItem(*_points(self._around, radius), pen=style.GRID, antialias=True))
        spokes = np.arange(limit, -limit - (not surrounds), -30)
        self.addItem(pg.PlotCurveItem(*_rays(spokes, HUB, 1), connect="pairs", pen=style.GRID, antialias=True))
        for angle in spokes:
            label = pg.TextItem(f"{angle}°", style.TEXT, anchor=(0.5, 0.5))
            label.setPos(*_points(angle, 1.1))
            self.addItem(label)
        self._spectrum = self._shape(style.SPECTRUM, 110)
        self._truth = pg.PlotCurveItem(connect="pairs", pen=pg.mkPen(style.TRUTH, width=3), antialias=True)
        self.addItem(self._truth)
        self._bearings: list[tuple[QtWidgets.QGraphicsPathItem, pg.TextItem]] = []

    def show_spectrum(self, spectrum: np.ndarray | None) -> None:
        levels = np.zeros(len(self._around)) if spectrum is None else spectrum[self._around]
        self._spectrum.setPath(pg.arrayToQPath(*_points(self._around, HUB + (1 - HUB) * levels)))

    def show_report(self, report: Report | None) -> None:
        """Each bearing as a wedge two sigmas to either side, with its angle and SNR."""
        angles = report.angles if report else []
        self._truth.setData(*_rays(np.array((report and report.truth) or (), float), 0.97, 1.05))
        while len(self._bearings) < len(angles):
            label = pg.TextItem(anchor=(0.5, 0.5))
            label.setZValue(10)
            self.addItem(label)
            self._bearings.append((self._shape(style.BEARING, 150), label))
        ranks = np.argsort(np.argsort(angles))
        for index, (wedge, label) in enumerate(self._bearings):
            wedge.setVisible(index < len(angles))
            label.setVisible(index < len(angles))
            if report and index < len(angles):
                angle, reach = angles[index], np.clip(2 * report.sigmas[index], LEAST_WEDGE_DEG, WIDEST_WEDGE_DEG)
                arc = np.linspace(angle - reach, angle + reach, 12)
                wedge.setPath(pg.arrayToQPath(*_points([angle, *arc, angle], [0, *np.ones(len(arc)), 0])))
                identity = report.ids[index] if report.ids else None
                self._paint(wedge, style.colour_of(identity), 150)
                name = "" if identity is None else f"\n#{identity}"
                label.setText(f"{angle:.1f}°\n{round(report.snr_db[index])} dB{name}", style.colour_of(identity))
                # Beside the wedge, on alternate sides, so that neighbours stay legible.
                beside = angle + (12 if ranks[index] % 2 else -12)
                beside = beside if self._limit == 180 else np.clip(beside, -78, 78)
                label.setPos(*_points(beside, 0.84 - 0.2 * (ranks[index] // 2 % 2)))

    def _shape(self, colour: str, opacity: int) -> QtWidgets.QGraphicsPathItem:
        shape = QtWidgets.QGraphicsPathItem()
        self._paint(shape, colour, opacity)
        self.addItem(shape)
        return shape

    @staticmethod
    def _paint(shape: QtWidgets.QGraphicsPathItem, colour: str, opacity: int) -> None:
        shape.setPen(pg.mkPen(colour))
        shape.setBrush(pg.mkBrush(f"{colour}{opacity:02x}"))
