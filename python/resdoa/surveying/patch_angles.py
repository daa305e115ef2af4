# SPDX-License-Identifier: GPL-3.0-or-later
"""Gives each patch its angle, from the estimator, at its own wavelength and with its own calibration."""

import numpy as np

from ..arrays.directions import wrap
from ..estimation.estimates import Estimates
from ..estimation.estimator import Estimator
from .cells import covariance
from .filter_bank import INDEPENDENCE
from .noise import Noise
from .patches import Patch
from .tuning import Tuning

MOST_CELLS = 16384  # more would not sharpen an angle beyond what any array's errors allow
FEWEST_SNAPSHOTS = 8  # that the estimator takes
LEAST_ALONE = 0.25  # share of a patch that must be clear of the others, to be used by itself
LEAST_LIKENESS = 0.1  # under this, a beam hardly hears a direction
FAINT = 10.0  # power at an element
SAME_SOURCE_DEG = 10.0
VAGUE_UNDER_DEG, VAGUE_FAINT_DEG = 20.0, 45.0  # under a signal or when faint, such a sigma means scatter, not a source


def locate(
    patches: list[Patch],
    cells: np.ndarray,
    noise: Noise,
    tuning: Tuning,
    estimator: Estimator,
) -> Estimates | None:
    """Set the directions of ``patches``, which are in the order found, and return the estimates behind them.

    Args:
        patches: Those of the slab ``cells``.
        cells: As they came from the filter bank.
        noise: The slab's.
        tuning: The run that the slab is part of.
        estimator: For the array.
    """
    if not patches:
        return None
    array, centres = estimator.array, np.array([patch.centre for patch in patches])
    offsets = tuning.hertz(centres)
    gains = tuning.gains(offsets)
    frequencies = tuning.tags.rx_freq + offsets if tuning.tags.rx_freq else None
    if frequencies is not None:  # sound, or an HF receiver tuned near zero, has each signal on both sides
        frequencies = np.maximum(np.abs(frequencies), tuning.bin_width)
    own = [_own_covariance(cells, patch, patches) for patch in patches]
    matrices = np.array([noise.unshared(matrix, centre) for (matrix, _), centre in zip(own, centres, strict=True)])
    snapshots = np.array([max(count * INDEPENDENCE, FEWEST_SNAPSHOTS) for _, count in own])
    widths = np.array([patch.box.bins for patch in patches]) * tuning.bin_width
    estimates = estimator.estimate(
        matrices / (gains[:, :, None] * gains[:, None].conj()), snapshots, frequencies, widths
    )
    for row, patch in enumerate(patches):
        count = np.count_nonzero(np.isfinite(estimates.angles[row]))
        if not count:
            continue
        angles, frequency = estimates.angles[row, :count], None if frequencies is None else frequencies[row]
        elevations = np.zeros(count) if estimates.elevations is None else estimates.elevations[row, :count]
        responses = (array.steering(angles, frequency, elevations) * gains[row]) @ noise.mixing.T
        likeness = np.abs(responses @ (patch.weights if patch.above else patch.signature).conj()) ** 2 / np.sum(
            np.abs(responses) ** 2, axis=1
        )
        if (source := _own_source(patch, angles, likeness)) is None:
            continue
        vague = VAGUE_UNDER_DEG if patch.above else VAGUE_FAINT_DEG if patch.level < FAINT * patch.gain else np.inf
        if estimates.sigmas[row, source] > vague:
            continue
        if patch.above:  # it has lost the part that lay along their signatures
            patch.gain = array.elements * max(float(likeness[source]), LEAST_LIKENESS)
        patch.angle, patch.sigma = float(angles[source]), float(estimates.sigmas[row, source])
        patch.fit = float(estimates.fit[row])
        if estimates.elevation_sigmas is not None:
            patch.elevation, patch.elevation_sigma = (
                float(elevations[source]),
                float(estimates.elevation_sigmas[row, source]),
            )
        if estimates.aliases is not None:
            patch.alias = float(estimates.aliases[row, source, 0])
        slope = max(float(array.sensitivity(patch.angle, frequency, elevations[source])), 1e-9)
        patch.scatter = min(np.sqrt((1 + patch.level) / (2 * snapshots[row])) / (patch.level * slope), patch.sigma)
    return estimates


def _own_covariance(cells: np.ndarray, patch: Patch, patches: list[Patch]) -> tuple[np.ndarray, int]:
    """Of the cells that it has to itself, if they hold enough of it; otherwise of them all."""
    box = patch.box
    shared = [box.within(other.reach) for other in patches if box.meets(other.reach) and other is not patch]
    if shared:
        alone = np.ones((box.frames, box.bins), bool)
        for part in shared:
            alone[part.slices(box)] = False
        if alone.mean(axis=0) @ patch.spectrum > LEAST_ALONE * patch.spectrum.sum() > 0:
            matrix, count = covariance(cells, box, MOST_CELLS, alone)
            if count > 2 * len(matrix):
                return matrix, count
    return covariance(cells, box, MOST_CELLS)


def _own_source(patch: Patch, angles: np.ndarray, likeness: np.ndarray) -> int | None:
    """Of the sources at ``angles``, the one most like it, leaving out those of the patches above it."""
    heard = likeness.copy()
    for other in patch.above:
        misses = np.abs(wrap(angles - other.angle))
        if misses.min() < max(SAME_SOURCE_DEG, 3 * other.sigma):
            heard[misses.argmin()] = -1
    best = int(heard.argmax())
    return best if heard[best] >= 0 else None
