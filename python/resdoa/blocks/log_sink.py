# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports to a file."""

import os

from ..outputs.log_writer import ReportLog
from ..streams.reports import Reports
from .report_block import ReportBlock


class log_sink(ReportBlock):
    """Appends the reports on ``doa``, a finder's or a tracker's, to a CSV or JSON-lines file.

    Args:
        path: The file. One that exists is added to, never replaced.
        format: ``"csv"`` or ``"jsonl"``. Left out, it follows the file's suffix.
        station: A name to put on every line.
        empty_windows: Also log the windows that have no source.
    """

    def __init__(
        self, path: str | os.PathLike[str], format: str | None = None, station: str = "", empty_windows: bool = False
    ) -> None:
        self._log, self._empty_windows = ReportLog(path, format, station), empty_windows
        super().__init__()

    def take(self, reports: Reports) -> None:
        wanted = reports if self._empty_windows else reports[reports.counts > 0]
        try:
            if len(wanted):
                self._log.add(wanted)
        except OSError as error:
            self.failure = error
            self.complain(f"lost {len(wanted)} reports, as {self._log.path} cannot be written: {error.strerror}")
