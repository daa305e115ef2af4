# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports as lines of text: JSON lines, CSV and a table."""

import csv
import io
from collections.abc import Iterable
from typing import Any

import msgspec

from ..streams.reports import Report

FORMATS = ("table", "csv", "jsonl")
CSV_COLUMNS = (
    "offset",
    "rx_time",
    "rx_freq",
    "valid",
    "fit",
    "calibrated",
    "overdrive",
    "id",
    "angle",
    "sigma",
    "snr_db",
)


def as_text(text: str) -> str:
    """``text`` such that a spreadsheet will not take it for a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def report_as_json(report: Report) -> dict[str, Any]:
    """The keys of the ``doa`` dictionary. ``rx_time`` is in seconds, and numbers lose meaningless digits."""
    values = {key: value for key, value in zip(Report._fields, report, strict=True) if value is not None}
    values["angles"] = [round(angle, 4) for angle in report.angles]
    values["sigmas"] = [round(sigma, 6) for sigma in report.sigmas]
    values["snr_db"] = [round(snr, 2) for snr in report.snr_db]
    values["fit"] = round(report.fit, 3)
    if report.rx_time:
        values["rx_time"] = float(report.rx_time)
    return values


def header(style: str, station: str = "") -> str:
    """What comes before the first report."""
    if style == "csv":
        return ",".join(CSV_COLUMNS + ("station",) * bool(station)) + "\n"
    return f"{'offset':>12}   fit  angles: degrees +- sigma (SNR)\n" if style == "table" else ""


def lines(style: str, reports: Iterable[Report], station: str = "") -> str:
    """A line for each report; in CSV, a row for each source, and one with no angle for an empty window."""
    if style == "jsonl":
        named = {"station": station} if station else {}
        return msgspec.json.Encoder().encode_lines([report_as_json(report) | named for report in reports]).decode()
    if style == "table":
        return "".join(map(_table_line, reports))
    text, named_cell = io.StringIO(), [as_text(station)] * bool(station)
    writer = csv.writer(text, lineterminator="\n")
    for report in reports:
        flags = [None if flag is None else int(flag) for flag in (report.valid, report.calibrated, report.overdrive)]
        window = [
            report.offset,
            report.rx_time and f"{float(report.rx_time):.6f}",
            report.rx_freq,
            flags[0],
            f"{report.fit:.3f}",
            *flags[1:],
        ]
        identities = list(map(str, report.ids)) if report.ids else [""] * len(report.angles)
        sources = zip(identities, report.angles, report.sigmas, report.snr_db, strict=True)
        cells = [(identity, f"{angle:.4f}", f"{sigma:.6f}", f"{snr:.2f}") for identity, angle, sigma, snr in sources]
        writer.writerows([*window, *source, *named_cell] for source in cells or [("", "", "", "")])
    return text.getvalue()


def _table_line(report: Report) -> str:
    sources = zip(report.angles, report.sigmas, report.snr_db, strict=True)
    found = "  ".join(f"{angle:7.2f} +- {sigma:.2f} ({snr:.1f} dB)" for angle, sigma, snr in sources)
    notes = "  uncalibrated" * (report.calibrated is False) + "  overdrive" * bool(report.overdrive)
    return f"{report.offset:12d}  {report.fit:.2f}  {found or ('no source' if report.valid else 'invalid')}{notes}\n"
