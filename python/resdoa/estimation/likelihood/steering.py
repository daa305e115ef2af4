# SPDX-License-Identifier: GPL-3.0-or-later
"""An array's response and its slopes on lanes, and steps between the directions that it can tell apart.

A direction is a vector d. It moves along one or two tangents, and then returns to its *domain*:

======= ================================ ===================================================================
LINE    d = u x the line's axis          u is the sine of the angle from broadside
RING    the horizon                      the tangent is clockwise
DISC    the sky, seen from above         for a level array: the second tangent is outwards, and z is 0
SPHERE  unit vectors                     the second tangent is upwards
======= ================================ ===================================================================

On LINE and DISC the response is as sharp at the rim as in the middle, so fits converge at end-fire and on the horizon.
"""

from typing import Any, NamedTuple

import numpy as np

from ...kernels.compiling import routine, short_routine
from ...kernels.lanes import (
    conj,
    imag,
    inner,
    join,
    lanes,
    larger,
    multiply_add,
    nearest,
    phasor,
    real,
    smaller,
    sqrt,
    where,
)

LINE, RING, DISC, SPHERE = range(4)
BEAMS = 4  # that beam_powers gives at once


class Manifold(NamedTuple):
    """An array at one frequency, as the kernels take it. A window's *stretch* is its frequency over that one.

    Attributes:
        domain: LINE, RING, DISC or SPHERE.
        dimensions: Tangents of a direction: 1 or 2.
        positions: [L, 3] wavelengths from the centre.
        harmonics: [L, 2 H + 1] of the measured gains, or [L, 0].
        axis: [3] along a line.
        front: [3] normal of the mirror plane that directions stay in front of, or zeros.
        period: The change in u that gives the same response, on a line with its elements on a lattice.
        rim: How far from the centre of a LINE or DISC a fit may go. Array errors carry it a little beyond 1.
        metric: [3, 3] that turns a small change of direction into one whose length is radians rms across the array.
        sharpness: The most such radians for one unit along a tangent.
        sidelobe: Power of a beam's typical highest sidelobe, relative to its peak.
        grid: [G, 3] directions, close enough together to start a fit from.
        table: [G, L] their responses, at unit mean power.
    """

    domain: int
    dimensions: int
    positions: np.ndarray
    harmonics: np.ndarray
    axis: np.ndarray
    front: np.ndarray
    period: float
    rim: float
    metric: np.ndarray
    sharpness: float
    sidelobe: float
    grid: np.ndarray
    table: np.ndarray


@short_routine
def tangent(manifold: Any, directions: Any, k: int, which: int) -> tuple[Any, Any, Any]:
    """The first or second unit tangent at directions[k]."""
    if manifold.domain == LINE:
        return lanes(manifold.axis[0]), lanes(manifold.axis[1]), lanes(0.0)
    x, y, level = _heading(directions, k)
    if which == 0:
        return y, -x, lanes(0.0)
    if manifold.domain == DISC:
        return x, y, lanes(0.0)
    return -x * directions[k, 2], -y * directions[k, 2], level


@routine
def move(manifold: Any, stretch: Any, origins: Any, k: int, first: Any, second: Any, targets: Any, row: int) -> None:
    """targets[row] = origins[k], moved ``first`` and ``second`` along its tangents and returned to the domain."""
    tx, ty, tz = tangent(manifold, origins, k, 0)
    x, y, z = origins[k, 0] + first * tx, origins[k, 1] + first * ty, origins[k, 2]
    if manifold.domain == LINE:
        period = manifold.period / stretch
        sine = x * tx + y * ty
        sine = clamp(sine - period * nearest(sine / period), manifold.rim)
        targets[row, 0], targets[row, 1], targets[row, 2] = sine * tx, sine * ty, z
        return
    if manifold.dimensions == 2:
        tx, ty, tz = tangent(manifold, origins, k, 1)
        x, y, z = x + second * tx, y + second * ty, z + second * tz
    length = sqrt(x * x + y * y + z * z)
    scale = smaller(manifold.rim / length, 1.0) if manifold.domain == DISC else 1.0 / length
    front = manifold.front
    behind = 2.0 * smaller(x * front[0] + y * front[1] + z * front[2], 0.0)
    targets[row, 0] = (x - behind * front[0]) * scale
    targets[row, 1] = (y - behind * front[1]) * scale
    targets[row, 2] = (z - behind * front[2]) * scale


