# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a window's channels have anything in common. Noise that has not is spared every later step.

All of it reads the correlation matrix C = D R D with a unit diagonal, so that uneven noise floors count for nothing.
"""

from typing import Any

import numpy as np

from ..kernels.compiling import kernel
from ..kernels.lanes import (
    WIDTH,
    complexes,
    gather,
    lane_rows,
    lanes,
    larger,
    log,
    power,
    real,
    reals,
    scatter,
    smaller,
    sqrt,
)
from ..kernels.matrices import load_covariance
from .likelihood.batch import Likelihood
from .likelihood.steering import BEAMS, beam_powers

STATISTICS = {
    "beam": "the greatest a^H C a / L - 1",
    "coherence": "the mean of |C_ij|^2 off the diagonal",
    "information": "-log det C",
    "power_range": "the strongest channel's power over the weakest's",
    "least_shared": "of the channels, the least ratio of the power that the others predict to the rest",
    "most_shared": "the greatest such ratio",
    "first_spread": "variance of the first eigenvector's magnitudes, over their mean square",
}
_RECORD = np.dtype([(name, float) for name in STATISTICS])
# Standard scores that white noise passes in a few windows of a hundred. The judge settles those.
BEAM_SCORE, COHERENCE_SCORE = 3.4, 3.5


def window_statistics(likelihood: Likelihood) -> np.ndarray:
    """[N] records of STATISTICS."""
    table = np.empty((len(likelihood.snapshots), len(STATISTICS)))
    _measure(likelihood.manifold, likelihood.eigen, table)
    return table.view(_RECORD)[:, 0]


def maybe_signal(statistics: np.ndarray, elements: int, snapshots: np.ndarray) -> np.ndarray:
    """[N] whether a beam, or the correlation of all pairs together, stands out from white noise."""
    pairs = elements * (elements - 1) / 2
    in_a_beam = statistics["beam"] * np.sqrt(snapshots / (1 - 1 / elements)) > BEAM_SCORE
    return in_a_beam | (statistics["coherence"] * snapshots > 1 + COHERENCE_SCORE / np.sqrt(pairs) + 2 / pairs)


def plainly_signal(statistics: np.ndarray, elements: int, snapshots: np.ndarray) -> np.ndarray:
    """[N] whether the correlation is beyond any noise: strong ambient noise, or noise oversampled 40-fold."""
    return (snapshots >= 2 * elements) & (
        statistics["information"] > elements * (0.3 + 20 * max(elements, 4) / snapshots)
    )


@kernel
def _measure(manifold: Any, eigen: Any, table: Any) -> None:
    windows, n = eigen.values.shape
    matrix, scales, rows = complexes(n, n), reals(n), np.empty(WIDTH, np.intp)
    for start in range(0, windows, WIDTH):
        lane_rows(start, windows, rows)
        load_covariance(eigen.covariances, rows, matrix)
        information, magnitudes = -gather(eigen.log_determinants, rows, 0), lanes(0.0)
        weakest, strongest, least_shared, most_shared = lanes(np.inf), lanes(0.0), lanes(np.inf), lanes(0.0)
        for i in range(n):
            channel = real(matrix[i, i])
            shared = channel / gather(eigen.innovations, rows, i) - 1.0
            weakest, strongest = smaller(channel, weakest), larger(channel, strongest)
            least_shared, most_shared = smaller(shared, least_shared), larger(shared, most_shared)
            information, scales[i] = information + log(channel), 1.0 / sqrt(channel)
            magnitudes += sqrt(power(gather(eigen.vectors, rows, i)))
        coherence = lanes(0.0)
        for i in range(n):
            for j in range(i, n):
                matrix[i, j] *= scales[i] * scales[j]
                coherence += power(matrix[i, j])
        beam = lanes(0.0)
        for first in range(0, len(manifold.table), BEAMS):
            for height in beam_powers(manifold, matrix, first):
                beam = larger(height, beam)
        measured = (
            beam / n - 1.0,
            (coherence - n) / (n * (n - 1) / 2),
            information,
            strongest / weakest,
            least_shared,
            most_shared,
            1.0 - magnitudes * magnitudes / n,
        )
        for column, value in enumerate(measured):
            scatter(table, rows, column, value)
