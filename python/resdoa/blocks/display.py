# SPDX-License-Identifier: GPL-3.0-or-later
"""The live display."""

import weakref

import numpy as np
import pmt
from PyQt5 import QtWidgets

from .. import checks
from ..arrays.text import ArrayName, as_array
from ..errors import ParameterError
from ..estimation.estimates import SPECTRUM_POINTS
from ..gui.bearing_widget import BearingWidget
from ..streams.reports import Reports
from .base import Block
from .messages import COMMAND, SPECTRUM, Pmt
from .report_block import ReportBlock
from .source_block import SourceBlock
from .survey_messages import EMITTERS, WATERFALL, emitters_from_pmt, waterfall_from_pmt
from .workarounds import blocks_by_alias, has_ended


class display(ReportBlock):
    """Shows the reports on ``doa``, the finder's ``spectrum``, and a survey's ``waterfall`` and ``emitters``.

    A click on the dial, the waterfall or the table sends ``angle``, ``offset`` and ``bandwidth`` on message output
    ``command``, for a finder and a beamformer; and ``elevation`` and ``track`` if the source has them.

    Args:
        array: The array, its file, or text such as ``"uca:5:0.2m"``.
        title: Shown above the plots.
        history: Seconds of bearings to show.

    Attributes:
        widget: The QWidget to put in a layout.
    """

    def __init__(self, array: ArrayName, title: str = "", history: float = 20.0) -> None:
        if QtWidgets.QApplication.instance() is None:
            raise ParameterError("the display needs a QApplication: set Generate Options to QT GUI")
        field_of_view, history = as_array(array).field_of_view, checks.positive("history", history)
        super().__init__()
        # Blocks that have run already belong to other flowgraphs.
        self._strangers = {block.alias() for block in _our_blocks() if block.detail()}
        me = weakref.ref(self)  # the widget may outlive its flowgraph, and must not keep it alive
        self.widget = BearingWidget(field_of_view, title, history, lambda: ((block := me()) and block.obstacle()) or "")
        self.widget.commanded.connect(self._send)
        self.listen(SPECTRUM, self._take_spectrum)
        self.listen(WATERFALL, lambda message: self.widget.stretches.append(waterfall_from_pmt(message)))
        self.listen(EMITTERS, lambda message: self.widget.emitter_lists.append(emitters_from_pmt(message)))
        self.message_port_register_out(COMMAND)

    def take(self, reports: Reports) -> None:
        if len(reports):
            self.widget.batches.append(reports)

    def obstacle(self) -> str:
        """What in the flowgraph keeps good reports from coming, or an empty text if nothing is known to."""
        if not self.detail():
            return "the flowgraph has not started"
        ours = [block for block in _our_blocks() if block.alias() not in self._strangers]
        failures = [f"{block.name()} stopped: {block.failure}" for block in ours if block.failure]
        refusals = [refusal for block in ours if (refusal := getattr(block, "refusal", ""))]
        waits = [wait for block in ours if isinstance(block, SourceBlock) and (wait := _wait_of(block))]
        return next(iter(failures + refusals + waits), "")

    def _send(self, command: dict[str, float]) -> None:
        self.message_port_pub(COMMAND, pmt.to_pmt(command))

    def _take_spectrum(self, message: Pmt) -> None:
        spectrum = np.array(pmt.f32vector_elements(pmt.cdr(message)))
        if len(spectrum) != SPECTRUM_POINTS:
            raise ParameterError(f"a spectrum has {SPECTRUM_POINTS} points, not {len(spectrum)}")
        self.widget.spectra.append(np.nan_to_num(spectrum).clip(0, 1))


def _our_blocks() -> list[Block]:
    return [block for block in blocks_by_alias().values() if isinstance(block, Block)]


def _wait_of(source: SourceBlock) -> str:
    """Why ``source`` gives no samples, if it says."""
    if has_ended(source):
        return f"{source.name()} has ended"
    status = getattr(source, "status", None)
    if status is None or status.state == "streaming":
        return ""
    return status.detail or f"the receiver is {status.state}"
