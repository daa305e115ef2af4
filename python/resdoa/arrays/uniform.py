# SPDX-License-Identifier: GPL-3.0-or-later
"""Uniform lines and circles."""

from abc import ABC, abstractmethod
from typing import ClassVar, TypeVar

import numpy as np

from .. import checks
from ..errors import ParameterError
from .array import Array
from .directions import towards, wrap

AnyUniform = TypeVar("AnyUniform", bound="UniformArray")


class UniformArray(Array, ABC):
    """An array that one length describes, and whose symmetry lets one trained network serve every direction.

    Such a network works in the array's *coordinate* u, in turns, on which the response is periodic and evenly sharp:
    the phase step between neighbours, d sin t, for a line, and t / 360 for a circle.

    Attributes:
        length: The spacing of a line or the radius of a circle, as given.
    """

    size_name: ClassVar[str]
    fewest_elements: ClassVar[int]

    def __init__(self, elements: int, wavelengths: float | None, metres: float | None) -> None:
        self.elements = checks.whole("elements", elements, self.fewest_elements, checks.MAX_ELEMENTS)
        name = self.size_name
        if (wavelengths is None) == (metres is None):
            raise ParameterError(f"give either {name} in wavelengths or {name}_m in metres")
        self.length = checks.positive(name, wavelengths) if metres is None else checks.positive(f"{name}_m", metres)
        super().__init__(np.pad(self.length * self.layout(), ((0, 0), (0, 1))), in_metres=metres is not None)

    def in_wavelengths(self: AnyUniform, frequency: float | None) -> AnyUniform:
        array = super().in_wavelengths(frequency)
        array.length = self.size(frequency)
        return array

    def size(self, frequency: float | None = None) -> float:
        """The spacing or radius in wavelengths. An array in metres needs ``frequency``, in Hz."""
        return self.length * self.scale(frequency)

    @abstractmethod
    def layout(self) -> np.ndarray:
        """Element positions (x, y) for a spacing or radius of one, [L, 2]."""

    @abstractmethod
    def coordinates(self, angles: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        """The coordinate u, in turns, of ``angles`` in degrees, for a ``size`` in wavelengths."""

    @abstractmethod
    def directions(self, coordinates: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        """Direction vectors [..., 3] of ``coordinates``. On a line, only their part along it."""

    @abstractmethod
    def tangent_per_turn(self, size: np.ndarray) -> np.ndarray | float:
        """How far such a vector moves for one turn of the coordinate."""

    @abstractmethod
    def serves(self, trained: tuple[float, float], size: np.ndarray) -> np.ndarray:
        """Whether a network trained on that range of sizes serves each ``size``."""

    def __str__(self) -> str:
        return f"{self.kind}:{self.elements}:{self.length:.12g}{'m' if self.in_metres else 'wl'}"


class ULA(UniformArray):
    """A uniform line across the forward direction. Angles run from -90 to 90, and 0 is broadside.

    Args:
        elements: Number of antennas.
        spacing: Distance between neighbours in wavelengths.
        spacing_m: The same in metres, instead.
        first: Where element 0 stands when facing forward. "right" puts element k at y = +k d.
    """

    kind, size_name, fewest_elements = "ula", "spacing", 2

    def __init__(
        self, elements: int, spacing: float | None = None, *, spacing_m: float | None = None, first: str = "right"
    ) -> None:
        self.first = checks.choice("first", first, ("right", "left"))
        self._sign = 1.0 if self.first == "right" else -1.0
        super().__init__(elements, spacing, spacing_m)

    def layout(self) -> np.ndarray:
        return np.column_stack([np.zeros(self.elements), self._sign * np.arange(self.elements)])

    def coordinates(self, angles: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        return wrap(self._sign * size * np.sin(np.radians(angles)), 1.0)

    def directions(self, coordinates: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        """Of several aliases, the one nearest broadside."""
        return (self._sign * wrap(coordinates, 1.0) / size)[..., None] * np.array([0.0, -1.0, 0.0])

    def tangent_per_turn(self, size: np.ndarray) -> np.ndarray | float:
        return 1 / size

    def serves(self, trained: tuple[float, float], size: np.ndarray) -> np.ndarray:
        return np.ones(np.shape(size), bool)  # phase steps look the same at every spacing

    def __str__(self) -> str:
        return super().__str__() + (":left" if self.first == "left" else "")


class UCA(UniformArray):
    """A uniform circle with element 0 forward, numbered clockwise. Angles run from -180 to 180.

    Args:
        elements: Number of antennas.
        radius: Radius in wavelengths.
        radius_m: The same in metres, instead.
    """

    kind, size_name, fewest_elements = "uca", "radius", 3

    def __init__(self, elements: int, radius: float | None = None, *, radius_m: float | None = None) -> None:
        super().__init__(elements, radius, radius_m)

    def layout(self) -> np.ndarray:
        around = 2 * np.pi * np.arange(self.elements) / self.elements
        return np.column_stack([np.cos(around), -np.sin(around)])

    def coordinates(self, angles: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        return wrap(angles / 360, 1.0)

    def directions(self, coordinates: np.ndarray, size: float | np.ndarray) -> np.ndarray:
        return towards(360 * coordinates)

    def tangent_per_turn(self, size: np.ndarray) -> np.ndarray | float:
        return 2 * np.pi

    def serves(self, trained: tuple[float, float], size: np.ndarray) -> np.ndarray:
        return (trained[0] <= size) & (size <= trained[1])
