# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports to a file."""

import os
from pathlib import Path

from .. import checks
from ..errors import ParameterError
from ..outputs import report_formats
from ..streams.reports import Report
from .base import Block
from .messages import DOA, Pmt, report_from_pmt

SUFFIXES = {".csv": "csv", ".jsonl": "jsonl", ".json": "jsonl"}
LONGEST_BACKLOG = 256  # reports that may wait to be written together


class log_sink(Block):
    """Appends the messages on ``doa``, a finder's or a tracker's, to a CSV or JSON-lines file.

    Args:
        path: The file. One that exists is added to, never replaced.
        format: ``"csv"`` or ``"jsonl"``. Left out, it follows the file's suffix.
        station: A name to put on every line.
        empty_windows: Also log the windows that have no source.
    """

    def __init__(
        self, path: str | os.PathLike[str], format: str | None = None, station: str = "", empty_windows: bool = False
    ) -> None:
        self._path, self._station, self._empty_windows = Path(path).expanduser(), station, empty_windows
        style = format or SUFFIXES.get(self._path.suffix.lower())
        self._style = checks.choice(
            "the log's format, or its file's suffix,", style or self._path.suffix, ("csv", "jsonl")
        )
        header = report_formats.header(self._style, station).encode()
        with self._path.open("a+b") as file:
            file.seek(0)
            first = file.readline(4096).removeprefix(b"\xef\xbb\xbf").strip()
            if first and not (first == header.strip() if header else first.startswith(b"{")):
                raise ParameterError(f"{self._path} holds something other than this kind of log: choose another file")
            file.seek(-bool(first), os.SEEK_END)
            file.write(header if not first else b"" if file.read(1) == b"\n" else b"\n")
        super().__init__()
        self._waiting: list[Report] = []
        self.listen(DOA, self._take)

    def stop(self) -> bool:
        self.drain(DOA)
        self._write()
        return True

    def _take(self, message: Pmt) -> None:
        report = report_from_pmt(message)
        if report.angles or self._empty_windows:
            self._waiting.append(report)
        if len(self._waiting) >= LONGEST_BACKLOG or not self.nmsgs(DOA):
            self._write()

    def _write(self) -> None:
        reports, self._waiting = self._waiting, []
        if not reports:
            return
        try:
            with self._path.open("a", encoding="utf-8", newline="") as file:
                file.write(report_formats.lines(self._style, reports, self._station))
        except OSError as error:
            self.failure = error
            self.complain(f"lost {len(reports)} reports, as {self._path} cannot be written: {error.strerror}")
