# SPDX-License-Identifier: GPL-3.0-or-later
"""A uniform array's response in its own coordinate u, on lanes, as the stored networks were trained with it."""

from typing import Any

import numpy as np

from ...kernels.compiling import helper
from ...kernels.lanes import join, lanes, phasor, real, where
from ...kernels.matrices import quadratic_form
from ...peaks import vertex

_vertex = helper(vertex)


@helper
def steer(circular: bool, size: Any, coordinate: Any, responses: Any, row: int) -> None:
    """responses[row] = a(u): exp(-2j pi k u) on a line, exp(2j pi r cos(2 pi (u - k / L))) on a circle."""
    n = responses.shape[1]
    step = phasor(lanes(-1.0 / n) if circular else -coordinate)
    value = phasor(coordinate) if circular else join(1.0, 0.0)
    for k in range(n):
        responses[row, k] = phasor(size * real(value)) if circular else value
        value *= step


@helper
def scan(circular: bool, size: Any, matrix: Any, scratch: Any, heights: Any, row: int) -> None:
    """heights[row] = a^H M a at even steps round the coordinate. On a line, only M's diagonals' sums matter."""
    n, points = len(matrix), heights.shape[1]
    for lag in range(0 if circular else n):
        scratch[0, lag] = matrix[0, lag]
        for i in range(1, n - lag):
            scratch[0, lag] += matrix[i, i + lag]
    turn, step = join(1.0, 0.0), phasor(lanes(-1.0 / points))
    for g in range(points):
        if circular:
            steer(circular, size, lanes(g / points), scratch, 0)
            heights[row, g] = quadratic_form(matrix, scratch, 0)
        else:
            series = join(0.0, 0.0)
            for lag in range(n - 1, 0, -1):
                series = (series + scratch[0, lag]) * turn
            heights[row, g], turn = real(scratch[0, 0]) + 2.0 * real(series), turn * step


@helper
def ring_peak(heights: Any, row: int) -> tuple[Any, Any]:
    """Position in turns and height of the top of heights[row], sampled evenly round a ring, by a parabola."""
    points = heights.shape[1]
    top, before, after, index = lanes(-np.inf), lanes(0.0), lanes(0.0), lanes(0.0)
    for g in range(points):
        higher = heights[row, g] > top
        top, index = where(higher, heights[row, g], top), where(higher, g, index)
        before = where(higher, heights[row, g - 1], before)
        after = where(higher, heights[row, g + 1 - points], after)
    offset, height = _vertex(before, top, after)
    return (index + offset) / points, height
