# SPDX-License-Identifier: GPL-3.0-or-later
"""Tables of places, as logs, spreadsheets and people write them."""

import csv
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from datetime import timezone
from itertools import islice, zip_longest
from pathlib import Path
from typing import TextIO

import msgspec
import numpy as np
from dateutil.parser import isoparse

from ..errors import FileFormatError

CHUNK_ROWS, LONGEST_PREAMBLE = 50_000, 50
DELIMITERS = ",;\t|"
SYNONYMS = {
    "lat": "latitude", "lon": "longitude", "long": "longitude", "lng": "longitude", "azimuth": "bearing",
    "timestamp": "time", "datetime": "time", "date_time": "time", "utc": "time",
    "freq": "frequency", "frequency_hz": "frequency", "frequency_mhz": "frequency",
}  # fmt: skip
BLANKS = {"", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "null", "none"}
LATEST_SECONDS = 1e11  # a later Unix time is in milliseconds
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)")  # but #REF! is a spreadsheet's cell
# Degrees, perhaps with minutes and seconds, and a compass letter before or after.
_DEGREES = re.compile(
    r"([NSEW]?)\s*([-+]?)([\d.]+)(?:[^\w.+-]+([\d.]+))?(?:[^\w.+-]+([\d.]+))?[^\w.+-]*(?:DEG\w*)?\s*([NSEWT]?)"
)


class Table:
    """Some rows of a table, by column. A column that the table lacks reads as empty."""

    def __init__(self, path: Path, names: list[str], rows: list[list[str]], lines: list[int]) -> None:
        self.path, self.names, self.lines = path, names, lines
        self._columns = dict(zip(names, zip_longest(*rows, fillvalue=""), strict=False))

    def texts(self, name: str) -> Sequence[str]:
        return self._columns.get(name) or [""] * len(self.lines)

    def numbers(self, name: str, limit: float = math.inf) -> np.ndarray:
        """A column of numbers or degrees, no larger than ``limit``, with NaN for an empty cell."""
        values = self._read(name, parse_degrees, "write a number such as 47.3")
        for row in np.flatnonzero(np.abs(values) > limit):
            raise self.error(row, name, f"it must be degrees from -{limit:g} to {limit:g}")
        return values

    def times(self, name: str) -> np.ndarray:
        """A column of times as Unix seconds."""
        seconds = self._read(name, _parse_time, "write Unix seconds, or a time with its zone like 2027-01-04T15:30:00Z")
        return np.where(seconds > LATEST_SECONDS, seconds / 1000, seconds)

    def flags(self, name: str) -> np.ndarray:
        """A column of true and false as 1 and 0, with NaN for an empty cell."""
        return self._read(name, lambda text: ["false", "true"].index(text.lower()), "write true or false")

    def error(self, row: int | np.integer, name: str, remedy: str) -> FileFormatError:
        cell = self.texts(name)[int(row)]
        return FileFormatError(f"{self.path}, line {self.lines[row]}: cannot use the {name} {cell!r}: {remedy}")

    def _read(self, name: str, parse: Callable[[str], float], remedy: str) -> np.ndarray:
        if name not in self._columns:
            return np.full(len(self.lines), np.nan)
        cells = self._columns[name]
        try:
            return np.array([float(cell) if cell else math.nan for cell in cells])
        except ValueError:
            values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = math.nan if cell.strip().lower() in BLANKS else parse(cell.strip())
            except (ValueError, OverflowError):
                raise self.error(row, name, remedy) from None
        return values


def open_text(path: Path) -> TextIO:
    """Only numbers and ASCII names matter here, so a note in another encoding does no harm."""
    return path.open(encoding="utf-8-sig", errors="replace", newline="")


