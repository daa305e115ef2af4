# SPDX-License-Identifier: GPL-3.0-or-later
"""An array is its response: everything else about it follows from that.

With positions p_k in wavelengths, d the unit vector towards the source and g_k an element's measured gain, which is 1
for ideal antennas, element k responds

    a_k(t, e) = g_k(t) exp(+2j pi p_k . d(t, e)).
"""

import copy
from functools import cached_property
from typing import ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..errors import ParameterError
from ..peaks import highest_peaks
from .directions import angles_of, towards, wrap
from .pattern import Pattern

SPEED_OF_LIGHT = 299_792_458.0
THIN = 0.01  # an extent under this share of the greatest resolves nothing, so it is taken as rounding
HALF_POWER_PHASE = 0.8  # radians rms across the aperture at which a beam has lost 3 dB

AnyArray = TypeVar("AnyArray", bound="Array")


class Array:
    """Antennas at any positions, fixed in wavelengths, or in metres and so following the frequency.

    Attributes:
        elements: Number of antennas, L.
        points: Positions [L, 3] as given: +x forward, +y left and +z up.
        in_metres: Whether ``points`` are in metres rather than wavelengths.
        pattern: The antennas' measured gains, or None for ideal ones.
    """

    kind: ClassVar[str] = "custom"

    def __init__(self, points: np.ndarray, in_metres: bool) -> None:
        self.elements, self.points, self.in_metres = len(points), points, in_metres
        self.pattern: Pattern | None = None

    def with_pattern(self: AnyArray, pattern: Pattern | None) -> AnyArray:
        """The same positions with these antennas."""
        array = copy.copy(self)
        array.pattern = pattern
        return array

    def in_wavelengths(self: AnyArray, frequency: float | None) -> AnyArray:
        """This array as it is at ``frequency`` in Hz, and so the same at every other."""
        array, pattern = copy.copy(self), self.pattern
        vars(array).pop("_text", None)
        array.points, array.in_metres = self.positions(frequency), False
        if pattern:
            errors = pattern.uncertainty(np.arange(0, 360, 5.0), frequency)
            array.pattern = Pattern(pattern.harmonics(frequency), errors, sector=pattern.sector)
        return array

    def scale(self, frequency: float | None = None) -> float:
        """Wavelengths in one unit of ``points``. An array in metres needs ``frequency``, in Hz."""
        if not self.in_metres:
            return 1.0
        if frequency is None:
            raise ParameterError(f"{self} is in metres: give the frequency in Hz, or the array in wavelengths")
        return checks.positive("frequency", frequency) / SPEED_OF_LIGHT

    @property
    def spacing(self) -> float:
        """The distance from a typical element to its nearest neighbour, in the unit of ``points``."""
        apart = np.linalg.norm(self.points[:, None] - self.points, axis=2)
        return float(np.median(np.sort(apart, axis=1)[:, 1]))

    @property
    def natural_frequency(self) -> float:
        """Hz at which that is 0.4 wavelengths, were ``points`` in metres."""
        return 0.4 * SPEED_OF_LIGHT / self.spacing

    def positions(self, frequency: float | None = None) -> np.ndarray:
        """Element positions in wavelengths, [L, 3]."""
        return self.points * self.scale(frequency)

    def steering(self, angles: ArrayLike, frequency: float | None = None, elevations: ArrayLike = 0.0) -> np.ndarray:
        """Responses [..., L] to plane waves from ``angles`` and ``elevations`` [...] in degrees."""
        waves = self._plane_waves(angles, frequency, elevations)
        return waves * self.pattern.gains(angles, frequency) if self.pattern else waves

    def slopes(
        self, angles: ArrayLike, frequency: float | None = None, elevations: ArrayLike = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The response's derivatives [..., L] by angle and by elevation, for one degree."""
        responses, rates = self.steering(angles, frequency, elevations), 2j * np.pi * self.positions(frequency).T
        clockwise = towards(np.add(angles, 90.0)) * np.cos(np.radians(elevations))[..., None]
        by_angle = responses * (clockwise @ rates)
        by_elevation = responses * (towards(angles, np.add(elevations, 90.0)) @ rates)
        if self.pattern:
            by_angle += self._plane_waves(angles, frequency, elevations) * self.pattern.gains(angles, frequency, 1)
        return by_angle * np.radians(1), by_elevation * np.radians(1)

    def sensitivity(self, angles: ArrayLike, frequency: float | None = None, elevations: ArrayLike = 0.0) -> np.ndarray:
        """Radians rms by which one degree of angle changes the response, leaving out what all elements share."""
        responses, slopes = self.steering(angles, frequency, elevations), self.slopes(angles, frequency, elevations)[0]
        power = np.sum(np.abs(responses) ** 2, axis=-1)
        shared = np.abs(np.sum(responses.conj() * slopes, axis=-1)) ** 2 / power
        return np.sqrt(np.maximum(np.sum(np.abs(slopes) ** 2, axis=-1) - shared, 0) / power)

    def beamwidth(self, frequency: float | None = None) -> float:
        """Degrees between a beam's half-power points, in the direction where it is narrowest."""
        sharpest = self.sensitivity(np.linspace(*self.field_of_view, 73), frequency).max()
        return float(min(2 * HALF_POWER_PHASE / sharpest, 360))

    def ambiguities(
        self, angles: ArrayLike, frequency: float | None = None, elevations: ArrayLike = 0.0, most: int = 3
    ) -> tuple[np.ndarray, np.ndarray]:
        """The other angles in view that look most like each of ``angles`` [...], at its elevation.

        Returns:
            Angles [..., most], NaN-padded, and their likeness |a^H b|^2 / (|a| |b|)^2, highest first. At 1, the
            array cannot tell the two apart.
        """
        angles, elevations = np.broadcast_arrays(self.fold(angles), elevations)
        low, high = self.field_of_view
        intervals = int(max(24 * (high - low) / self.beamwidth(frequency), 90))
        step = (high - low) / intervals
        # A line's response is even about each end, so a spare point beyond it shows a lobe that peaks there.
        grid = low + step * (np.arange(intervals) if self.surrounds else np.arange(-1, intervals + 2))
        own, lift = _unit(self.steering(angles, frequency, elevations)), elevations.reshape(-1, 1)
        others = _unit(self.steering(grid, frequency, lift if lift.any() else 0.0))
        likeness = np.abs(others @ own.reshape(-1, self.elements, 1).conj())[..., 0] ** 2
        places, heights = highest_peaks(likeness, most + 1, closed=self.surrounds)
        lobes = wrap(grid[0] + step * places)
        own_lobe = np.argmin(np.nan_to_num(np.abs(wrap(lobes - angles.reshape(-1, 1))), nan=360), axis=1)
        others_only, shape = np.arange(most + 1) != own_lobe[:, None], (*angles.shape, most)
        return lobes[others_only].reshape(shape), np.minimum(heights[others_only].reshape(shape), 1)

    @cached_property
    def line_axis(self) -> np.ndarray | None:
        """If the elements form a line seen from above: the unit vector along it, to the right of its front."""
        plan = self.points[:, :2] - self.points[:, :2].mean(axis=0)
        _, extents, axes = np.linalg.svd(plan, full_matrices=False)
        if extents[1] > THIN * extents[0]:
            return None
        axis = np.append(axes[0], 0.0)
        # The front is the side that faces forward; of a line along x, it is the right side.
        return axis * -np.sign(axis[1] if abs(axis[1]) > 1e-6 else axis[0])

    @property
    def surrounds(self) -> bool:
        """Whether it tells every angle from its mirror image, which a line cannot."""
        return self.line_axis is None

    @cached_property
    def is_flat(self) -> bool:
        """Whether all elements stand at one height, so that above and below look alike."""
        return bool(np.ptp(self.points[:, 2]) <= THIN * np.ptp(self.points, axis=0).max())

    @property
    def plane_normal(self) -> np.ndarray:
        """The upward unit normal of a plane that holds all elements, and whose sides look alike; else zeros."""
        _, extents, axes = np.linalg.svd(self.points - self.points.mean(axis=0))
        return axes[2] * np.copysign(1, axes[2, 2]) * (extents[-1] <= THIN * extents[0])

    @cached_property
    def sees_elevation(self) -> bool:
        """Whether the elements span a plane or more, as elevation needs."""
        extents = np.linalg.svd(self.points - self.points.mean(axis=0), compute_uv=False)
        return bool(extents[1] > THIN * extents[0])

    @cached_property
    def field_of_view(self) -> tuple[float, float]:
        """The least and greatest angle that it reports, in degrees: all round, or the front of a line."""
        if self.line_axis is None:
            return -180.0, 180.0
        broadside = round(float(wrap(angles_of(self.line_axis)[0] - 90)), 9) + 0.0
        return broadside - 90, broadside + 90

    def mirror(self, angles: ArrayLike) -> np.ndarray:
        """The angles on the other side of a line that look the same as ``angles``; NaN on any other array."""
        return wrap((np.nan if self.surrounds else 2 * self.field_of_view[1]) - np.asarray(angles))

    def fold(self, angles: ArrayLike) -> np.ndarray:
        """``angles`` as the array reports them: one behind a line becomes its mirror image."""
        behind = np.abs(wrap(np.subtract(angles, np.mean(self.field_of_view)))) > 90
        return np.where(behind & (not self.surrounds), self.mirror(angles), wrap(angles))

    @property
    def opposites(self) -> np.ndarray | None:
        """For each element, the one opposite it through the centre, if every one of these ideal antennas has one."""
        centred = self.points - self.points.mean(axis=0)
        misses = np.linalg.norm(centred[:, None] + centred, axis=2)
        symmetric = misses.min(axis=1).max() < 1e-3 * np.abs(centred).max()
        return misses.argmin(axis=1) if symmetric and not self.pattern else None

    @cached_property
    def _text(self) -> str:
        return Array.__str__(self) + self.kind

    def _plane_waves(self, angles: ArrayLike, frequency: float | None, elevations: ArrayLike) -> np.ndarray:
        return np.exp(2j * np.pi * (towards(angles, elevations) @ self.positions(frequency).T))

    def __str__(self) -> str:
        places = ";".join(",".join(f"{value + 0.0:.12g}" for value in point) for point in self.points)
        return f"custom:{places}:{'m' if self.in_metres else 'wl'}"

    def __repr__(self) -> str:
        return f"parse_array({str(self)!r})" + (" with measured antennas" if self.pattern else "")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Array) and self._text == other._text and self.pattern == other.pattern

    def __hash__(self) -> int:
        return hash(self._text)


def _unit(responses: np.ndarray) -> np.ndarray:
    return responses / np.linalg.norm(responses, axis=-1, keepdims=True)
