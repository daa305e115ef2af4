# SPDX-License-Identifier: GPL-3.0-or-later
"""Arrays as users name them: by a line of text, or by a file."""

import os

from ..errors import ParameterError
from .array import Array
from .files import YAML_SUFFIXES, load_array
from .notation import parse_shape

ArrayName = Array | str | os.PathLike[str]


def parse_array(text: ArrayName, first: str = "right") -> Array:
    """The array that ``text`` names: a shape, a ``.yaml`` array file, or an array, which is returned as it is.

    The shapes are like ``ula:8:0.5wl``, ``ula:5:0.25m:left``, ``uca:5:20cm``, ``grid:4x4:0.5wl`` and
    ``custom:3:0,0;0.3,0;0,0.4:m``. ``first`` serves a line typed with no side.
    """
    if isinstance(text, Array):
        return text
    if not isinstance(text, str | os.PathLike):
        raise ParameterError(
            f"array must be a resdoa.ULA, UCA or CustomArray, text like 'ula:8:0.5wl' or a .yaml file, not {text!r}"
        )
    name = os.fspath(text).strip()
    return load_array(name) if name.lower().endswith(YAML_SUFFIXES) else parse_shape(name, first)


def as_array(array: ArrayName, first: str = "right") -> Array:
    """Accept an array, its text form or its file."""
    return parse_array(array, first)
