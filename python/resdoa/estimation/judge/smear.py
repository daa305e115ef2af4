# SPDX-License-Identifier: GPL-3.0-or-later
"""A wide or moving signal is one source.

Each of its frequencies f sees the array scaled by f / f0, and so looks like a source at d f / f0. Across a fractional
bandwidth b, that smears it with a variance of at most (b |d| / 2)^2, which a likelihood resolves into two or three
sources if the signal is strong. Neighbours whose joint variance is no more than that are taken as one.

Motion within a window smears a source too. The second eigenvalue, over the first, is the variance of that in radians
squared. A close pair that shows so little of it is one source that moved.
"""

from typing import Any

import numpy as np

from ...kernels.compiling import kernel
from ..likelihood.fits import SNAPSHOTS
from ..method import Directions

SAME_BEAM = 1.6  # radians rms across the array, a beamwidth: further off, however faint, is another source
# Radians rms: a sweep of 3 degrees on a KrakenSDR's circle, and a sixth of a beamwidth.
LEAST_SPREAD, CLOSE_PAIR = 0.02, 0.27
CHANCE_STEP = 2.0  # standard errors between two noise eigenvalues. An echo shows no greater step, and so stays a pair.


@kernel
def merge_smeared(found: Directions, bandwidths: Any, eigenvalues: Any, settings: Any, sharpness: float) -> None:
    """Merge the smeared sources of ``found`` in place, given each window's fractional bandwidth."""
    for window in range(len(bandwidths)):
        vectors, errors, powers = found.vectors[window], found.errors[window], found.powers[window]
        count = 0
        while count < len(vectors) and not np.isnan(vectors[count, 0]):
            count += 1
        values = eigenvalues[window]
        chance = CHANCE_STEP / np.sqrt(settings[window, SNAPSHOTS])
        moved = count == 2 and chance * values[2] < values[1] - values[2] < LEAST_SPREAD**2 * values[0]
        for i in range(count - 1, 0, -1):
            for j in range(i):
                apart, length, share = 0.0, 0.0, powers[i] / (powers[i] + powers[j])
                for axis in range(3):
                    apart += (vectors[i, axis] - vectors[j, axis]) ** 2
                    length += vectors[j, axis] ** 2
                variance = apart * share * (1 - share)
                smear = np.sqrt(length) * bandwidths[window] / 2
                allowed = smear + min(smear, errors[i, 0] + errors[j, 0])  # a pair that barely shows is placed too wide
                wide = variance < allowed**2 and apart < (SAME_BEAM / sharpness) ** 2
                if wide or (moved and apart < (CLOSE_PAIR / sharpness) ** 2):
                    count, found.fit[window] = count - 1, np.nan
                    for axis in range(3):
                        vectors[j, axis] += share * (vectors[i, axis] - vectors[j, axis])
                        vectors[i, axis] = vectors[count, axis]
                        vectors[count, axis] = np.nan
                    for which in range(2):
                        errors[j, which] = max(min(errors[i, which], errors[j, which]), np.sqrt(variance) / 2)
                        errors[i, which] = errors[count, which]
                    powers[j], powers[i] = powers[i] + powers[j], powers[count]
                    break
