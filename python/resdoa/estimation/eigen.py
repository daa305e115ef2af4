# SPDX-License-Identifier: GPL-3.0-or-later
"""The eigendecomposition that every later step shares, and matrices rebuilt from it."""

from typing import Any, NamedTuple

import numpy as np

from ..kernels.compiling import kernel
from ..kernels.eigenvectors import diagonalise, new_workspace
from ..kernels.lanes import (
    WIDTH,
    complexes,
    conj,
    gather,
    imag,
    join,
    lane_rows,
    lanes,
    larger,
    log,
    power,
    real,
    reals,
    scatter,
    scatter_rows,
)
from ..kernels.matrices import LOADING, load_covariance


class Eigen(NamedTuple):
    """N covariances R = sum_i l_i e_i e_i^H, each at unit mean power plus the loading.

    Attributes:
        covariances: [N, L^2] complex64, row after row.
        values: [N, L], largest first.
        vectors: [N, L^2] complex64, one eigenvector after another.
        log_determinants: [N, 1].
        innovations: [N, L] the power of each channel that the others cannot predict, 1 / (R^-1)_kk.
    """

    covariances: np.ndarray
    values: np.ndarray
    vectors: np.ndarray
    log_determinants: np.ndarray
    innovations: np.ndarray


def decompose(covariances: np.ndarray) -> Eigen:
    """Decompose ``covariances`` [N, L, L] complex64, finite, with a positive trace of any scale."""
    windows, n = covariances.shape[:2]
    flat = np.ascontiguousarray(covariances).reshape(windows, n * n)
    eigen = Eigen(flat, np.empty((windows, n)), np.empty_like(flat), np.empty((windows, 1)), np.empty((windows, n)))
    _decompose(eigen, eigen.vectors.view(np.float32))
    return eigen


def compose(eigen: Eigen, windows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Upper triangles [M, L^2] of sum_i w_i e_i e_i^H, for ``windows`` [M] and their first ``weights`` [M, K]."""
    matrices = np.empty((len(windows), eigen.vectors.shape[1]), np.complex64)
    _compose(eigen.vectors[windows], weights, eigen.values.shape[1], matrices.view(np.float32))
    return matrices


@kernel
def _decompose(eigen: Any, vector_parts: Any) -> None:
    windows, n = eigen.values.shape
    matrix, vectors, values, work = complexes(n, n), complexes(n, n), reals(n), new_workspace(n)
    rows = np.empty(WIDTH, np.intp)
    for start in range(0, windows, WIDTH):
        lane_rows(start, windows, rows)
        load_covariance(eigen.covariances, rows, matrix)
        diagonalise(matrix, values, vectors, work)
        scatter_rows(vector_parts, rows, vectors)
        log_determinant = lanes(0.0)
        for i in range(n):
            value = larger(values[i], 0.5 * LOADING)
            scatter(eigen.values, rows, i, value)
            log_determinant, values[i] = log_determinant + log(value), 1.0 / value
        scatter(eigen.log_determinants, rows, 0, log_determinant)
        for k in range(n):
            precision = lanes(0.0)
            for i in range(n):
                precision += power(vectors[i, k]) * values[i]
            scatter(eigen.innovations, rows, k, 1.0 / precision)


@kernel
def _compose(eigenvectors: Any, weights: Any, n: int, matrix_parts: Any) -> None:
    windows, count = weights.shape
    vectors, weighted, rows = complexes(count, n), complexes(count, n), np.empty(WIDTH, np.intp)
    for start in range(0, windows, WIDTH):
        lane_rows(start, windows, rows)
        for i in range(count):
            for k in range(n):
                vectors[i, k] = gather(eigenvectors, rows, i * n + k)
                weighted[i, k] = conj(vectors[i, k]) * gather(weights, rows, i)
        for j in range(n):
            for k in range(j, n):
                entry = join(0.0, 0.0)
                for i in range(count):
                    entry += vectors[i, j] * weighted[i, k]
                scatter(matrix_parts, rows, 2 * (j * n + k), real(entry))
                scatter(matrix_parts, rows, 2 * (j * n + k) + 1, imag(entry))
