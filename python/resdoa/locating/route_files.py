# SPDX-License-Identifier: GPL-3.0-or-later
"""Routes from GPX, CSV and NMEA files."""

from datetime import timezone
from pathlib import Path

import gpxpy
import numpy as np
from gpxpy.gpx import GPXException

from ..errors import FileFormatError, ParameterError
from .gps import LONGEST_GAP_SECONDS, FixHistory
from .gps_messages import parse_nmea
from .route import LEAST_SPEED, Route
from .tables import read_table


def read_route(path: Path) -> Route:
    """Read a ``.gpx`` track, a ``.csv`` table, or else NMEA sentences."""
    reader = {".gpx": _gpx, ".csv": _table, ".tsv": _table}.get(path.suffix.lower(), _nmea)
    try:
        route = reader(path)
    except ParameterError as error:
        raise FileFormatError(f"{path}: {error}") from None
    if not len(route.times):
        raise FileFormatError(
            f"{path} holds no position with a time: give a .gpx track, a .csv with the columns time, latitude and "
            "longitude, or NMEA with RMC sentences"
        )
    return route


def _gpx(path: Path) -> Route:
    try:
        document = gpxpy.parse(path.read_text(encoding="utf-8-sig", errors="replace").strip())
    except (GPXException, ValueError) as error:
        raise FileFormatError(f"{path} is not GPX in UTF-8: {error}") from None
    rows = [
        (point.time.replace(tzinfo=point.time.tzinfo or timezone.utc).timestamp(), point.latitude, point.longitude)
        for point in document.walk(only_points=True)
        if point.time
    ]
    times, latitudes, longitudes = np.reshape(rows, (-1, 3)).T
    return Route(times, latitudes, longitudes)


def _table(path: Path) -> Route:
    pieces = []
    for table in read_table(path, ["latitude"], "a table with the columns time, latitude and longitude"):
        headings = table.numbers("heading", 360)
        headings[table.numbers("speed") < LEAST_SPEED] = np.nan  # a logger's heading is its course, noise at rest
        pieces.append([table.times("time"), table.numbers("latitude", 90), table.numbers("longitude", 360), headings])
    times, latitudes, longitudes, headings = np.hstack(pieces)
    return Route(times, latitudes, longitudes, headings if np.isfinite(headings).any() else None)


def _nmea(path: Path) -> Route:
    history = FixHistory()
    for message in filter(None, map(parse_nmea, path.read_bytes().splitlines())):
        history.add(message)
    return history.route(LONGEST_GAP_SECONDS)
