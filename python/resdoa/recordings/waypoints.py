# SPDX-License-Identifier: GPL-3.0-or-later
"""The positions and headings that a SigMF recording states."""

import math
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, NamedTuple

import msgspec

from . import kraken_suite
from .sigmf_files import Streams
from .sigmf_meta import Capture, Finite

Place = tuple[float, float]  # latitude and longitude


class GeoPoint(msgspec.Struct, kw_only=True):
    """GeoJSON, whose order is longitude, latitude and perhaps height."""

    type: str = "Point"
    coordinates: Annotated[list[Finite], msgspec.Meta(min_length=2, max_length=3)]


class Waypoint(NamedTuple):
    """What is stated at a ``sample`` of the files, in degrees. None states nothing, and NaN that it is unknown.

    ``run`` counts the gaps before it.
    """

    sample: float
    run: int
    place: Place | None
    heading: float | None


def waypoints_of(streams: Streams, captures: Iterable[tuple[int, Capture, bool]], sample_rate: float) -> list[Waypoint]:
    """The waypoints, if any. Each of ``captures`` comes with its first sample and whether it follows a gap.

    Raises ValueError if one is malformed.
    """
    waypoints = list(_tracked(streams, sample_rate)) or list(_captured(streams, captures))
    turn = kraken_suite.array_offset(streams)
    waypoints = [
        point if point.heading is None else point._replace(heading=point.heading - turn) for point in waypoints
    ]
    if not any(point.place or point.heading is not None for point in waypoints):
        return []
    if streams.members[0].header.format_version:  # our own captures leave a position out only where it was unknown
        return [
            Waypoint(sample, run, place or (math.nan, math.nan), math.nan if heading is None else heading)
            for sample, run, place, heading in waypoints
        ]
    return waypoints


def _tracked(streams: Streams, sample_rate: float) -> Iterator[Waypoint]:
    """The KrakenSDR suite's track: seconds of recorded samples, latitude, longitude, and a heading or -1."""
    rows = Annotated[list[Finite], msgspec.Meta(min_length=3)]
    for seconds, latitude, longitude, *rest in sorted(msgspec.convert(streams.collection.track or [], list[rows])):
        yield Waypoint(
            seconds * sample_rate, 0, _place(latitude, longitude), rest[0] if rest and rest[0] >= 0 else None
        )


def _captured(streams: Streams, captures: Iterable[tuple[int, Capture, bool]]) -> Iterator[Waypoint]:
    run, station = 0, streams.members[0].header.geolocation
    for sample, capture, broken in captures:
        run += broken
        yield Waypoint(sample, run, _geolocation(capture.geolocation or station), _heading(capture))
        station = None


def _geolocation(value: Any) -> Place | None:
    if not value:
        return None
    longitude, latitude, *_ = msgspec.convert(value, GeoPoint, strict=False).coordinates
    return _place(latitude, longitude)


def _place(latitude: float, longitude: float) -> Place | None:
    if abs(latitude) > 90 or abs(longitude) > 360:
        raise ValueError(f"there is no latitude {latitude:g} and longitude {longitude:g}")
    return (latitude, longitude) if latitude or longitude else None  # receivers give 0, 0 when they have no fix


def _heading(capture: Capture) -> float | None:
    azimuth = capture.bearing.get("azimuth") if isinstance(capture.bearing, dict) else None
    azimuth = capture.azimuth if azimuth is None else azimuth
    return None if azimuth is None else msgspec.convert(azimuth, Finite, strict=False)
