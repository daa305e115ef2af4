# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports as lines of JSON and CSV."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import msgspec
import numpy as np

from ..streams.fields import Field, Flag, Instant, Listed, ListedPerSource, PerSource, is_constant
from ..streams.reports import FIELDS, Report, Reports

LOG_VERSION = 2
FIELD_OF_COLUMN = {field.column or name: name for name, field in FIELDS.items() if name != "truth"}
_FIRST_COLUMNS = (
    "offset", "rx_time", "rx_freq", "valid", "fit", "calibrated", "overdrive", "id", "angle", "sigma", "snr_db",
)  # fmt: skip
CSV_COLUMNS = {
    1: _FIRST_COLUMNS,
    2: (*_FIRST_COLUMNS, *(column for column in FIELD_OF_COLUMN if column not in _FIRST_COLUMNS), "version"),
}
FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(text: str) -> str:
    """``text`` such that a spreadsheet will not take it for a formula."""
    return "'" + text if text.lstrip().startswith(FORMULA_STARTS) else text


def report_as_json(report: Report) -> dict[str, Any]:
    """The keys of the ``doa`` dictionary. ``rx_time`` is in seconds, and numbers lose meaningless digits."""
    columns = _json_columns(Reports.of([report]))
    return {name: value for name, (value,) in columns.items() if value is not None}


def json_lines(reports: Reports, station: str = "") -> bytes:
    """A line for each report: :func:`report_as_json`, with the ``station`` and the format's ``version``."""
    columns = _json_columns(reports)
    columns |= {"station": [station or None] * len(reports), "version": [LOG_VERSION] * len(reports)}
    return msgspec.json.Encoder().encode_lines(map(_line_type(tuple(columns)), *columns.values()))


def csv_header(station: str = "", version: int = LOG_VERSION) -> bytes:
    return ",".join(CSV_COLUMNS[version] + ("station",) * bool(station)).encode() + b"\n"


def csv_rows(reports: Reports, station: str = "", version: int = LOG_VERSION) -> bytes:
    """A row for each source, and one with no angle for an empty window."""
    windows, sources = np.nonzero(np.arange(reports["angles"].shape[1]) < np.maximum(reports.counts, 1)[:, None])
    columns: list[Iterable[str]] = []
    for column in CSV_COLUMNS[version]:
        name = FIELD_OF_COLUMN.get(column, column)
        if name not in reports.names:
            columns.append([str(version) if name == "version" else ""] * len(windows))
        elif isinstance(FIELDS[name], PerSource):
            columns.append(_cells(FIELDS[name], reports[name][windows, sources]))
        else:
            columns.append(np.array(_cells(FIELDS[name], reports[name]), object)[windows].tolist())
    ending = io.StringIO()
    csv.writer(ending).writerow(["", as_text(station)] if station else [])
    line_end = ending.getvalue().removesuffix("\r\n") + "\n"
    return line_end.join([*map(",".join, zip(*columns, strict=True)), ""]).encode()


def _json_columns(reports: Reports) -> dict[str, list[Any]]:
    columns = {}
    for name in reports.names:
        field, array = FIELDS[name], reports[name]
        if isinstance(field, Instant):
            field, array = Field("f8"), array.sum(axis=1)
        elif field.decimals is not None:
            array = array.astype(float).round(field.decimals)
        columns[name] = field.values(array, reports.counts)
    return columns


@cache
def _line_type(names: tuple[str, ...]) -> Any:
    return msgspec.defstruct("Line", [(name, Any, None) for name in names], omit_defaults=True, gc=False)


def _cells(field: Field, array: np.ndarray) -> Sequence[str]:
    """The text of each row of ``array``. A list's entries are parted by spaces."""
    if isinstance(field, Flag):
        return np.array(["0", "1", ""])[array].tolist()
    if len(array) > 1 and is_constant(array):
        return list(_cells(field, array[:1])) * len(array)
    write = str if field.decimals is None else f"%.{field.decimals}f".__mod__
    if isinstance(field, Listed | ListedPerSource):
        rows = array.tolist()
        return [" ".join(write(v) for v in row if v != field.absent and not math.isnan(v)) for row in rows]
    numbers = array.sum(axis=1) if isinstance(field, Instant) else array
    cells = list(map(write, numbers.tolist()))
    for index in np.flatnonzero(~field.known(numbers)).tolist():
        cells[index] = ""
    return cells
