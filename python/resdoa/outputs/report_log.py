# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a log of reports back, in CSV or JSON lines and of any version."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..errors import FileFormatError, ParameterError
from ..locating.tables import Table, open_text, read_table
from ..streams.fields import MOST_ALIASES, Flag, Instant, Listed, ListedPerSource, PerSource
from ..streams.reports import FIELDS, REQUIRED, Reports
from .report_formats import CSV_COLUMNS, FIELD_OF_COLUMN, FORMULA_STARTS, LOG_VERSION

LINES_AT_ONCE = 20_000
FIRST_CHARACTERS = 4096
LAST_COLUMN = CSV_COLUMNS[1][-1]  # of every version; a row that a full disk tore off before it is passed over


def is_log(path: Path) -> bool:
    """Whether the file starts as a log of reports does."""
    if (start := _start_of(path)).startswith("{"):
        return '"angles"' in start
    try:
        return set(CSV_COLUMNS[1]) <= set(next(read_table(path, [LAST_COLUMN], "a log")).names)
    except FileFormatError:
        return False


def read_log(path: str | os.PathLike[str]) -> Iterator[tuple[str, Reports]]:
    """The reports in a log, a batch at a time, each with its station's name or ``""``."""
    path = Path(path).expanduser()
    for reports, stations in _read_json(path) if _start_of(path).startswith("{") else _read_csv(path):
        for station in dict.fromkeys(stations):
            yield station, reports[stations == station]


def _start_of(path: Path) -> str:
    with open_text(path) as file:
        return file.read(FIRST_CHARACTERS).lstrip()


def _json_type(name: str) -> Any:
    field = FIELDS[name]
    number: Any = bool if isinstance(field, Flag) else float if field.dtype[0] == "f" else int
    if isinstance(field, ListedPerSource):
        return list[list[number]]
    return list[number] if isinstance(field, PerSource | Listed) else number


_Line = msgspec.defstruct(
    "_Line",
    [(name, _json_type(name)) if name in REQUIRED else (name, _json_type(name) | None, None) for name in FIELDS]
    + [("station", str, ""), ("version", int, 1)],
    gc=False,
)


class _Versioned(msgspec.Struct):
    version: int = 1


def _read_json(path: Path) -> Iterator[tuple[Reports, np.ndarray]]:
    decoder = msgspec.json.Decoder(_Line, strict=False)
    with open_text(path) as file:
        numbered = ((number, text) for number, text in enumerate(file, 1) if not text.isspace())
        while some := list(islice(numbered, LINES_AT_ONCE)):
            lines = [line for number, text in some if (line := _decoded(decoder, text, path, number))]
            if not lines:
                continue
            *columns, stations, versions = zip(*map(msgspec.structs.astuple, lines), strict=True)
            _check_version(path, max(versions))
            values: dict[str, Sequence[Any]] = dict(zip(FIELDS, columns, strict=True))
            values["rx_time"] = [None if time is None else divmod(time, 1) for time in values["rx_time"]]
            try:
                yield Reports.from_values(values), np.array(stations, object)
            except (ParameterError, OverflowError, ValueError) as error:
                raise FileFormatError(f"{path}, lines {some[0][0]} to {some[-1][0]}: {error}") from None


def _decoded(decoder: Any, text: str, path: Path, number: int) -> Any:
    """The line, or None if it was torn off by a full disk or is still being written."""
    try:
        return decoder.decode(text)
    except msgspec.DecodeError as error:
        if text.lstrip().startswith("{") and not text.rstrip().endswith(("}", "},")):
            return None
        with suppress(msgspec.DecodeError):
            _check_version(path, msgspec.json.decode(text, type=_Versioned).version)
        raise FileFormatError(f"{path}, line {number} is not a report: {error}") from None


