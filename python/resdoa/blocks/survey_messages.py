# SPDX-License-Identifier: GPL-3.0-or-later
"""A survey's tables and pictures as PMT dictionaries, and back."""

from collections.abc import Sequence
from typing import Any, get_args, get_type_hints

import numpy as np
import pmt

from ..errors import ParameterError
from ..surveying.records import Emitter, Transmission, Waterfall
from .messages import Pmt

TRANSMISSIONS, EMITTERS, WATERFALL = map(pmt.intern, ("transmissions", "emitters", "waterfall"))


def table_to_pmt(kind: type[Transmission] | type[Emitter], rows: Sequence[tuple]) -> Pmt:
    """An f64 vector for each field, with NaN for what is unknown."""
    columns = np.array(rows, float).reshape(len(rows), len(kind._fields)).T.tolist()
    vectors = (pmt.init_f64vector(len(rows), column) for column in columns)
    return _dictionary(dict(zip(kind._fields, vectors, strict=True)))


def transmissions_from_pmt(message: Pmt) -> list[Transmission]:
    return _table(Transmission, message)


def emitters_from_pmt(message: Pmt) -> list[Emitter]:
    return _table(Emitter, message)


def waterfall_to_pmt(waterfall: Waterfall) -> Pmt:
    values = {"columns": pmt.from_long(waterfall.angles.shape[1])}
    for name, value in waterfall._asdict().items():
        is_picture = isinstance(value, np.ndarray)
        values[name] = pmt.init_f32vector(value.size, value.ravel().tolist()) if is_picture else pmt.from_double(value)
    return _dictionary(values)


def waterfall_from_pmt(message: Pmt) -> Waterfall:
    columns = pmt.to_long(_entry(message, "columns"))
    pictures = (np.array(pmt.f32vector_elements(_entry(message, name)), np.float32) for name in Waterfall._fields[:2])
    levels_db, angles = (picture.reshape(-1, columns) for picture in pictures)
    return Waterfall(levels_db, angles, *(pmt.to_double(_entry(message, name)) for name in Waterfall._fields[2:]))


def _table(kind: Any, message: Pmt) -> list[Any]:
    columns = []
    for name, hint in get_type_hints(kind).items():
        convert = (get_args(hint) or (hint,))[0]
        columns.append([convert(x) if x == x else None for x in pmt.f64vector_elements(_entry(message, name))])
    return [kind(*row) for row in zip(*columns, strict=True)]


def _dictionary(values: dict[str, Pmt]) -> Pmt:
    message = pmt.make_dict()
    for name, value in values.items():
        message = pmt.dict_add(message, pmt.intern(name), value)
    return message


def _entry(message: Pmt, name: str) -> Pmt:
    if not pmt.is_dict(message) or not pmt.dict_has_key(message, pmt.intern(name)):
        raise ParameterError(f"the message has no {name}: connect the survey's port of the same name")
    return pmt.dict_ref(message, pmt.intern(name), pmt.PMT_NIL)
