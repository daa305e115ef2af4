# SPDX-License-Identifier: GPL-3.0-or-later
"""The band against time, coloured by bearing."""

from collections import deque
from math import ceil
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt5 import QtCore

from ..surveying.colours import bearing_colours
from ..surveying.records import Waterfall
from . import style

ROWS, COLUMNS = 256, 512  # no more than the view has pixels, or scaling would drop a tone or a short burst
NEAR_COLUMNS, NEAR_ROWS = 5, 4  # how far a click may miss a signal


class WaterfallPicture:
    """The last ``seconds`` of a survey's waterfall, over every frequency that it has covered in that time.

    Where cells share a pixel, the strongest signal shows, so nothing narrow or brief is lost.

    Attributes:
        span: The lowest and highest frequency in Hz.
        tuned: The newest stretch's centre in Hz.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._stretches: deque[Waterfall] = deque()
        self._newest_row, self.span, self.tuned = 0, (-0.5, 0.5), 0.0
        self._cells = np.zeros((ROWS, COLUMNS), np.uint32)

    def add(self, stretch: Waterfall) -> None:
        if self._stretches and stretch.start < self._stretches[-1].start:
            self._stretches.clear()
        self._stretches.append(stretch)
        while self._stretches[0].start < stretch.start - self._seconds:
            self._stretches.popleft()
        low = min(past.rx_freq - past.rx_rate / 2 for past in self._stretches)
        high = max(past.rx_freq + past.rx_rate / 2 for past in self._stretches)
        newest_row = int(self._rows_at(stretch.start + len(stretch.angles) * stretch.row_seconds))
        repaints = (low, high) != self.span or len(self._stretches) == 1
        self._cells = np.roll(self._cells, newest_row - self._newest_row, axis=0)
        self._cells[: ROWS if repaints else max(newest_row - self._newest_row, 0)] = 0
        self._newest_row, self.span, self.tuned = newest_row, (low, high), stretch.rx_freq
        for past in self._stretches if repaints else [stretch]:
            self._paint(past)

    def colours(self, field_of_view: tuple[float, float]) -> np.ndarray:
        """RGB bytes [ROWS, COLUMNS, 3], newest row first."""
        colours = np.zeros((ROWS, COLUMNS, 3), np.uint8)
        levels_db, is_located = (self._cells >> 16 & 0x7FFF) / 256 - 20, self._cells >> 31 == 1
        greys = bearing_colours(np.full(128, np.nan), np.arange(128) - 20)
        colours[:] = greys[self._cells >> 24 & 0x7F]
        colours[is_located] = bearing_colours(_angles(self._cells[is_located]), levels_db[is_located], field_of_view)
        return colours

    def angle_near(self, frequency: float, age: float) -> float | None:
        """Of the strongest signal round ``frequency`` in Hz, ``age`` seconds ago."""
        row, column = max(int(self._rows_at(age)), 0), max(int(self._columns_at(frequency)), 0)
        rows, columns = (
            slice(max(at - far, 0), at + far + 1) for at, far in ((row, NEAR_ROWS), (column, NEAR_COLUMNS))
        )
        strongest = self._cells[rows, columns].max(initial=0)
        return float(_angles(strongest)) if strongest >> 31 else None

    def _rows_at(self, seconds: Any) -> Any:
        return seconds * ROWS / self._seconds

    def _columns_at(self, frequencies: Any) -> Any:
        return (frequencies - self.span[0]) * COLUMNS / (self.span[1] - self.span[0])

    def _paint(self, stretch: Waterfall) -> None:
        """A cell is one number that sorts by strength: a bit for a signal, 15 for the level, and 16 for the angle."""
        levels = np.clip((np.nan_to_num(stretch.levels_db) + 20) * 256, 0, 0x7FFF).astype(np.uint32)
        turns = (np.nan_to_num(stretch.angles) % 360 * (0xFFFF / 360)).astype(np.uint32)
        cells = np.isfinite(stretch.angles).astype(np.uint32) << 31 | levels << 16 | turns
        row_repeats = min(ceil(self._rows_at(stretch.row_seconds)), ROWS)
        column_repeats = ceil(COLUMNS * stretch.rx_rate / np.ptp(self.span) / cells.shape[1])
        cells = cells.repeat(row_repeats, axis=0).repeat(column_repeats, axis=1)
        times = stretch.start + (np.arange(len(cells)) + 0.5) * stretch.row_seconds / row_repeats
        frequencies = stretch.rx_freq + ((np.arange(cells.shape[1]) + 0.5) / cells.shape[1] - 0.5) * stretch.rx_rate
        rows = self._newest_row - self._rows_at(times).astype(int)
        places = rows[:, None] * COLUMNS + self._columns_at(frequencies).astype(int)
        np.maximum.at(self._cells.reshape(-1), places[rows < ROWS].ravel(), cells[rows < ROWS].ravel())


def _angles(cells: Any) -> Any:
    return ((cells & 0xFFFF) * (360 / 0xFFFF) + 180) % 360 - 180


class WaterfallView(pg.PlotWidget):
    """Draws a :class:`WaterfallPicture`, newest at the top, and shades the channel that is tuned."""

    clicked = QtCore.pyqtSignal(float, object)  # the frequency in Hz, and the angle there or None

    def __init__(self, field_of_view: tuple[float, float], seconds: float) -> None:
        super().__init__(background=style.BACKGROUND, enableMenu=False)
        self.picture, self.field_of_view, self._seconds = WaterfallPicture(seconds), field_of_view, seconds
        self._image = pg.ImageItem(axisOrder="row-major")
        self._channel = pg.LinearRegionItem(movable=False, brush="#ffffff20", pen="#ffffffa0")
        self._channel.hide()
        for item in (self._image, self._channel):
            self.addItem(item)
        self.invertY(True)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.setMinimumSize(COLUMNS + 70, ROWS + 80)
        self.setCursor(QtCore.Qt.PointingHandCursor)
        style.label_axes(self, "seconds ago", "MHz")
        self.scene().sigMouseClicked.connect(self._report_click)

    def redraw(self) -> None:
        low, high = np.divide(self.picture.span, 1e6)
        self._image.setImage(self.picture.colours(self.field_of_view), autoLevels=False)
        self._image.setRect(low, 0, high - low, self._seconds)
        self.setRange(xRange=(low, high), yRange=(-0.03 * self._seconds, self._seconds), padding=0)

    def mark_channel(self, frequency: float, bandwidth: float) -> None:
        self._channel.setRegion(((frequency - bandwidth / 2) / 1e6, (frequency + bandwidth / 2) / 1e6))
        self._channel.show()

    def _report_click(self, event: Any) -> None:
        if self.getViewBox().sceneBoundingRect().contains(event.scenePos()):
            place = self.getViewBox().mapSceneToView(event.scenePos())
            self.clicked.emit(place.x() * 1e6, self.picture.angle_near(place.x() * 1e6, place.y()))
