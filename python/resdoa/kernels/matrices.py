# SPDX-License-Identifier: GPL-3.0-or-later
"""Small Hermitian matrices and array responses, on lanes."""

from typing import Any

import numpy as np

from .compiling import helper
from .lanes import (
    conj,
    gather,
    imag,
    join,
    lanes,
    larger,
    log,
    magnitude,
    phasor,
    power,
    real,
    smaller,
    sqrt,
    total,
    where,
)

# Added to the diagonal, as a share of the mean element power. It hides complex64 rounding, which at 60 dB would
# otherwise spread equal noise eigenvalues by a quarter, and keeps a noiseless or short window invertible.
LOADING = 4e-6
MAX_SWEEPS = 12
SETTLED = 1e-3


@helper
def load_covariance(covariances: Any, rows: Any, matrix: Any) -> None:
    """Fill ``matrix`` [L, L] from the upper triangles of ``covariances`` [N, L^2], at unit mean power plus LOADING."""
    n = len(matrix)
    trace = lanes(0.0)
    for i in range(n):
        trace += real(gather(covariances, rows, i * n + i))
    scale = n / trace
    for i in range(n):
        for j in range(i, n):
            value = gather(covariances, rows, i * n + j) * scale
            matrix[i, j], matrix[j, i] = value, conj(value)
        matrix[i, i] = join(real(matrix[i, i]) + LOADING, 0.0)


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
def steer_with_slopes(circular: bool, size: Any, coordinates: Any, count: int, responses: Any) -> None:
    """responses[k] = a(u_k) and responses[count + k] = da/du at u_k."""
    n = responses.shape[1]
    step = phasor(lanes(-1.0 / n))
    for k in range(count):
        steer(circular, size, coordinates[k], responses, k)
        around = phasor(coordinates[k]) * (-4 * np.pi**2 * size) if circular else step
        for i in range(n):
            rate = imag(around) if circular else lanes(np.pi * (n - 1 - 2 * i))
            responses[count + k, i] = responses[k, i] * join(0.0, rate)
            around *= step


@helper
def apply(matrix: Any, vectors: Any, count: int, products: Any) -> None:
    """products[k] = M vectors[k] for the first ``count`` rows."""
    for k in range(count):
        for i in range(len(matrix)):
            first = second = join(0.0, 0.0)
            for j in range(len(matrix)):
                first += matrix[i, j] * real(vectors[k, j])
                second += matrix[i, j] * imag(vectors[k, j])
            products[k, i] = first + join(-imag(second), real(second))


@helper
def dot(left: Any, i: int, right: Any, j: int) -> Any:
    """left[i]^H right[j]."""
    result = join(0.0, 0.0)
    for k in range(left.shape[1]):
        result += conj(left[i, k]) * right[j, k]
    return result


@helper
def invert(matrix: Any, n: int, column: Any) -> tuple[Any, Any]:
    """Invert the leading positive definite n x n block in place from its upper triangle, by the sweep operator.

    Returns its log-determinant and its least pivot, which lies a little over its least eigenvalue.
    """
    log_determinant, least = lanes(0.0), lanes(np.inf)
    for p in range(n):
        pivot = larger(real(matrix[p, p]), 1e-100)
        log_determinant, least, scale = log_determinant + log(pivot), smaller(pivot, least), 1.0 / pivot
        for i in range(n):
            column[i] = matrix[i, p] if i < p else conj(matrix[p, i])
        for i in range(n):
            factor = column[i] * scale
            for j in range(i, n):
                matrix[i, j] -= factor * conj(column[j])
        for i in range(n):
            matrix[min(i, p), max(i, p)] = (column[i] if i < p else conj(column[i])) * scale
        matrix[p, p] = matrix[p, p] * 0.0 - scale
    for i in range(n):
        matrix[i, i] = matrix[i, i] * 0.0 - real(matrix[i, i])  # rounding must not leave an imaginary part
        for j in range(i + 1, n):
            matrix[i, j], matrix[j, i] = -matrix[i, j], -conj(matrix[i, j])
    return log_determinant, least


@helper
def quadratic_form(matrix: Any, vectors: Any, row: int) -> Any:
    """v^H M v for v = vectors[row], from the upper triangle of a Hermitian M."""
    result = lanes(0.0)
    for i in range(len(matrix)):
        part = vectors[row, i] * (0.5 * real(matrix[i, i]))
        for j in range(i + 1, len(matrix)):
            part += matrix[i, j] * vectors[row, j]
        result += real(vectors[row, i]) * real(part) + imag(vectors[row, i]) * imag(part)
    return 2.0 * result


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
def diagonalise(matrix: Any, values: Any, vectors: Any) -> None:
    """Eigenvalues, largest first, and eigenvectors as the rows of ``vectors``, by cyclic Jacobi rotations.

    ``matrix`` is overwritten.
    """
    n = len(matrix)
    for i in range(n):
        values[i] = real(matrix[i, i])
        for j in range(n):
            vectors[i, j] = join(1.0 if i == j else 0.0, 0.0)
    active = lanes(1.0)
    for _ in range(MAX_SWEEPS):
        unsettled = lanes(0.0)
        # Rotations with the same p + q share no row, so the processor overlaps their square roots and divisions.
        for diagonal in range(1, 2 * n - 2):
            for p in range(max(0, diagonal - n + 1), (diagonal + 1) // 2):
                q = diagonal - p
                coupling = matrix[p, q] * active
                strength, gap = power(coupling), values[p] - values[q]
                unsettled += strength > SETTLED * values[p] * values[q]
                ratio = where(gap < 0.0, -2.0, 2.0) / larger(magnitude(gap) + sqrt(gap * gap + 4.0 * strength), 1e-100)
                cosine = 1.0 / sqrt(1.0 + ratio * ratio * strength)
                sine = coupling * (ratio * cosine)
                values[p] += ratio * strength
                values[q] -= ratio * strength
                for k in range(n):
                    a, b = vectors[p, k], vectors[q, k]
                    vectors[p, k], vectors[q, k] = a * cosine + b * conj(sine), b * cosine - a * sine
                    if k != p and k != q:
                        a, b = matrix[p, k], matrix[q, k]
                        a, b = a * cosine + b * sine, b * cosine - a * conj(sine)
                        matrix[p, k], matrix[q, k], matrix[k, p], matrix[k, q] = a, b, conj(a), conj(b)
                matrix[p, q] = matrix[q, p] = join(0.0, 0.0)
        active = unsettled > 0.0
        if total(active) == 0:
            break
    for i in range(n):
        for j in range(i + 1, n):
            swap = values[j] > values[i]
            values[i], values[j] = where(swap, values[j], values[i]), where(swap, values[i], values[j])
            for k in range(n):
                a, b = vectors[i, k], vectors[j, k]
                vectors[i, k], vectors[j, k] = where(swap, b, a), where(swap, a, b)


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
    offset = 0.5 * (after - before) / larger(2.0 * top - before - after, 1e-30)
    return (index + offset) / points, top + 0.25 * (after - before) * offset
