# SPDX-License-Identifier: GPL-3.0-or-later
"""Small Hermitian matrices, on lanes."""

from typing import Any

import numpy as np

from .compiling import routine, short_routine
from .lanes import conj, gather, imag, inner, join, lanes, larger, log, multiply_add, real, smaller

# Added to the diagonal, as a share of the mean element power. It hides complex64 rounding, which at 60 dB would
# otherwise spread equal noise eigenvalues by a quarter, and keeps a noiseless or short window invertible.
LOADING = 4e-6


@routine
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


@routine
def apply(matrix: Any, vectors: Any, count: int, products: Any) -> None:
    """products[k] = M vectors[k] for the first ``count`` rows."""
    n = len(matrix)
    for i in range(0, n, 2):  # two rows at once keep the multipliers busy
        lower = min(i + 1, n - 1)
        for k in range(count):
            upper_sum = lower_sum = join(0.0, 0.0)
            for j in range(n):
                upper_sum = multiply_add(matrix[i, j], vectors[k, j], upper_sum)
                lower_sum = multiply_add(matrix[lower, j], vectors[k, j], lower_sum)
            products[k, i], products[k, lower] = upper_sum, lower_sum


@short_routine
def dot(left: Any, i: int, right: Any, j: int) -> Any:
    """left[i]^H right[j]."""
    result = join(0.0, 0.0)
    for k in range(left.shape[1]):
        result += conj(left[i, k]) * right[j, k]
    return result


@routine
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


@short_routine
def quadratic_form(matrix: Any, vectors: Any, row: int) -> Any:
    """v^H M v for v = vectors[row], from the upper triangle of a Hermitian M."""
    result = lanes(0.0)
    for i in range(len(matrix)):
        part = vectors[row, i] * (0.5 * real(matrix[i, i]))
        for j in range(i + 1, len(matrix)):
            part += matrix[i, j] * vectors[row, j]
        result += real(vectors[row, i]) * real(part) + imag(vectors[row, i]) * imag(part)
    return 2.0 * result


@routine
def trace_of_product(left: Any, right: Any) -> Any:
    """tr(A B) of Hermitian matrices."""
    result = lanes(0.0)
    for i in range(len(left)):
        result += real(left[i, i]) * real(right[i, i])
        for j in range(i + 1, len(left)):
            result += 2.0 * inner(left[i, j], right[i, j])
    return result
