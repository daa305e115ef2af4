# SPDX-License-Identifier: GPL-3.0-or-later
"""The input, labels and read-out of W. Liu, Scientific Reports 10, 19859 (2020), by its equation numbers."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import expit

PEAK = 0.8
INTERPOLATION_REACH = 3
# Two neighbouring sources label their bins 0.85 each, while one source between two bins shares 0.85 between them.
PAIR_SUM = 1.275


def paper_features(covariances: np.ndarray) -> np.ndarray:
    """Z = b / |b|, where b = [Re R11, Re R12, Im R12, ..., Re RLL] runs along the upper triangle (Eq. 6-8).

    Args:
        covariances: [N, L, L], any scale.

    Returns:
        [N, L^2] float32.
    """
    rows, columns = np.triu_indices(covariances.shape[-1])
    upper = covariances[:, rows, columns]
    parts = np.stack([upper.real, upper.imag], axis=-1, dtype=np.float64)
    vectors = parts[:, np.column_stack([rows >= 0, rows != columns])]
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def paper_logits(network: Callable[[np.ndarray], np.ndarray], covariances: np.ndarray, both_ways: bool) -> np.ndarray:
    """The ``network``'s logits [N, bins]. ``both_ways`` averages them with those of the mirrored scene, conj(R)."""
    logits = network(paper_features(covariances))
    if not both_ways:
        return logits
    mirrored = network(paper_features(covariances.conj()))
    return (logits + np.roll(mirrored[:, ::-1], 1, axis=1)) / 2


def bin_angles(bins: int) -> np.ndarray:
    """The angle of each output in degrees. With 180 outputs, bin j is j - 90."""
    return np.arange(bins) * 180 / bins - 90


def smoothed_labels(angles: np.ndarray, bins: int) -> np.ndarray:
    """The sum over sources of f_j = 0.8 if j = i, else 0.1 x 2^-|j - i|, with distances taken around (Eq. 12).

    A source between two bins shares its label between them, so that Eq. 14 can tell where it lies.

    Args:
        angles: [N, K] degrees, NaN-padded.
        bins: Number of outputs.

    Returns:
        [N, bins] float32.
    """
    windows, sources = np.nonzero(~np.isnan(angles))
    below, share_above = np.divmod((angles[windows, sources] + 90) * bins / 180, 1)
    impulses = np.zeros((len(angles), bins), np.float32)
    np.add.at(impulses, (windows, below.astype(int) % bins), (1 - share_above).astype(np.float32))
    np.add.at(impulses, (windows, (below.astype(int) + 1) % bins), share_above.astype(np.float32))
    return impulses @ _label_table(bins)


@cache
def _label_table(bins: int) -> np.ndarray:
    """One label per source bin."""
    apart = np.abs(np.arange(bins)[:, None] - np.arange(bins))
    apart = np.minimum(apart, bins - apart)
    smoothed = np.where(apart == 0, PEAK, 0.1 * 2.0 ** -np.minimum(apart, 60))  # subnormal floats are slow
    return smoothed.astype(np.float32)


def amplitude_offsets(outputs: np.ndarray) -> np.ndarray:
    """sum_n n (u_{I+n} - u_{I-n}) / 0.8 for n = 1..3, in bins, at every bin I of ``outputs`` [N, bins] (Eq. 14)."""
    steps = range(1, INTERPOLATION_REACH + 1)
    return np.sum([n * (np.roll(outputs, -n, 1) - np.roll(outputs, n, 1)) for n in steps], axis=0) / PEAK


def detections(outputs: np.ndarray, threshold: float) -> np.ndarray:
    """Which bins of ``outputs`` [N, bins] hold a source.

    A peak counts when it reaches ``threshold``. So does the bin beside it, if the two hold more than one source would.
    """
    before, after = np.roll(outputs, 1, 1), np.roll(outputs, -1, 1)
    peak = (outputs > before) & (outputs >= after)
    return (outputs >= threshold) & (peak | (outputs + np.maximum(before, after) >= PAIR_SUM))


def read_angles(logits: np.ndarray, threshold: float, interpolate: bool = True) -> np.ndarray:
    """Angles in degrees from the network's ``logits`` [N, bins], as [N, K], NaN-padded, highest output first.

    Eq. 14 corrupts neighbours, so it moves only a detection with no other within its reach.
    """
    outputs = expit(logits)
    bins = outputs.shape[1]
    found = detections(outputs, threshold)
    angles = np.broadcast_to(bin_angles(bins), outputs.shape)
    if interpolate:
        reach = range(-INTERPOLATION_REACH, INTERPOLATION_REACH + 1)
        alone = np.sum([np.roll(found, n, 1) for n in reach], axis=0) == 1
        angles = np.clip(angles + alone * amplitude_offsets(outputs) * 180 / bins, -90, 90)
    order = np.argsort(np.where(found, -outputs, 0), axis=1, kind="stable")[:, : found.sum(axis=1).max(initial=0)]
    return np.take_along_axis(np.where(found, angles, np.nan), order, axis=1)
