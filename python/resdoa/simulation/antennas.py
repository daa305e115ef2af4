# SPDX-License-Identifier: GPL-3.0-or-later
"""How real antennas, and the metal near them, bend a wave differently in each direction.

Every function gives complex gains [N, L, K] for N arrays of L elements at ``positions`` [N, L, 3] in wavelengths, and
K waves from ``angles`` [N, K] in degrees. The gains multiply the plane wave's response.
"""

import numpy as np

from ..arrays.directions import towards
from .physics import complex_normal, phasors

RIPPLE_ORDERS = 6
POSTS = 3
NEPERS_PER_DB = np.log(10) / 20


def ripples(
    rng: np.random.Generator, elements: int, angles: np.ndarray, gain_db: np.ndarray, phase_deg: np.ndarray
) -> np.ndarray:
    """Smooth random patterns with these rms errors [N]: some nearly constant, as cables are, and some quick to vary."""
    scenes, orders = len(angles), np.arange(RIPPLE_ORDERS + 1)
    weights = np.exp(-orders / rng.uniform(0.3, 4, (scenes, 1, 1)))
    weights = (weights * np.sqrt(2 / np.sum(weights**2, axis=2, keepdims=True))).astype(np.float32)
    terms = phasors(orders[:, None] * angles[:, None, :] / 360)
    gain, phase = ((weights * complex_normal(rng, 2, scenes, elements, len(orders))) @ terms).real
    return np.exp(gain * (NEPERS_PER_DB * gain_db)[:, None, None]) * phasors(phase * phase_deg[:, None, None] / 360)


def aperture_errors(rng: np.random.Generator, positions: np.ndarray, waves: int, rms: np.ndarray) -> np.ndarray:
    """Errors of ``rms`` [N] nepers and radians that vary smoothly across the array, as the edges of a ground plane or a
    roof make them: slopes and curves in gain and phase. They look much like an echo within the beam.
    """
    scenes = len(positions)
    x, y = np.moveaxis(positions[..., :2] - positions[..., :2].mean(axis=1, keepdims=True), 2, 0)
    x, y = np.array([x, y]) / np.sqrt(np.mean(x * x + y * y, axis=1, keepdims=True))
    terms = np.stack([x, y, x * x - y * y, 2 * x * y, x * x + y * y], axis=2)
    weights = complex_normal(rng, scenes, 5, 1) + 0.7 * complex_normal(rng, scenes, 5, waves)
    weights.imag[:, :2] *= 0.4  # a slope in phase is another angle, and most of it is taken out when the array is aimed
    return np.exp(0.7 * rms[:, None, None] * ((terms - terms.mean(axis=1, keepdims=True)) @ weights))


def shadowing(positions: np.ndarray, angles: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """A wave that travels along the array weakens by ``depth`` [N] nepers rms, since the first elements and their mount
    take some of it. A negative depth is a wave that builds up along a ground plane.
    """
    centred = positions - positions.mean(axis=1, keepdims=True)
    extent = np.sqrt(np.mean(np.sum(centred**2, axis=2), axis=1))
    return np.exp((depth / extent)[:, None, None] * (centred @ towards(angles).transpose(0, 2, 1)))


def directive_gains(rng: np.random.Generator, positions: np.ndarray, angles: np.ndarray, deepest: float) -> np.ndarray:
    """Patches or elements before a mast, facing outwards, at unit mean power. Back lobes are at least ``deepest``."""
    scenes, elements = positions.shape[:2]
    outwards = positions - positions.mean(axis=1, keepdims=True)
    facing = np.arctan2(-outwards[..., 1], outwards[..., 0]) + rng.normal(0, 0.15, (scenes, elements))
    front = (0.5 + 0.5 * np.cos(np.radians(angles)[:, None, :] - facing[:, :, None])) ** rng.uniform(
        0.7, 2, (scenes, 1, 1)
    )
    gains = front + deepest ** rng.random((scenes, 1, 1))
    return gains / np.sqrt(np.mean(gains**2, axis=1, keepdims=True))


def reradiation(rng: np.random.Generator, positions: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Posts, rails and whips within two wavelengths of the array, each sending on a spherical wave.

    A resonant one gives about 0.15 of the incident field at one wavelength.
    """
    scenes, elements = positions.shape[:2]
    beside = positions[np.arange(scenes)[:, None], rng.integers(elements, size=(scenes, POSTS))]
    posts = beside + towards(rng.uniform(0, 360, (scenes, POSTS))) * rng.uniform(0.4, 2, (scenes, POSTS, 1))
    distances = np.maximum(np.linalg.norm(positions[:, :, None] - posts[:, None], axis=3), 0.3)
    strengths = 0.2 * rng.random((scenes, 1, POSTS)) * phasors(rng.random((scenes, 1, POSTS)))
    directions = towards(angles).transpose(0, 2, 1)
    scattered = (strengths * phasors(-distances) / distances) @ phasors(posts @ directions)
    return 1 + scattered * phasors(-positions @ directions)
