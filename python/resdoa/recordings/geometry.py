# SPDX-License-Identifier: GPL-3.0-or-later
"""Arrays as ``spatial:element_geometry``, and back. The extension's axes are ours: +x forward, +y left and +z up."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
import numpy as np

from ..arrays.array import SPEED_OF_LIGHT, Array
from ..arrays.files import ArrayDocument
from ..arrays.notation import parse_shape
from ..arrays.planning import check_size
from ..arrays.shapes import CustomArray
from ..arrays.uniform import UCA, ULA
from ..errors import FileFormatError
from . import kraken_suite
from .sigmf_files import Stream, Streams
from .sigmf_meta import Capture, Finite

ROUNDING = 0.005  # of the spacing or radius: a millimetre in 20 cm

Point = Annotated[list[Finite], msgspec.Meta(min_length=2, max_length=3)]


class Element(msgspec.Struct):
    point: Point | None = None


class Boresight(msgspec.Struct):
    elevation: Finite = 0.0


def geometry_of(array: Array, frequency: float | None) -> list[Element] | None:
    """Positions in metres. None for wavelengths at an unknown frequency."""
    if not array.in_metres and not frequency:
        return None
    metres = array.points * (1 if array.in_metres or not frequency else SPEED_OF_LIGHT / frequency)
    return [Element(point) for point in (np.round(metres, 9) + 0.0).tolist()]


def array_of(streams: Streams, frequency: float | None) -> Array:
    """The recording's antennas. Raises a ResdoaError if it describes none that can be right."""
    first = streams.members[0]
    if first.header.antennas:
        array = _converted(first.header.antennas, ArrayDocument, "resdoa:antennas is damaged").array()
    elif first.header.array:
        array = parse_shape(first.header.array)
    else:
        array = _shape(_levelled(kraken_suite.in_our_frame(streams, _points(streams)), first.captures[0]))
        if frequency:
            check_size(array, frequency)
    if array.elements != streams.channels:
        raise FileFormatError(f"it has {array.elements} elements for {streams.channels} channels")
    return array


def _points(streams: Streams) -> np.ndarray:
    """The positions [L, 3] of the recorded channels. A stream's own outrank the collection's."""
    stated = [_stated(member) for member in streams.members]
    shared = streams.collection.geometry or next((geometry for geometry in stated if geometry), None)
    if not shared:
        raise FileFormatError("it has no spatial:element_geometry")
    rows: list[list[float] | None] = []
    for member, geometry in zip(streams.members, stated, strict=True):
        points, header = _parsed(geometry or shared), member.header
        if geometry and len(points) == header.channels:
            rows += points
        elif len(points) == streams.channels:
            rows += points[len(rows) : len(rows) + header.channels]
        elif len(points) == header.elements and header.channel_index is not None:  # only some channels were named
            rows += points[header.channel_index : header.channel_index + header.channels]
        else:
            raise FileFormatError(f"spatial:element_geometry has {len(points)} points for {streams.channels} channels")
    if None in rows:
        raise FileFormatError(f"spatial:element_geometry has no point for element {rows.index(None)}")
    return np.array(rows).reshape(-1, 3)


def _stated(member: Stream) -> Any:
    geometries = [capture.geometry for capture in member.captures if capture.geometry]
    if any(geometry != geometries[0] for geometry in geometries):
        raise FileFormatError("spatial:element_geometry changes from one capture to another")
    return geometries[0] if geometries else member.header.geometry


def _parsed(geometry: Any) -> list[list[float] | None]:
    elements = _converted(geometry, list[Element | Point], "spatial:element_geometry is no list of points [x, y, z]")
    points = [element.point if isinstance(element, Element) else element for element in elements]
    return [point and [*point, 0.0][:3] for point in points]


def _converted(value: Any, schema: Any, fault: str) -> Any:
    try:
        return msgspec.convert(value, schema, strict=False)
    except msgspec.ValidationError as error:
        raise FileFormatError(f"{fault} ({error})") from None


def _levelled(points: np.ndarray, capture: Capture) -> np.ndarray:
    """Where the elements of a rolled or tilted aperture stand, so that angles stay level and clockwise from above."""
    tilt = _converted(capture.bearing or {}, Boresight, "spatial:aperture_bearing is malformed").elevation
    forward, left, up = points.T
    rolled = (left + 1j * up) * np.exp(1j * np.radians(capture.roll or 0))
    tilted = (forward + 1j * rolled.imag) * np.exp(1j * np.radians(tilt))
    return np.round(np.column_stack([tilted.real, rolled.real, tilted.imag]), 9)


def _shape(points: np.ndarray) -> Array:
    """A line or circle if that is what the points are, wherever their origin, since those have trained models."""
    custom = CustomArray(positions_m=points)
    shapes: list[Callable[[float], Array]] = [
        lambda size: ULA(len(points), spacing_m=size, first="right"),
        lambda size: ULA(len(points), spacing_m=size, first="left"),
    ]
    if len(points) > 2:
        shapes.append(lambda size: UCA(len(points), radius_m=size))
    centred = points - points.mean(axis=0)
    for shape in shapes:
        unit = shape(1.0).points - shape(1.0).points.mean(axis=0)
        size = float(np.sum(unit * centred) / np.sum(unit**2))
        if size > 0 and np.abs(centred - size * unit).max() < ROUNDING * size:
            return shape(float(f"{size:.7g}"))
    return custom
