# SPDX-License-Identifier: GPL-3.0-or-later
"""Sources of position, as users name them."""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from .. import checks
from ..errors import ParameterError
from . import gps
from .route import FixedHeading, Positions, PositionSource, Route
from .route_files import read_route
from .tables import parse_degrees

__all__ = ["PositionSource", "PositionSpec", "Positions", "Route", "open_positions", "parse_place"]

PositionSpec = PositionSource | str | os.PathLike[str] | Sequence[float]
GPSD_PORT, NMEA_PORT, NMEA_BAUD = 2947, 10110, 9600
FORMS = "LATITUDE,LONGITUDE[,HEADING], gpsd[://HOST[:PORT]], nmea:DEVICE[:BAUD], nmea://HOST[:PORT] or a track's file"


def open_positions(spec: PositionSpec, heading: float | None = None) -> PositionSource:
    """The source that ``spec`` names. A live one listens from its ``start()`` on.

    Args:
        spec: ``"48.5,-3.25,300"`` or those numbers, for an array that stands still and faces 300 degrees; ``"gpsd"``
            or ``"gpsd://HOST:PORT"``; ``"nmea:/dev/ttyUSB0:9600"`` or ``"nmea://HOST:PORT"``; or a GPX, CSV or NMEA
            file.
        heading: Degrees from true north that the array always faces, whatever the source says.
    """
    source = _open(spec)
    return source if heading is None else FixedHeading(source, checks.number("heading", heading))


def parse_place(spec: str | Sequence[float]) -> tuple[float, float, float]:
    """Latitude, longitude and heading from two or three numbers, or their text. A missing heading is NaN."""
    try:
        parts = spec.strip("()[] ").split(";" if ";" in spec else ",") if isinstance(spec, str) else spec
        latitude, longitude, *rest = (parse_degrees(part) if isinstance(part, str) else part for part in parts)
        (heading,) = rest or [math.nan]
    except (TypeError, ValueError):
        raise ParameterError(f"cannot read the place {spec!r}: write degrees north and east, like 48.5,-3.25") from None
    place = checks.number("latitude", latitude, -90, 90), checks.number("longitude", longitude, -180, 180)
    return *place, checks.number("heading", heading) if rest else heading


def _open(spec: PositionSpec) -> PositionSource:
    if isinstance(spec, PositionSource):
        return spec
    if isinstance(spec, os.PathLike):
        return read_route(Path(spec).expanduser())
    if isinstance(spec, str):
        spec = spec.strip()
        if re.match(r"(?i)gpsd$|(gpsd|nmea)://", spec):
            return _server(spec)
        if port := re.fullmatch(r"(?i)nmea:(.+?)(?::(\d+))?", spec):
            return gps.nmea_port(port[1], int(port[2] or NMEA_BAUD))
        if (path := Path(spec).expanduser()).is_file():
            return read_route(path)
        if not re.search("[,;]", spec):
            raise ParameterError(f"the position {spec!r} is no file: write {FORMS}")
    return Route(0.0, *parse_place(spec), patience=math.inf)


def _server(spec: str) -> PositionSource:
    try:
        address = urlsplit(spec if "://" in spec else "gpsd://")
        host, port = address.hostname or "127.0.0.1", address.port
    except ValueError:
        raise ParameterError(f"cannot read the position {spec!r}: write {FORMS}") from None
    return gps.gpsd(host, port or GPSD_PORT) if address.scheme == "gpsd" else gps.nmea_server(host, port or NMEA_PORT)
