# SPDX-License-Identifier: GPL-3.0-or-later
"""Arrays as users type them."""

import re

from ..errors import ParameterError
from .array import Array
from .uniform import UCA, ULA

_SPECIFICATION = re.compile(r"(ula|uca):(\d+):((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *(wl|m|cm|mm)?(?::(left|right))?")
_PER_METRE = {"m": 1, "cm": 100, "mm": 1000}


def parse_array(text: str, first: str = "right") -> Array:
    """Read ``ula:8:0.5wl``, ``uca:5:20cm`` or ``ula:5:0.25m:left``. ``first`` serves a line that names no side."""
    match = _SPECIFICATION.fullmatch(":".join(part.strip() for part in text.lower().split(":")))
    if not match:
        raise ParameterError(
            f"cannot read the array {text!r}: write it like ula:8:0.5wl, uca:5:0.2m or ula:5:25cm:left"
        )
    kind, elements, size, unit, side = match.groups()
    if not unit:
        raise ParameterError(f"the array {text!r} needs a unit: {size}wl for wavelengths, or {size}m for metres")
    wavelengths, metres = (float(size), None) if unit == "wl" else (None, float(size) / _PER_METRE[unit])
    if kind == "ula":
        return ULA(int(elements), wavelengths, spacing_m=metres, first=side or first)
    if side:
        raise ParameterError(f"the array {text!r} is a circle, always numbered clockwise: remove ':{side}'")
    return UCA(int(elements), wavelengths, radius_m=metres)


def as_array(array: Array | str) -> Array:
    """Accept an array or its text form."""
    if isinstance(array, str):
        return parse_array(array)
    if not isinstance(array, Array):
        raise ParameterError(f"array must be a resdoa.ULA, a resdoa.UCA or text like 'ula:8:0.5wl', not {array!r}")
    return array
