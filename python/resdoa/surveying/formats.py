# SPDX-License-Identifier: GPL-3.0-or-later
"""Transmissions and emitters as lines of text: JSON, CSV and tables."""

from collections.abc import Sequence
from typing import Any

import msgspec

from .records import Emitter, Transmission

VERSION = 1
DECIMALS = {
    **dict.fromkeys(("start", "duration", "time", "first_heard", "last_heard", "age"), 6),
    **dict.fromkeys(("frequency", "bandwidth"), 1),
    **dict.fromkeys(("angle", "sigma", "elevation", "elevation_sigma", "alias", "mirror_axis", "fit", "duty"), 3),
    **dict.fromkeys(("snr_db", "heading"), 2),
    **dict.fromkeys(("latitude", "longitude"), 7),
}
_BEARING = f"{'MHz':>13} {'width kHz':>10} {'angle +- sigma':>16} {'SNR dB':>7}"
TABLE_HEADERS = {
    Transmission: f"{'start s':>11} {'lasts s':>9} {_BEARING} {'emitter':>8}\n",
    Emitter: f"{'emitter':>7} {_BEARING} {'first s':>10} {'last s':>10} {'count':>6} {'duty':>7}\n",
}


def header(style: str, kind: type[Transmission] | type[Emitter]) -> str:
    """What comes before the first line in the ``style`` table, csv or jsonl."""
    return {"table": TABLE_HEADERS[kind], "csv": ",".join([*kind._fields, "version"]) + "\n", "jsonl": ""}[style]


def lines(style: str, rows: Sequence[Transmission] | Sequence[Emitter]) -> str:
    """A line for each row. JSON leaves out what is unknown, and CSV leaves its cell empty."""
    if style == "table":
        return "".join(emitter_line(row) if isinstance(row, Emitter) else transmission_line(row) for row in rows)
    rounded = [_rounded(row) for row in rows]
    if style == "csv":
        return "".join(",".join(map(_cell, row.values())) + "\n" for row in rounded)
    known = [{name: value for name, value in row.items() if value is not None} for row in rounded]
    return msgspec.json.Encoder().encode_lines(known).decode()


def transmission_line(row: Transmission, ended: bool = True) -> str:
    notes = [f"elevation {row.elevation:.1f}"] if row.elevation is not None else []
    notes += [f"or {row.alias:.1f}"] if row.alias is not None else []
    notes += ["uncalibrated"] * (row.calibrated is False) + ["overdrive"] * row.overdrive
    lasts = f"{row.duration:9.4f}" if ended else f"{'on air':>9}"
    return "  ".join([f"{row.start:11.4f} {lasts} {_bearing(row)} {row.emitter:8d}", *notes]) + "\n"


def emitter_line(row: Emitter) -> str:
    hops = f"  hops over {row.channels} channels" if row.channels > 1 else ""
    heard = f"{row.first_heard:10.3f} {row.last_heard:10.3f} {row.count:6d} {row.duty:7.1%}"
    return f"{row.id:7d} {_bearing(row)} {heard}{hops}\n"


def _bearing(row: Transmission | Emitter) -> str:
    direction = f"{row.angle:7.1f} +- {row.sigma:<5.1f}"
    return f"{row.frequency / 1e6:13.5f} {row.bandwidth / 1e3:10.1f} {direction} {row.snr_db:7.1f}"


def _rounded(row: Transmission | Emitter) -> dict[str, Any]:
    values = row._asdict() | {"version": VERSION}
    return values | {name: round(values[name], DECIMALS[name]) for name in DECIMALS if values.get(name) is not None}


def _cell(value: float | None) -> str:
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)
