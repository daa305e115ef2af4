# SPDX-License-Identifier: GPL-3.0-or-later
"""Detection by coherence between channels, which needs no noise level.

Each receiver's noise is its own, so over T independent cells the correlation coefficients r_ij of P pairs of channels
give T sum |r_ij|^2 ~ Gamma(P), whatever the gains. Tiles of every power-of-two length and width are tested.
"""

from typing import Any

import numpy as np
from scipy.special import gammainccinv

from ..kernels.compiling import helper
from .cells import Box, summing_kernel
from .filter_bank import INDEPENDENCE

TILE_FRAMES, TILE_BINS = 8, 2
MOST_CHANNELS = 8  # the cost grows with their square, and eight already hear far under the noise
SEED_ODDS, PATCH_ODDS = 1e-6, 1e-12  # that noise passes; a patch's edges were fitted to it, so it needs far longer odds
# Receivers share some noise, through coupling and their oscillator. This is a signal 13 dB under the noise.
LEAST_CORRELATION = 0.05
LEAST_POWER = 0.25  # of the floor. Only samples with no noise fall so low, and their rounding is coherent.
TINY = np.float32(1e-12)
STRIPE = 1024  # bins summed at once, to stay in the cache


class Tiles:
    """Sums of x_i conj(x_j) over the smallest tiles of a slab, and the search of all larger ones."""

    def __init__(self, channels: int, bins: int, frames: int) -> None:
        self._channels = np.linspace(0, channels - 1, min(channels, MOST_CHANNELS)).round().astype(np.int64)
        count = len(self._channels)
        self._pairs = count * (count - 1) // 2
        self._seed_level, self._patch_level = gammainccinv(self._pairs, [SEED_ODDS, PATCH_ODDS])
        # A row of tiles is a square of planes: powers on the diagonal, real parts above it and imaginary ones below.
        self._sums = np.zeros((frames // TILE_FRAMES, count, count, bins // TILE_BINS), np.float32)
        self._longer = np.zeros_like(self._sums)  # n rows of longer tiles lie from row n on
        self._room = np.zeros((2, count, count, bins // TILE_BINS), np.float32)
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
        sums = self._sums[: self._rows]
        boxes, coherences = np.empty((sums[:, 0, 0].size, 4), np.int32), np.empty(sums[:, 0, 0].size, np.float32)
        held = np.zeros((len(sums), 2 * sums.shape[3]), bool)
        count, frames, level = 0, TILE_FRAMES, self._seed_level / INDEPENDENCE
        while len(sums):
            count = _find_seeds(sums, frames, level, self._shared, held, self._room, boxes, coherences, count)
            pairs = len(sums) // 2
            sums = np.add(sums[: 2 * pairs : 2], sums[1::2], out=self._longer[pairs : 2 * pairs])
            held, frames = held[: 2 * pairs : 2] | held[1::2], 2 * frames
        return boxes[np.argsort(-coherences[:count])]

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
def _find_seeds(
    sums: Any, frames: int, level: float, shared: float, held: Any, room: Any, boxes: Any, scores: Any, count: int
) -> int:
    """Add the seeds among rows of tiles ``frames`` long, at every width, and return the new ``count``.

    ``held`` flags the tiles that hold a seed. Where a row has n tiles, theirs lie from column n on.
    """
    for row in range(len(sums)):
        tiles, taken, columns, bins, spare = sums[row], held[row], sums.shape[3], TILE_BINS, 0
        while columns:
            coherence = room[spare, 0, 0]  # free until the tiles are widened
            _coherence(tiles, columns, coherence)
            threshold = level / (frames * bins) + shared
            for column in range(columns):
                if coherence[column] <= threshold or taken[columns + column]:
                    continue
                power = np.float32(0)
                for i in range(len(tiles)):
                    power += tiles[i, i, column]
                if power > LEAST_POWER * len(tiles) * frames * bins:
                    taken[columns + column], scores[count] = True, coherence[column]
                    boxes[count, 0], boxes[count, 1] = row * frames, (row + 1) * frames
                    boxes[count, 2], boxes[count, 3] = column * bins, (column + 1) * bins
                    count += 1
            columns, bins = columns // 2, 2 * bins
            _widen(tiles, columns, room[spare])
            wider, narrower = taken[columns:], taken[2 * columns :]
            for column in range(columns):
                wider[column] |= narrower[2 * column] | narrower[2 * column + 1]
            tiles, spare = room[spare], 1 - spare
    return count


@helper
def _coherence(tiles: Any, columns: int, coherence: Any) -> None:
    """sum |r_ij|^2 of each tile in a row."""
    for k in range(columns):
        coherence[k] = 0
    for i in range(len(tiles)):
        for j in range(i + 1, len(tiles)):
            for k in range(columns):
                real, imaginary = tiles[i, j, k], tiles[j, i, k]
                coherence[k] += (real * real + imaginary * imaginary) / (tiles[i, i, k] * tiles[j, j, k] + TINY)


@helper
def _widen(tiles: Any, columns: int, wider: Any) -> None:
    for i in range(len(tiles)):
        for j in range(len(tiles)):
            for k in range(columns):
                wider[i, j, k] = tiles[i, j, 2 * k] + tiles[i, j, 2 * k + 1]
