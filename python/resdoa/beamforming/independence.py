# SPDX-License-Identifier: GPL-3.0-or-later
"""Statistics that vanish once outputs are independent, and so measure how much each source leaks into the others.

With outputs y = (I + E) s + noise and E small, each statistic of a pair of outputs is

    h_ij = p_ij E_ij + q_ij conj(E_ji) + error.

Correlation alone leaves a rotation open. Three things close it, whichever the signals offer: an envelope unlike
noise's (the fourth cumulant), levels that change, and spectra that differ. Each error's variance comes from the
statistic's scatter between pieces of the window, so oversampled and bursty signals need no model.
"""

from typing import NamedTuple

import numpy as np

PIECES = 16
LAGS = (1, 5)  # samples: one for wide signals and one for narrow


class Leakage(NamedTuple):
    """h, p and q of M statistics, each [M, K, K] and in units of the error's standard deviation.

    ``coherence`` [K, K] is how far two outputs carry the same waveform within each piece, from 0 to 1.
    """

    values: np.ndarray
    by_own: np.ndarray
    by_other: np.ndarray
    coherence: np.ndarray


def measure_leakage(outputs: np.ndarray, noise: np.ndarray) -> Leakage:
    """The statistics of ``outputs`` [K, N], which hold sources of unit power and noise of covariance [K, K]."""
    count, length = len(outputs), outputs.shape[1] // PIECES
    pieces = outputs[:, -PIECES * length :].reshape(count, PIECES, length).transpose(1, 0, 2)
    conjugates = pieces.conj().transpose(0, 2, 1)
    moments = pieces @ conjugates / length
    powers = _diagonal(moments).real + 1e-12
    correlations = moments - noise
    own = _diagonal(correlations).real
    other = own.transpose(0, 2, 1)

    cubes = pieces * (pieces.real**2 + pieces.imag**2)
    improper = pieces @ pieces.transpose(0, 2, 1) / length  # of BPSK and AM
    cumulants = cubes @ conjugates / length - 2 * powers * moments - _diagonal(improper) * improper.conj()
    kurtosis = _diagonal(cumulants).real
    # Taking out this much correlation cancels the error altogether for a constant envelope.
    share = kurtosis / powers
    # Two carriers that beat slowly are as one within a piece, where any mixture of them has a constant envelope.
    # The cube leaves chance correlation far under the errors, and that of a beat far over them.
    beating = np.mean(np.abs(correlations - correlations.mean(axis=0)) ** 2, axis=0) ** 3
    statistics = [
        _pooled(
            correlations / powers, other / powers, own / powers, beating
        ),  # leaks show best while an output is quiet
        _pooled(cumulants - share * correlations, -share * other, kurtosis - share * own, beating),
    ]
    unknown_colour = np.outer(noise.diagonal().real, noise.diagonal().real)
    for lag in LAGS:
        lagged = pieces[:, :, :-lag] @ conjugates[:, lag:] / (length - lag)
        memory = _diagonal(lagged) / powers
        contrast = (memory.transpose(0, 2, 1) - memory) * other
        statistics.append(_pooled(lagged - memory * moments, contrast, 0 * own, beating + unknown_colour))
    coherence = np.sum(np.abs(correlations) ** 2, axis=0) / (np.abs(own * other).sum(axis=0) + 1e-12)
    values, by_own, by_other = np.stack(statistics, axis=1) * (1 - np.eye(count))
    return Leakage(values, by_own, by_other, coherence)


def _diagonal(matrices: np.ndarray) -> np.ndarray:
    """Of [B, K, K], as columns [B, K, 1]."""
    return matrices.diagonal(axis1=1, axis2=2)[:, :, None]


def _pooled(values: np.ndarray, by_own: np.ndarray, by_other: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Means over the pieces, [3, K, K], in units of the first one's error, to whose variance ``bias`` adds."""
    means = np.stack(np.broadcast_arrays(values, by_own, by_other)).mean(axis=1)
    return means / np.sqrt(values.var(axis=0) / (PIECES - 1) + bias + 1e-12)
