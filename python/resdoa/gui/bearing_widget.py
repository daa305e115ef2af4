# SPDX-License-Identifier: GPL-3.0-or-later
"""The whole display: the dial, the history and a status line."""

import time
from collections import deque

import numpy as np
from PyQt5 import QtCore, QtGui, QtWidgets

from ..streams.reports import Report
from . import style
from .history_view import HistoryView
from .polar_view import PolarView

FRAME_MILLISECONDS = 50
FRAMES_PER_HISTORY = 2
LINGER_SECONDS = 0.4  # long enough to see a burst
SILENT_SECONDS = 2.5
POOR_FIT = 0.6


def status_of(latest: Report | None, shown: Report | None) -> tuple[str, str]:
    """The status line's text and colour, from the ``latest`` report and the one whose bearings are ``shown``."""
    if latest is None:
        return "waiting for data", style.IDLE
    report = shown or latest
    faults = {
        "invalid samples": not latest.valid,
        "uncalibrated": latest.calibrated is False,
        "overdrive": bool(latest.overdrive or report.overdrive),
        "poor fit: multipath, cables or calibration": report.valid and report.fit < POOR_FIT,
    }
    count = len(report.angles)
    parts = [
        f"{count} source{'s' * (count > 1)}" if count else "no signal",
        *(name for name, on in faults.items() if on),
    ]
    parts += [f"fit {report.fit:.2f}"] + [f"{(latest.rx_freq or 0) / 1e6:.4f} MHz"] * bool(latest.rx_freq)
    parts += ["true angles in green"] * bool(latest.truth)
    return "   |   ".join(parts), style.WARNING if any(faults.values()) else style.GOOD if count else style.IDLE


class BearingWidget(QtWidgets.QFrame):
    """Any thread may hand it reports and spectra at any rate. It draws the newest on its own timer."""

    def __init__(self, surrounds: bool, title: str, history: float) -> None:
        super().__init__()
        self._reports: deque[Report] = deque(maxlen=1)
        self._detections: deque[Report] = deque(maxlen=1)
        self._spectra: deque[np.ndarray] = deque(maxlen=1)
        self._latest: Report | None = None
        self._shown: Report | None = None
        self._heard = self._detected = 0.0
        self.frames = 0
        self.polar, self.history, self.status = (
            PolarView(surrounds),
            HistoryView(surrounds, history),
            QtWidgets.QLabel(),
        )
        self.polar.setRenderHint(QtGui.QPainter.Antialiasing)
        self.status.setSizePolicy(QtWidgets.QSizePolicy.Ignored, QtWidgets.QSizePolicy.Fixed)
        heading = QtWidgets.QLabel(title)
        heading.setTextFormat(QtCore.Qt.PlainText)
        heading.setStyleSheet(f"color: {style.TEXT}; font-weight: bold")
        heading.setVisible(bool(title))
        layout = QtWidgets.QGridLayout(self)
        layout.addWidget(heading, 0, 0, 1, 2)
        layout.addWidget(self.polar, 1, 0)
        layout.addWidget(self.history, 1, 1)
        layout.addWidget(self.status, 2, 0, 1, 2)
        layout.setColumnStretch(0, 1 if surrounds else 3)
        layout.setColumnStretch(1, 1 if surrounds else 2)
        self.setStyleSheet(f"background: {style.BACKGROUND}")
        self.setSizePolicy(QtWidgets.QSizePolicy.Expanding, QtWidgets.QSizePolicy.Expanding)
        self.setMinimumSize(820, 400 if surrounds else 320)
        self._timer = QtCore.QTimer(self, timeout=self.refresh)
        self._timer.start(FRAME_MILLISECONDS)

    def showEvent(self, event: QtGui.QShowEvent) -> None:
        """Companion puts its widgets in a scroll area, whose window opens too small to show them whole."""
        for area in self.window().findChildren(QtWidgets.QScrollArea):
            if area.isAncestorOf(self):
                needed = area.widget().minimumSizeHint() + QtCore.QSize(40, 40)
                fitting = needed.boundedTo(self.screen().availableSize())
                self.window().resize(self.window().size().expandedTo(fitting))
        super().showEvent(event)

    def take_report(self, report: Report) -> None:
        self._reports.append(report)
        if report.angles:
            self._detections.append(report)

    def take_spectrum(self, spectrum: np.ndarray) -> None:
        self._spectra.append(spectrum)

    def refresh(self) -> None:
        now = time.monotonic()
        if self._detections:
            self._shown, self._detected = self._detections.pop(), now
            self.history.add(now, self._shown)
        if self._reports:
            self._latest, self._heard = self._reports.pop(), now
            if self._detected != now:
                self.history.add(now, self._latest._replace(angles=[]))
        if self._heard - self._detected > LINGER_SECONDS:
            self._shown = None
        if self._latest and now - self._heard > SILENT_SECONDS:
            self._latest = self._shown = None
            self.polar.show_spectrum(None)
        if self._spectra:
            self.polar.show_spectrum(self._spectra.pop())
        self.polar.show_report(self._shown or (self._latest and self._latest._replace(angles=[])))
        if self.frames % FRAMES_PER_HISTORY == 0:
            self.history.redraw(now)
        text, colour = status_of(self._latest, self._shown)
        self.status.setText(f'<span style="color: {colour}">{text.replace("   ", " &nbsp; ")}</span>')
        self.frames += 1
