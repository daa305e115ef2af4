# SPDX-License-Identifier: GPL-3.0-or-later
"""The response v that one signal leaves in a covariance, R = v v^H + noise, and comparisons of such responses."""

import numpy as np


def signatures_of(covariances: np.ndarray) -> np.ndarray:
    """The v [..., L] for which v v^H best matches R [..., L, L] off its diagonal, which noise cannot bias."""
    reduced, scales = _coherences(covariances)
    diagonal = np.arange(scales.shape[-1])
    common = np.abs(reduced).max(axis=-1)
    for _ in range(20):
        reduced[..., diagonal, diagonal] = np.minimum(common, 1)
        values, vectors = np.linalg.eigh(reduced)
        signatures = vectors[..., -1] * np.sqrt(np.maximum(values[..., -1:], 0))
        common = np.abs(signatures) ** 2
    return signatures * scales


def purities(covariances: np.ndarray) -> np.ndarray:
    """The channels' rms coherence [N] in ``covariances`` [N, L, L]: 1 for one clean wave, and 0 if unusable."""
    usable = np.isfinite(covariances).all(axis=(1, 2))
    coherences, scales = _coherences(np.where(usable[:, None, None], covariances, 0))
    # Strong channels count for more, so that antennas which face away do not condemn a take.
    shares = (scales / scales.max(axis=1, keepdims=True)) ** 2
    pairs = shares[:, :, None] * shares[:, None, :] * (1 - np.eye(scales.shape[1]))
    squares = np.sum(pairs * np.abs(coherences) ** 2, axis=(1, 2)) / np.maximum(pairs.sum(axis=(1, 2)), 1e-300)
    return np.minimum(np.sqrt(squares), 1)


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The angle in radians between responses [..., L], whatever their level and phase: an rms phase error."""
    overlaps = np.abs(np.sum(first.conj() * second, axis=-1))
    return np.arccos(np.minimum(overlaps / (np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)), 1))


def _coherences(covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R_ij / sqrt(R_ii R_jj) with a zero diagonal, and sqrt(R_ii)."""
    scales = np.sqrt(np.maximum(np.diagonal(covariances, axis1=-2, axis2=-1).real, 1e-200))
    return covariances / scales[..., :, None] / scales[..., None, :] * (1 - np.eye(scales.shape[-1])), scales
