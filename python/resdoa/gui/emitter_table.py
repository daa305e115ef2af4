# SPDX-License-Identifier: GPL-3.0-or-later
"""A survey's emitters, one a row."""

from collections.abc import Sequence

from PyQt5 import QtCore, QtGui, QtWidgets

from ..surveying.colours import bearing_colours
from ..surveying.records import Emitter
from . import style

HEADINGS = ("#", "Frequency", "Width", "Angle", "SNR", "Heard", "Count", "Duty")
ANGLE_COLUMN = HEADINGS.index("Angle")
STYLE_SHEET = f"""
    QTableWidget {{ border: none; selection-background-color: {style.GRID}; selection-color: white }}
    QHeaderView::section {{
        background: {style.BACKGROUND}; color: {style.TEXT}; font-weight: bold;
        border: none; border-bottom: 1px solid {style.GRID}
    }}
"""


def _cells(emitter: Emitter) -> list[str]:
    hops = f" +{emitter.channels - 1}" if emitter.channels > 1 else ""
    return [
        str(emitter.id),
        style.frequency_text(emitter.frequency) + hops,
        style.width_text(emitter.bandwidth),
        style.degrees_text(emitter.angle, emitter.sigma),
        f"{emitter.snr_db:.0f} dB",
        "now" if emitter.active or emitter.age < 0.5 else style.age_text(emitter.age),
        str(emitter.count),
        f"{emitter.duty:.0%}" if emitter.duty >= 0.01 else "<1%",
    ]


class EmitterTable(QtWidgets.QTableWidget):
    """Rows stay in the order of the emitters' identities, so that none moves from under the pointer.

    Attributes:
        emitters: One for each row.
    """

    chosen = QtCore.pyqtSignal(object)  # the Emitter that was clicked

    def __init__(self, field_of_view: tuple[float, float]) -> None:
        super().__init__(0, len(HEADINGS))
        self.field_of_view = field_of_view
        self._selected: int | None = None
        self.emitters: list[Emitter] = []
        self.setHorizontalHeaderLabels(HEADINGS)
        self.horizontalHeader().setSectionResizeMode(QtWidgets.QHeaderView.ResizeToContents)
        self.horizontalHeader().setSectionResizeMode(1, QtWidgets.QHeaderView.Stretch)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.setShowGrid(False)
        self.setEditTriggers(self.NoEditTriggers)
        self.setSelectionBehavior(self.SelectRows)
        self.setSelectionMode(self.SingleSelection)
        self.setStyleSheet(STYLE_SHEET)
        self.setMinimumSize(600, 190)
        self.cellClicked.connect(lambda row, _: self.chosen.emit(self.emitters[row]))

    def show_emitters(self, emitters: Sequence[Emitter]) -> None:
        self.emitters = sorted(emitters, key=lambda emitter: emitter.id)
        self.setRowCount(len(emitters))
        hues = bearing_colours([emitter.angle for emitter in self.emitters], field_of_view=self.field_of_view)
        # Columns that fit their contents would be measured again after every cell.
        self.model().blockSignals(True)
        for row, (emitter, hue) in enumerate(zip(self.emitters, hues.tolist(), strict=True)):
            for column, text in enumerate(_cells(emitter)):
                item = QtWidgets.QTableWidgetItem(f" {text} ")
                item.setTextAlignment(QtCore.Qt.AlignCenter)
                item.setForeground(QtGui.QColor(style.TEXT if emitter.active else style.IDLE))
                self.setItem(row, column, item)
            self.item(row, ANGLE_COLUMN).setData(QtCore.Qt.DecorationRole, QtGui.QColor(*hue))
        self.model().blockSignals(False)
        self.model().layoutChanged.emit()
        self.select(self._selected)

    def select(self, identity: int | None) -> None:
        self._selected = identity
        self.clearSelection()
        for row, emitter in enumerate(self.emitters):
            if emitter.id == identity:
                self.setRangeSelected(QtWidgets.QTableWidgetSelectionRange(row, 0, row, len(HEADINGS) - 1), True)
