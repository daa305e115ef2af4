# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports as PMTs, and back: a dictionary for one, and a PDU for a batch."""

import json
import math
import struct
from functools import lru_cache
from typing import Any

import numpy as np
import pmt

from ..errors import ParameterError
from ..streams.fields import MOST_ALIASES, Field, Flag, Instant, Listed, ListedPerSource, PerSource
from ..streams.reports import FIELDS, REQUIRED, Layout, Report, Reports, record_type
from .messages import COUNT, FLAG, FLOATS, NUMBER, TIME, Codec, Pmt, decode_dictionary, encode_dictionary

BATCH, VERSION, LAYOUT, DWELLS = map(pmt.intern, ("batch", "version", "layout", "dwells"))
BATCH_VERSION = 1
FEW = 16  # reports; fewer are quicker to make one by one
# What starts a serialised vector of bytes: its two type codes, its length, and one byte of padding with its count.
_BYTES_HEADER = struct.Struct(">2sIBx")
_BYTES_TYPE = pmt.serialize_str(pmt.make_u8vector(0, 0))[:2]


def _encode_lists(lists: list[list[float]]) -> Pmt:
    return FLOATS.encode([value for entry in lists for value in (*entry, *[math.nan] * MOST_ALIASES)[:MOST_ALIASES]])


def _decode_lists(value: Pmt) -> list[list[float]]:
    return [row[~np.isnan(row)].tolist() for row in np.reshape(FLOATS.decode(value), (-1, MOST_ALIASES))]


def _codec(field: Field) -> Codec:
    whole = field.dtype[0] != "f"
    if isinstance(field, ListedPerSource):
        return Codec(_encode_lists, _decode_lists)
    if isinstance(field, PerSource | Listed):
        vector = Codec(lambda v: pmt.init_u32vector(len(v), v), pmt.u32vector_elements) if whole else FLOATS
        return Codec(vector.encode, lambda value: tuple(vector.decode(value))) if isinstance(field, Listed) else vector
    return FLAG if isinstance(field, Flag) else TIME if isinstance(field, Instant) else COUNT if whole else NUMBER


_CODECS = {name: _codec(field) for name, field in FIELDS.items()}


def report_to_pmt(report: Report) -> Pmt:
    return encode_dictionary(report._asdict(), _CODECS)


def report_from_pmt(message: Pmt) -> Report:
    values = decode_dictionary(message, _CODECS)
    if missing := [name for name in REQUIRED if name not in values]:
        raise ParameterError(f"a doa message needs {', '.join(missing)}")
    for name, value in values.items():
        if isinstance(FIELDS[name], PerSource) and len(value) != len(values["angles"]):
            raise ParameterError(f"a doa message needs as many {name} as angles")
    return Report(**values)


def reports_to_pmt(reports: Reports) -> list[Pmt]:
    """:func:`report_to_pmt` of each, in a third of the time.

    Reports of one form serialise alike but for their numbers, which NumPy writes into copies of one template.
    """
    if len(reports) < FEW:
        return list(map(report_to_pmt, reports))
    forms, wires = _forms(reports), np.empty(len(reports), object)
    for form in np.unique(forms):
        rows = np.flatnonzero(forms == form)
        alike = reports[rows] if len(rows) < len(reports) else reports
        wire, numbers = _template(_blank(alike[0]))
        table = np.frombuffer(bytearray(wire * len(rows)), numbers)
        for name in numbers.names or ():
            if name == "rx_time":
                table[name]["whole"], table[name]["fraction"] = np.maximum(alike[name], 0).T
            else:
                table[name] = alike[name][tuple(map(slice, table[name].shape))]
        wires[rows] = table.view((np.void, table.itemsize)).tolist()
    # Not map(), which would keep the interpreter from the estimator's threads until the last one is made.
    return [pmt.deserialize_str(wire) for wire in wires.tolist()]


def _forms(reports: Reports) -> np.ndarray:
    """[N] numbers, equal for reports that have the same keys, lengths and flags."""
    forms = reports.counts.astype(np.int64)
    for name in reports.names:
        field, array = FIELDS[name], reports[name]
        if isinstance(field, Flag):
            forms = 3 * forms + array + 1
        elif isinstance(field, Listed):
            forms = (array.shape[1] + 1) * forms + field.known(array).sum(axis=1)
        elif name not in REQUIRED and type(field) is not PerSource:
            forms = 2 * forms + field.known(array).any(axis=tuple(range(1, array.ndim)))
    return forms


