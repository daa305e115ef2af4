# SPDX-License-Identifier: GPL-3.0-or-later
"""Array files: versioned YAML with the geometry and any measured response."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from ..errors import FileFormatError, ParameterError
from ..storage import read_yaml, write_yaml
from .array import Array
from .notation import array_at, parse_shape
from .pattern import Pattern
from .shapes import CustomArray

VERSION = 1
YAML_SUFFIXES = (".yaml", ".yml")

Angle = Annotated[float, Meta(ge=-360, le=360)]


class Response(Struct, forbid_unknown_fields=True, kw_only=True):
    """A :class:`Pattern` at one frequency: its coefficients [L, 2 H + 1], and its error in radians round the circle."""

    frequency: Annotated[float, Meta(gt=0, lt=1e15)] | None = None
    real: list[list[float]]
    imag: list[list[float]]
    error: Annotated[list[Annotated[float, Meta(ge=0, le=1e3)]], Meta(min_length=1)]


class Antennas(Struct, forbid_unknown_fields=True, kw_only=True):
    """A :class:`Pattern`."""

    includes_receivers: bool = False
    sector: tuple[Angle, Angle] | None = None
    responses: Annotated[list[Response], Meta(min_length=1)]

    @classmethod
    def of(cls, pattern: Pattern) -> "Antennas":
        rows = zip(pattern.frequencies or [None], pattern.coefficients, pattern.errors, strict=True)
        responses = [
            Response(frequency=frequency, real=terms.real.tolist(), imag=terms.imag.tolist(), error=error.tolist())
            for frequency, terms, error in rows
        ]
        return cls(includes_receivers=pattern.includes_receivers, sector=pattern.sector, responses=responses)

    def pattern(self, elements: int) -> Pattern:
        responses = sorted(self.responses, key=lambda response: response.frequency or 0)
        try:
            real, imag = np.swapaxes([[response.real, response.imag] for response in responses], 0, 1)
            errors = np.array([response.error for response in responses])
        except ValueError:
            raise ParameterError("the measured responses have rows of unequal length: measure them again") from None
        if real.shape[1] != elements:
            raise ParameterError(f"the measured response is of {real.shape[1]} elements, but the array has {elements}")
        if not np.any(real + 1j * imag, axis=2).all():
            raise ParameterError("an element's measured response is zero: measure it again")
        frequencies = [response.frequency for response in responses if response.frequency]
        return Pattern(real + 1j * imag, errors, frequencies, self.sector, self.includes_receivers)


class ArrayDocument(Struct, forbid_unknown_fields=True, kw_only=True, omit_defaults=True):
    """All of an array: a ``shape`` in the text form, or ``positions`` in a ``unit``; and any measured ``antennas``."""

    version: int | None = None
    shape: str | None = None
    unit: str | None = None
    positions: list[list[float]] | None = None
    antennas: Antennas | None = None

    @classmethod
    def of(cls, array: Array) -> "ArrayDocument":
        document = cls(version=VERSION, antennas=Antennas.of(array.pattern) if array.pattern else None)
        if isinstance(array, CustomArray):
            document.unit, document.positions = "m" if array.in_metres else "wl", (array.points + 0.0).tolist()
        else:
            document.shape = str(array)
        return document

    def array(self) -> Array:
        if self.shape is not None and self.positions is None and self.unit is None:
            array = parse_shape(self.shape)
        elif self.shape is not None or self.positions is None:
            raise ParameterError("give either a shape, such as uca:5:0.2m, or positions and their unit")
        elif self.unit is None:
            raise ParameterError("the positions need a unit: add 'unit: m' for metres, or 'unit: wl' for wavelengths")
        else:
            array = array_at(self.positions, self.unit.strip().lower())
        return array.with_pattern(self.antennas.pattern(array.elements)) if self.antennas else array


def load_array(path: str | os.PathLike[str]) -> Array:
    """Read an array file."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise FileFormatError(f"there is no array file {file.absolute()}")
    return _read(file, file.read_bytes())


@lru_cache(4)
def _read(path: Path, content: bytes) -> Array:
    """Kept by ``content``, since Companion asks again for every port at every edit."""
    try:
        return read_yaml(path, ArrayDocument, VERSION, _refuse_a_calibration).array()
    except ParameterError as error:
        raise FileFormatError(f"{path}: {error}") from None


def _refuse_a_calibration(content: dict) -> dict:
    if "entries" in content:
        raise ParameterError("this is a calibration of the receivers, not an array: give it as the calibration")
    return content


def save_array(array: Array, path: str | os.PathLike[str]) -> None:
    """Write ``array``, with its measured antennas, to a file that serves wherever an array does."""
    write_yaml(writable_array_path(path), ArrayDocument.of(array))


def writable_array_path(path: str | os.PathLike[str]) -> Path:
    """``path``, if an array can go there without replacing a file of another kind."""
    file = Path(path).expanduser()
    if file.suffix.lower() not in YAML_SUFFIXES or not file.parent.is_dir():
        raise ParameterError(f"cannot save an array to {file}: give a name that ends in .yaml, in a folder that exists")
    if file.exists() and file.stat().st_size:
        load_array(file)
    return file
