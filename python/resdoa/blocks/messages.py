# SPDX-License-Identifier: GPL-3.0-or-later
"""StreamTags, runs and reports as PMTs, and back."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pmt

from ..errors import ParameterError
from ..estimation.estimates import Estimates
from ..streams.reports import Report
from ..streams.tags import TAG_KEYS, StreamTags, Time, WindowRun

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


def entries_of(marks: StreamTags) -> list[tuple[Pmt, Pmt]]:
    """The key and value of a tag for each known mark."""
    return [(_ENCODERS[key][0], _ENCODERS[key][1](value)) for key, value in marks.known().items()]


def decode(key: str, value: Pmt) -> Any:
    """The Python value of a known key. Raises ValueError, TypeError or RuntimeError if it has the wrong type."""
    return _CODECS[key][1](value)


def report_to_pmt(report: Report) -> Pmt:
    return _dictionary(report._asdict())


def reports_to_pmt(estimates: Estimates, run: WindowRun) -> list[Pmt]:
    """:func:`report_to_pmt` of every window, in a third of the time.

    Windows with as many sources serialise alike but for their numbers, which NumPy writes into copies of one template.
    """
    kinds, wires = 2 * estimates.counts + estimates.valid, np.empty(len(estimates), object)
    times = run.times(len(estimates))
    for kind in np.flatnonzero(np.bincount(kinds)).tolist():
        rows, (count, valid) = np.flatnonzero(kinds == kind), divmod(kind, 2)
        wire, layout = _template(count, bool(valid), bool(times), run.steady())
        table = np.frombuffer(bytearray(wire * len(rows)), layout)
        for key in ("angles", "sigmas", "snr_db"):
            table[key] = getattr(estimates, key)[rows, :count]
        table["offset"], table["fit"] = run.offset + rows * run.step, estimates.fit[rows]
        if times:
            table["seconds"], table["fraction"] = np.maximum(times[0][rows], 0), times[1][rows]
        wires[rows] = table.view((np.void, table.itemsize)).tolist()
    return list(map(pmt.deserialize_str, wires.tolist()))


@lru_cache(256)
def _template(count: int, valid: bool, timed: bool, steady: tuple) -> tuple[bytes, np.dtype]:
    """A serialised report, and a record type with a field on each number. PMT ends each entry with its value."""
    floats, zeros = np.dtype((">f4", (count,))), [0.0] * count
    changing: dict[str, Any] = {"angles": floats, "sigmas": floats, "snr_db": floats, "offset": ">u8", "fit": ">f8"}
    rest = report_to_pmt(Report(zeros, zeros, zeros, 0, valid, 0.0, Time(0, 0.0) if timed else None, *steady))
    wire = pmt.serialize_str(rest)
    fields: dict[str, tuple[Any, int]] = {}
    while not pmt.is_null(rest):
        key, rest = str(pmt.car(pmt.car(rest))), pmt.cdr(rest)
        end = len(wire) - len(pmt.serialize_str(rest))
        if key == "rx_time":  # a type byte lies between its halves
            fields |= {"seconds": (">u8", end - 17), "fraction": (">f8", end - 8)}
        elif key in changing:
            fields[key] = changing[key], end - np.dtype(changing[key]).itemsize
    formats, offsets = zip(*fields.values(), strict=True)
    layout: Any = {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": len(wire)}
    return wire, np.dtype(layout)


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
    marks = StreamTags(**{key: values.pop(key) for key in TAG_KEYS & values.keys()})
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
