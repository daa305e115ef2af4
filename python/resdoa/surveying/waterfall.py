# SPDX-License-Identifier: GPL-3.0-or-later
"""A slab as rows of a waterfall."""

import numpy as np

from .clusters import Cluster
from .coherence import TILE_FRAMES
from .records import Waterfall
from .tuning import Tuning

MOST_COLUMNS = 1024
ABOVE_NOISE = 1.3


def draw(powers: np.ndarray, clusters: list[Cluster], tuning: Tuning, first_frame: int, seconds: float) -> Waterfall:
    """Rows of about ``seconds`` from the ``powers`` of a slab's tiles. Where signals cross, the stronger shows."""
    tiles = int(np.clip(2 ** round(np.log2(seconds * tuning.bin_width / TILE_FRAMES)), 1, len(powers)))
    rows, columns = len(powers) // tiles, min(powers.shape[1], MOST_COLUMNS)
    levels = powers[: rows * tiles].reshape(rows, tiles, columns, -1).mean(axis=1).max(axis=2)
    angles = np.full((rows, columns), np.nan, np.float32)
    frames, bins = tiles * TILE_FRAMES, tuning.bins // columns
    painted = [(each.box.shifted(-first_frame), each.lead, each.lead.angle) for each in clusters]
    painted += [(patch.box, patch, each.lead.angle) for each in clusters for patch in each.patches[1:]]
    for (start, stop, low, high), patch, angle in sorted(painted, key=lambda entry: entry[1].level):
        pixels = slice(start // frames, -(-stop // frames)), slice(low // bins, -(-high // bins))
        if np.isfinite(angle):  # a signal under the noise fills its box, and any other shows its shape
            angles[pixels][(levels[pixels] > ABOVE_NOISE) | (patch.peak < patch.gain)] = angle
    return Waterfall(
        10 * np.log10(np.maximum(levels, 1e-3)),
        angles,
        tuning.start + tuning.sample(first_frame) / tuning.sample_rate,
        frames / tuning.bin_width,
        tuning.tags.rx_freq or 0.0,
        tuning.sample_rate,
    )
