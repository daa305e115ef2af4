# SPDX-License-Identifier: GPL-3.0-or-later
"""The whole display: the dial, the history and a status line, with the sky plot and the band once there is data."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from PyQt5 import QtCore, QtGui, QtWidgets

from ..arrays.view import view_of
from ..streams.reports import Reports
from ..surveying.records import Emitter, Waterfall
from . import style
from .clicks import commands_for, emitter_at
from .dial_view import DialView
from .emitter_table import EmitterTable
from .history_view import HistoryView
from .recent_sources import Bearing, Bearings
from .sky_view import SkyView
from .status import faults_of, status_of
from .waterfall_view import COLUMNS, NEAR_COLUMNS, WaterfallView

FRAME_MILLISECONDS = 50
FRAMES_PER_HISTORY = 2
SILENT_SECONDS = 2.5
FAULT_SECONDS = 1.5  # long enough to read a fault that showed in one window
MOST_WAITING = 256  # messages of a kind between two frames
LONGEST_WATERFALL_SECONDS = 10.0

Item = TypeVar("Item")


def _drained(queue: deque[Item]) -> Iterator[Item]:
    return (queue.popleft() for _ in range(len(queue)))


class BearingWidget(QtWidgets.QFrame):
    """Any thread may append to its four queues at any rate. It draws the newest on its own timer.

    Args:
        field_of_view: The array's least and greatest angle.
        title: Shown above the plots.
        history: Seconds of bearings to show.
        explain: Says what keeps good data from coming, or gives an empty text if it knows of nothing.
    """

    commanded = QtCore.pyqtSignal(dict)

    def __init__(
        self, field_of_view: tuple[float, float], title: str, history: float, explain: Callable[[], str] = str
    ) -> None:
        super().__init__()
        self.batches: deque[Reports] = deque(maxlen=MOST_WAITING)
        self.spectra: deque[np.ndarray] = deque(maxlen=1)
        self.stretches: deque[Waterfall] = deque(maxlen=MOST_WAITING)
        self.emitter_lists: deque[Sequence[Emitter]] = deque(maxlen=1)
        self._bearings, self._explain = Bearings(history), explain
        self._faults: dict[str, float] = {}
        self._heard: float | None = None
        self.frames = 0

        self.dial, self.sky = DialView(field_of_view), SkyView(history)
        self.history = HistoryView(field_of_view, history)
        self.waterfall = WaterfallView(field_of_view, min(history, LONGEST_WATERFALL_SECONDS))
        self.table, self.status = EmitterTable(field_of_view), QtWidgets.QLabel()
        self._lay_out(title, surrounds=np.ptp(field_of_view) >= 360)
        self.dial.clicked.connect(self._aim)
        self.waterfall.clicked.connect(self._tune_to_place)
        self.table.chosen.connect(self._tune_to_emitter)
        self.timer = QtCore.QTimer(self, timeout=self.refresh)
        self.timer.start(FRAME_MILLISECONDS)

    def refresh(self, now: float | None = None) -> None:
        """Draw what has come. ``now`` is in seconds, and left out is the present."""
        now = time.monotonic() if now is None else now
        if self.batches or self.stretches or self.emitter_lists:
            self._heard = now
        self._take_band()
        if self.batches:
            self._take_reports(Reports.concatenate(list(_drained(self.batches))), now)
        if self.spectra:
            self.dial.spectrum = self.spectra.pop()
        shown = self._bearings.shown(now)
        if any(bearing.elevation is not None for bearing in shown):
            self._reveal(self.sky)
        for view in (self.dial, self.sky):
            view.show_bearings(shown, now)
        if self.frames % FRAMES_PER_HISTORY == 0:
            self.history.redraw(now)
            self._write_status(shown, now)
        self.frames += 1

    def showEvent(self, event: QtGui.QShowEvent) -> None:
        self._widen_window()
        super().showEvent(event)

    def _lay_out(self, title: str, surrounds: bool) -> None:
        heading = QtWidgets.QLabel(title)
        heading.setStyleSheet(f"color: {style.TEXT}; font-weight: bold")
        for label in (heading, self.status):
            label.setTextFormat(QtCore.Qt.PlainText)
            label.setWordWrap(True)
        self._plots = QtWidgets.QGridLayout()
        for column, (view, stretch) in enumerate(((self.dial, 2 if surrounds else 3), (self.history, 2))):
            self._plots.addWidget(view, 0, 2 * column + 1)
            self._plots.setColumnStretch(2 * column + 1, stretch)
        for view, row, column in ((self.waterfall, 0, 0), (self.table, 1, 0), (self.sky, 0, 2)):
            self._plots.addWidget(view, row, column)
            view.hide()
        layout = QtWidgets.QVBoxLayout(self)
        layout.addWidget(heading)
        layout.addLayout(self._plots, 1)
        layout.addWidget(self.status)
        heading.setVisible(bool(title))
        for view in (self.dial, self.sky):
            view.setMinimumSize(*(400, 350) if surrounds else (480, 270))
        self.history.setMinimumSize(340, 190)
        for view in (self.history, self.waterfall, self.table):  # their own wishes would bring up scroll bars
            view.setSizePolicy(QtWidgets.QSizePolicy.Ignored, QtWidgets.QSizePolicy.Ignored)
        self.setStyleSheet(f"background: {style.BACKGROUND}")
        self.setSizePolicy(QtWidgets.QSizePolicy.Expanding, QtWidgets.QSizePolicy.Expanding)

    def _reveal(self, view: QtWidgets.QWidget) -> None:
        """Make room for a view that has just got its first data."""
        if not view.isHidden():
            return
        view.show()
        if view is self.waterfall:
            self.dial.show_hues()
        self._plots.setColumnStretch(*(2, 2) if view is self.sky else (0, 3))
        if view is not self.sky:
            self._plots.addWidget(self.history, 1, 1, 1, 2)
            self._plots.setColumnStretch(3, 0)
            self._plots.setRowStretch(0, 2)
            self._plots.setRowStretch(1, 1)
        QtCore.QTimer.singleShot(0, self._widen_window)

    def _widen_window(self) -> None:
        """Companion puts its widgets in a scroll area, whose window opens too small to show them whole."""
        for area in self.window().findChildren(QtWidgets.QScrollArea):
            if area.isAncestorOf(self):
                needed = area.widget().minimumSizeHint() + QtCore.QSize(40, 40)
                fitting = needed.boundedTo(self.screen().availableSize())
                self.window().resize(self.window().size().expandedTo(fitting))

    def _take_band(self) -> None:
        if self.stretches:
            for stretch in _drained(self.stretches):
                self.waterfall.picture.add(stretch)
            self.waterfall.redraw()
            self._reveal(self.waterfall)
        if self.emitter_lists:
            self.table.show_emitters(self.emitter_lists.pop())
            self._reveal(self.table)

    def _take_reports(self, reports: Reports, now: float) -> None:
        if (view := view_of(reports["angles"], self.dial.field_of_view)) != self.dial.field_of_view:
            self.dial.cover(view)
            self.history.cover(view)
            self.waterfall.field_of_view = self.table.field_of_view = view
        read = self._bearings.take(reports, now)
        for report in read:
            self.history.add(now, report)
            self._faults |= dict.fromkeys(faults_of(report), now)
        if (reports["overdrive"] == 1).any():
            self._faults["overdrive"] = now
        latest = read[-1]
        self.dial.truth = latest.truth or ()
        if latest.ids is None and latest.rx_freq and latest.bandwidth:
            self.waterfall.mark_channel(latest.rx_freq, latest.bandwidth)

    def _write_status(self, shown: list[Bearing], now: float) -> None:
        latest, reason = self._bearings.latest, self._explain()
        patience = SILENT_SECONDS + 2 * ((latest and latest.duration) or 0)
        self._faults = {fault: seen for fault, seen in self._faults.items() if now - seen < FAULT_SECONDS}
        if self._heard is None or now - self._heard > patience:
            silence = "waiting for data" if self._heard is None else f"no data for {now - self._heard:.0f} s"
            parts, colour = [f"{silence}: {reason}" if reason else silence], style.WARNING if reason else style.IDLE
            self.dial.spectrum, self.dial.truth = None, ()
        elif latest:
            faults = sorted(self._faults) + [reason] * bool(reason)
            parts, colour = status_of(latest, sum(bearing.is_fresh(now) for bearing in shown), faults)
        else:
            parts, colour = [reason or "no signal"], style.IDLE
        self.status.setText("   |   ".join(parts))
        if (sheet := f"color: {colour}") != self.status.styleSheet():
            self.status.setStyleSheet(sheet)

    def _aim(self, angle: float | None, bearing: Bearing | None, *channel: float | None) -> None:
        self.dial.aim = angle
        for command in commands_for(angle, bearing, *channel):
            self.commanded.emit(command)

    def _tune_to_emitter(self, emitter: Emitter) -> None:
        # Identities on the dial are the survey's only if its reports are wired there, which the frequency shows.
        same = (b for b in self.dial.bearings if (b.identity, b.frequency) == (emitter.id, emitter.frequency))
        self.table.select(emitter.id)
        self.waterfall.mark_channel(emitter.frequency, emitter.bandwidth)
        if self.waterfall.isHidden():  # only the waterfall tells where the receiver is tuned
            self._aim(emitter.angle, next(same, None))
        else:
            self._aim(
                emitter.angle, next(same, None), emitter.frequency - self.waterfall.picture.tuned, emitter.bandwidth
            )

    def _tune_to_place(self, frequency: float, angle: float | None) -> None:
        reach = NEAR_COLUMNS * float(np.ptp(self.waterfall.picture.span)) / COLUMNS
        if emitter := emitter_at(self.table.emitters, frequency, angle, reach):
            self._tune_to_emitter(emitter)
        else:
            self.table.select(None)
            self.waterfall.mark_channel(frequency, 0)
            self._aim(angle, None, frequency - self.waterfall.picture.tuned)
