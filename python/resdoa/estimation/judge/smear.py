# SPDX-License-Identifier: GPL-3.0-or-later
"""A wide signal is one source.

Each of its frequencies f sees the array scaled by f / f0, and so looks like a source at d f / f0. Across a fractional
bandwidth b, that smears it with a variance of at most (b |d| / 2)^2, which a likelihood resolves into two or three
sources if the signal is strong. Neighbours whose joint variance is no more than that are taken as one.
"""

from typing import Any

import numpy as np

from ...kernels.compiling import kernel
from ..method import Directions

SAME_BEAM = 1.6  # radians rms across the array, a beamwidth: further off, however faint, is another source


@kernel
def merge_smeared(found: Directions, bandwidths: Any, sharpness: float) -> None:
    """Merge the smeared sources of ``found`` in place, given each window's fractional bandwidth."""
    for window in range(len(bandwidths)):
        vectors, errors, powers = found.vectors[window], found.errors[window], found.powers[window]
        count = 0
        while bandwidths[window] and count < len(vectors) and not np.isnan(vectors[count, 0]):
            count += 1
        for i in range(count - 1, 0, -1):
            for j in range(i):
                apart, length, share = 0.0, 0.0, powers[i] / (powers[i] + powers[j])
                for axis in range(3):
                    apart += (vectors[i, axis] - vectors[j, axis]) ** 2
                    length += vectors[j, axis] ** 2
                variance = apart * share * (1 - share)
                smear = np.sqrt(length) * bandwidths[window] / 2
                allowed = smear + min(smear, errors[i, 0] + errors[j, 0])  # a pair that barely shows is placed too wide
                if variance < allowed**2 and apart < (SAME_BEAM / sharpness) ** 2:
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