def read_table(path: Path, header_has: Sequence[str], expected: str) -> Iterator[Table]:
    """The rows under the first line that has one of the columns ``header_has``, some thousands at a time."""
    with open_text(path) as file:
        try:
            preamble, names, delimiter = _find_header(file, header_has, f"{path} is not {expected}")
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            key = next(index for index, name in enumerate(names) if name in header_has)
            rows, lines = [], []
            for row in reader:
                if len(row) <= key or _COMMENT.match(row[0]) or _is_heading(row[key], names[key]):
                    continue
                if len(row) > len(names) and "".join(row[len(names) :]).strip():
                    raise FileFormatError(
                        f"{path}, line {preamble + reader.line_num}: more cells than the header has columns: "
                        f"put quotes round a cell that holds {delimiter!r}"
                    )
                rows.append(row)
                lines.append(preamble + reader.line_num)
                if len(rows) == CHUNK_ROWS:
                    yield Table(path, names, rows, lines)
                    rows, lines = [], []
        except csv.Error as error:
            raise FileFormatError(f"{path} is not {expected}: {error}") from None
    yield Table(path, names, rows, lines)


def read_json_lines(path: Path) -> Iterator[Table]:
    """Objects, one a line, as a table. The last line may still be being written."""
    with open_text(path) as file:
        numbered = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        while some := list(islice(numbered, CHUNK_ROWS)):
            entries = {}
            for number, line in some:
                try:
                    entries[number] = msgspec.json.decode(line, type=dict)
                except msgspec.DecodeError as error:
                    if line.endswith("\n") or not entries:
                        raise FileFormatError(f"{path}, line {number}: {error}") from None
            names = list(set().union(*entries.values()))
            rows = [["" if (cell := entry.get(n)) is None else str(cell) for n in names] for entry in entries.values()]
            yield Table(path, names, rows, list(entries))


def parse_degrees(text: str) -> float:
    """A number as people type degrees: ``-3.25``, ``-3,25``, ``3.25 W`` or ``3°15'00"W``. Raises ValueError."""
    plain = unicodedata.normalize("NFKC", text.replace("\u00ba", " ")).strip().lstrip("'").upper()
    plain = plain.replace(",", ".").replace("\u2212", "-")
    try:
        return float(plain)
    except ValueError:
        match = _DEGREES.fullmatch(plain)
    if not match:
        raise ValueError(text)
    first, sign, degrees, minutes, seconds, last = match.groups("0")
    if (minutes != "0" and "." in degrees) or max(float(minutes), float(seconds)) >= 60 or (first and last):
        raise ValueError(text)
    size = float(degrees) + float(minutes) / 60 + float(seconds) / 3600
    return -size if sign == "-" or first + last in ("S", "W") else size


def _find_header(file: TextIO, header_has: Sequence[str], complaint: str) -> tuple[int, list[str], str]:
    """The header's line number, its columns' names and its delimiter."""
    for number, line in enumerate(islice(file, LONGEST_PREAMBLE), 1):
        for delimiter in DELIMITERS:
            names = [_name(cell) for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
            if len(names) > 1 and set(header_has) & set(names):
                if repeated := [name for name in names if name and names.count(name) > 1]:
                    raise FileFormatError(f"{file.name} has two columns for {repeated[0]}: remove or rename one")
                return number, names, delimiter
    raise FileFormatError(f"{complaint}, in UTF-8")


def _name(heading: str) -> str:
    """``Lat (deg)`` is ``latitude``. Any other unit stays in the name, so that it is not taken for degrees."""
    words = re.findall(r"[a-z0-9]+", heading.lower())
    name = "_".join(words[:1] + [word for word in words[1:] if word not in ("deg", "degrees", "true", "utc", "s")])
    return SYNONYMS.get(name, name)


def _is_heading(cell: str, name: str) -> bool:
    """Joined files repeat their header."""
    return cell[:1].isalpha() and _name(cell) == name


def _parse_time(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        moment = isoparse(re.sub(r"\s*UTC$", "Z", text))
    if not moment.tzinfo:
        raise ValueError(text)  # a local time taken for UTC would put every bearing in the wrong place
    return moment.astimezone(timezone.utc).timestamp()
