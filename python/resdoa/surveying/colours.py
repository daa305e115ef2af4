# SPDX-License-Identifier: GPL-3.0-or-later
"""The colours of a waterfall: hue is the angle, and brightness the strength."""

import numpy as np
from numpy.typing import ArrayLike

BRIGHTEST_DB = 30.0
NOISE_GREY, FAINTEST_COLOUR = 0.1, 0.55  # a signal under the noise still shows its hue
SATURATION = 0.85


def bearing_colours(
    angles: ArrayLike, levels_db: ArrayLike = BRIGHTEST_DB, field_of_view: tuple[float, float] = (-180.0, 180.0)
) -> np.ndarray:
    """RGB bytes [..., 3] for ``angles`` [...] in degrees, at ``levels_db`` over the noise. A NaN angle is grey.

    All round, the hues close into a ring. A line's two ends are far apart, so it uses only red to violet.

    >>> bearing_colours([0.0, np.nan], [30.0, 0.0]).tolist()
    [[38, 255, 255], [25, 25, 25]]
    """
    angles, strength = np.asarray(angles, np.float32), np.asarray(levels_db, np.float32) / BRIGHTEST_DB
    low, high = field_of_view
    located = np.isfinite(angles)
    hue = (np.nan_to_num(angles) - low) % 360 / (high - low) * (1.0 if high - low >= 360 else 0.8)
    darkest = np.where(located, FAINTEST_COLOUR, NOISE_GREY)
    value = np.clip(darkest + (1 - darkest) * np.nan_to_num(strength), 0, 1)
    sextants = (6 * hue[..., None] + np.array([5, 3, 1], np.float32)) % 6
    dimming = np.clip(np.minimum(sextants, 4 - sextants), 0, 1) * (SATURATION * located[..., None])
    return (255 * value[..., None] * (1 - dimming)).astype(np.uint8)
