# SPDX-License-Identifier: GPL-3.0-or-later
"""Broken arrays. Networks train on them too, so that they answer them with wide error bars."""

import numpy as np

from .physics import phasors


def add_faults(rng: np.random.Generator, scenes: np.ndarray, columns: np.ndarray, noise: np.ndarray) -> None:
    """Give each of ``scenes`` one fault, in signal ``columns`` [N, L, K] and ``noise`` covariances [N, L, L]."""
    elements = columns.shape[1]
    unplugged, silent, lossy, incoherent, turned, swapped, uncalibrated = np.array_split(rng.permutation(scenes), 7)
    channel = rng.integers(elements, size=len(columns))
    for dead in (unplugged, silent):
        columns[dead, channel[dead]] = 0
    noise[silent, channel[silent], :] = noise[silent, :, channel[silent]] = 0
    noise[silent, channel[silent], channel[silent]] = 10 ** rng.uniform(-8, -1, len(silent))
    columns[lossy, channel[lossy]] *= 10 ** (rng.uniform(-30, -6, (len(lossy), 1)) / 20)

    # A channel that has slipped some samples keeps its power, but only part of it is coherent with the others.
    slipped = rng.random((len(incoherent), elements)) < 0.2
    slipped[np.arange(len(incoherent)), channel[incoherent]] = True
    coherence = np.where(slipped, rng.random(slipped.shape) ** 3, 1)
    lost = np.sum(np.abs(columns[incoherent]) ** 2, axis=2) * (1 - coherence**2)
    noise[incoherent] += lost[:, :, None] * np.eye(elements)
    columns[incoherent] *= coherence[:, :, None]

    columns[turned, channel[turned]] *= phasors(rng.random((len(turned), 1)))
    first, second = channel[swapped], (channel[swapped] + 1) % elements
    columns[swapped, first], columns[swapped, second] = columns[swapped, second], columns[swapped, first]
    columns[uncalibrated] *= phasors(rng.random((len(uncalibrated), elements, 1)))
