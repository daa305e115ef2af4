# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings from a plain table, from a survey's lines and from the KrakenSDR software's log."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from ..arrays.directions import wrap
from ..errors import FileFormatError
from .bearings import make_bearings, window_bearings
from .tables import CHUNK_ROWS, Table, open_text, read_json_lines, read_table

EXPECTED = "a log of reports, a KrakenSDR log, or a table with the columns latitude, longitude and bearing"
HIGHEST_MEGAHERTZ = 30e3  # no one hunts under 30 kHz, so a smaller frequency in a typed table is in MHz
KRAKEN_COLUMNS = ["time", "angle", "confidence", "power", "frequency", "array", "latency", "station", "latitude",
                  "longitude", "gps_heading", "compass_heading", "sensor"]  # fmt: skip
KRAKEN_SPECTRUM, SPECTRA_CHECKED = slice(17, 377), 200
_KRAKEN_LINE = re.compile(r"\s*\d{10,}(,[^,]*){4},\s*(UCA|ULA|Custom)\s*,", re.IGNORECASE)


def read_bearings(
    path: Path, declination: float = 0.0, mirror_axis: float = np.nan
) -> Iterator[tuple[str, np.ndarray]]:
    """``BEARING`` rows, some thousands at a time, each lot with its station's name or ``""``.

    ``declination`` is degrees east to add to a table's ``bearing`` column. ``mirror_axis`` is that of the line
    that a survey used.
    """
    with open_text(path) as file:
        first_lines = [line for line in islice(file, 5) if line.strip()]
    if any(map(_KRAKEN_LINE.match, first_lines)):
        tables, convert = _kraken_tables(path), _kraken_bearings
    else:
        is_json = "".join(first_lines).lstrip().startswith("{")
        tables = read_json_lines(path) if is_json else read_table(path, ["latitude"], EXPECTED)
        convert = partial(_table_bearings, mirror_axis=mirror_axis)
    for table in tables:
        names, stations = np.unique([name.strip() for name in table.texts("station")], return_inverse=True)
        bearings = convert(table, stations)
        bearings["bearing"] += declination * np.isnan(bearings["heading"])
        for index, name in enumerate(names.tolist()):
            yield name, bearings[bearings["station"] == index]


def _table_bearings(table: Table, stations: np.ndarray, mirror_axis: float) -> np.ndarray:
    """A row has a ``bearing`` from true north or, as a survey's has, an ``angle`` and a ``heading``."""
    from_array = "bearing" not in table.names and {"angle", "heading"} <= set(table.names)
    needed = ["latitude", "longitude"] + ["bearing"] * (not from_array)
    if missing := [name for name in needed if name not in table.names]:
        raise FileFormatError(f"{table.path} has no column {missing[0]}: it must be {EXPECTED}")
    sigmas, frequencies = table.numbers("sigma", 360), table.numbers("frequency")
    for row in np.flatnonzero(sigmas < 0):
        raise table.error(row, "sigma", "an error bar cannot be negative")
    place = {"latitude": table.numbers("latitude", 90), "longitude": table.numbers("longitude", 360)}
    if not from_array:
        hertz = np.where(frequencies < HIGHEST_MEGAHERTZ, frequencies * 1e6, frequencies)
        bearings = table.numbers("bearing", 360)
        return make_bearings(len(stations), bearing=bearings, sigma=sigmas, frequency=hertz, station=stations, **place)
    unsound = (table.flags("stale_fix") == 1) | (table.flags("calibrated") == 0)
    aliases = np.full((len(stations), 1, 3), np.nan)
    aliases[:, 0, 0] = table.numbers("alias")
    return window_bearings(
        np.where(unsound, np.nan, table.numbers("angle", 360))[:, None],
        sigmas[:, None],
        table.numbers("snr_db")[:, None],
        aliases,
        np.nan_to_num(table.numbers("mirror_axis"), nan=mirror_axis),
        time=table.times("time") if any(table.texts("time")) else table.numbers("start"),
        frequency=frequencies,
        station=stations,
        **{name: table.numbers(name) for name in ("heading", "bandwidth")},
        **place,
    )


def _kraken_tables(path: Path) -> Iterator[Table]:
    """The lines have no header and no quoting, and the app's logs may end in half of one."""
    with open_text(path) as file:
        whole = ((number, line) for number, line in enumerate(file, 1) if line.count(",") >= len(KRAKEN_COLUMNS))
        numbered = ((number, line) for number, line in whole if number > 1 or _KRAKEN_LINE.match(line))
        anticlockwise = None
        while some := list(islice(numbered, CHUNK_ROWS // 10)):
            if anticlockwise is None:
                anticlockwise = _runs_anticlockwise([line for _, line in some[:SPECTRA_CHECKED]])
            names = [("theta" if name == "angle" and anticlockwise else name) for name in KRAKEN_COLUMNS]
            rows = [line.split(",", len(names))[:-1] for _, line in some]
            yield Table(path, names, rows, [number for number, _ in some])


def _runs_anticlockwise(lines: list[str]) -> bool:
    """Before July 2024 the software logged the angle of its spectrum's peak, which runs anticlockwise."""
    votes = 0.0
    for cells in (line.split(",") for line in lines):
        try:
            angle, peak = float(cells[1]), np.argmax(np.array(cells[KRAKEN_SPECTRUM], float))
        except ValueError:
            continue
        votes += float(abs(wrap(angle - peak)) < 2) - float(abs(wrap(angle + peak)) < 2)
    return votes > len(lines) / 4


def _kraken_bearings(table: Table, stations: np.ndarray) -> np.ndarray:
    def says(name: str, word: str) -> np.ndarray:
        return np.array([cell.strip().lower() == word for cell in table.texts(name)])

    angles = -table.numbers("theta") if "theta" in table.names else table.numbers("angle")
    headings = np.where(says("sensor", "compass"), table.numbers("compass_heading"), table.numbers("gps_heading"))
    return window_bearings(
        angles[:, None],
        np.full((len(angles), 1), np.nan),
        table.numbers("power")[:, None],
        mirror_axis=np.where(says("array", "ula"), 90.0, np.nan),
        time=table.times("time"),
        latitude=table.numbers("latitude", 90),
        longitude=table.numbers("longitude", 360),
        heading=headings,
        frequency=table.numbers("frequency"),
        station=stations,
    )
