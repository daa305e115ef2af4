# SPDX-License-Identifier: GPL-3.0-or-later
"""From direction vectors and errors along their tangents to angles, elevations and sigmas in degrees."""

import numpy as np

from ..arrays.array import Array
from ..arrays.directions import angles_of, wrap
from .likelihood.steering import DISC, LINE, Manifold

WIDEST_SIGMA = 90.0  # two of these reach every direction
RIM_POINTS = 24
CORE = 0.5  # a sigma also allows for rare gross errors; the typical error is about this share of it


def read_angles(array: Array, manifold: Manifold, vectors: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, ...]:
    """Angles and sigmas [S] of ``vectors`` [S, 3] with ``errors`` [S, 2]."""
    if manifold.domain == LINE:
        period = manifold.period
        sines = vectors @ manifold.axis
        angles, sigmas = _arcsine(wrap(sines, period) if period > 1.99 else sines, errors[:, 0], thinning=1)
        return wrap(angles + np.mean(array.field_of_view)), sigmas
    level = np.maximum(np.hypot(vectors[:, 0], vectors[:, 1]), 1e-9)
    return array.fold(angles_of(vectors)[0]), np.minimum(np.degrees(errors[:, 0] / level), WIDEST_SIGMA)


def read_elevations(manifold: Manifold, vectors: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, ...]:
    """Elevations and sigmas [S] of the same."""
    if manifold.domain == DISC:
        from_zenith, sigmas = _arcsine(np.hypot(vectors[:, 0], vectors[:, 1]), errors[:, 1], thinning=0)
        return 90 - from_zenith, sigmas
    return angles_of(vectors)[1], np.minimum(np.degrees(errors[:, 1]), WIDEST_SIGMA)


def _arcsine(sines: np.ndarray, errors: np.ndarray, thinning: int) -> tuple[np.ndarray, np.ndarray]:
    """Degrees from ``sines`` with standard ``errors``, and half the longer side of the two-sigma interval.

    Near 90 degrees many angles have nearly one sine, so there the answer is their posterior mean. Its prior is
    cos^``thinning``: directions even over the sphere thin out towards a line's axis, but not towards the horizon.
    """
    sizes = np.abs(sines)
    seen = np.minimum(sizes, 1)
    centres = np.arcsin(seen)
    if len(near := np.flatnonzero((sizes + 2 * CORE * errors > 1) & (sizes > 3 * CORE * errors))):
        spread = CORE * errors[near, None] + 1e-9
        lowest = np.arcsin(np.maximum(seen[near, None] - 4 * spread, -1))
        angles = lowest + (np.pi / 2 - lowest) * (np.arange(RIM_POINTS) + 0.5) / RIM_POINTS
        misses = ((np.sin(angles) - sizes[near, None]) / spread) ** 2
        weights = np.exp((misses.min(axis=1, keepdims=True) - misses) / 2) * np.cos(angles) ** thinning
        centres[near] = (weights * angles).sum(axis=1) / weights.sum(axis=1)
    inward, outward = np.arcsin(np.maximum(seen - 2 * errors, -1)), np.arcsin(np.minimum(seen + 2 * errors, 1))
    return np.copysign(np.degrees(centres), sines), np.degrees(np.maximum(centres - inward, outward - centres)) / 2
