# SPDX-License-Identifier: GPL-3.0-or-later
"""The base of the blocks that take reports."""

from typing import Any

from ..streams.reports import Report, Reports
from .base import Block
from .messages import DOA, Pmt
from .report_messages import batch_from_pmt, is_batch, report_from_pmt

MOST_GATHERED = 256  # single reports that may wait to be taken together


class ReportBlock(Block):
    """Has the message input ``doa``, for single reports and for batches, and gives either to :meth:`take`."""

    def __init__(self, in_sig: Any = None, out_sig: Any = None) -> None:
        super().__init__(in_sig, out_sig)
        self._gathered: list[Report] = []
        self.listen(DOA, self._receive)

    def take(self, reports: Reports) -> None:
        """Use one or more reports, in the block's own thread."""
        raise NotImplementedError

    def stop(self) -> bool:
        """Takes the last reports, so a subclass calls this before it closes anything."""
        self.drain(DOA)
        return True

    def _receive(self, message: Pmt) -> None:
        try:
            if is_batch(message):
                self._take_gathered()
                self.take(batch_from_pmt(message))
            else:
                self._gathered.append(report_from_pmt(message))
        finally:
            if len(self._gathered) >= MOST_GATHERED or not self.nmsgs(DOA):
                self._take_gathered()

    def _take_gathered(self) -> None:
        gathered, self._gathered = self._gathered, []
        if gathered:
            self.take(Reports.of(gathered))
