# SPDX-License-Identifier: GPL-3.0-or-later
"""An array's geometry in one line of text: ``kind:count:lengths``, a unit, and for rows the side that comes first."""

import re

import numpy as np

from ..errors import ParameterError
from .array import Array
from .shapes import CustomArray, grid_positions
from .uniform import UCA, ULA

EXAMPLES = {
    "ula": "ula:8:0.5wl or ula:5:25cm:left",
    "uca": "uca:5:0.2m",
    "grid": "grid:4x4:0.5wl or grid:2x3:10x15cm",
    "custom": "custom:3:0,0;0.3,0;0,0.4:m",
}
PER_METRE = {"m": 1, "cm": 100, "mm": 1000, "in": 1 / 0.0254}

_LENGTH = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_POINT = rf"[-+]?{_LENGTH}(?:,[-+]?{_LENGTH}){{1,2}}"
_FORMS = {
    "ula": rf"(\d+):({_LENGTH})",
    "uca": rf"(\d+):({_LENGTH})",
    "grid": rf"(\d+x\d+):({_LENGTH}(?:x{_LENGTH})?)",
    "custom": rf"(?:(\d+):)?({_POINT}(?:;{_POINT})*);?",
}
_ENDING = r"(?::?(?!left|right)([a-zλ]+))?(?::(left|right))?"
_TYPOGRAPHY = str.maketrans({"\N{MINUS SIGN}": "-", "\N{MULTIPLICATION SIGN}": "x", "(": None, ")": None})


def parse_shape(text: str, first: str = "right") -> Array:
    """Read any of :data:`EXAMPLES`. ``first`` serves a line that names no side."""
    tidy = re.sub(r"(?<![\d.\s])\s+|\s+(?![\d.\s])", "", text.lower().translate(_TYPOGRAPHY))
    kind, _, rest = tidy.partition(":")
    match = re.fullmatch(_FORMS[kind] + _ENDING, rest) if kind in _FORMS else None
    if not match:
        like = EXAMPLES.get(kind) or f"{', '.join(EXAMPLES.values())}, or name a .yaml file"
        raise ParameterError(f"cannot read the array {text!r}: write it like {like}")
    count, lengths, unit, side = match.groups()
    if not unit:
        before = ":" if kind == "custom" else lengths
        raise ParameterError(f"the array {text!r} needs a unit: {before}wl for wavelengths, or {before}m for metres")
    if side and kind in ("uca", "custom"):
        raise ParameterError(f"the array {text!r} has no side that comes first: remove ':{side}'")
    if kind == "custom":
        points = [[float(value) for value in point.split(",")] for point in lengths.split(";")]
        if count and int(count) != len(points):
            raise ParameterError(f"the array {text!r} counts {count} elements but has {len(points)} positions")
        return array_at(points, unit)
    sizes = [float(length) for length in lengths.split("x")]
    if kind == "grid":
        rows, columns = map(int, count.split("x"))
        return array_at(grid_positions(rows, columns, sizes[0], sizes[-1], side or "right").tolist(), unit)
    wavelengths, metres = (sizes[0], None) if unit == "wl" else (None, sizes[0] / _per_metre(unit))
    if kind == "ula":
        return ULA(int(count), wavelengths, spacing_m=metres, first=side or first)
    return UCA(int(count), wavelengths, radius_m=metres)


def array_at(points: list[list[float]], unit: str) -> CustomArray:
    """Antennas at ``points``, each (x, y) or (x, y, z), in ``unit``."""
    # A decimal comma makes one number two, which would pass for a height if rows could differ.
    if {len(point) for point in points} not in ({2}, {3}):
        raise ParameterError("the positions must all be x, y or all be x, y, z, with a point for decimals")
    positions = np.array(points)
    return CustomArray(positions) if unit == "wl" else CustomArray(positions_m=positions / _per_metre(unit))


def _per_metre(unit: str) -> float:
    if unit not in PER_METRE:
        raise ParameterError(f"{unit!r} is no unit of length here: use wl for wavelengths, or {', '.join(PER_METRE)}")
    return PER_METRE[unit]
