# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the channels of a window that are dead, incoherent, or at another gain than the rest."""

from typing import NamedTuple

import numpy as np

from .likelihood.batch import Likelihood

WRONG_GAIN = 4.0  # 6 dB from the median, in both power and noise floor: a fade changes only the first
DEAD = 1e-4  # of the median power
PLAIN_SIGNAL = 3.0  # shared over unshared power that two channels must reach before another is faulted for lacking it
# An incoherent channel shares under this part of what those do, and under this much. An echo's null is rarely so deep.
INCOHERENT_PART, INCOHERENT_MOST = 0.005, 0.25


class Health(NamedTuple):
    """Of the windows in which something is amiss.

    Attributes:
        windows: [M] their indices.
        bad: [M, L] true for a dead or incoherent channel.
        gains: [M, L] amplitudes that bring the other channels to one level.
    """

    windows: np.ndarray
    bad: np.ndarray
    gains: np.ndarray


def check_channels(likelihood: Likelihood, statistics: np.ndarray) -> Health:
    """Measured antennas may differ in gain by design, so those are neither levelled nor faulted as readily."""
    eigen, elements, measured = likelihood.eigen, likelihood.elements, likelihood.manifold.harmonics.size > 0
    chance = 3 * elements / likelihood.snapshots  # what noise seems to share, with room for its spread
    left_out = (statistics["most_shared"] > PLAIN_SIGNAL) & (statistics["least_shared"] < INCOHERENT_MOST + chance)
    windows = np.flatnonzero(left_out | (statistics["power_range"] > WRONG_GAIN))
    if not len(windows):
        return Health(windows, np.zeros((0, elements), bool), np.zeros((0, elements)))

    powers = eigen.covariances[windows, :: elements + 1].real.astype(float) + 1e-12
    floors, chance = eigen.innovations[windows], chance[windows, None]
    shared = np.maximum(powers / floors - 1, 0)
    others = np.sort(shared, axis=1)[:, -2:-1]
    weakest_gain = np.abs(likelihood.manifold.table).min() ** 2
    allowed = chance + np.minimum(INCOHERENT_PART * weakest_gain * others, INCOHERENT_MOST)
    incoherent = (others > PLAIN_SIGNAL * (1 + 4 * chance)) & (shared < allowed)
    bad = incoherent | (powers < DEAD * np.median(powers, axis=1, keepdims=True))

    levels, floor_levels = (values - np.median(values, axis=1, keepdims=True) for values in np.log([powers, floors]))
    apart = np.minimum(np.abs(levels), np.sign(levels) * floor_levels) > np.log(WRONG_GAIN)
    gains = np.where(apart & ~bad & (not measured), np.exp(-levels / 2), 1.0)
    amiss = bad.any(axis=1) | (gains != 1).any(axis=1)
    return Health(windows[amiss], bad[amiss], gains[amiss])
