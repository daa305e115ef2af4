# SPDX-License-Identifier: GPL-3.0-or-later
"""Adds reports to a log file of any version."""

import codecs
import logging
import os
from pathlib import Path

from .. import checks
from ..errors import ParameterError
from ..storage import append_whole
from ..streams.reports import Reports
from .report_formats import CSV_COLUMNS, FIELD_OF_COLUMN, LOG_VERSION, csv_header, csv_rows, json_lines

SUFFIXES = {".csv": "csv", ".jsonl": "jsonl", ".json": "jsonl"}
LONGEST_HEADER = 4096

log = logging.getLogger(__name__)


class ReportLog:
    """Adds reports to a file, in whole lines only. A CSV file of an older version keeps its columns.

    Args:
        path: The file. One that exists is added to, never replaced.
        format: ``"csv"`` or ``"jsonl"``. Left out, it follows the file's suffix.
        station: A name to put on every line.
    """

    def __init__(self, path: str | os.PathLike[str], format: str | None = None, station: str = "") -> None:
        self.path, self._station = Path(path).expanduser(), station
        style = format or SUFFIXES.get(self.path.suffix.lower(), self.path.suffix)
        self._style = checks.choice("the log's format, or its file's suffix,", style, ("csv", "jsonl"))
        self._version, self._warned = LOG_VERSION, False
        with self.path.open("a+b") as file:
            file.seek(0)
            first = file.readline(LONGEST_HEADER).removeprefix(codecs.BOM_UTF8).strip()
        if first:
            self._version = self._version_of(first)
        self._append(b"")

    def add(self, reports: Reports) -> None:
        if self._style == "jsonl":
            self._append(json_lines(reports, self._station))
            return
        self._append(csv_rows(reports, self._station, self._version))
        kept = {FIELD_OF_COLUMN.get(column) for column in CSV_COLUMNS[self._version]}
        if not self._warned and (lost := {"latitude", "heading", "elevations"} & set(reports.names) - kept):
            self._warned = True
            log.warning("%s has no column for %s: start a new log to keep them", self.path, ", ".join(sorted(lost)))

    def _version_of(self, first_line: bytes) -> int:
        if self._style == "jsonl" and first_line.startswith(b"{"):
            return LOG_VERSION
        for version in CSV_COLUMNS:
            if self._style == "csv" and first_line.replace(b'"', b"") == csv_header(self._station, version).strip():
                return version
        raise ParameterError(f"{self.path} holds something other than this kind of log: choose another file")

    def _append(self, lines: bytes) -> None:
        """The file is opened each time, so that one that is moved away while running is begun anew."""
        with self.path.open("a+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - len(codecs.BOM_UTF8) - 1, 0))
            last = file.read(len(codecs.BOM_UTF8) + 1).removeprefix(codecs.BOM_UTF8)
            if not last and self._style == "csv":
                lines = csv_header(self._station, self._version) + lines
            elif last and not last.endswith(b"\n"):
                lines = b"\n" + lines
            append_whole(file, lines)
