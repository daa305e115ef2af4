# SPDX-License-Identifier: GPL-3.0-or-later
"""The pair of directions that holds the most of a covariance's power, by trying every pair on a grid.

The power in the span of a(u1) and a(u2) is tr(P R), with P the projector on it, and so one dot product a pair.
"""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...arrays.uniform import responses
from ...kernels.compiling import kernel

POINTS_PER_ELEMENT, FEWEST_POINTS = 4, 32


def best_pairs(covariances: np.ndarray, circular: bool, size: float) -> np.ndarray:
    """Coordinates [N, 2] in turns, for ``covariances`` [N, L, L] complex64."""
    windows, elements = covariances.shape[:2]
    pairs, projectors = _grid(elements, circular, size if circular else 0.0)
    best = np.zeros(windows, np.intp)
    _largest_products(covariances.reshape(windows, elements**2).view(np.float32), projectors, best)
    return pairs[best]


@lru_cache(8)
def _grid(elements: int, circular: bool, size: float) -> tuple[np.ndarray, np.ndarray]:
    points = max(POINTS_PER_ELEMENT * elements, FEWEST_POINTS)
    pairs = np.column_stack(np.triu_indices(points, 1)) / points
    first, second = responses(elements, circular, size, pairs.T) / np.sqrt(elements)
    second = second - first * np.sum(first.conj() * second, axis=1, keepdims=True)
    second /= np.maximum(np.linalg.norm(second, axis=1, keepdims=True), 1e-3)
    projectors = sum(basis[:, :, None] * basis[:, None, :].conj() for basis in (first, second))
    return pairs, np.reshape(projectors, (len(pairs), -1)).astype(np.complex64).view(np.float32)


@partial(kernel, reorder_sums=True)
def _largest_products(vectors: Any, table: Any, best: Any) -> None:
    for row in range(len(vectors)):
        largest = np.float32(0)
        for entry in range(len(table)):
            product = np.float32(0)
            for k in range(table.shape[1]):
                product += vectors[row, k] * table[entry, k]
            if product > largest:
                largest, best[row] = product, entry
