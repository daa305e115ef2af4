# SPDX-License-Identifier: GPL-3.0-or-later
"""A wide signal is one source.

Each of its frequencies f sees the array scaled by f / f0, and so looks like a source at d f / f0. Across a fractional
bandwidth b that smears it over b |d|, which a likelihood resolves into two or three sources if the signal is strong.
"""

from typing import Any

import numpy as np

from ..kernels.compiling import kernel


@kernel
def merge_smeared(vectors: Any, errors: Any, fractions: Any) -> None:
    """Merge neighbours in ``vectors`` [N, K, 3] and ``errors`` [N, K, 2], given fractional bandwidths [N]. In place."""
    most = vectors.shape[1]
    for window in range(len(vectors)):
        found, spreads = vectors[window], errors[window]
        count = 0
        while count < most and not np.isnan(found[count, 0]):
            count += 1
        for i in range(count - 1, 0, -1):
            for j in range(i):
                apart, length = 0.0, 0.0
                for axis in range(3):
                    apart += (found[i, axis] - found[j, axis]) ** 2
                    length += found[i, axis] ** 2
                if apart < length * fractions[window] ** 2:
                    count -= 1
                    for axis in range(3):
                        found[j, axis] = (found[i, axis] + found[j, axis]) / 2
                        found[i, axis] = found[count, axis]
                        found[count, axis] = np.nan
                    for which in range(2):
                        spreads[j, which] = max(min(spreads[i, which], spreads[j, which]), np.sqrt(apart) / 4)
                        spreads[i, which] = spreads[count, which]
                    break
