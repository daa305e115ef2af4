# SPDX-License-Identifier: GPL-3.0-or-later
"""Peaks of sampled curves, placed between the samples by a parabola."""

from typing import Any

import numpy as np


def vertex(before: Any, top: Any, after: Any) -> tuple[Any, Any]:
    """Offset in samples and height of the parabola through three neighbours, of which ``top`` is the highest.

    It is plain arithmetic, so it serves numbers, NumPy arrays and, once compiled, lanes.
    """
    offset = 0.5 * (after - before) / (2.0 * top - before - after + 1e-30)
    return offset, top + 0.25 * (after - before) * offset


def highest_peaks(curves: np.ndarray, most: int, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """Places in samples and heights of the ``most`` highest peaks of ``curves`` [N, G]: [N, most], NaN-padded.

    A ``closed`` curve runs round a ring. An open one has a spare sample at each end.
    """
    before, after = np.roll(curves, 1, axis=1), np.roll(curves, -1, axis=1)
    is_peak = (curves > before) & (curves >= after)
    is_peak[:, [0, -1]] &= closed
    rows, columns = np.nonzero(is_peak)
    offsets, tops = vertex(before[rows, columns], curves[rows, columns], after[rows, columns])
    order = np.lexsort((-tops, rows))
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    kept = ranks < most
    places, heights = np.full((2, len(curves), most), np.nan)
    places[rows[kept], ranks[kept]] = (columns + offsets)[order][kept]
    heights[rows[kept], ranks[kept]] = tops[order][kept]
    return places, heights
