# SPDX-License-Identifier: GPL-3.0-or-later
"""The Cramer-Rao bound on angles."""

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from .array import Array
from .text import as_array


def cramer_rao_bound(
    array: Array | str, angles: ArrayLike, snr_db: ArrayLike, snapshots: int = 500, frequency: float | None = None
) -> np.ndarray:
    """The least standard error of any unbiased estimate, for uncorrelated Gaussian sources in white noise.

    With R = sum_k p_k a_k a_k^H + s I and the angles, powers and noise unknown, the Fisher information is
    F_ij = T tr(R^-1 dR_i R^-1 dR_j) (Slepian and Bangs), and the bound is the root of F^-1's diagonal.

    Args:
        array: The array.
        angles: [..., K] degrees.
        snr_db: SNR per source and element; broadcasts to ``angles``.
        snapshots: Independent samples T.
        frequency: Hz, for an array in metres.

    Returns:
        [..., K] degrees; huge or infinite where sources coincide or stand at end-fire.

    >>> cramer_rao_bound("ula:8:0.5wl", [0, 1], 10, snapshots=200).round(2)
    array([0.92, 0.92])
    """
    array, degrees = as_array(array), np.atleast_1d(np.asarray(angles, float))
    powers = np.broadcast_to(10 ** (np.asarray(snr_db, float) / 10), degrees.shape)[..., None, None]
    responses = array.steering(degrees, frequency)
    slopes = array.slopes(degrees, frequency)[0]
    by_power = responses[..., :, None] * responses[..., None, :].conj()
    half = slopes[..., :, None] * responses[..., None, :].conj()
    by_noise = np.broadcast_to(np.eye(array.elements), by_power[..., :1, :, :].shape)
    covariance = (powers * by_power).sum(axis=-3, keepdims=True) + by_noise
    derivatives = np.concatenate([powers * (half + half.conj().swapaxes(-1, -2)), by_power, by_noise], axis=-3)
    whitened = np.linalg.inv(covariance) @ derivatives
    fisher = checks.whole("snapshots", snapshots, 1) * np.einsum("...iab,...jba->...ij", whitened, whitened).real
    unit = np.sqrt(np.maximum(np.diagonal(fisher, axis1=-2, axis2=-1), 1e-200))
    correlations = fisher / unit[..., :, None] / unit[..., None, :] + 1e-14 * np.eye(fisher.shape[-1])
    return (np.sqrt(np.abs(np.diagonal(np.linalg.inv(correlations), axis1=-2, axis2=-1))) / unit)[
        ..., : degrees.shape[-1]
    ]
