# SPDX-License-Identifier: GPL-3.0-or-later
"""Log files of reports: adding to one, and reading one back. Both serve every version of the format."""

import codecs
import csv
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from .. import checks
from ..errors import FileFormatError, ParameterError
from ..storage import append_whole
from ..streams.fields import MOST_ALIASES, Field, Instant, Listed, ListedPerSource, PerSource
from ..streams.reports import FIELDS, REQUIRED, Reports
from .report_formats import CSV_COLUMNS, FIELD_OF_COLUMN, FORMULA_STARTS, LOG_VERSION, csv_header, csv_rows, json_lines

SUFFIXES = {".csv": "csv", ".jsonl": "jsonl", ".json": "jsonl"}
LINES_AT_ONCE = 20_000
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


def is_log(path: Path) -> bool:
    """Whether the file starts as a log of reports does."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        first = next(filter(str.strip, iter(lambda: file.readline(LONGEST_HEADER), "")), "").strip()
    if first.startswith("{"):
        return '"angles"' in first
    return set(CSV_COLUMNS[1]) <= {cell.strip(' "').lower() for cell in first.split(",")}


def read_log(path: Path) -> Iterator[tuple[str, Reports]]:
    """The reports in a log, a batch at a time, each with its station's name or ``""``."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            first = next(filter(str.strip, file), "")
            lines = chain([first], file)
            yield from _read_json(lines) if first.lstrip().startswith("{") else _read_csv(lines)
    except UnicodeDecodeError:
        raise FileFormatError(f"{path} is not UTF-8 text: save it as that") from None
    except (ValueError, TypeError, OverflowError, csv.Error) as error:
        raise FileFormatError(f"{path} cannot be read as a log: {error}") from None


def _read_json(lines: Iterable[str]) -> Iterator[tuple[str, Reports]]:
    decoder, numbered = msgspec.json.Decoder(dict[str, Any]), enumerate(lines, 1)
    while some := list(islice(numbered, LINES_AT_ONCE)):
        entries = []
        for number, line in some:
            try:
                entries += [decoder.decode(line)] if line.strip() else []
            except msgspec.DecodeError as error:
                if line.endswith(("\n", "\r")):  # or else it is still being written
                    raise ValueError(f"line {number}: {error}") from None
        if not entries:
            continue
        _check_version(max(entry.get("version", 1) for entry in entries))
        names = FIELDS.keys() & set().union(*entries)
        columns = {name: [entry.get(name) for entry in entries] for name in names | set(REQUIRED)}
        if missing := [name for name in REQUIRED if None in columns[name]]:
            raise ValueError(f"a line has no {', '.join(missing)}")
        if "rx_time" in columns:
            columns["rx_time"] = [None if time is None else divmod(time, 1) for time in columns["rx_time"]]
        yield from _by_station(Reports.from_values(columns), [str(entry.get("station", "")) for entry in entries])


def _read_csv(lines: Iterable[str]) -> Iterator[tuple[str, Reports]]:
    reader = csv.reader(lines, skipinitialspace=True)
    header = [cell.strip().lower() for cell in next(reader, [])]
    if missing := [column for column in CSV_COLUMNS[1] if column not in header]:
        raise ValueError(f"it has no column {', '.join(missing)}")
    if len(set(filter(None, header))) < len(list(filter(None, header))):
        raise ValueError("it has a column twice")
    rows: list[list[str]] = []
    offset = header.index("offset")
    for row in filter(any, reader):
        if len(row) != len(header):
            raise ValueError(f"line {reader.line_num} has {len(row)} cells, not {len(header)}")
        if len(rows) >= LINES_AT_ONCE and row[offset] != rows[-1][offset]:
            yield from _csv_reports(header, rows)
            rows = []
        if row[offset] != "offset":  # logs that were joined end to end repeat their header
            rows.append(row)
    if rows:
        yield from _csv_reports(header, rows)


def _csv_reports(header: list[str], rows: list[list[str]]) -> Iterator[tuple[str, Reports]]:
    """Neighbouring rows that agree in all that describes a window are its sources."""
    cells = {column: texts for column, texts in zip(header, zip(*rows, strict=True), strict=True) if any(texts)}
    _check_version(max(int(text or 1) for text in set(cells.get("version", [""]))))
    texts = {name: cells[column] for column, name in FIELD_OF_COLUMN.items() if column in cells}
    stations = cells.get("station", [""] * len(rows))
    shared = list(zip(stations, *(t for n, t in texts.items() if not isinstance(FIELDS[n], PerSource)), strict=True))
    starts = np.array([True, *map(tuple.__ne__, shared[1:], shared)])
    windows, firsts = np.cumsum(starts) - 1, np.flatnonzero(starts)
    sources = np.arange(len(rows)) - firsts[windows]
    fields = {}
    for name in texts.keys() | set(REQUIRED):
        field = FIELDS[name]
        numbers = _numbers(name, texts.get(name, [""] * len(rows)))
        if isinstance(field, PerSource):
            fields[name] = np.full((len(firsts), *field.shape(sources.max() + 1)), field.absent, field.dtype)
            fields[name][windows, sources] = numbers
        else:
            fields[name] = numbers[firsts]
    yield from _by_station(Reports.from_fields(**fields), [_unescaped(stations[row]) for row in firsts.tolist()])


def _numbers(name: str, texts: Sequence[str]) -> np.ndarray:
    field: Field = FIELDS[name]
    try:
        if isinstance(field, Listed | ListedPerSource):
            lists = [list(map(float, text.split())) for text in texts]
            if isinstance(field, ListedPerSource):
                return field.array([[entry[:MOST_ALIASES]] for entry in lists], 1)[:, 0]
            return field.array(lists, 1)
        numbers = np.array([float(text) if text else field.absent for text in texts])
    except ValueError as error:
        raise ValueError(f"in the column {field.column or name}, {error}") from None
    return np.stack(np.divmod(numbers, 1), axis=1) if isinstance(field, Instant) else numbers


def _unescaped(station: str) -> str:
    return station[1:] if station.startswith("'") and station[1:].lstrip().startswith(FORMULA_STARTS) else station


def _by_station(reports: Reports, stations: list[str]) -> Iterator[tuple[str, Reports]]:
    names = np.array(stations, object)
    for station in dict.fromkeys(stations):
        yield station, reports[names == station]


def _check_version(version: int) -> None:
    if version > LOG_VERSION:
        raise ValueError(f"it has format version {version}, newer than {LOG_VERSION}: upgrade gr-resdoa")
