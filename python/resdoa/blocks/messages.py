# SPDX-License-Identifier: GPL-3.0-or-later
"""Marks, runs and reports as PMTs, and back."""

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pmt

from ..errors import ParameterError
from ..reports import Report
from ..streams import MARK_KEYS, Marks, Time, WindowRun

Pmt = Any
DOA, SPECTRUM, WINDOWS, COMMAND = (pmt.intern(name) for name in ("doa", "spectrum", "windows", "command"))


def _number(value: Pmt) -> float:
    number = float(pmt.to_uint64(value)) if pmt.is_uint64(value) else pmt.to_double(value)
    if not np.isfinite(number):
        raise ValueError(f"{number} is not a finite number")
    return number


def _time(value: Pmt) -> Time:
    element = pmt.tuple_ref if pmt.is_tuple(value) else lambda pair, index: (pmt.car, pmt.cdr)[index](pair)
    return Time(pmt.to_uint64(element(value, 0)), _number(element(value, 1)))


_FLOATS = (lambda values: pmt.init_f32vector(len(values), values), pmt.f32vector_elements)
_NUMBER, _COUNT, _FLAG = (pmt.from_double, _number), (pmt.from_uint64, pmt.to_uint64), (pmt.from_bool, pmt.to_bool)
# Direct conversions: pmt.to_pmt and pmt.to_python try every type in turn, which takes several times as long.
_CODECS: dict[str, tuple[Callable[[Any], Pmt], Callable[[Pmt], Any]]] = {
    **dict.fromkeys(("angles", "sigmas", "snr_db"), _FLOATS),
    **dict.fromkeys(("fit", "rx_freq", "rx_rate", "channel_offset"), _NUMBER),
    **dict.fromkeys(("offset", "step", "snapshots"), _COUNT),
    **dict.fromkeys(("valid", "calibrated", "overdrive", "rx_gap"), _FLAG),
    "truth": (_FLOATS[0], lambda value: tuple(pmt.f32vector_elements(value))),
    "ids": (lambda values: pmt.init_u32vector(len(values), values), pmt.u32vector_elements),
    "rx_time": (lambda time: pmt.make_tuple(pmt.from_uint64(max(time[0], 0)), pmt.from_double(time[1])), _time),
}
_ENCODERS = {key: (pmt.intern(key), encode) for key, (encode, _) in _CODECS.items()}
_TIME_FORMAT, _DOUBLE_MARK = struct.Struct(">Qcd"), pmt.serialize_str(pmt.from_double(0))[:1]
_TIME_LEAD = pmt.serialize_str(pmt.acons(pmt.intern("rx_time"), _CODECS["rx_time"][0]((0, 0)), pmt.PMT_NIL))[
    : -1 - _TIME_FORMAT.size
]


def entries_of(marks: Marks) -> list[tuple[Pmt, Pmt]]:
    """The key and value of a tag for each known mark."""
    return [(_ENCODERS[key][0], _ENCODERS[key][1](value)) for key, value in marks.known().items()]


def decode(key: str, value: Pmt) -> Any:
    """The Python value of a known key. Raises ValueError, TypeError or RuntimeError if it has the wrong type."""
    return _CODECS[key][1](value)


def report_to_pmt(report: Report) -> Pmt:
    """Built from its serialised form in one call, which takes a third of the time of a call for each entry."""
    angles, sigmas, snr_db, offset, valid, fit, time, frequency, calibrated, overdrive, truth, ids = report
    pack, leads, tail = _wire_format(len(angles), valid, frequency, calibrated, overdrive, truth)
    wire = pack(leads[0], *angles, leads[1], *sigmas, leads[2], *snr_db, leads[3], offset, leads[4], fit)
    if time:
        wire += _TIME_LEAD + _TIME_FORMAT.pack(max(time[0], 0), _DOUBLE_MARK, time[1])
    message = pmt.deserialize_str(wire + tail)
    return message if ids is None else _dictionary({"ids": ids}, message)


@lru_cache(256)
def _wire_format(count: int, *steady: Any) -> tuple[Callable[..., bytes], list[bytes], bytes]:
    """How to pack a report: the bytes before each changing value, as PMT itself writes them, and the steady entries."""
    changing = {"angles": f"{count}f", "sigmas": f"{count}f", "snr_db": f"{count}f", "offset": "Q", "fit": "d"}
    layout, leads = ">", []
    for key, code in changing.items():
        entry = pmt.serialize_str(_dictionary({key: [0.0] * count if "f" in code else 0}))[
            :-1
        ]  # without the list's end
        leads.append(entry[: len(entry) - struct.calcsize(f">{code}")])
        layout += f"{len(leads[-1])}s{code}"
    tail = pmt.serialize_str(
        _dictionary(dict(zip(("valid", "rx_freq", "calibrated", "overdrive", "truth"), steady, strict=True)))
    )
    return struct.Struct(layout).pack, leads, tail


def _dictionary(values: dict[str, Any], result: Pmt = pmt.PMT_NIL) -> Pmt:
    for key, value in values.items():
        if value is not None:
            result = pmt.acons(_ENCODERS[key][0], _ENCODERS[key][1](value), result)
    return result


def report_from_pmt(message: Pmt) -> Report:
    report = Report(**_decode_dictionary(message))
    if not len(report.angles) == len(report.sigmas) == len(report.snr_db):
        raise ParameterError("a doa message needs as many sigmas and snr_db as angles")
    return report


def run_to_pmt(run: WindowRun) -> Pmt:
    return _dictionary({**vars(run), **vars(run.marks), "marks": None})


def run_from_pmt(value: Pmt) -> WindowRun:
    values = _decode_dictionary(value)
    marks = Marks(**{key: values.pop(key) for key in MARK_KEYS & values.keys()})
    return WindowRun(**values, marks=marks)


def settings_of(message: Pmt) -> dict[str, Any]:
    """A command as a dictionary. It may come as one, or as a (key . value) pair like those of the QT GUI blocks."""
    if pmt.is_pair(message) and pmt.is_symbol(pmt.car(message)):
        return {pmt.symbol_to_string(pmt.car(message)): pmt.to_python(pmt.cdr(message))}
    if not pmt.is_dict(message):
        raise ParameterError("a command must be a dictionary or a (key . value) pair")
    return pmt.to_python(message) or {}


def _decode_dictionary(dictionary: Pmt) -> dict[str, Any]:
    if not pmt.is_dict(dictionary):
        raise ParameterError("the message is not a dictionary")
    values = {}
    for _ in range(pmt.length(dictionary)):
        entry, dictionary = pmt.car(dictionary), pmt.cdr(dictionary)
        if (key := pmt.symbol_to_string(pmt.car(entry))) in _CODECS:
            values[key] = _CODECS[key][1](pmt.cdr(entry))
    return values
