# SPDX-License-Identifier: GPL-3.0-or-later
"""What a GPS receiver or a compass says, in NMEA 0183 or in gpsd's JSON."""

import math
from datetime import datetime, timezone
from typing import NamedTuple

import msgspec
import pynmeagps

KNOT = 1852 / 3600  # m/s


class GpsFix(NamedTuple):
    """Unix seconds, degrees, and the ``course`` and ``speed`` (m/s) over ground, which may be NaN."""

    time: float
    latitude: float
    longitude: float
    course: float
    speed: float


class Compass(NamedTuple):
    """The way that the vehicle faces, in degrees from true north."""

    heading: float


class _GpsdReport(msgspec.Struct):
    kind: str = msgspec.field(name="class")
    mode: int = 0
    time: datetime | None = None
    lat: float = math.nan
    lon: float = math.nan
    track: float = math.nan
    speed: float = math.nan
    heading: float = math.nan


def parse_gpsd(line: bytes) -> GpsFix | Compass | None:
    """A TPV report with a fix, or an ATT report with a heading."""
    try:
        report = msgspec.json.decode(line, type=_GpsdReport)
    except msgspec.DecodeError:
        return None
    if report.kind == "TPV" and report.mode >= 2 and report.time and math.isfinite(report.lat + report.lon):
        return GpsFix(report.time.timestamp(), report.lat, report.lon, report.track, report.speed)
    return Compass(report.heading) if report.kind == "ATT" and math.isfinite(report.heading) else None


def parse_nmea(line: bytes) -> GpsFix | Compass | None:
    """An RMC sentence with a fix, or an HDT or THS with a heading. A serial line garbles some: those give None."""
    sentence = line[line.rfind(b"$") :].strip()
    if sentence[3:6] not in (b"RMC", b"HDT", b"THS"):
        return None
    try:
        message = pynmeagps.NMEAReader.parse(sentence)
        if message.msgID == "HDT":
            return Compass(float(message.headingT))
        if message.msgID == "THS":
            return None if message.mi == "V" else Compass(float(message.headt))
        if message.status != "A":
            return None
        time = datetime.combine(message.date, message.time, timezone.utc).timestamp()
        course, knots = (math.nan if value == "" else float(value) for value in (message.cog, message.spd))
        return GpsFix(time, float(message.lat), float(message.lon), course, knots * KNOT)
    except (pynmeagps.NMEAParseError, pynmeagps.NMEATypeError, AttributeError, TypeError, ValueError):
        return None
