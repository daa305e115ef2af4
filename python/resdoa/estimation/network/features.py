# SPDX-License-Identifier: GPL-3.0-or-later
"""The proposer's input, for training and inference alike.

The array's symmetries are taken out first, so that the network need not learn them. The covariance is *focused*:
turned and phase-shifted until its strongest direction u0 looks the same wherever it lies, and mirrored so that the
rest of the power leans one way. The network then answers in the relative coordinate v = side x (u - u0).

From one eigendecomposition R = sum_i l_i e_i e_i^H of the focused matrix, a feature vector holds:

- the upper triangles, in the order of the paper's Z, of R, of log R and of R^-1, each centred and normalised;
- for each eigenvalue, its level over the least, its step to the next, and how like a plane wave its vector is;
- the logarithm of Capon's spectrum 1 / (a^H R^-1 a) on a coarse grid of v;
- the window length, the array's size and the focus.

Stored models depend on every number here: a change needs a new model format version.
"""

from typing import Any, NamedTuple

import numpy as np

from ...kernels.compiling import helper, kernel
from ...kernels.lanes import (
    WIDTH,
    complexes,
    conj,
    gather,
    imag,
    join,
    lane_windows,
    lanes,
    larger,
    log,
    nearest,
    phasor,
    power,
    real,
    reals,
    scatter,
    scatter_rows,
    smaller,
    sqrt,
    where,
)
from ...kernels.matrices import dot, load_covariance
from ..eigen import Eigen
from .focusing import ring_peak, scan, steer

GRID_PER_ELEMENT = 4


class Features(NamedTuple):
    """The network's input, and the frame that it is in.

    Attributes:
        vectors: [N, F] float32.
        frames: [N, 2], the focus u0 in turns and the side, 1 or -1.
    """

    vectors: np.ndarray
    frames: np.ndarray


def feature_count(elements: int) -> int:
    return 3 * elements**2 + (3 + GRID_PER_ELEMENT) * elements + 4


def features(
    eigen: Eigen, windows: np.ndarray, circular: bool, sizes: float | np.ndarray, snapshots: float | np.ndarray
) -> Features:
    """Describe each window to the network.

    Args:
        eigen: Covariances and their eigenvectors.
        windows: [N] indices of those to describe.
        circular: Whether the array is a circle rather than a line.
        sizes: Spacing or radius in wavelengths, a scalar or [N].
        snapshots: Window length, a scalar or [N].
    """
    elements, context = eigen.values.shape[1], np.empty((len(windows), 2))
    context[:, 0], context[:, 1] = sizes, snapshots
    result = Features(np.empty((len(windows), feature_count(elements)), np.float32), np.empty((len(windows), 2)))
    _features(eigen, windows, circular, context, *result)
    return result


@kernel
def _features(eigen: Any, windows: Any, circular: bool, context: Any, out: Any, frames: Any) -> None:
    n = eigen.values.shape[1]
    points = GRID_PER_ELEMENT * n
    matrix, vectors, responses = complexes(n, n), complexes(n, n), complexes(1, n)
    values, weights, heights, vector = reals(n), reals(3, n), reals(n, points), reals(out.shape[1])
    rows, own_rows, chosen = np.empty(WIDTH, np.intp), np.arange(WIDTH), np.empty(WIDTH, np.intp)
    renumbered = np.empty((WIDTH, n * n), np.complex64)
    for start in range(0, len(windows), WIDTH):
        lane_windows(windows, start, rows, chosen)
        size, snapshots = gather(context, rows, 0), gather(context, rows, 1)
        load_covariance(eigen.covariances, chosen, matrix)

        lean = join(0.0, 0.0)
        scan(circular, size, matrix, responses, heights, 0)
        for g in range(points - 1, -1, -1):
            lean = lean * phasor(lanes(1.0 / points)) + heights[0, g]
        focus = ring_peak(heights, 0)[0]
        side = where(imag(lean * phasor(-focus)) < 0.0, -1.0, 1.0)
        scatter(frames, rows, 0, focus)
        scatter(frames, rows, 1, side)

        for lane in range(WIDTH):
            row = rows[lane]
            step = int(frames[row, 1])
            first = int(np.rint(frames[row, 0] * n)) if circular else min(step, 0)
            for k in range(n):
                element = (first + step * k) % n
                for i in range(n):
                    renumbered[lane, i * n + k] = eigen.vectors[chosen[lane], i * n + element]
        focus = side * (focus - nearest(focus * n) / n if circular else focus)
        for i in range(n):
            values[i] = gather(eigen.values, chosen, i)
            for k in range(n):
                vectors[i, k] = gather(renumbered, own_rows, i * n + k)

        column = 3 * n * n
        for i in range(n):
            weights[0, i] = values[n - 1] / values[i]
        for g in range(points):
            steer(circular, size, focus + g / points, responses, 0)
            capon = lanes(0.0)
            for i in range(n):
                heights[i, g] = power(dot(responses, 0, vectors, i)) * (1.0 / n)
                capon += heights[i, g] * weights[0, i]
            vector[column + g] = -0.5 * log(capon + 1e-4) - 0.75
        column += points
        for i in range(n):
            step_down = log(values[i] / values[i + 1]) if i + 1 < n else -log(smaller(values[i], 1.0))
            vector[column + i] = -0.3 * log(weights[0, i]) - 0.5
            vector[column + n + i] = log(step_down * sqrt(snapshots) + 1.0) - 2.0
            vector[column + 2 * n + i] = log(larger(1.0 - ring_peak(heights, i)[1], 0.0) + 0.01) + 1.5
        column += 3 * n
        bearing = phasor(focus * n if circular else focus)
        vector[column] = 0.7 * log(snapshots / 500.0)
        vector[column + 1] = 4.0 * log(size * (18.0 / n if circular else 2.5))
        vector[column + 2], vector[column + 3] = real(bearing), imag(bearing)

        steer(circular, size, focus, responses, 0)
        for i in range(n):
            weights[0, i], weights[1, i], weights[2, i] = values[i], log(values[i]), -1.0 / values[i]
            for k in range(n):
                vectors[i, k] *= conj(responses[0, k])
        for view in range(3):
            _standardise(weights[view])
        _write_matrices(vectors, weights, vector)
        scatter_rows(out, rows, vector)


@helper
def _standardise(weights: Any) -> None:
    """Centre and scale eigenvalues, so that their matrix has entries of order one."""
    n = len(weights)
    mean, spread = lanes(0.0), lanes(0.0)
    for i in range(n):
        mean += weights[i] * (1.0 / n)
    for i in range(n):
        spread += (weights[i] - mean) * (weights[i] - mean)
    scale = n / sqrt(spread + 1e-12 * (1.0 + mean * mean))
    for i in range(n):
        weights[i] = (weights[i] - mean) * scale


@helper
def _write_matrices(vectors: Any, weights: Any, vector: Any) -> None:
    """Start ``vector`` with the upper triangle of sum_i w_i e_i e_i^H for each of the three rows of ``weights``."""
    n, column = len(vectors), 0
    for j in range(n):
        for k in range(j, n):
            plain = logarithmic = inverse = join(0.0, 0.0)
            for i in range(n):
                product = vectors[i, j] * conj(vectors[i, k])
                plain += product * weights[0, i]
                logarithmic += product * weights[1, i]
                inverse += product * weights[2, i]
            for view, entry in enumerate((plain, logarithmic, inverse)):
                vector[view * n * n + column] = real(entry)
                if k > j:
                    vector[view * n * n + column + 1] = imag(entry)
            column += 1 + (k > j)
