# SPDX-License-Identifier: GPL-3.0-or-later
"""Array geometries.

Angles are degrees clockwise from the forward direction, seen from above. With +x forward, +y left and lengths in
wavelengths, element k responds to a plane wave from angle t with

    a_k(t) = exp(+2j pi (x_k cos t - y_k sin t)).

Estimators work in an array's *coordinate* u, in turns, on which its response is periodic and evenly sharp: the phase
step between neighbours, d sin t, for a line, and t / 360 for a circle.
"""

import re
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..errors import ParameterError

SPEED_OF_LIGHT = 299_792_458.0


def wrap(values: ArrayLike, period: float = 360.0) -> np.ndarray:
    """Fold ``values`` into -period/2 .. period/2."""
    values = np.asarray(values)
    return values - period * np.rint(values / period)


def responses(elements: int, circular: bool, size: float, coordinates: np.ndarray) -> np.ndarray:
    """a(u) as [..., L] for ``coordinates`` [...]; on a line, also for phase steps past end-fire."""
    index, turns = np.arange(elements), coordinates[..., None]
    return np.exp(2j * np.pi * (size * np.cos(2 * np.pi * (turns - index / elements)) if circular else -index * turns))


class Array(ABC):
    """An antenna array whose size is fixed in wavelengths, or in metres and so follows the frequency.

    Attributes:
        elements: Number of antennas, L.
        length: The spacing of a line or the radius of a circle, as given.
        in_metres: Whether ``length`` is in metres rather than wavelengths.
    """

    kind: ClassVar[str]
    size_name: ClassVar[str]
    circular: ClassVar[bool]

    def __init__(self, elements: int, wavelengths: float | None, metres: float | None) -> None:
        self.elements = checks.whole("elements", elements, 3 if self.circular else 2, checks.MAX_ELEMENTS)
        name = self.size_name
        if (wavelengths is None) == (metres is None):
            raise ParameterError(f"give either {name} in wavelengths or {name}_m in metres")
        self.in_metres = metres is not None
        self.length = checks.positive(f"{name}_m", metres) if self.in_metres else checks.positive(name, wavelengths)

    def size(self, frequency: float | None = None) -> float:
        """The spacing or radius in wavelengths. An array in metres needs ``frequency``, in Hz."""
        if not self.in_metres:
            return self.length
        if frequency is None:
            raise ParameterError(
                f"{self} is in metres: give the frequency in Hz, or the {self.size_name} in wavelengths"
            )
        return self.length * checks.positive("frequency", frequency) / SPEED_OF_LIGHT

    def positions(self, frequency: float | None = None) -> np.ndarray:
        """Element positions (x, y) in wavelengths, [L, 2]."""
        return self.layout() * self.size(frequency)

    def steering(self, angles: ArrayLike, frequency: float | None = None) -> np.ndarray:
        """Responses a(t) to plane waves from ``angles`` [...] in degrees, as [..., L]."""
        radians = np.radians(np.asarray(angles, float))[..., None]
        x, y = self.positions(frequency).T
        return np.exp(2j * np.pi * (x * np.cos(radians) - y * np.sin(radians)))

    @abstractmethod
    def layout(self) -> np.ndarray:
        """Element positions (x, y) for a spacing or radius of one, [L, 2]."""

    @abstractmethod
    def coordinates(self, angles: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        """The coordinate u, in turns, of ``angles`` in degrees, for a ``size`` in wavelengths."""

    @abstractmethod
    def angles(self, coordinates: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        """The inverse of :meth:`coordinates`."""

    @abstractmethod
    def angle_errors(self, coordinates: np.ndarray, errors: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        """Standard errors in degrees, from standard ``errors`` of ``coordinates`` in turns."""

    def __str__(self) -> str:
        return f"{self.kind}:{self.elements}:{self.length:.12g}{'m' if self.in_metres else 'wl'}"

    def __repr__(self) -> str:
        return f"parse_array({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Array) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))


class ULA(Array):
    """A uniform line across the forward direction. Angles run from -90 to 90, and 0 is broadside.

    Args:
        elements: Number of antennas.
        spacing: Distance between neighbours in wavelengths.
        spacing_m: The same in metres, instead.
        first: Where element 0 stands when facing forward. "right" puts element k at y = +k d.
    """

    kind, size_name, circular = "ula", "spacing", False

    def __init__(
        self, elements: int, spacing: float | None = None, *, spacing_m: float | None = None, first: str = "right"
    ) -> None:
        super().__init__(elements, spacing, spacing_m)
        self.first = checks.choice("first", first, ("right", "left"))
        self._sign = 1.0 if self.first == "right" else -1.0

    def layout(self) -> np.ndarray:
        return np.column_stack([np.zeros(self.elements), self._sign * np.arange(self.elements)])

    def coordinates(self, angles: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        return wrap(self._sign * size * np.sin(np.radians(angles)), 1.0)

    def angles(self, coordinates: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        """Of several aliases, the one nearest broadside; a phase step too large for the spacing gives end-fire."""
        return self._sign * np.degrees(np.arcsin(np.clip(wrap(coordinates, 1.0) / size, -1, 1)))

    def angle_errors(self, coordinates: np.ndarray, errors: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        """Half the longer side of the two-sigma interval, which stays finite at end-fire where the slope does not.

        Near half a wavelength, the two ends of the line look alike. An interval that reaches the other end gives 90.
        """
        step = np.abs(wrap(coordinates, 1.0))
        sine, reach = np.minimum(step / size, 1), 2 * errors / size
        centre = np.arcsin(sine)
        inward, outward = np.arcsin(np.maximum(sine - reach, -1)), np.arcsin(np.minimum(sine + reach, 1))
        either_end = step + 2 * errors > np.maximum(0.5, 1 - size)
        return np.where(either_end, 90, np.degrees(np.maximum(centre - inward, outward - centre)) / 2)

    def __str__(self) -> str:
        return super().__str__() + (":left" if self.first == "left" else "")


class UCA(Array):
    """A uniform circle with element 0 forward, numbered clockwise. Angles run from -180 to 180.

    Args:
        elements: Number of antennas.
        radius: Radius in wavelengths.
        radius_m: The same in metres, instead.
    """

    kind, size_name, circular = "uca", "radius", True

    def __init__(self, elements: int, radius: float | None = None, *, radius_m: float | None = None) -> None:
        super().__init__(elements, radius, radius_m)

    def layout(self) -> np.ndarray:
        around = 2 * np.pi * np.arange(self.elements) / self.elements
        return np.column_stack([np.cos(around), -np.sin(around)])

    def coordinates(self, angles: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        return wrap(angles / 360, 1.0)

    def angles(self, coordinates: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        return 360 * wrap(coordinates, 1.0)

    def angle_errors(self, coordinates: np.ndarray, errors: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        return 360 * np.minimum(errors, 0.25)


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


def as_array(array: "Array | str") -> Array:
    """Accept an array or its text form."""
    if isinstance(array, str):
        return parse_array(array)
    if not isinstance(array, Array):
        raise ParameterError(f"array must be a resdoa.ULA, a resdoa.UCA or text like 'ula:8:0.5wl', not {array!r}")
    return array