def _read_csv(path: Path) -> Iterator[tuple[Reports, np.ndarray]]:
    """The last window of each part of the table waits for the next part, in which its rows may go on."""
    rows, stations = Reports.of([]), np.array([], object)
    for table in read_table(path, [LAST_COLUMN], f"a log with the columns {', '.join(CSV_COLUMNS[1])}"):
        more_rows, more_stations = _rows(table)
        rows, stations = Reports.concatenate([rows, more_rows]), np.concatenate([stations, more_stations])
        firsts = _first_rows(rows, stations)
        if len(firsts) > 1:
            yield _windows(rows[: firsts[-1]], firsts[:-1]), stations[firsts[:-1]]
            rows, stations = rows[firsts[-1] :], stations[firsts[-1] :]
    if len(rows):
        yield _windows(rows, np.zeros(1, int)), stations[:1]


def _rows(table: Table) -> tuple[Reports, np.ndarray]:
    """Each row that is not blank as a report of one source, and its station."""
    if missing := [column for column in CSV_COLUMNS[1] if column not in table.names]:
        raise FileFormatError(f"{table.path} is not a log: it has no column {', '.join(missing)}")
    _check_version(table.path, np.nanmax(table.numbers("version"), initial=1))
    numbers = {
        name: _column(table, column)
        for column, name in FIELD_OF_COLUMN.items()
        if name in REQUIRED or any(table.texts(column))
    }
    has_source = ~np.isnan(numbers["angles"][:, 0])
    kept = has_source | ~np.isnan(numbers["offset"])
    for name in REQUIRED:
        needed = has_source if isinstance(FIELDS[name], PerSource) else kept
        for row in np.flatnonzero(needed & ~np.isfinite(numbers[name].ravel())).tolist():
            raise table.error(row, FIELDS[name].column or name, "the row needs a number there")
    fields = {name: np.where(np.isnan(array), FIELDS[name].absent, array)[kept] for name, array in numbers.items()}
    names = {text: _unescaped(text.strip()) for text in set(table.texts("station"))}
    return Reports.from_fields(**fields), np.array([names[text] for text in table.texts("station")], object)[kept]


def _column(table: Table, column: str) -> np.ndarray:
    """A column's numbers, in its field's shape and with NaN for what is absent."""
    field = FIELDS[FIELD_OF_COLUMN[column]]
    if isinstance(field, Instant):
        with np.errstate(invalid="ignore"):
            return np.stack(np.divmod(table.times(column), 1), axis=1)
    if not isinstance(field, Listed | ListedPerSource):
        return table.numbers(column).reshape(-1, *field.shape(1))
    lists = []
    for row, text in enumerate(table.texts(column)):
        try:
            lists.append([float(word) for word in text.split()])
        except ValueError:
            raise table.error(row, column, "write numbers with spaces between them") from None
    if isinstance(field, Listed):
        return field.array(lists, 1)
    return field.array([[aliases[:MOST_ALIASES]] for aliases in lists], 1)


def _first_rows(rows: Reports, stations: np.ndarray) -> np.ndarray:
    """Neighbouring rows that agree in all that describes a window are its sources."""
    starts = np.ones(len(rows), bool)
    starts[1:] = (stations[1:] != stations[:-1]) | (rows.counts[1:] == 0) | (rows.counts[:-1] == 0)
    starts[1:] |= rows.changes([name for name in rows.names if not isinstance(FIELDS[name], PerSource)])
    return np.flatnonzero(starts)


def _windows(rows: Reports, firsts: np.ndarray) -> Reports:
    """The rows from each of ``firsts`` to the next as one report."""
    lengths = np.diff(firsts, append=len(rows))
    used = np.arange(lengths.max()) < lengths[:, None]
    fields = {}
    for name in rows.names:
        if isinstance(field := FIELDS[name], PerSource):
            fields[name] = np.full((len(firsts), *field.shape(used.shape[1])), field.absent, field.dtype)
            fields[name][used] = rows[name][:, 0]
    return rows[firsts].with_fields(**fields)


def _unescaped(station: str) -> str:
    return station[1:] if station.startswith("'") and station[1:].lstrip().startswith(FORMULA_STARTS) else station


def _check_version(path: Path, version: float) -> None:
    if version > LOG_VERSION:
        raise FileFormatError(f"{path} has format version {version:g}, newer than {LOG_VERSION}: upgrade gr-resdoa")