@routine
def steer(manifold: Any, stretch: Any, directions: Any, count: int, responses: Any) -> None:
    """responses[k] = a(d_k), and responses[count + D k + j] = its slope along tangent j of D.

    The slopes of the plane wave are taken about the array's centre.
    """
    positions, harmonics, dimensions = manifold.positions, manifold.harmonics, manifold.dimensions
    for k in range(count):
        x, y, z = directions[k, 0] * stretch, directions[k, 1] * stretch, directions[k, 2] * stretch
        for i in range(len(positions)):
            responses[k, i] = phasor(x * positions[i, 0] + y * positions[i, 1] + z * positions[i, 2])
        for which in range(dimensions):
            x, y, z = tangent(manifold, directions, k, which)
            for i in range(len(positions)):
                rate = (x * positions[i, 0] + y * positions[i, 1] + z * positions[i, 2]) * (2 * np.pi * stretch)
                wave = responses[k, i]
                responses[count + dimensions * k + which, i] = join(-imag(wave) * rate, real(wave) * rate)
        if harmonics.shape[1]:
            _apply_gains(harmonics, directions, k, count + dimensions * k, dimensions, responses)


@short_routine
def load_grid_point(manifold: Any, point: int, responses: Any, row: int) -> None:
    """responses[row] = the table's response at ``point``, in every lane."""
    for i in range(manifold.table.shape[1]):
        responses[row, i] = _spread(manifold.table[point, i])


@routine
def beam_powers(manifold: Any, matrix: Any, first: int) -> tuple[Any, Any, Any, Any]:
    """a^H M a from M's upper triangle, at BEAMS grid points from ``first``. The last point stands for any beyond it.

    On a large array, fetching M takes longer than multiplying by it, so several points share each entry.
    """
    table, last = manifold.table, len(manifold.table) - 1
    a, b, c, d = table[first], table[min(first + 1, last)], table[min(first + 2, last)], table[min(first + 3, last)]
    power_a = power_b = power_c = power_d = lanes(0.0)
    for i in range(len(matrix)):
        half = 0.5 * real(matrix[i, i])
        row_a, row_b, row_c, row_d = _spread(a[i]), _spread(b[i]), _spread(c[i]), _spread(d[i])
        sum_a, sum_b, sum_c, sum_d = row_a * half, row_b * half, row_c * half, row_d * half
        for j in range(i + 1, len(matrix)):
            entry = matrix[i, j]
            sum_a, sum_b = multiply_add(entry, _spread(a[j]), sum_a), multiply_add(entry, _spread(b[j]), sum_b)
            sum_c, sum_d = multiply_add(entry, _spread(c[j]), sum_c), multiply_add(entry, _spread(d[j]), sum_d)
        power_a, power_b = power_a + inner(row_a, sum_a), power_b + inner(row_b, sum_b)
        power_c, power_d = power_c + inner(row_c, sum_c), power_d + inner(row_d, sum_d)
    return 2.0 * power_a, 2.0 * power_b, 2.0 * power_c, 2.0 * power_d


@short_routine
def _spread(value: complex) -> Any:
    """``value`` in every lane."""
    return join(value.real, value.imag)


@short_routine
def clamp(value: Any, limit: float) -> Any:
    return smaller(larger(value, -limit), limit)


@short_routine
def _heading(directions: Any, k: int) -> tuple[Any, Any, Any]:
    """The level unit vector under directions[k], and the length of its level part. Straight up heads forward."""
    x, y = directions[k, 0], directions[k, 1]
    x = where(x * x + y * y < 1e-12, 1e-6, x)
    level = sqrt(x * x + y * y)
    return x / level, y / level, level


@routine
def _apply_gains(harmonics: Any, directions: Any, k: int, first_slope: int, dimensions: int, responses: Any) -> None:
    """Multiply a response by the measured gains g(t), and its slopes by the product rule."""
    x, y, level = _heading(directions, k)
    turn, highest = join(x, -y), harmonics.shape[1] // 2
    for i in range(len(harmonics)):
        gain, slope = join(harmonics[i, highest].real, harmonics[i, highest].imag), join(0.0, 0.0)
        term = turn
        for order in range(1, highest + 1):
            above, below = harmonics[i, highest + order], harmonics[i, highest - order]
            rising, falling = term * join(above.real, above.imag), conj(term) * join(below.real, below.imag)
            gain, slope, term = gain + rising + falling, slope + (rising - falling) * order, term * turn
        for which in range(dimensions):
            responses[first_slope + which, i] *= gain
        responses[first_slope, i] += responses[k, i] * join(-imag(slope), real(slope)) / larger(level, 0.1)
        responses[k, i] *= gain
