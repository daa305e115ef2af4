# SPDX-License-Identifier: GPL-3.0-or-later
"""What an array can do, worked out before it is built."""

from typing import NamedTuple

import numpy as np

from ..errors import ParameterError
from .array import SPEED_OF_LIGHT, Array
from .bounds import cramer_rao_bound
from .shapes import CustomArray

LINE_REACH = 60.0  # degrees from broadside over which a line is judged; towards its ends any line fails
CONFUSING = 0.9  # likeness from which the errors of real antennas can make a far lobe the higher
# Wavelengths. Centimetres taken for metres, or the reverse, put a usual array beyond these.
WIDEST_SPACING, SMALLEST_APERTURE, LARGEST_APERTURE = 10.0, 0.01, 1000.0
BAND_STEP, WIDEST_BAND = 1.1, 100.0  # as ratios of frequency


class Appraisal(NamedTuple):
    """An array at one frequency. Angles are degrees.

    Attributes:
        angles: [G] Over its field of view.
        judged: [G] Those that count: all, or on a line those within :data:`LINE_REACH`.
        bounds: [G] The Cramer-Rao bound for one source there.
        lobes: [G] The other angle that looks most like each, or NaN.
        likeness: [G] How much, from 0 to 1.
    """

    angles: np.ndarray
    judged: np.ndarray
    bounds: np.ndarray
    lobes: np.ndarray
    likeness: np.ndarray

    @property
    def worst(self) -> int:
        """The index of the judged angle that is most easily confused."""
        return int(np.argmax(np.round(self.likeness, 3) * self.judged))


def appraise(array: Array, frequency: float | None, snr_db: float, snapshots: int) -> Appraisal:
    angles = np.linspace(*array.field_of_view, 361 if array.surrounds else 181)
    lobes, likeness = array.ambiguities(angles, frequency, most=1)
    bounds = cramer_rao_bound(array, angles[:, None], snr_db, snapshots, frequency)[:, 0]
    return Appraisal(angles, _judged(array, angles), bounds, lobes[:, 0], np.nan_to_num(likeness[:, 0]))


def usable_band(array: Array) -> tuple[float, float] | None:
    """Where ideal antennas at these positions serve: in Hz for an array in metres, else as multiples of its frequency.

    At the lower end, a degree of phase error on each channel makes a degree of bearing error, at the median angle. At
    the upper, two angles first look :data:`CONFUSING`. None if that happens first.
    """
    angles = np.linspace(*array.field_of_view, 73)
    angles = angles[_judged(array, angles)]

    def confuses(scale: float) -> bool:
        likeness = CustomArray(array.points * scale).ambiguities(angles, most=1)[1]
        return bool(np.nan_to_num(likeness).max() >= CONFUSING)

    radians_a_radian = np.degrees(np.median(CustomArray(array.points).sensitivity(angles)))
    lowest = clear = float(1 / (radians_a_radian * np.sqrt(array.elements)))
    if confuses(lowest):
        return None
    # A long line is sharp enough far below its design, so the search must also reach well past its nearest spacing.
    limit, step = max(WIDEST_BAND * lowest, 2 / separations(array).min()), BAND_STEP
    while clear < limit and step > 1.002:
        if confuses(clear * step):
            step **= 0.25
        else:
            clear *= step
    unit = SPEED_OF_LIGHT if array.in_metres else 1.0
    return lowest * unit, clear * unit


def check_size(array: Array, frequency: float | None) -> None:
    """Raise if ``array`` is of a size that only a wrong unit or frequency explains."""
    apart = separations(array) * array.scale(frequency)
    where = f" at {frequency / 1e6:.9g} MHz" if frequency and array.in_metres else ""
    if apart.min() > WIDEST_SPACING or not SMALLEST_APERTURE <= apart.max() <= LARGEST_APERTURE:
        raise ParameterError(
            f"the array would be {apart.max():.3g} wavelengths across{where}, with its nearest elements "
            f"{apart.min():.3g} apart: check its unit" + " and the frequency" * array.in_metres
        )


def separations(array: Array) -> np.ndarray:
    """The distance between every two elements, in the array's own unit."""
    first, second = np.triu_indices(array.elements, 1)
    return np.linalg.norm(array.points[first] - array.points[second], axis=1)


def _judged(array: Array, angles: np.ndarray) -> np.ndarray:
    return array.surrounds | (np.abs(angles - np.mean(array.field_of_view)) <= LINE_REACH + 1e-9)
