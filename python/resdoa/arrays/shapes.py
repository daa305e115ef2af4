# SPDX-License-Identifier: GPL-3.0-or-later
"""Arrays of any positions."""

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..errors import ParameterError
from .array import Array


class CustomArray(Array):
    """Antennas at any positions: +x forward, +y left and +z up.

    Args:
        positions: [L, 2] or [L, 3] in wavelengths.
        positions_m: The same in metres, instead.
    """

    def __init__(self, positions: ArrayLike | None = None, *, positions_m: ArrayLike | None = None) -> None:
        if (positions is None) == (positions_m is None):
            raise ParameterError("give either positions in wavelengths or positions_m in metres")
        try:
            points = np.array(positions_m if positions is None else positions, float)
        except (TypeError, ValueError):
            points = np.zeros(0)
        if points.ndim != 2 or points.shape[1] not in (2, 3) or not np.isfinite(points).all():
            raise ParameterError("positions must be finite numbers, one row of (x, y) or (x, y, z) for each element")
        checks.whole("the number of positions", len(points), 2, checks.MAX_ELEMENTS)
        points = np.pad(points, ((0, 0), (0, 3 - points.shape[1])))
        apart = np.linalg.norm(points[:, None] - points, axis=2)
        for first, second in np.argwhere(np.triu(apart <= 1e-6 * apart.max(), 1)):
            raise ParameterError(f"elements {first} and {second} have the same position: correct one of them")
        if np.ptp(points[:, :2], axis=0).max() <= 1e-6 * apart.max():
            raise ParameterError("elements stacked on one vertical cannot tell angles apart: z is up, x and y level")
        super().__init__(points, in_metres=positions is None)
