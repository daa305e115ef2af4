# SPDX-License-Identifier: GPL-3.0-or-later
"""The SigMF fields that we read and write: core, spatial, the KrakenSDR suite's, and our own ``resdoa`` extension.

Fields that the samples can be read without are typed ``Any`` here and checked where they are used, so that another
recorder's slip in one of them never keeps a recording shut.
"""

import json
from datetime import datetime, timedelta, timezone
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from .. import checks
from ..errors import FileFormatError
from ..streams.tags import Time

SIGMF_VERSION = "1.2.0"
EXTENSION_VERSION = 2
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)

Count = Annotated[int, Meta(ge=0, lt=2**63 - 1)]
Rate = Annotated[float, Meta(ge=0, lt=1e15)]
Finite = Annotated[float, Meta(gt=-1e15, lt=1e15)]
Document = TypeVar("Document")


class Extension(Struct):
    name: str
    version: str
    optional: bool = True


EXTENSIONS = [Extension("spatial", "1.1.0"), Extension("resdoa", f"{EXTENSION_VERSION}.0.0")]


class Global(Struct, omit_defaults=True, kw_only=True):
    datatype: str = field(name="core:datatype")
    version: str | float = field(name="core:version", default="")
    channels: Annotated[int, Meta(ge=1)] = field(name="core:num_channels", default=1)
    sample_rate: Rate | None = field(name="core:sample_rate", default=None)
    offset: Count = field(name="core:offset", default=0)
    dataset: str | None = field(name="core:dataset", default=None)
    trailing_bytes: Count = field(name="core:trailing_bytes", default=0)
    sha512: str | None = field(name="core:sha512", default=None)
    collection: str | None = field(name="core:collection", default=None)
    geolocation: Any = field(name="core:geolocation", default=None)
    description: Any = field(name="core:description", default=None)
    recorder: Any = field(name="core:recorder", default=None)
    extensions: Any = field(name="core:extensions", default=None)
    elements: Count | None = field(name="spatial:num_elements", default=None)
    channel_index: Count | None = field(name="spatial:channel_index", default=None)
    geometry: Any = field(name="spatial:element_geometry", default=None)
    kraken_format: str | None = field(name="krakensdr:format", default=None)
    full_scale: Rate | None = field(name="krakensdr:iq_scale", default=None)
    format_version: int | None = field(name="resdoa:version", default=None)
    array: str | None = field(name="resdoa:array", default=None)
    antennas: Any = field(name="resdoa:antennas", default=None)
    length: Count | None = field(name="resdoa:samples", default=None)
    unfinished: bool = field(name="resdoa:unfinished", default=False)


class Capture(Struct, omit_defaults=True, kw_only=True):
    sample_start: Count = field(name="core:sample_start")
    frequency: Finite | None = field(name="core:frequency", default=None)
    datetime: Any = field(name="core:datetime", default=None)
    global_index: Count | None = field(name="core:global_index", default=None)
    header_bytes: Count = field(name="core:header_bytes", default=0)
    geolocation: Any = field(name="core:geolocation", default=None)
    geometry: Any = field(name="spatial:element_geometry", default=None)
    azimuth: Any = field(name="spatial:aperture_azimuth", default=None)
    bearing: Any = field(name="spatial:aperture_bearing", default=None)
    roll: Finite | None = field(name="spatial:aperture_rotation", default=None)
    phase_offset: Finite | list[Finite] | None = field(name="spatial:phase_offset", default=None)
    calibration: Any = field(name="spatial:calibration", default=None)
    phase_state: int | None = field(name="krakensdr:phase_state", default=None)
    noise_source: bool = field(name="krakensdr:noise_source", default=False)
    time: tuple[Count, float] | None = field(name="resdoa:time", default=None)
    sample_rate: Rate | None = field(name="resdoa:sample_rate", default=None)
    gap: bool | None = field(name="resdoa:gap", default=None)
    calibrated: bool | None = field(name="resdoa:calibrated", default=None)
    overdrive: bool | None = field(name="resdoa:overdrive", default=None)
    phase_epoch: Count | None = field(name="resdoa:phase_epoch", default=None)


class Metadata(Struct, kw_only=True):
    header: Global = field(name="global")
    captures: list[Capture] = []


class StreamEntry(Struct):
    name: str


class CollectionFields(Struct, kw_only=True):
    streams: Annotated[list[StreamEntry | list[str] | str], Meta(max_length=checks.MAX_ELEMENTS)] = field(
        name="core:streams", default_factory=list
    )
    geometry: Any = field(name="spatial:element_geometry", default=None)
    kraken_format: str | None = field(name="krakensdr:format", default=None)
    complete: bool | None = field(name="krakensdr:complete", default=None)
    array_commands: list[str] = field(name="krakensdr:array_commands", default_factory=list)
    track: Any = field(name="krakensdr:track", default=None)


class Collection(Struct):
    collection: CollectionFields


def parse(content: bytes, schema: type[Document], where: object) -> Document:
    """Read JSON into ``schema``. Fields that we do not use are passed over, and NaN leaves a field out."""
    try:
        return msgspec.convert(json.loads(content, parse_constant=lambda _: None), schema, strict=False)
    except msgspec.ValidationError as error:
        raise FileFormatError(f"{where} is not valid SigMF: {error}") from None
    except (ValueError, RecursionError) as error:
        raise FileFormatError(f"{where} is not valid JSON in Unicode: {error}") from None


def parse_datetime(value: Any) -> Time | None:
    """RFC 3339, in UTC unless it has an offset, or Unix seconds. None for anything else."""
    try:
        moment = msgspec.convert(value.strip() if isinstance(value, str) else value, datetime, strict=False)
    except msgspec.ValidationError:
        return None
    elapsed = moment.replace(tzinfo=moment.tzinfo or timezone.utc) - EPOCH
    return Time(elapsed // timedelta(seconds=1), elapsed.microseconds / 1e6)


def format_datetime(time: Time) -> str:
    moment = EPOCH + timedelta(seconds=time.seconds) + timedelta(seconds=time.fraction)
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
