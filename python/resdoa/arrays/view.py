# SPDX-License-Identifier: GPL-3.0-or-later
"""What a line's one-sided view means for maps and pictures."""

import numpy as np
from numpy.typing import ArrayLike

from .array import Array
from .directions import wrap

ALL_ROUND = -180.0, 180.0
OVERSHOOT_DEG = 5.0  # a smoothed track may pass a line's end by a little


def view_of(angles: ArrayLike, field_of_view: tuple[float, float]) -> tuple[float, float]:
    """The array's ``field_of_view``, or all round if a sector has put any of ``angles`` on a line's other side."""
    aside = np.abs(wrap(np.subtract(angles, np.mean(field_of_view))))
    return ALL_ROUND if (aside > np.ptp(field_of_view) / 2 + OVERSHOOT_DEG).any() else field_of_view


def mirror_axis_of(array: Array) -> float:
    """The angle along a line, about which it mirrors; NaN for any other array."""
    return np.nan if array.surrounds else array.field_of_view[1]
