# SPDX-License-Identifier: GPL-3.0-or-later
"""The live display."""

import numpy as np
import pmt
from PyQt5 import QtWidgets

from .. import checks
from ..arrays.array import Array
from ..arrays.text import as_array
from ..errors import ParameterError
from ..estimation.estimates import SPECTRUM_POINTS
from ..gui.bearing_widget import BearingWidget
from .base import Block
from .messages import DOA, SPECTRUM, Pmt, report_from_pmt


class display(Block):
    """Shows the messages on ``doa``, a finder's or a tracker's, and the finder's ``spectrum``.

    Args:
        array: The array, or text such as ``"uca:5:0.2m"``.
        title: Shown above the plots.
        history: Seconds of bearings to show.

    Attributes:
        widget: The QWidget to put in a layout.
    """

    def __init__(self, array: Array | str, title: str = "", history: float = 20.0) -> None:
        if QtWidgets.QApplication.instance() is None:
            raise ParameterError("the display needs a QApplication: set Generate Options to QT GUI")
        self.widget = BearingWidget(as_array(array).surrounds, title, checks.positive("history", history))
        super().__init__()
        self._skipped = 0
        self.listen(DOA, self._take_report)
        self.listen(SPECTRUM, self._take_spectrum)

    def _take_report(self, message: Pmt) -> None:
        """With a backlog, only every eighth report is read, which keeps up with any rate and still sees bursts."""
        self._skipped = (self._skipped + 1) % 8 if self.nmsgs(DOA) else 0
        if not self._skipped:
            self.widget.take_report(report_from_pmt(message))

    def _take_spectrum(self, message: Pmt) -> None:
        spectrum = np.array(pmt.f32vector_elements(pmt.cdr(message)))
        if len(spectrum) != SPECTRUM_POINTS:
            raise ParameterError(f"a spectrum has {SPECTRUM_POINTS} points, not {len(spectrum)}")
        self.widget.take_spectrum(np.nan_to_num(spectrum).clip(0, 1))
