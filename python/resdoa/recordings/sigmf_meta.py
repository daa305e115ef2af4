# SPDX-License-Identifier: GPL-3.0-or-later
"""The SigMF metadata that we read and write: the core and spatial fields, and our own ``resdoa`` extension."""

import json
from datetime import datetime, timedelta, timezone
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct, field

from ..arrays.array import SPEED_OF_LIGHT, Array
from ..arrays.uniform import UCA, ULA
from ..errors import FileFormatError
from ..streams.tags import Time

SIGMF_VERSION = "1.2.0"
EXTENSION_VERSION = 1
MAX_METADATA_BYTES = 64 << 20
GEOMETRY_TOLERANCE = 0.02  # of the spacing or radius
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)

Count = Annotated[int, Meta(ge=0)]
Hertz = Annotated[float, Meta(ge=0, lt=1e15)]
Document = TypeVar("Document")


class Element(Struct, omit_defaults=True):
    point: Annotated[list[float], Meta(min_length=2, max_length=3)] | None = None


class Extension(Struct):
    name: str
    version: str
    optional: bool = True


class Global(Struct, omit_defaults=True, kw_only=True):
    datatype: str = field(name="core:datatype")
    version: str = field(name="core:version", default="")
    channels: Annotated[int, Meta(ge=1)] = field(name="core:num_channels", default=1)
    sample_rate: Hertz | None = field(name="core:sample_rate", default=None)
    offset: Count = field(name="core:offset", default=0)
    dataset: str | None = field(name="core:dataset", default=None)
    trailing_bytes: Count = field(name="core:trailing_bytes", default=0)
    description: str | None = field(name="core:description", default=None)
    recorder: str | None = field(name="core:recorder", default=None)
    extensions: Any = field(name="core:extensions", default=None)
    elements: Count | None = field(name="spatial:num_elements", default=None)
    channel_index: Count | None = field(name="spatial:channel_index", default=None)
    format_version: int | None = field(name="resdoa:version", default=None)
    array: str | None = field(name="resdoa:array", default=None)
    unfinished: bool = field(name="resdoa:unfinished", default=False)


class Capture(Struct, omit_defaults=True, kw_only=True):
    sample_start: Count = field(name="core:sample_start")
    frequency: Hertz | None = field(name="core:frequency", default=None)
    datetime: str | None = field(name="core:datetime", default=None)
    global_index: Count | None = field(name="core:global_index", default=None)
    header_bytes: Count = field(name="core:header_bytes", default=0)
    geometry: list[Element] | None = field(name="spatial:element_geometry", default=None)
    time: tuple[Count, float] | None = field(name="resdoa:time", default=None)
    sample_rate: Hertz | None = field(name="resdoa:sample_rate", default=None)
    gap: bool | None = field(name="resdoa:gap", default=None)
    calibrated: bool | None = field(name="resdoa:calibrated", default=None)
    overdrive: bool | None = field(name="resdoa:overdrive", default=None)


class Metadata(Struct, kw_only=True):
    header: Global = field(name="global")
    captures: list[Capture] = []


class Stream(Struct):
    name: str


class CollectionFields(Struct, kw_only=True):
    streams: Annotated[list[Stream | list[str]], Meta(min_length=1, max_length=64)] = field(name="core:streams")
    geometry: list[Element] | None = field(name="spatial:element_geometry", default=None)


class Collection(Struct):
    collection: CollectionFields


def parse(content: bytes, schema: type[Document], where: object) -> Document:
    """Read JSON, of at most MAX_METADATA_BYTES, into ``schema``. Fields that we do not use are passed over."""
    if len(content) > MAX_METADATA_BYTES:
        raise FileFormatError(f"{where} is over {MAX_METADATA_BYTES >> 20} MB, too large for SigMF metadata")
    try:
        return msgspec.convert(json.loads(content), schema, strict=False)
    except msgspec.ValidationError as error:
        raise FileFormatError(f"{where} is not valid SigMF: {error}") from None
    except (ValueError, RecursionError) as error:
        raise FileFormatError(f"{where} is not valid JSON in Unicode: {error}") from None


def parse_datetime(text: str, where: object) -> Time:
    try:
        moment = msgspec.convert(text.strip(), datetime)
    except msgspec.ValidationError:
        raise FileFormatError(f"{where}: write core:datetime like 2027-01-31T12:00:00Z, not {text!r}") from None
    elapsed = moment.replace(tzinfo=moment.tzinfo or timezone.utc) - EPOCH
    return Time(elapsed // timedelta(seconds=1), elapsed.microseconds / 1e6)


def format_datetime(time: Time) -> str:
    return (EPOCH + timedelta(seconds=time.seconds) + timedelta(seconds=time.fraction)).strftime(
        "%Y-%m-%dT%H:%M:%S.%fZ"
    )


def geometry_of(array: Array, frequency: float | None) -> list[Element] | None:
    """Positions in metres, whose axes are the spatial extension's. None for wavelengths at an unknown frequency."""
    if not array.in_metres and not frequency:
        return None
    metres = array.length * (1 if array.in_metres or not frequency else SPEED_OF_LIGHT / frequency)
    return [Element([x, y, 0.0]) for x, y in (np.round(array.layout() * metres, 9) + 0.0).tolist()]


def array_of(geometry: list[Element] | None) -> Array | None:
    """The line or circle that ``geometry`` describes in our orientation, wherever its origin; else None."""
    if not geometry or len(geometry) < 2 or any(element.point is None for element in geometry):
        return None
    points = np.array([[*(element.point or ()), 0.0][:3] for element in geometry])
    points -= points.mean(axis=0)
    shapes = [lambda size, first=first: ULA(len(points), spacing_m=size, first=first) for first in ("right", "left")]
    for shape in shapes + [lambda size: UCA(len(points), radius_m=size)] * (len(points) > 2):
        layout = np.pad(shape(1.0).layout(), ((0, 0), (0, 1)))
        layout -= layout.mean(axis=0)
        size = float(np.sum(layout * points) / np.sum(layout**2))
        if size > 0 and np.abs(points - size * layout).max() < GEOMETRY_TOLERANCE * size:
            return shape(float(f"{size:.7g}"))
    return None
