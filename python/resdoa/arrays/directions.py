# SPDX-License-Identifier: GPL-3.0-or-later
"""Directions as angles and as vectors.

An angle t is degrees clockwise from forward, seen from above, and an elevation e is degrees up. With +x forward,
+y left and +z up, the unit vector towards the source is d = (cos t cos e, -sin t cos e, sin e).
"""

import numpy as np
from numpy.typing import ArrayLike


def wrap(values: ArrayLike, period: float = 360.0) -> np.ndarray:
    """Fold ``values`` into -period/2 .. period/2."""
    values = np.asarray(values)
    return values - period * np.rint(values / period)


def towards(angles: ArrayLike, elevations: ArrayLike = 0.0) -> np.ndarray:
    """Unit vectors [..., 3] for ``angles`` and ``elevations`` in degrees, which broadcast."""
    azimuth, elevation = np.broadcast_arrays(np.radians(angles), np.radians(elevations))
    level = np.cos(elevation)
    return np.stack([np.cos(azimuth) * level, -np.sin(azimuth) * level, np.sin(elevation)], axis=-1)


def angles_of(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Angles and elevations [...] in degrees of ``vectors`` [..., 3] of any length."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(-y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))
