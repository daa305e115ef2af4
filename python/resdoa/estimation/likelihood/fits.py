# SPDX-License-Identifier: GPL-3.0-or-later
"""The table that a likelihood fit fills, one row a window, and the lane steps that both signal models share."""

from typing import Any

import numpy as np

from ...kernels.compiling import helper
from ...kernels.lanes import WIDTH, conj, inner, lanes, larger, log, magnitude, real, scatter, smaller, sqrt, where
from ...kernels.matrices import apply, dot, quadratic_form, ring_peak, scan

COUNT, MISFIT, GAIN, WEAKEST, SUPPORT, FIT, FIRST_SOURCE = range(7)
STRIDE = 5
COORDINATE, ERROR, POWER, GROWN, ECHO = range(FIRST_SOURCE, FIRST_SOURCE + STRIDE)
SCAN_PER_ELEMENT = 4


class Fits:
    """Named views of the table. Misfits and gains are log-likelihoods per snapshot, and coordinates are in turns.

    Attributes:
        counts: [N] number of sources, K.
        misfit: [N] tr(R^-1 S) - log det(R^-1 S) - L between the model R and the sample covariance S.
        gain: [N] first-order estimate of how much the best further source would lower the misfit.
        weakest: [N] index of the source whose power is least certain to be above zero.
        support: [N] that power, squared, over its variance for one snapshot.
        fit: [N] 1 - |S - R| / |S|, without the part of S - R that sampling explains. The correlated model fills it.
        coordinates: [N, L - 1], NaN-padded.
        errors: [N, L - 1] Cramer-Rao standard errors for one snapshot.
        powers: [N, L - 1] per element, relative to the mean element power.
        grown: [N, L - 1] where to start a fit with that further source.
        echoes: [N, L - 1] power relative to the strongest source that it is coherent with, itself included.
            The correlated model fills it.
    """

    def __init__(self, table: np.ndarray) -> None:
        self.table = table
        self.counts, self.misfit, self.gain, self.weakest, self.support, self.fit = table[:, :FIRST_SOURCE].T
        self.coordinates, self.errors = table[:, COORDINATE::STRIDE], table[:, ERROR::STRIDE]
        self.powers, self.grown = table[:, POWER::STRIDE], table[:, GROWN::STRIDE]
        self.echoes = table[:, ECHO::STRIDE]

    @classmethod
    def starting_at(cls, coordinates: np.ndarray) -> "Fits":
        """An unfitted table for ``coordinates`` [N, L - 1], whose NaN padding is on the right."""
        fits = cls(np.full((len(coordinates), FIRST_SOURCE + STRIDE * coordinates.shape[1]), np.nan))
        fits.coordinates[:], fits.counts[:] = coordinates, (coordinates == coordinates).sum(axis=1)
        return fits

    def __getitem__(self, rows: np.ndarray) -> "Fits":
        return Fits(self.table[rows])


@helper
def group_by_count(table: Any, windows: Any, most: int) -> Any:
    """Sort rows into groups of WIDTH that share a source count: [G, 2, WIDTH], the rows and then their windows.

    Spare lanes repeat a group's last row.
    """
    groups, slot = np.empty((len(table) // WIDTH + most + 1, 2, WIDTH), np.intp), 0
    for count in range(most + 1):
        for row in range(len(table)):
            if table[row, COUNT] == count:
                for lane in range(slot % WIDTH, WIDTH):
                    groups[slot // WIDTH, 0, lane], groups[slot // WIDTH, 1, lane] = row, windows[row]
                slot += 1
        slot += -slot % WIDTH
    return groups[: slot // WIDTH]


@helper
def write_growth(
    circular: bool,
    size: Any,
    sample: Any,
    whitener: Any,
    rank: int,
    count: int,
    coordinates: Any,
    powers: Any,
    responses: Any,
    work: Any,
    heights: Any,
    table: Any,
    rows: Any,
) -> None:
    """Score a further source in every direction, and the splitting of each source in two; write the best.

    With W the model's inverse on m = ``rank`` dimensions, and q = v^H W S W v / v^H W v, a source with signature v
    lowers the misfit by -log q - (m - 1) log((m - q) / (m - 1)). Splitting a source by +-h adds power p h^2 along
    its slope da/du.
    """
    n = len(sample)
    product, whitened = work[0], work[1]
    for i in range(n):
        for j in range(n):
            whitened[i, j] = conj(whitener[i, j])
    apply(sample, whitened, n, product)
    for i in range(n):
        for j in range(i, n):
            work[2, i, j] = dot(whitened, i, product, j)
    excess = work[2]
    floor = 1e-9 * real(whitener[0, 0])
    for row in range(2):
        scan(circular, size, whitener if row else excess, product, heights, row)
    for g in range(heights.shape[1]):
        heights[0, g] /= larger(heights[1, g], floor)
    added, best = ring_peak(heights, 0)
    parent, half = lanes(-1.0), lanes(0.0)
    for k in range(count):
        weight = larger(quadratic_form(whitener, responses, count + k), floor)
        ratio = quadratic_form(excess, responses, count + k) / weight
        better = 1.02 * ratio > best
        reach = smaller(larger(sqrt(magnitude(ratio - 1.0) / (weight * powers[k])), 0.002 / n), 0.3 / n)
        parent, half = where(better, k, parent), where(better, reach, half)
        added, best = where(better, coordinates[k] + reach, added), where(better, 1.02 * ratio, best)
    best = smaller(larger(best, 1.0), 0.999 * rank)
    scatter(table, rows, GAIN, -log(best) - (rank - 1) * log((rank - best) / (rank - 1)))
    for k in range(count):
        scatter(table, rows, GROWN + STRIDE * k, coordinates[k] - where(magnitude(parent - k) < 0.5, half, 0.0))
    scatter(table, rows, GROWN + STRIDE * count, added)


@helper
def trace_of_product(left: Any, right: Any) -> Any:
    """tr(A B) of Hermitian matrices."""
    result = lanes(0.0)
    for i in range(len(left)):
        result += real(left[i, i]) * real(right[i, i])
        for j in range(i + 1, len(left)):
            result += 2.0 * inner(left[i, j], right[i, j])
    return result


@helper
def sample_log_determinant(sample: Any, scratch: Any) -> tuple[Any, Any]:
    """log det S and the least pivot, by elimination on a copy in ``scratch``."""
    n = len(sample)
    for i in range(n):
        for j in range(i, n):
            scratch[i, j] = sample[i, j]
    result, least = lanes(0.0), lanes(np.inf)
    for p in range(n):
        pivot = larger(real(scratch[p, p]), 1e-12)
        result, least, scale = result + log(pivot), smaller(pivot, least), 1.0 / pivot
        for i in range(p + 1, n):
            factor = conj(scratch[p, i]) * scale
            for j in range(i, n):
                scratch[i, j] -= factor * scratch[p, j]
    return result, least
