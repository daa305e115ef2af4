# SPDX-License-Identifier: GPL-3.0-or-later
"""Tags, runs of windows and commands as PMTs, and back."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import pmt

from ..errors import ParameterError
from ..streams.tags import TAG_KEYS, StreamTags, Time, WindowRun

Pmt = Any
DOA, SPECTRUM, WINDOWS, COMMAND = (pmt.intern(name) for name in ("doa", "spectrum", "windows", "command"))


def _number(value: Pmt) -> float:
    number = float(pmt.to_uint64(value)) if pmt.is_uint64(value) else pmt.to_double(value)
    if not math.isfinite(number):
        raise ValueError(f"{number} is not a finite number")
    return number


def _time(value: Pmt) -> Time:
    element = pmt.tuple_ref if pmt.is_tuple(value) else lambda pair, index: (pmt.car, pmt.cdr)[index](pair)
    return Time(pmt.to_uint64(element(value, 0)), _number(element(value, 1)))


def _position(value: Pmt) -> tuple[float, ...]:
    """Every unknown is the same NaN object, so that equal positions compare equal."""
    latitude, longitude, heading = (part if math.isfinite(part) else math.nan for part in pmt.f64vector_elements(value))
    return latitude, longitude, heading


class Codec(NamedTuple):
    """Direct conversions: pmt.to_pmt and pmt.to_python try every type in turn, which takes several times as long."""

    encode: Callable[[Any], Pmt]
    decode: Callable[[Pmt], Any]


NUMBER, FLAG = Codec(pmt.from_double, _number), Codec(pmt.from_bool, pmt.to_bool)
COUNT = Codec(pmt.from_uint64, pmt.to_uint64)
FLOATS = Codec(lambda values: pmt.init_f32vector(len(values), values), pmt.f32vector_elements)
TIME = Codec(lambda time: pmt.make_tuple(pmt.from_uint64(max(time[0], 0)), pmt.from_double(time[1])), _time)
_CODECS = {
    **dict.fromkeys(("rx_freq", "rx_rate", "channel_offset", "channel_width"), NUMBER),
    **dict.fromkeys(("offset", "step", "snapshots", "span", "averaged", "phase_epoch"), COUNT),
    **dict.fromkeys(("calibrated", "overdrive", "rx_gap"), FLAG),
    "truth": Codec(FLOATS.encode, lambda value: tuple(pmt.f32vector_elements(value))),
    "position": Codec(lambda values: pmt.init_f64vector(len(values), values), _position),
    "rx_time": TIME,
}
_symbol = cache(pmt.intern)


def entries_of(tags: StreamTags) -> list[tuple[Pmt, Pmt]]:
    """The key and value of each tag that is known."""
    return [(_symbol(key), _CODECS[key].encode(value)) for key, value in tags.known().items()]


def decode(key: str, value: Pmt) -> Any:
    """The Python value of a known tag. Raises ValueError, TypeError or RuntimeError if it has the wrong type."""
    return _CODECS[key].decode(value)


def encode_dictionary(values: Mapping[str, Any], codecs: Mapping[str, Codec]) -> Pmt:
    """A dictionary of the ``values`` that are not None."""
    result = pmt.PMT_NIL
    for key, value in values.items():
        if value is not None:
            result = pmt.acons(_symbol(key), codecs[key].encode(value), result)
    return result


def decode_dictionary(dictionary: Pmt, codecs: Mapping[str, Codec]) -> dict[str, Any]:
    """The entries that ``codecs`` knows."""
    if not pmt.is_dict(dictionary):
        raise ParameterError("the message is not a dictionary")
    values = {}
    for _ in range(pmt.length(dictionary)):
        entry, dictionary = pmt.car(dictionary), pmt.cdr(dictionary)
        if (key := pmt.symbol_to_string(pmt.car(entry))) in codecs:
            values[key] = codecs[key].decode(pmt.cdr(entry))
    return values


def run_to_pmt(run: WindowRun) -> Pmt:
    return encode_dictionary({**vars(run), **vars(run.tags), "tags": None}, _CODECS)


def run_from_pmt(value: Pmt) -> WindowRun:
    values = decode_dictionary(value, _CODECS)
    tags = StreamTags(**{key: values.pop(key) for key in TAG_KEYS & values.keys()})
    return WindowRun(**values, tags=tags)


def settings_of(message: Pmt) -> dict[str, Any]:
    """A command as a dictionary. It may come as one, or as a (key . value) pair like those of the QT GUI blocks."""
    if pmt.is_pair(message) and pmt.is_symbol(pmt.car(message)):
        return {pmt.symbol_to_string(pmt.car(message)): pmt.to_python(pmt.cdr(message))}
    if not pmt.is_dict(message):
        raise ParameterError("a command must be a dictionary or a (key . value) pair")
    return pmt.to_python(message) or {}
