# SPDX-License-Identifier: GPL-3.0-or-later
"""The pair of directions that holds the most of a window's first eigenvector, by trying every pair on the grid.

An echo that cancels part of its parent hides both from a search for one source at a time. With unit responses,
b_i = a_i^H e and g = a_i^H a_j, the share of e in the span of the two is

    (|b_i|^2 + |b_j|^2 - 2 Re(conj(b_i) g b_j)) / (1 - |g|^2).
"""

from typing import Any

import numpy as np

from ...kernels.compiling import kernel
from ...kernels.lanes import (
    WIDTH,
    complexes,
    gather,
    inner,
    join,
    lane_windows,
    lanes,
    larger,
    power,
    reals,
    scatter,
    where,
)
from ...kernels.matrices import dot
from .steering import load_grid_point

MOST_POINTS = 300  # a finer grid means a large array, on which one source at a time finds the pair


@kernel
def best_pairs(manifold: Any, eigen: Any, windows: Any, pairs: Any) -> None:
    """Fill ``pairs`` [M, 2] with the indices of two grid points for each of ``windows`` [M]."""
    table = manifold.table
    points, n = table.shape
    overlaps, scales = np.zeros((points, points), np.complex128), np.zeros((points, points))
    for i in range(points):
        for j in range(i):
            for k in range(n):
                overlaps[i, j] += table[i, k].conjugate() * table[j, k] / n
            scales[i, j] = 1.0 / max(1.0 - overlaps[i, j].real ** 2 - overlaps[i, j].imag ** 2, 1e-3)
    vectors, beams, powers = complexes(2, n), complexes(points), reals(points)
    rows, chosen = np.empty(WIDTH, np.intp), np.empty(WIDTH, np.intp)
    for start in range(0, len(windows), WIDTH):
        lane_windows(windows, start, rows, chosen)
        for k in range(n):
            vectors[0, k] = gather(eigen.vectors, chosen, k)
        best, first, second = lanes(-1.0), lanes(0.0), lanes(1.0)
        for i in range(points):
            load_grid_point(manifold, i, vectors, 1)
            beams[i] = dot(vectors, 1, vectors, 0)
            powers[i] = power(beams[i])
            for j in range(i):
                cross = inner(beams[i], join(overlaps[i, j].real, overlaps[i, j].imag) * beams[j])
                share = (powers[i] + powers[j] - 2.0 * cross) * scales[i, j]
                better = share > best
                best, first, second = larger(share, best), where(better, i, first), where(better, j, second)
        scatter(pairs, rows, 0, first)
        scatter(pairs, rows, 1, second)