def _blank(value: Any) -> Any:
    """``value`` with every number zero, and hashable."""
    if isinstance(value, list | tuple):
        return tuple(map(_blank, value))
    return value if value is None or isinstance(value, bool) else 0


@lru_cache(256)
def _template(blank: tuple) -> tuple[bytes, np.dtype]:
    """A serialised report, and a record type with a field on each number. PMT ends each entry with its value."""
    report = Report(*blank)
    rest = report_to_pmt(report)
    wire = pmt.serialize_str(rest)
    numbers: dict[str, Any] = {}
    while not pmt.is_null(rest):
        name, rest = str(pmt.car(pmt.car(rest))), pmt.cdr(rest)
        field, value = FIELDS[name], getattr(report, name)
        whole = field.dtype[0] != "f"
        if isinstance(field, Flag):
            continue
        if isinstance(field, Instant):
            number = np.dtype([("whole", ">u8"), ("type", "u1"), ("fraction", ">f8")])
        elif isinstance(field, PerSource | Listed):
            number = np.dtype((">u4" if whole else ">f4", (len(value), *field.shape(1)[1:])))
        else:
            number = np.dtype(">u8" if whole else ">f8")
        numbers[name] = number, len(wire) - len(pmt.serialize_str(rest)) - number.itemsize
    formats, offsets = zip(*numbers.values(), strict=True)
    layout: Any = {"names": list(numbers), "formats": formats, "offsets": offsets, "itemsize": len(wire)}
    return wire, np.dtype(layout)


def batch_to_pmt(reports: Reports) -> Pmt:
    """A PDU of the records' bytes. Its dictionary has their ``layout``, a ``version``, and any ``dwells`` as a PDU."""
    described = _description(reports.records.dtype)
    if reports.dwells is not None:
        described = pmt.acons(DWELLS, batch_to_pmt(reports.dwells), described)
    content = reports.records.tobytes()  # by way of the wire, since PMT's own way in takes a list of ints
    return pmt.cons(described, pmt.deserialize_str(_BYTES_HEADER.pack(_BYTES_TYPE, len(content), 1) + content))


def is_batch(message: Pmt) -> bool:
    return pmt.is_pair(message) and pmt.is_u8vector(pmt.cdr(message))


def batch_from_pmt(message: Pmt) -> Reports:
    described = pmt.car(message)
    version, layout, dwells = (pmt.dict_ref(described, key, pmt.PMT_NIL) for key in (VERSION, LAYOUT, DWELLS))
    if not pmt.is_integer(version) or not pmt.is_symbol(layout):
        raise ParameterError("the PDU is not a batch of reports")
    if pmt.to_long(version) > BATCH_VERSION:
        raise ParameterError(f"the batch has format version {version}, newer than {BATCH_VERSION}: upgrade gr-resdoa")
    content = pmt.serialize_str(pmt.cdr(message))
    records = np.frombuffer(content, _record_type(pmt.symbol_to_string(layout)), offset=_BYTES_HEADER.size)
    return Reports(records, None if pmt.is_null(dwells) else batch_from_pmt(dwells))


@lru_cache(256)
def _description(record: np.dtype) -> Pmt:
    layout = json.dumps([(name, record[name].base.str, record[name].shape) for name in record.names or ()])
    return pmt.acons(LAYOUT, pmt.intern(layout), pmt.acons(VERSION, pmt.from_long(BATCH_VERSION), pmt.PMT_NIL))


@lru_cache(256)
def _record_type(text: str) -> np.dtype:
    layout: Layout = tuple((name, tuple(shape)) for name, _, shape in json.loads(text))
    shapes = dict(layout)
    if not set(REQUIRED) <= shapes.keys() <= FIELDS.keys():
        raise ParameterError(f"a batch cannot have the fields {', '.join(shapes)}")
    for name, shape in layout:
        if not isinstance(FIELDS[name], Listed) and shape != FIELDS[name].shape(*shapes["angles"]):
            raise ParameterError(f"the batch's {name} do not match its angles")
    return record_type(layout)
