# SPDX-License-Identifier: GPL-3.0-or-later
"""Arrays of any positions, and rectangular grids."""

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

    def __str__(self) -> str:
        points = self.points if self.points[:, 2].any() else self.points[:, :2]
        places = ";".join(",".join(f"{value + 0.0:.12g}" for value in point) for point in points)
        return f"custom:{self.elements}:{places}:{'m' if self.in_metres else 'wl'}"


def grid_positions(rows: int, columns: int, row_step: float, column_step: float, first: str = "right") -> np.ndarray:
    """Positions [L, 2] on a level rectangle: along the rear row from its ``first`` side, then the row before it."""
    checks.whole("rows x columns", rows * columns, 2, checks.MAX_ELEMENTS)
    row, column = np.divmod(np.arange(rows * columns), columns)
    return np.column_stack([row * row_step, column * (column_step if first == "right" else -column_step)])
