# SPDX-License-Identifier: GPL-3.0-or-later
"""Angles that a window cannot tell from the one found: which to report, and how that widens its error bar."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..arrays.array import Array
from ..arrays.directions import wrap

MOST_ALIASES = 3
CANDIDATES = 8  # lobes weighed; more than are listed, so that a narrow sector still finds its own
# With a phase error of s radians rms, an angle of likeness 1 - 6 s^2 keeps about a twentieth of the odds.
LIKENESS_PER_VARIANCE = 6.0
LEAST_MARGIN, MOST_MARGIN = 2e-4, 0.2  # the first is what the peak's parabola can tell
TABLE_STEP, TABLE_SLACK = 1.0, 0.03  # degrees; and what the likeness may gain within a step

Sector = tuple[float, float]


class Choice(NamedTuple):
    """``angles`` and ``sigmas`` [S], and ``aliases`` [S, MOST_ALIASES], NaN-padded, or None if there are none."""

    angles: np.ndarray
    sigmas: np.ndarray
    aliases: np.ndarray | None


def choose_among_aliases(
    array: Array,
    frequency: float | None,
    sector: Sector | None,
    angles: np.ndarray,
    sigmas: np.ndarray,
    phase_errors: np.ndarray,
    elevations: np.ndarray,
) -> Choice:
    """Report each source inside ``sector`` if it can be there, and widen its sigma to reach its other aliases.

    Args:
        array: The array.
        frequency: In Hz.
        sector: From and to, in degrees clockwise. A source with no alias inside is reported where it is.
        angles: [S] degrees.
        sigmas: [S] degrees.
        phase_errors: [S] the same errors in radians rms across the array.
        elevations: [S] degrees.
    """
    margins = np.clip(LIKENESS_PER_VARIANCE * phase_errors**2, LEAST_MARGIN, MOST_MARGIN)
    highest = _highest_lobes(array, frequency)[np.rint(angles / TABLE_STEP).astype(int)]
    rows = np.flatnonzero((highest > 1 - margins) | (sector is not None))
    if not len(rows):
        return Choice(angles, sigmas, None)

    options = np.full((len(rows), 1 + CANDIDATES), np.nan)
    options[:, 0] = angles[rows]
    if len(suspects := np.flatnonzero(highest[rows] > 1 - margins[rows])):
        chosen = rows[suspects]
        lobes, likeness = array.ambiguities(angles[chosen], frequency, elevations[chosen], CANDIDATES)
        options[suspects, 1:] = np.where(likeness > 1 - margins[chosen, None], lobes, np.nan)
    if sector:
        options = _within(sector, np.hstack([options, array.mirror(options)]), options)

    options = np.take_along_axis(options, np.argsort(np.isnan(options), axis=1, kind="stable"), axis=1)
    reach = np.fmax.reduce(np.abs(wrap(options - options[:, :1])), axis=1)
    angles, sigmas, aliases = angles.copy(), sigmas.copy(), np.full((len(angles), MOST_ALIASES), np.nan)
    # An alias nearer end-fire has the same error in phase, and so a larger one in angle.
    moved = array.sensitivity(angles[rows], frequency) / np.maximum(array.sensitivity(options[:, 0], frequency), 1e-9)
    own = sigmas[rows] * np.clip(moved, 1, 10) if sector else sigmas[rows]
    sigmas[rows] = np.minimum(np.where(reach > 0, reach / 2 + 2 * own, own), 90)
    angles[rows], aliases[rows] = options[:, 0], options[:, 1 : 1 + MOST_ALIASES]
    return Choice(angles, sigmas, aliases if reach.any() else None)


def _within(sector: Sector, options: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """Each row's ``options`` that lie in ``sector``; its row of ``otherwise`` if none does."""
    start, end = sector
    inside = (options - start) % 360 <= ((end - start) % 360 or 360)
    padded = np.pad(otherwise, ((0, 0), (0, options.shape[1] - otherwise.shape[1])), constant_values=np.nan)
    return np.where(inside.any(axis=1, keepdims=True), np.where(inside, options, np.nan), padded)


@lru_cache(256)
def _highest_lobes(array: Array, frequency: float | None) -> np.ndarray:
    """At most how like another angle each whole angle looks, indexed from 0 clockwise."""
    likeness = np.nan_to_num(array.ambiguities(np.arange(0, 360, TABLE_STEP), frequency, most=1)[1][:, 0])
    return np.maximum.reduce([np.roll(likeness, shift) for shift in (-1, 0, 1)]) + TABLE_SLACK
