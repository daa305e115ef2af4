# SPDX-License-Identifier: GPL-3.0-or-later
"""Detection by coherence between channels, which needs no noise level.

Each receiver's noise is its own, so over T independent cells the correlation coefficients r_ij of P pairs of channels
give T sum |r_ij|^2 ~ Gamma(P), whatever the gains. Tiles of every power-of-two length and width are tested.
"""

from typing import Any

import numpy as np
from scipy.special import gammainccinv

from ..kernels.compiling import kernel
from .cells import Box, summing_kernel
from .filter_bank import INDEPENDENCE

TILE_FRAMES, TILE_BINS = 8, 2
MOST_CHANNELS = 8  # the cost grows with their square, and eight already hear far under the noise
SEED_ODDS, PATCH_ODDS = 1e-6, 1e-12  # that noise passes; a patch's edges were fitted to it, so it needs far longer odds
# Receivers share some noise, through coupling and their oscillator. This is a signal 13 dB under the noise.
LEAST_CORRELATION = 0.05
STRIPE = 128  # bins summed at once, to stay in the first cache


class Tiles:
    """Sums of x_i conj(x_j) over the smallest tiles of a slab, and the search of all larger ones."""

    def __init__(self, channels: int, bins: int, frames: int) -> None:
        self._channels = np.linspace(0, channels - 1, min(channels, MOST_CHANNELS)).round().astype(np.int64)
        count = len(self._channels)
        self._pairs = count * (count - 1) // 2
        self._seed_level, self._patch_level = gammainccinv(self._pairs, [SEED_ODDS, PATCH_ODDS])
        # A row of tiles is a square of planes: powers on the diagonal, real parts above it and imaginary ones below.
        self._sums = np.zeros((frames // TILE_FRAMES, count, count, bins // TILE_BINS), np.float32)
        self._rows = 0

    def measure(self, cells: np.ndarray, box: Box) -> None:
        """Sum the tiles that ``box`` touches."""
        self._rows = len(cells) // TILE_FRAMES
        rows = box.start // TILE_FRAMES, min(-(-box.stop // TILE_FRAMES), self._rows)
        columns = box.low // TILE_BINS, -(-box.high // TILE_BINS)
        _sum_tiles(cells, self._channels, *rows, *columns, self._sums, np.empty(STRIPE, np.complex64))

    def powers(self) -> np.ndarray:
        """Mean power in each tile, [rows, columns]."""
        return np.einsum("riic->rc", self._sums[: self._rows]) / (len(self._channels) * TILE_FRAMES * TILE_BINS)

    def seeds(self) -> np.ndarray:
        """Boxes [n, 4] of the coherent tiles that hold no smaller one, the most coherent first."""
        found, frames = [], TILE_FRAMES
        longer = self._sums[: self._rows]
        taken = [
            np.zeros((self._rows, longer.shape[3] >> level), bool) for level in range(longer.shape[3].bit_length())
        ]
        while len(longer):
            sums = longer
            for level, held in enumerate(taken):
                bins = TILE_BINS << level
                if level:
                    sums = _widened(sums)
                    held |= taken[level - 1][:, ::2] | taken[level - 1][:, 1::2]
                coherence = np.zeros(held.shape, np.float32)
                _coherence(sums, coherence)
                passed = coherence > self._seed_level / (frames * bins * INDEPENDENCE) + self._shared
                rows, columns = np.nonzero(passed & ~held)
                if len(rows):
                    corners = rows * frames, (rows + 1) * frames, columns * bins, (columns + 1) * bins
                    found.append(np.stack([*corners, coherence[rows, columns]]))
                    held |= passed
            pairs = len(longer) // 2 * 2
            longer, frames = longer[:pairs:2] + longer[1:pairs:2], 2 * frames
            taken = [held[:pairs:2] | held[1:pairs:2] for held in taken]
        table = np.hstack(found) if found else np.zeros((5, 0))
        return table[:4, np.argsort(-table[4])].T.astype(np.int32)

    def is_coherent(self, covariance: np.ndarray, cells: int) -> bool:
        """Whether the ``covariance`` of so many ``cells`` is beyond noise, by Bartlett's test of independence."""
        chosen = covariance[self._channels][:, self._channels]
        scale = np.sqrt(np.maximum(chosen.diagonal().real, 1e-12))
        correlations = chosen / np.outer(scale, scale)
        np.fill_diagonal(correlations, 1 + 1e-6)
        snapshots = cells * INDEPENDENCE - (len(scale) + 1) / 3
        evidence = -np.linalg.slogdet(correlations)[1] - self._shared
        return bool(cells > len(scale) and snapshots * evidence > self._patch_level)

    @property
    def _shared(self) -> float:
        return self._pairs * LEAST_CORRELATION**2


def _widened(sums: np.ndarray) -> np.ndarray:
    wider = np.empty((*sums.shape[:3], sums.shape[3] // 2), np.float32)
    _add_pairs(sums.ravel(), wider.ravel())
    return wider


@kernel
def _add_pairs(values: Any, sums: Any) -> None:
    for k in range(len(sums)):
        sums[k] = values[2 * k] + values[2 * k + 1]


@summing_kernel
def _sum_tiles(cells: Any, channels: Any, top: int, bottom: int, left: int, right: int, sums: Any, total: Any) -> None:
    for row in range(top, bottom):
        for column in range(left, right, STRIPE // TILE_BINS):
            columns, low = min(right - column, STRIPE // TILE_BINS), column * TILE_BINS
            for i in range(len(channels)):
                for j in range(i, len(channels)):
                    for k in range(columns * TILE_BINS):
                        total[k] = 0
                    for frame in range(row * TILE_FRAMES, (row + 1) * TILE_FRAMES):
                        first, second = cells[frame, channels[i], low:], cells[frame, channels[j], low:]
                        for k in range(columns * TILE_BINS):
                            total[k] += first[k] * second[k].conjugate()
                    imaginary, real = sums[row, j, i, column:], sums[row, i, j, column:]
                    for k in range(columns):
                        imaginary[k] = total[2 * k].imag + total[2 * k + 1].imag
                    for k in range(columns):  # second, as on the diagonal it shares the plane
                        real[k] = total[2 * k].real + total[2 * k + 1].real


@summing_kernel
def _coherence(sums: Any, coherence: Any) -> None:
    """sum |r_ij|^2 of each tile."""
    for row in range(sums.shape[0]):
        out = coherence[row]
        for i in range(sums.shape[1]):
            for j in range(i + 1, sums.shape[1]):
                real, imaginary, first, second = sums[row, i, j], sums[row, j, i], sums[row, i, i], sums[row, j, j]
                for k in range(len(out)):
                    out[k] += (real[k] * real[k] + imaginary[k] * imaginary[k]) / (
                        first[k] * second[k] + np.float32(1e-12)
                    )
